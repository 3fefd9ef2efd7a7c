/* Creates the groups, datasets and attributes of a plan through libhdf5. */
#include "io/hdf5/builder.h"

#include "io/hdf5/store.h"

#include <errno.h>

static tsw_status cannot_write(const tsw_h5_file *file, int error) {
    if (error == ESPIPE)
        return TSW_FAIL(TSW_E_USAGE,
                        "%s: HDF5 cannot go to a pipe or a terminal; name a file with -o",
                        file->path);
    return TSW_FAIL(TSW_E_IO,
                    "%s: cannot write: %s; free some space, or choose another place with -o",
                    file->path, strerror(error));
}

/* The outcome of some calls to libhdf5, and of the writes that they caused. */
static tsw_status outcome(const tsw_builder *builder, bool worked) {
    const tsw_h5_file *file = &builder->file;
    if (file->error)
        return cannot_write(file, file->error);
    if (!worked)
        return TSW_FAIL(TSW_E_IO, "%s: cannot write: %s", file->path, tsw_h5_why().text);
    return TSW_OK;
}

static bool put_attribute(hid_t object, const char *name, hid_t type, hid_t space,
                          const void *value) {
    const hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return attribute >= 0 && H5Awrite(attribute, type, value) >= 0 && H5Aclose(attribute) >= 0;
}

static bool put_integer(const tsw_builder *builder, tsw_built *object, const char *name,
                        int64_t value) {
    object->digest += tsw_digest_text(name, tsw_digest_block(&value, sizeof value, 0));
    return put_attribute(object->id, name, H5T_NATIVE_INT64, builder->scalar, &value);
}

/* Of variable length, which is the kind that h5py gives as str. */
static bool put_text(const tsw_builder *builder, tsw_built *object, const char *name,
                     const char *text) {
    object->digest += tsw_digest_text(name, tsw_digest_text(text, 0));
    return put_attribute(object->id, name, builder->text_type, builder->scalar,
                         (const void *)&text);
}

static bool put_labels(const tsw_builder *builder, tsw_built *object, const char *const *labels) {
    hsize_t count = 0;
    uint64_t digest = 0;
    for (; labels[count]; count++)
        digest += tsw_digest_text(labels[count], count);
    object->digest += tsw_digest_text("labels", digest);
    TSW_SCOPED(tsw_h5) space = H5Screate_simple(1, &count, NULL);
    return put_attribute(object->id, "labels", builder->text_type, space, (const void *)labels);
}

static bool describe_column(const tsw_builder *builder, const tsw_planned *column,
                            tsw_built *built) {
    const tsw_column_info *info = tsw_planned_info(column);
    if (!put_text(builder, built, "unit", info->unit) ||
        !put_text(builder, built, "description", info->description))
        return false;
    if (column->type == TSW_TYPE_TEXT)
        return true;
    if (info->type == TSW_TYPE_ENUM)
        return put_labels(builder, built, info->labels);
    const char *target = info->type == TSW_TYPE_TEXT ? tsw_dictionary_info()->name : info->target;
    return !target || put_text(builder, built, "row_of", target);
}

static tsw_h5 column_type(const tsw_planned *column) {
    if (column->type != TSW_TYPE_TEXT)
        return H5Tcopy(tsw_h5_number_type(column->type));
    return tsw_h5_text_type(column->form == TSW_FORM_RAGGED ? H5T_VARIABLE : column->width);
}

static bool choose_storage(const tsw_planned *column, hid_t creation) {
    if (H5Pset_obj_track_times(creation, false) < 0)
        return false;
    if (column->form == TSW_FORM_COMPACT)
        return H5Pset_layout(creation, H5D_COMPACT) >= 0;
    if (H5Pset_chunk(creation, 1, &(hsize_t){column->chunk_rows}) < 0)
        return false;
    return column->form == TSW_FORM_EMPTY ||
           ((column->type == TSW_TYPE_TEXT || H5Pset_shuffle(creation) >= 0) &&
            H5Pset_deflate(creation, 1) >= 0);
}

/* h5diff calls a dataset without storage "not comparable", even against its twin, so an empty
 * column keeps one chunk past its end. It starts with one row because libhdf5 only makes the chunk
 * index then; shrinking it frees the first chunk. */
static bool make_empty(hid_t dataset, size_t width) {
    const hsize_t zero = 0;
    return H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &zero, width, &zero) >= 0 &&
           H5Dset_extent(dataset, &zero) >= 0 &&
           H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &zero, width, &zero) >= 0;
}

static tsw_status fill_ragged(const tsw_builder *builder, const tsw_planned *column,
                              tsw_built *built) {
    TSW_OWNED const char **texts = tsw_alloc(column->rows, sizeof *texts);
    if (!texts)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < column->rows; row++) {
        texts[row] =
            tsw_table_text(column->table, builder->plan->model->strings, column->index, row);
        built->digest += tsw_digest_text(texts[row], row);
    }
    return outcome(builder, H5Dwrite(built->id, builder->text_type, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                                     (const void *)texts) >= 0);
}

static tsw_status create_column(const tsw_builder *builder, const tsw_planned *column, hid_t table,
                                tsw_built *built) {
    TSW_SCOPED(tsw_h5) type = column_type(column);
    TSW_SCOPED(tsw_h5) creation = H5Pcreate(H5P_DATASET_CREATE);
    TSW_SCOPED(tsw_h5) space = H5Screate_simple(1, &(hsize_t){column->rows + !column->rows}, NULL);
    TSW_TRY(outcome(builder, choose_storage(column, creation)));
    built->id = H5Dcreate2(table, tsw_planned_info(column)->name, type, space, H5P_DEFAULT,
                           creation, H5P_DEFAULT);
    built->digest = tsw_digest_shape(column->type, column->rows);
    TSW_TRY(outcome(builder, built->id >= 0 && describe_column(builder, column, built)));
    if (column->form == TSW_FORM_RAGGED)
        return fill_ragged(builder, column, built);
    if (column->form != TSW_FORM_EMPTY)
        return TSW_OK;
    return outcome(builder, make_empty(built->id, column->width) && H5Dclose(built->id) >= 0);
}

/* Members keep their order, so h5py lists columns as the schema does. */
static bool choose_group_storage(hid_t creation) {
    enum { IN_HEADER = 256, ATTRIBUTES_IN_HEADER = 16 };
    return H5Pset_obj_track_times(creation, false) >= 0 &&
           H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED) >= 0 &&
           H5Pset_link_phase_change(creation, IN_HEADER, 0) >= 0 &&
           H5Pset_attr_phase_change(creation, ATTRIBUTES_IN_HEADER, 0) >= 0;
}

static bool create_group(const tsw_builder *builder, hid_t parent, const char *name,
                         tsw_built *built) {
    built->id = H5Gcreate2(parent, name, H5P_DEFAULT, builder->group_creation, H5P_DEFAULT);
    return built->id >= 0;
}

static bool create_top_group(tsw_builder *builder, tsw_group group) {
    const tsw_bytes *empty = &builder->plan->empty_tables[group];
    tsw_built *built = &builder->groups[group];
    return create_group(builder, builder->file.id, tsw_group_names[group], built) &&
           put_text(builder, built, TSW_EMPTY_TABLES, empty->size ? empty->data : "");
}

static bool create_table(tsw_builder *builder, const tsw_planned *column, tsw_built *table) {
    const tsw_table_info *info = column->table->info;
    return create_group(builder, builder->groups[column->group].id, info->name, table) &&
           put_text(builder, table, "description", info->description);
}

tsw_status tsw_builder_start(tsw_builder *builder, const tsw_plan *plan, const char *path, int fd) {
    builder->plan = plan;
    builder->file = (tsw_h5_file){.path = path, .fd = fd};
    builder->columns = tsw_alloc(plan->columns.count, sizeof *builder->columns);
    builder->tables = tsw_alloc(plan->columns.count, sizeof *builder->tables);
    if (!builder->columns || !builder->tables)
        return TSW_E_MEMORY;

    TSW_H5_LOCK;
    const int64_t start_ns = tsw_now_ns();
    builder->text_type = tsw_h5_text_type(H5T_VARIABLE);
    builder->scalar = H5Screate(H5S_SCALAR);
    builder->group_creation = H5Pcreate(H5P_GROUP_CREATE);
    TSW_SCOPED(tsw_h5) creation = H5Pcreate(H5P_FILE_CREATE);
    TSW_TRY(outcome(builder, choose_group_storage(builder->group_creation) &&
                                 choose_group_storage(creation) &&
                                 tsw_h5_file_create(&builder->file, creation)));
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++)
        if (group != TSW_GROUP_TRACE || plan->with_trace)
            TSW_TRY(outcome(builder, create_top_group(builder, group)));
    for (size_t i = 0; i < plan->columns.count; i++) {
        const tsw_planned *column = &plan->columns.items[i];
        tsw_built *table = &builder->tables[column->table_start];
        TSW_TRY(outcome(builder, i > column->table_start || create_table(builder, column, table)));
        TSW_TRY(create_column(builder, column, table->id, &builder->columns[i]));
    }
    builder->locked_ns = tsw_now_ns() - start_ns;
    return TSW_OK;
}

static bool write_compact(const tsw_planned *column, hid_t dataset, const void *cells) {
    TSW_SCOPED(tsw_h5) type = column_type(column);
    return H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells) >= 0 &&
           H5Dclose(dataset) >= 0;
}

/* The part of storing that needs the lock. Sets *offset if the caller is to write the bytes. */
static tsw_status enter_piece(tsw_builder *builder, tsw_piece piece, const void *data, size_t size,
                              uint64_t digest, int64_t *offset) {
    const tsw_planned *column = &builder->plan->columns.items[piece.column];
    tsw_built *built = &builder->columns[piece.column];
    const hsize_t first_row = piece.chunk * column->chunk_rows;
    TSW_H5_LOCK;
    const int64_t start_ns = tsw_now_ns();
    built->digest += digest;
    builder->file.deferred = (tsw_h5_deferred){data, size, -1};
    const bool worked =
        column->form == TSW_FORM_COMPACT
            ? write_compact(column, built->id, data)
            : H5Dwrite_chunk(built->id, H5P_DEFAULT, 0, &first_row, size, data) >= 0;
    *offset = builder->file.deferred.offset;
    builder->file.deferred.data = NULL;
    builder->locked_ns += tsw_now_ns() - start_ns;
    return outcome(builder, worked);
}

tsw_status tsw_builder_put(tsw_builder *builder, tsw_piece piece, const void *data, size_t size,
                           uint64_t digest) {
    int64_t offset;
    TSW_TRY(enter_piece(builder, piece, data, size, digest, &offset));
    const int error = offset < 0 ? 0 : tsw_h5_write_at(builder->file.fd, offset, data, size);
    return error ? cannot_write(&builder->file, error) : TSW_OK;
}

/* Counts a group's members, stores its digest, and adds that to its parent's. */
static bool finish_group(const tsw_builder *builder, tsw_built *group, const char *name,
                         tsw_built *parent) {
    H5G_info_t info;
    if (H5Gget_info(group->id, &info) < 0 ||
        !put_integer(builder, group, TSW_MEMBERS, (int64_t)info.nlinks))
        return false;
    parent->digest += tsw_digest_text(name, group->digest);
    return put_attribute(group->id, TSW_DIGEST, H5T_NATIVE_UINT64, builder->scalar, &group->digest);
}

static bool describe_run(const tsw_builder *builder, tsw_built *root) {
    const tsw_model *model = builder->plan->model;
    return put_integer(builder, root, "format_version", TSW_FORMAT_VERSION) &&
           put_integer(builder, root, "complete", model->complete) &&
           put_integer(builder, root, "records", model->records) &&
           put_integer(builder, root, "start_ns", model->start_ns) &&
           put_integer(builder, root, "stop_ns", model->stop_ns) &&
           put_integer(builder, root, "is_diff", model->is_diff) &&
           put_text(builder, root, "input_format", tsw_format_labels[model->format]);
}

tsw_status tsw_builder_finish(tsw_builder *builder) {
    TSW_H5_LOCK;
    bool worked = true;
    for (size_t i = 0; worked && i < builder->plan->columns.count; i++) {
        const tsw_planned *column = &builder->plan->columns.items[i];
        const tsw_table_info *info = column->table->info;
        tsw_built *table = &builder->tables[column->table_start];
        table->digest +=
            tsw_digest_text(tsw_planned_info(column)->name, builder->columns[i].digest);
        if (i + 1 == builder->plan->columns.count || column[1].table != column->table)
            worked = finish_group(builder, table, info->name, &builder->groups[column->group]);
    }
    tsw_built root = {.id = builder->file.id};
    for (tsw_group group = 0; worked && group < TSW_GROUP_COUNT; group++)
        if (builder->groups[group].id)
            worked = finish_group(builder, &builder->groups[group], tsw_group_names[group], &root);
    TSW_TRY(outcome(builder, worked && describe_run(builder, &root) &&
                                 put_attribute(builder->groups[TSW_GROUP_RUN].id, TSW_ROOT_DIGEST,
                                               H5T_NATIVE_UINT64, builder->scalar, &root.digest)));
    tsw_h5_file_release(&builder->file);
    return outcome(builder, true);
}

void tsw_builder_release(tsw_builder *builder) {
    tsw_h5_file_release(&builder->file);
    tsw_h5_release(&builder->text_type);
    tsw_h5_release(&builder->scalar);
    tsw_h5_release(&builder->group_creation);
    tsw_free(builder->columns);
    tsw_free(builder->tables);
    *builder = (tsw_builder){0};
}
