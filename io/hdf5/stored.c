/* Opens and checks the objects of a stored run, and reads their cells and attributes. */
#include "io/hdf5/stored.h"

#include "io/file/deflate.h"
#include "io/hdf5/shuffle.h"
#include "io/hdf5/store.h"
#include "kernels/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TEXT_SLICE_BYTES = 1 << 20, /* of padded text, read at once */
    MOST_LABELS = 4096          /* far above the 256 that a cell can name */
};

tsw_status tsw_stored_refuse(const tsw_stored *object, const char *problem) {
    if (object->file->error)
        return TSW_FAIL(TSW_E_IO, "%s: cannot read: %s", object->file->path,
                        strerror(object->file->error));
    return TSW_FAIL(TSW_E_INPUT, "%s: %s %s; " TSW_DAMAGE_ADVICE, object->file->path,
                    object->path[0] ? object->path : "the file", problem);
}

tsw_status tsw_stored_outcome(const tsw_stored *object, bool worked) {
    if (worked)
        return TSW_OK;
    char problem[256];
    snprintf(problem, sizeof problem, "cannot be read (%s)", tsw_h5_why().text);
    return tsw_stored_refuse(object, problem);
}

static tsw_status refuse_attribute(const tsw_stored *object, const char *name) {
    char problem[128];
    snprintf(problem, sizeof problem, "has no usable attribute %.64s", name);
    return tsw_stored_refuse(object, problem);
}

static bool has_signature(int fd) {
    static const char signature[] = "\211HDF\r\n\032\n";
    char head[sizeof signature - 1];
    return pread(fd, head, sizeof head, 0) == sizeof head &&
           memcmp(head, signature, sizeof head) == 0;
}

bool tsw_store_recognise(const char *path) {
    /* Opening a named pipe would end its writer. */
    struct stat about;
    const bool regular = stat(path, &about) == 0 && S_ISREG(about.st_mode);
    const int fd = regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    const bool found = fd >= 0 && has_signature(fd);
    if (fd >= 0)
        close(fd);
    return found;
}

tsw_status tsw_stored_file_open(tsw_stored_file *file, const char *path, tsw_stored *root) {
    file->h5 = (tsw_h5_file){.path = path, .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    file->open = file->h5.fd >= 0;
    struct stat about;
    if (!file->open || fstat(file->h5.fd, &about) != 0)
        return TSW_FAIL(TSW_E_IO, "%s: cannot open: %s", path, strerror(errno));
    if (!has_signature(file->h5.fd))
        return TSW_FAIL(TSW_E_INPUT, "%s: not an HDF5 file; `tracesweep analyze` writes one", path);
    file->h5.bytes = (uint64_t)about.st_size;

    TSW_H5_LOCK;
    *root = (tsw_stored){.file = &file->h5, .is_group = true};
    TSW_TRY(tsw_stored_outcome(root, tsw_h5_file_open(&file->h5)));
    root->id = H5Gopen2(file->h5.id, "/", H5P_DEFAULT);
    TSW_TRY(tsw_stored_outcome(root, root->id >= 0));
    if (H5Aexists(root->id, "format_version") == 0)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: an HDF5 file, but not one that tracesweep wrote: it has no attribute "
                        "format_version",
                        path);
    int64_t version;
    TSW_TRY(tsw_stored_integer(root, "format_version", TSW_TYPE_I64, &version));
    if (version > TSW_FORMAT_VERSION)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: has format_version %lld, but this tracesweep reads up to version %d; "
                        "use a newer tracesweep",
                        path, (long long)version, TSW_FORMAT_VERSION);
    return version < 1 ? refuse_attribute(root, "format_version") : TSW_OK;
}

void tsw_stored_file_release(tsw_stored_file *file) {
    tsw_h5_file_release(&file->h5);
    if (file->open)
        close(file->h5.fd);
    file->open = false;
}

/* Sets the column's type; *exact is whether the cells are the same bytes in memory. */
static tsw_status inspect_type(tsw_stored *column, hid_t type, bool *exact) {
    const H5T_class_t class = H5Tget_class(type);
    *exact = false;
    if (class == H5T_STRING) {
        column->type = TSW_TYPE_TEXT;
        column->text_width = H5Tis_variable_str(type) > 0 ? H5T_VARIABLE : H5Tget_size(type);
        return tsw_stored_outcome(column, column->text_width > 0);
    }
    if ((class != H5T_INTEGER && class != H5T_FLOAT) || H5Tget_size(type) > sizeof(int64_t))
        return tsw_stored_refuse(column, "holds neither numbers nor text");
    column->type = class == H5T_FLOAT ? TSW_TYPE_F64 : TSW_TYPE_I64;
    for (tsw_type known = TSW_TYPE_U8; known <= TSW_TYPE_F64 && !*exact; known++) {
        *exact = H5Tequal(type, tsw_h5_number_type(known)) > 0;
        if (*exact)
            column->type = known;
    }
    return TSW_OK;
}

static H5Z_filter_t filter_at(hid_t creation, int index) {
    unsigned flags;
    size_t values = 0;
    return H5Pget_filter2(creation, (unsigned)index, &flags, &values, NULL, 0, NULL, NULL);
}

/* Sets *ours if the filters are just shuffle and deflate. */
static tsw_status inspect_filters(const tsw_stored *column, hid_t creation, bool *ours) {
    static const H5Z_filter_t allowed[] = {H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE,
                                           H5Z_FILTER_FLETCHER32};
    const int count = H5Pget_nfilters(creation);
    int matched = 0;
    *ours = count == 2;
    for (size_t i = 0; i < TSW_COUNT(allowed) && matched < count; i++) {
        const bool present = filter_at(creation, matched) == allowed[i];
        matched += present;
        *ours = *ours && present;
    }
    if (matched != count)
        return tsw_stored_refuse(column, "uses a filter besides shuffle and deflate");
    return TSW_OK;
}

static tsw_status inspect_column(tsw_stored *column) {
    TSW_SCOPED(tsw_h5) creation = H5Dget_create_plist(column->id);
    TSW_TRY(tsw_stored_outcome(column, creation >= 0));
    /* This comes first: even the extent of a virtual dataset is looked up in other files. */
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_VIRTUAL || H5Pget_external_count(creation) != 0)
        return tsw_stored_refuse(column, "keeps its cells in another file");

    TSW_SCOPED(tsw_h5) space = H5Dget_space(column->id);
    hsize_t rows = 0, chunk_rows = 0;
    if (H5Sget_simple_extent_ndims(space) != 1 || H5Sget_simple_extent_dims(space, &rows, NULL) < 0)
        return tsw_stored_refuse(column, "is not one-dimensional");
    TSW_SCOPED(tsw_h5) type = H5Dget_type(column->id);
    bool exact, ours;
    TSW_TRY(inspect_type(column, type, &exact));
    if (rows == 0)
        return TSW_OK;

    TSW_TRY(inspect_filters(column, creation, &ours));
    if (layout == H5D_CHUNKED)
        TSW_TRY(tsw_stored_outcome(column, H5Pget_chunk(creation, 1, &chunk_rows) == 1));
    const hsize_t most_rows = rows > chunk_rows ? rows : chunk_rows;
    const double room = H5Pget_nfilters(creation) > 0 ? TSW_DEFLATE_RATIO : 1;
    const double bytes = (double)most_rows * (double)H5Tget_size(type);
    /* The file's size comes first, since adding up the storage walks all the claimed chunks. */
    if (bytes > room * (double)column->file->bytes ||
        bytes > room * (double)H5Dget_storage_size(column->id))
        return tsw_stored_refuse(column, "claims more cells than it stores");
    column->rows = rows;
    if (exact && ours && chunk_rows == tsw_stored_block_rows(column, 0))
        column->chunk_rows = chunk_rows;
    if (column->type == TSW_TYPE_TEXT) {
        const bool deflated =
            H5Pget_nfilters(creation) == 1 && filter_at(creation, 0) == H5Z_FILTER_DEFLATE;
        const bool small = column->text_width != H5T_VARIABLE &&
                           (double)chunk_rows * (double)column->text_width <= TEXT_SLICE_BYTES;
        column->chunk_rows = deflated && small ? chunk_rows : 0;
    }
    return TSW_OK;
}

tsw_status tsw_stored_open(const tsw_stored *group, const char *name, tsw_stored *member) {
    *member = (tsw_stored){.file = group->file};
    snprintf(member->path, sizeof member->path, "%.90s/%.64s", group->path, name);
    TSW_H5_LOCK;
    const htri_t exists = H5Lexists(group->id, name, H5P_DEFAULT);
    if (exists <= 0)
        return tsw_stored_outcome(member, exists == 0);
    H5L_info_t link;
    TSW_TRY(tsw_stored_outcome(member, H5Lget_info(group->id, name, &link, H5P_DEFAULT) >= 0));
    if (link.type != H5L_TYPE_HARD)
        return tsw_stored_refuse(member, "is a link to somewhere else");
    member->id = H5Oopen(group->id, name, H5P_DEFAULT);
    TSW_TRY(tsw_stored_outcome(member, member->id >= 0));
    const H5I_type_t kind = H5Iget_type(member->id);
    member->is_group = kind == H5I_GROUP;
    if (kind == H5I_DATASET)
        return inspect_column(member);
    return member->is_group ? TSW_OK : tsw_stored_refuse(member, "is neither a group nor a column");
}

void tsw_stored_release(tsw_stored *object) {
    tsw_h5_release(&object->id);
}

bool tsw_stored_has(const tsw_stored *object, const char *attribute) {
    TSW_H5_LOCK;
    return H5Aexists(object->id, attribute) > 0;
}

static hssize_t count_values(hid_t attribute) {
    TSW_SCOPED(tsw_h5) space = H5Aget_space(attribute);
    return H5Sget_simple_extent_npoints(space);
}

tsw_status tsw_stored_integer(const tsw_stored *object, const char *attribute, tsw_type type,
                              void *value) {
    TSW_H5_LOCK;
    TSW_SCOPED(tsw_h5) id = H5Aopen(object->id, attribute, H5P_DEFAULT);
    TSW_SCOPED(tsw_h5) stored = H5Aget_type(id);
    if (H5Tget_class(stored) != H5T_INTEGER || count_values(id) != 1 ||
        H5Aread(id, tsw_h5_number_type(type), value) < 0)
        return refuse_attribute(object, attribute);
    return TSW_OK;
}

/* Texts as libhdf5 delivers them: padded to a width, or as pointers to its own memory. */
typedef struct {
    size_t width;
    size_t count;
    void *cells;
} texts;

static tsw_status texts_init(texts *list, size_t width, size_t count) {
    *list = (texts){width, count, tsw_alloc(count, width == H5T_VARIABLE ? sizeof(char *) : width)};
    return list->cells ? TSW_OK : TSW_E_MEMORY;
}

static void texts_release(texts *list) {
    if (list->cells && list->width == H5T_VARIABLE) {
        TSW_H5_LOCK;
        for (size_t i = 0; i < list->count; i++)
            H5free_memory(((char **)list->cells)[i]);
    }
    tsw_free(list->cells);
}

static tsw_status texts_visit(const texts *list, size_t first_row, tsw_text_visitor visit,
                              void *context) {
    for (size_t i = 0; i < list->count; i++) {
        if (list->width == H5T_VARIABLE) {
            const char *text = ((char **)list->cells)[i];
            if (!text)
                text = "";
            TSW_TRY(visit(context, first_row + i, text, strlen(text)));
        } else {
            const char *text = (char *)list->cells + i * list->width;
            TSW_TRY(visit(context, first_row + i, text, strnlen(text, list->width)));
        }
    }
    return TSW_OK;
}

tsw_status tsw_stored_labels(const tsw_stored *object, const char *attribute,
                             tsw_text_visitor visit, void *context) {
    TSW_H5_LOCK;
    TSW_SCOPED(tsw_h5) id = H5Aopen(object->id, attribute, H5P_DEFAULT);
    TSW_SCOPED(tsw_h5) type = H5Aget_type(id);
    const hssize_t count = count_values(id);
    if (H5Tget_class(type) != H5T_STRING || count < 1 || count > MOST_LABELS)
        return refuse_attribute(object, attribute);
    TSW_SCOPED(texts) list = {0};
    TSW_TRY(texts_init(&list, H5Tis_variable_str(type) > 0 ? H5T_VARIABLE : H5Tget_size(type),
                       (size_t)count));
    object->file->check_heaps = true;
    const bool worked = H5Aread(id, type, list.cells) >= 0;
    object->file->check_heaps = false;
    return worked ? texts_visit(&list, 0, visit, context) : refuse_attribute(object, attribute);
}

/* Through libhdf5's own filters and conversions. */
static tsw_status read_rows(const tsw_stored *column, hsize_t first, hsize_t count, tsw_type as,
                            void *cells) {
    TSW_H5_LOCK;
    TSW_SCOPED(tsw_h5) type =
        column->type == TSW_TYPE_TEXT ? H5Dget_type(column->id) : H5Tcopy(tsw_h5_number_type(as));
    TSW_SCOPED(tsw_h5) from = H5Dget_space(column->id);
    TSW_SCOPED(tsw_h5) to = H5Screate_simple(1, &count, NULL);
    column->file->check_heaps = column->text_width == H5T_VARIABLE;
    const bool worked =
        H5Sselect_hyperslab(from, H5S_SELECT_SET, &first, NULL, &count, NULL) >= 0 &&
        H5Dread(column->id, type, to, from, H5P_DEFAULT, cells) >= 0;
    column->file->check_heaps = false;
    return tsw_stored_outcome(column, worked);
}

/* Leaves `packed` empty if libhdf5 must read this chunk, because a filter was skipped for it. */
static tsw_status read_chunk(const tsw_stored *column, hsize_t first, tsw_bytes *packed) {
    TSW_H5_LOCK;
    hsize_t size = 0;
    TSW_TRY(tsw_stored_outcome(column, H5Dget_chunk_storage_size(column->id, &first, &size) >= 0));
    if (size == 0 || size > column->file->bytes)
        return tsw_stored_refuse(column, "lacks a chunk");
    if (!tsw_bytes_extend(packed, size))
        return TSW_E_MEMORY;
    uint32_t skipped = 0;
#if H5_VERSION_GE(2, 0, 0)
    const herr_t result =
        H5Dread_chunk2(column->id, H5P_DEFAULT, &first, &skipped, packed->data, &packed->size);
#else
    const herr_t result = H5Dread_chunk(column->id, H5P_DEFAULT, &first, &skipped, packed->data);
#endif
    packed->size = skipped ? 0 : packed->size;
    return tsw_stored_outcome(column, result >= 0);
}

/* Inflates the chunk that starts at row `first` without libhdf5, whose lock would let one thread
 * work. *bytes is left NULL if this chunk is not as we write them. */
static tsw_status inflate_chunk(const tsw_stored *column, size_t first, size_t width,
                                tsw_bytes *scratch, uint8_t **bytes) {
    *bytes = NULL;
    scratch->size = 0;
    if (column->chunk_rows)
        TSW_TRY(read_chunk(column, first, scratch));
    const size_t packed = scratch->size;
    if (packed == 0)
        return TSW_OK;
    if (!(*bytes = tsw_bytes_extend(scratch, column->chunk_rows * width)))
        return TSW_E_MEMORY;
    if (!tsw_undeflate(scratch->data, packed, *bytes, column->chunk_rows * width))
        return tsw_stored_refuse(column, "has a chunk that fails its checksum");
    return TSW_OK;
}

tsw_status tsw_stored_texts(const tsw_stored *column, size_t block, tsw_text_visitor visit,
                            void *context) {
    const size_t first = block * TSW_BLOCK_ROWS, end = first + tsw_stored_block_rows(column, block);
    const size_t width = column->text_width;
    size_t slice = column->chunk_rows; /* the rows that are read at once */
    if (width == H5T_VARIABLE)
        slice = TSW_BLOCK_ROWS;
    else if (slice == 0)
        slice = tsw_parts_of(TEXT_SLICE_BYTES, width);
    TSW_SCOPED(tsw_bytes) scratch = {0};
    for (size_t row = first, count; row < end; row += count) {
        const size_t skipped = row % slice;
        count = end - row < slice - skipped ? end - row : slice - skipped;
        uint8_t *chunk;
        TSW_TRY(inflate_chunk(column, row - skipped, width, &scratch, &chunk));
        if (chunk) {
            TSW_TRY(
                texts_visit(&(texts){width, count, chunk + skipped * width}, row, visit, context));
            continue;
        }
        TSW_SCOPED(texts) list = {0};
        TSW_TRY(texts_init(&list, width, count));
        TSW_TRY(read_rows(column, row, count, TSW_TYPE_TEXT, list.cells));
        TSW_TRY(texts_visit(&list, row, visit, context));
    }
    return TSW_OK;
}

tsw_status tsw_stored_numbers(const tsw_stored *column, size_t block, tsw_type type, void *cells,
                              tsw_bytes *scratch) {
    const size_t first = block * TSW_BLOCK_ROWS, rows = tsw_stored_block_rows(column, block);
    const size_t width = tsw_type_bytes(type);
    uint8_t *planes = NULL;
    if (column->type == type)
        TSW_TRY(inflate_chunk(column, first, width, scratch, &planes));
    if (!planes)
        return read_rows(column, first, rows, type, cells);
    tsw_unshuffle(planes, column->chunk_rows, width, rows, cells);
    return TSW_OK;
}
