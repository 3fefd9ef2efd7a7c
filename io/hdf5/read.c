/* Loads the tables of a stored run into a model. */
#include "io/hdf5/check.h"
#include "io/hdf5/store.h"
#include "io/hdf5/stored.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

typedef struct {
    tsw_strings *strings;
    const tsw_dictionary *dictionary; /* NULL where text is spelled out */
    tsw_table *table;
    tsw_stored *columns; /* in the descriptor's order */
    size_t blocks;
} loader;

static void loader_release(loader *load) {
    for (size_t c = 0; load->columns && c < load->table->info->column_count; c++)
        tsw_stored_release(&load->columns[c]);
    tsw_free(load->columns);
}

enum { RECENT_TEXTS = 256 };

/* Most columns repeat a few texts, which `recent` spares the search. */
typedef struct {
    const tsw_stored *source;
    tsw_strings *strings;
    const char *const *labels;
    void *cells;
    struct {
        const char *text;
        size_t size;
        uint32_t cell;
    } recent[RECENT_TEXTS];
} text_target;

static tsw_status find_label(const text_target *target, const char *text, size_t size,
                             uint32_t *cell) {
    for (*cell = 0; target->labels[*cell]; ++*cell)
        if (strncmp(target->labels[*cell], text, size) == 0 && target->labels[*cell][size] == '\0')
            return TSW_OK;
    return tsw_stored_refuse(target->source, "has a label that this tracesweep does not know");
}

static tsw_status take_text(void *context, size_t row, const char *text, size_t size) {
    text_target *target = context;
    size_t slot = 0; /* a cheap hash: a miss only costs the search */
    if (size > 0)
        slot = (size * 37 + (uint8_t)text[size / 2] * 7U + (uint8_t)text[size - 1]) % RECENT_TEXTS;
    __auto_type known = &target->recent[slot];
    if (!known->text || known->size != size || memcmp(known->text, text, size) != 0) {
        if (target->labels) {
            TSW_TRY(find_label(target, text, size, &known->cell));
            known->text = target->labels[known->cell];
        } else {
            TSW_TRY(tsw_intern(target->strings, text, size, &known->cell));
            known->text = tsw_string(target->strings, known->cell);
        }
        known->size = strlen(known->text);
    }
    if (target->labels)
        ((uint8_t *)target->cells)[row] = (uint8_t)known->cell;
    else
        ((tsw_text *)target->cells)[row] = known->cell;
    return TSW_OK;
}

static tsw_status look_up_texts(const loader *load, const tsw_stored *source, tsw_text *cells,
                                size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (cells[i] >= load->dictionary->rows)
            return tsw_stored_refuse(source, "has an id that is not in /trace/strings");
        cells[i] = load->dictionary->text[cells[i]];
    }
    return TSW_OK;
}

static tsw_status load_block(const loader *load, size_t index, tsw_bytes *scratch) {
    const size_t c = index / load->blocks, block = index % load->blocks;
    const tsw_column_info *info = &load->table->info->columns[c];
    const tsw_stored *source = &load->columns[c];
    char *cells = tsw_table_column(load->table, c);
    if (!source->id)
        return TSW_OK;
    if (source->type == TSW_TYPE_TEXT) {
        text_target target = {source, load->strings, info->labels, cells};
        return tsw_stored_texts(source, block, take_text, &target);
    }
    cells += block * TSW_BLOCK_ROWS * tsw_type_bytes(info->type);
    TSW_TRY(tsw_stored_numbers(source, block, tsw_stored_type(info->type, false), cells, scratch));
    if (info->type != TSW_TYPE_TEXT)
        return TSW_OK;
    return look_up_texts(load, source, (tsw_text *)cells, tsw_stored_block_rows(source, block));
}

static tsw_status load_blocks(void *load, size_t begin, size_t end) {
    TSW_SCOPED(tsw_bytes) scratch = {0};
    for (size_t index = begin; index < end; index++)
        TSW_TRY(load_block(load, index, &scratch));
    return TSW_OK;
}

/* A member may be missing because the file is older than it, but not because it was removed. */
static tsw_status open_member(const tsw_stored *group, const char *name, bool is_group,
                              tsw_stored *member) {
    TSW_TRY(tsw_stored_open(group, name, member));
    if (member->id && member->is_group != is_group)
        return tsw_stored_refuse(member, is_group ? "is not a group" : "is not a column");
    if (member->id || !tsw_stored_has(group, TSW_MEMBERS))
        return TSW_OK;
    uint64_t written;
    TSW_TRY(tsw_stored_integer(group, TSW_MEMBERS, TSW_TYPE_U64, &written));
    TSW_H5_LOCK;
    H5G_info_t info;
    TSW_TRY(tsw_stored_outcome(group, H5Gget_info(group->id, &info) >= 0));
    if (info.nlinks >= written)
        return TSW_OK;
    /* Empty tables may be left out, so the one that was removed may be another. */
    return is_group ? tsw_stored_refuse(group, "has lost a table")
                    : tsw_stored_refuse(member, "is missing");
}

static tsw_status open_column(const loader *load, const tsw_stored *group, size_t c) {
    const tsw_column_info *info = &load->table->info->columns[c];
    tsw_stored *column = &load->columns[c];
    if (column->id)
        return TSW_OK;
    TSW_TRY(open_member(group, info->name, false, column));
    const tsw_type wanted = tsw_stored_type(info->type, !load->dictionary);
    if (column->id && ((column->type == TSW_TYPE_TEXT) != (wanted == TSW_TYPE_TEXT) ||
                       (column->type == TSW_TYPE_F64 && wanted != TSW_TYPE_F64)))
        return tsw_stored_refuse(column, "has cells of the wrong type");
    return TSW_OK;
}

static tsw_status count_rows(const loader *load, const tsw_stored *group, size_t *rows) {
    const size_t last = load->table->info->column_count - 1;
    const tsw_stored *columns = load->columns, *first = NULL;
    /* Most tables of a run are empty, and opening a column is most of the cost of loading it. */
    TSW_TRY(open_column(load, group, 0));
    TSW_TRY(open_column(load, group, last));
    *rows = 0;
    if (columns[0].id && columns[last].id && columns[0].rows + columns[last].rows == 0)
        return TSW_OK;
    for (size_t c = 0; c <= last; c++) {
        TSW_TRY(open_column(load, group, c));
        if (!columns[c].id)
            continue;
        first = first ? first : &columns[c];
        if (columns[c].rows != first->rows)
            return tsw_stored_refuse(group, "has columns of different lengths");
        *rows = first->rows;
    }
    if (*rows > TSW_MAX_ROWS)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: %s has more rows than one process can hold; analyse the logs again "
                        "with --nodes or a trim",
                        group->file->path, group->path);
    return TSW_OK;
}

static tsw_status load_table(const tsw_stored *parent, tsw_strings *strings,
                             const tsw_dictionary *dictionary, tsw_table *table) {
    const tsw_table_info *info = table->info;
    TSW_SCOPED(tsw_stored) group = {0};
    TSW_TRY(open_member(parent, info->name, true, &group));
    if (!group.id)
        return TSW_OK;
    TSW_SCOPED(loader) load = {.strings = strings, .dictionary = dictionary, .table = table};
    load.columns = tsw_alloc(info->column_count, sizeof *load.columns);
    if (!load.columns)
        return TSW_E_MEMORY;
    size_t rows;
    TSW_TRY(count_rows(&load, &group, &rows));
    if (rows == 0)
        return TSW_OK;
    TSW_TRY(tsw_table_resize(table, rows));
    for (size_t c = 0; c < info->column_count; c++) /* a missing reference refers to nothing */
        if (!load.columns[c].id && info->columns[c].target)
            memset(tsw_table_column(table, c), -1, rows * tsw_type_bytes(info->columns[c].type));
    load.blocks = tsw_parts_of(rows, TSW_BLOCK_ROWS);
    return tsw_parallel_ranges(info->column_count * load.blocks, TSW_BLOCKS_PER_TASK, load_blocks,
                               &load);
}

static tsw_status load_group(const tsw_stored *root, tsw_group which, tsw_model *model) {
    TSW_SCOPED(tsw_stored) group = {0};
    TSW_TRY(open_member(root, tsw_group_names[which], true, &group));
    if (!group.id)
        return which == TSW_GROUP_RESULTS ? tsw_stored_refuse(&group, "is missing") : TSW_OK;
    TSW_LOCAL_TABLE(dictionary, dictionary);
    if (which == TSW_GROUP_TRACE) {
        model->has_trace = true;
        TSW_TRY(load_table(&group, model->strings, NULL, &dictionary.table));
    }
    tsw_table *table;
    for (size_t t = 0; (table = tsw_model_table(model, which, t)); t++)
        TSW_TRY(load_table(&group, model->strings, which == TSW_GROUP_TRACE ? &dictionary : NULL,
                           table));
    return TSW_OK;
}

static tsw_status take_format(void *context, size_t row, const char *text, size_t size) {
    return row == 0 ? take_text(context, row, text, size) : TSW_OK;
}

static tsw_status load_attributes(const tsw_stored *root, tsw_model *model) {
    int64_t complete, is_diff;
    TSW_TRY(tsw_stored_integer(root, "complete", TSW_TYPE_I64, &complete));
    TSW_TRY(tsw_stored_integer(root, "is_diff", TSW_TYPE_I64, &is_diff));
    TSW_TRY(tsw_stored_integer(root, "records", TSW_TYPE_I64, &model->records));
    TSW_TRY(tsw_stored_integer(root, "start_ns", TSW_TYPE_I64, &model->start_ns));
    TSW_TRY(tsw_stored_integer(root, "stop_ns", TSW_TYPE_I64, &model->stop_ns));
    uint8_t format = 0;
    text_target target = {.source = root, .labels = tsw_format_labels, .cells = &format};
    TSW_TRY(tsw_stored_labels(root, "input_format", take_format, &target));
    model->complete = complete != 0;
    model->is_diff = is_diff != 0;
    model->format = format;
    return TSW_OK;
}

tsw_status tsw_store_read(tsw_job *job, const char *path) {
    TSW_SCOPED(tsw_stored_file) file = {0};
    TSW_SCOPED(tsw_stored) root = {0};
    TSW_TRY(tsw_stored_file_open(&file, path, &root));
    TSW_TRY(load_attributes(&root, job->model));
    job->model->has_trace = false;
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++)
        if (group != TSW_GROUP_TRACE || !job->settings->results_only)
            TSW_TRY(load_group(&root, group, job->model));
    const tsw_status status = tsw_check_model(job->model);
    if (status == TSW_E_INPUT)
        return TSW_FAIL(status, "%s: %s; " TSW_DAMAGE_ADVICE, path, tsw_message());
    return status;
}
