/* Computes the digests of io/hdf5/layout.h again, from whatever the file holds. It needs no table
 * descriptors, so it also covers tables that a later release added. */
#include "io/hdf5/store.h"
#include "io/hdf5/stored.h"
#include "kernels/base/bytes.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

enum { TABLE_DEPTH = 2 }; /* the root is at 0 */

static tsw_status add_text(void *digest, size_t row, const char *text, size_t size) {
    *(uint64_t *)digest += tsw_hash(text, size, row);
    return TSW_OK;
}

typedef struct {
    const tsw_stored *column;
    atomic_uint_least64_t digest;
} column_sum;

static tsw_status add_blocks(void *context, size_t begin, size_t end) {
    column_sum *sum = context;
    const tsw_stored *column = sum->column;
    const size_t width = tsw_type_bytes(column->type);
    TSW_SCOPED(tsw_bytes) scratch = {0};
    TSW_OWNED char *cells = tsw_alloc(tsw_stored_block_rows(column, begin), width);
    if (!cells)
        return TSW_E_MEMORY;
    uint64_t digest = 0;
    for (size_t block = begin; block < end; block++) {
        if (column->type == TSW_TYPE_TEXT) {
            TSW_TRY(tsw_stored_texts(column, block, add_text, &digest));
        } else {
            TSW_TRY(tsw_stored_numbers(column, block, column->type, cells, &scratch));
            digest += tsw_digest_block(cells, tsw_stored_block_rows(column, block) * width, block);
        }
    }
    atomic_fetch_add(&sum->digest, digest);
    return TSW_OK;
}

static herr_t note_attribute(hid_t object, const char *name, const H5A_info_t *info, void *names) {
    (void)object, (void)info;
    tsw_bytes_append(names, name, strlen(name) + 1);
    return 0;
}

static herr_t note_member(hid_t group, const char *name, const H5L_info_t *info, void *names) {
    (void)group, (void)info;
    tsw_bytes_append(names, name, strlen(name) + 1);
    return 0;
}

/* Each name is followed by a NUL. */
static tsw_status list_names(const tsw_stored *object, bool members, tsw_bytes *names) {
    TSW_H5_LOCK;
    const herr_t result =
        members ? H5Literate(object->id, H5_INDEX_NAME, H5_ITER_INC, NULL, note_member, names)
                : H5Aiterate2(object->id, H5_INDEX_NAME, H5_ITER_INC, NULL, note_attribute, names);
    TSW_TRY(tsw_stored_outcome(object, result >= 0));
    return tsw_bytes_status(names);
}

static bool is_text(const tsw_stored *object, const char *attribute) {
    TSW_H5_LOCK;
    TSW_SCOPED(tsw_h5) id = H5Aopen(object->id, attribute, H5P_DEFAULT);
    TSW_SCOPED(tsw_h5) type = H5Aget_type(id);
    return H5Tget_class(type) == H5T_STRING;
}

static tsw_status add_attributes(const tsw_stored *object, uint64_t *digest) {
    TSW_SCOPED(tsw_bytes) names = {0};
    TSW_TRY(list_names(object, false, &names));
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1) {
        const char *name = names.data + at;
        if (object->is_group && (!strcmp(name, TSW_DIGEST) || !strcmp(name, TSW_ROOT_DIGEST)))
            continue;
        uint64_t value = 0;
        if (is_text(object, name)) {
            TSW_TRY(tsw_stored_labels(object, name, add_text, &value));
        } else {
            int64_t number;
            TSW_TRY(tsw_stored_integer(object, name, TSW_TYPE_I64, &number));
            value = tsw_digest_block(&number, sizeof number, 0);
        }
        *digest += tsw_digest_text(name, value);
    }
    return TSW_OK;
}

static tsw_status compare(const tsw_stored *object, const tsw_stored *keeper, const char *attribute,
                          uint64_t digest) {
    uint64_t stored;
    TSW_TRY(tsw_stored_integer(keeper, attribute, TSW_TYPE_U64, &stored));
    if (stored == digest)
        return TSW_OK;
    return tsw_stored_refuse(object, object == keeper
                                         ? "does not match its digest"
                                         : "has other attributes or groups than its digest says");
}

// NOLINTNEXTLINE(misc-no-recursion): it stops below TABLE_DEPTH
static tsw_status verify(const tsw_stored *object, int depth, uint64_t *digest) {
    *digest = 0;
    TSW_TRY(add_attributes(object, digest));
    if (!object->is_group) {
        column_sum sum = {object, tsw_digest_shape(object->type, object->rows)};
        TSW_TRY(tsw_parallel_ranges(tsw_parts_of(object->rows, TSW_BLOCK_ROWS), TSW_BLOCKS_PER_TASK,
                                    add_blocks, &sum));
        *digest += sum.digest;
        return TSW_OK;
    }
    if (depth > TABLE_DEPTH)
        return tsw_stored_refuse(object, "is not a column");
    TSW_SCOPED(tsw_bytes) names = {0};
    TSW_TRY(list_names(object, true, &names));
    for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1) {
        TSW_SCOPED(tsw_stored) member = {0};
        uint64_t part;
        TSW_TRY(tsw_stored_open(object, names.data + at, &member));
        TSW_TRY(verify(&member, depth + 1, &part));
        *digest += tsw_digest_text(names.data + at, part);
    }
    return depth == 0 ? TSW_OK : compare(object, object, TSW_DIGEST, *digest);
}

tsw_status tsw_store_verify(tsw_job *job, const char *path) {
    (void)job;
    TSW_SCOPED(tsw_stored_file) file = {0};
    TSW_SCOPED(tsw_stored) root = {0};
    TSW_SCOPED(tsw_stored) run = {0};
    uint64_t digest;
    TSW_TRY(tsw_stored_file_open(&file, path, &root));
    TSW_TRY(verify(&root, 0, &digest));
    TSW_TRY(tsw_stored_open(&root, tsw_group_names[TSW_GROUP_RUN], &run));
    if (!run.id)
        return tsw_stored_refuse(&run, "is missing");
    return compare(&root, &run, TSW_ROOT_DIGEST, digest);
}
