/* Each task inflates a few blocks of a column: straight into the table if all their rows are
 * wanted, and otherwise into scratch memory, from which the wanted ones are picked. */
#include "io/hdf5/load.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

tsw_status tsw_stored_member(const tsw_stored *group, const char *name, bool is_group,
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

static tsw_status open_column(const tsw_stored_table *stored, size_t c, bool spelled) {
    const tsw_column_info *info = &stored->table->info->columns[c];
    tsw_stored *column = &stored->columns[c];
    if (column->id)
        return TSW_OK;
    TSW_TRY(tsw_stored_member(&stored->group, info->name, false, column));
    const tsw_type wanted = tsw_stored_type(info->type, spelled);
    if (column->id && ((column->type == TSW_TYPE_TEXT) != (wanted == TSW_TYPE_TEXT) ||
                       (column->type == TSW_TYPE_F64 && wanted != TSW_TYPE_F64)))
        return tsw_stored_refuse(column, "has cells of the wrong type");
    return TSW_OK;
}

static tsw_status open_columns(tsw_stored_table *stored, bool spelled) {
    const size_t last = stored->table->info->column_count - 1;
    const tsw_stored *columns = stored->columns;
    /* Most tables of a run are empty, and opening a column is most of the cost of loading it. */
    TSW_TRY(open_column(stored, 0, spelled));
    TSW_TRY(open_column(stored, last, spelled));
    if (columns[0].id && columns[last].id && columns[0].rows + columns[last].rows == 0)
        return TSW_OK;
    for (size_t c = 0, found = 0; c <= last; c++) {
        TSW_TRY(open_column(stored, c, spelled));
        if (!columns[c].id)
            continue;
        if (found++ > 0 && columns[c].rows != stored->rows)
            return tsw_stored_refuse(&stored->group, "has columns of different lengths");
        stored->rows = columns[c].rows;
    }
    return TSW_OK;
}

tsw_status tsw_stored_table_open(tsw_stored_table *stored, const tsw_stored *parent,
                                 tsw_table *table, bool spelled) {
    stored->table = table;
    TSW_TRY(tsw_stored_member(parent, table->info->name, true, &stored->group));
    if (!stored->group.id)
        return TSW_OK;
    stored->columns = tsw_alloc(table->info->column_count, sizeof *stored->columns);
    return stored->columns ? open_columns(stored, spelled) : TSW_E_MEMORY;
}

void tsw_stored_table_release(tsw_stored_table *stored) {
    for (size_t c = 0; stored->columns && c < stored->table->info->column_count; c++)
        tsw_stored_release(&stored->columns[c]);
    tsw_free(stored->columns);
    tsw_stored_release(&stored->group);
    *stored = (tsw_stored_table){0};
}

const tsw_stored *tsw_stored_table_column(const tsw_stored_table *stored, const char *name) {
    const int c = tsw_table_find(stored->table->info, name);
    if (c < 0 || !stored->columns || !stored->columns[c].id)
        return NULL;
    return stored->columns[c].type == TSW_TYPE_TEXT ? NULL : &stored->columns[c];
}

tsw_status tsw_stored_integers(const tsw_stored *column, size_t block, tsw_integer_block *out,
                               tsw_bytes *scratch) {
    int64_t *cells = out->cells;
    if (column->type == TSW_TYPE_U64)
        return tsw_stored_numbers(column, block, TSW_TYPE_U64, cells, scratch);
    if (column->type != TSW_TYPE_I32 && column->type != TSW_TYPE_U8)
        return tsw_stored_numbers(column, block, TSW_TYPE_I64, cells, scratch);
    /* libhdf5 could widen them, but under its lock. */
    int32_t *narrow = out->narrow;
    const size_t rows = tsw_stored_block_rows(column, block);
    TSW_TRY(tsw_stored_numbers(column, block, column->type, narrow, scratch));
    if (column->type == TSW_TYPE_I32) {
        for (size_t i = 0; i < rows; i++)
            cells[i] = narrow[i];
    } else {
        for (size_t i = 0; i < rows; i++)
            cells[i] = ((const uint8_t *)narrow)[i];
    }
    return TSW_OK;
}

tsw_status tsw_stored_find_label(const tsw_stored *source, const char *const *labels,
                                 const char *text, size_t size, uint32_t *label) {
    for (*label = 0; labels[*label]; ++*label)
        if (strncmp(labels[*label], text, size) == 0 && labels[*label][size] == '\0')
            return TSW_OK;
    return tsw_stored_refuse(source, "has a label that this tracesweep does not know");
}

typedef struct {
    const tsw_stored_table *stored;
    const tsw_load_options *options;
    size_t blocks; /* in each column */
} loader;

/* One block of one column, and where its wanted rows go. */
typedef struct {
    const tsw_load_options *options;
    const tsw_column_info *info;
    const tsw_stored *source;
    size_t block, first, rows;
    size_t wanted;
    void *out;
} block_task;

enum { RECENT_TEXTS = 256 };

/* Most columns repeat a few texts, which `recent` spares the search. */
typedef struct {
    const block_task *task;
    size_t taken;
    struct {
        const char *text;
        size_t size;
        uint32_t cell;
    } recent[RECENT_TEXTS];
} text_target;

static tsw_status take_text(void *context, size_t row, const char *text, size_t size) {
    text_target *target = context;
    const block_task *task = target->task;
    const char *const *labels = task->info->labels;
    if (!tsw_row_set_has(task->options->rows, row))
        return TSW_OK;
    size_t slot = 0; /* a cheap hash: a miss only costs the search */
    if (size > 0)
        slot = (size * 37 + (uint8_t)text[size / 2] * 7U + (uint8_t)text[size - 1]) % RECENT_TEXTS;
    __auto_type known = &target->recent[slot];
    if (!known->text || known->size != size || memcmp(known->text, text, size) != 0) {
        if (labels) {
            TSW_TRY(tsw_stored_find_label(task->source, labels, text, size, &known->cell));
            known->text = labels[known->cell];
        } else {
            TSW_TRY(tsw_intern(task->options->strings, text, size, &known->cell));
            known->text = tsw_string(task->options->strings, known->cell);
        }
        known->size = strlen(known->text);
    }
    if (labels)
        ((uint8_t *)task->out)[target->taken++] = (uint8_t)known->cell;
    else
        ((tsw_text *)task->out)[target->taken++] = known->cell;
    return TSW_OK;
}

static tsw_status look_up_texts(const block_task *task) {
    const tsw_dictionary *dictionary = task->options->dictionary;
    tsw_text *cells = task->out;
    for (size_t i = 0; i < task->wanted; i++) {
        if (cells[i] >= dictionary->rows)
            return tsw_stored_refuse(task->source, "has an id that is not in /trace/strings");
        cells[i] = dictionary->text[cells[i]];
    }
    return TSW_OK;
}

/* They are read in 64 bits, since the file may have more spans than one process can hold. */
static tsw_status load_span_references(const block_task *task, tsw_integer_block *block,
                                       tsw_bytes *scratch) {
    const tsw_row_set *spans = task->options->spans;
    int64_t *cells = block->cells;
    TSW_TRY(tsw_stored_integers(task->source, task->block, block, scratch));
    if (task->wanted < task->rows)
        tsw_row_set_gather(task->options->rows, task->first, task->rows, cells, sizeof *cells,
                           cells);
    for (size_t i = 0; i < task->wanted; i++) {
        if (cells[i] < -1 || cells[i] >= (int64_t)spans->rows)
            return tsw_stored_refuse(task->source, "names a span that is out of range");
        int64_t row = -1;
        if (cells[i] >= 0 && tsw_row_set_has(spans, (size_t)cells[i]))
            row = (int64_t)tsw_row_set_rank(spans, (size_t)cells[i]);
        if (task->info->type == TSW_TYPE_ROW)
            ((int32_t *)task->out)[i] = (int32_t)row;
        else
            ((int64_t *)task->out)[i] = row;
    }
    return TSW_OK;
}

static tsw_status load_numbers(const block_task *task, tsw_bytes *block, tsw_bytes *scratch) {
    const tsw_type type = tsw_stored_type(task->info->type, false);
    const bool renumbers = task->options->spans->bits && task->info->target &&
                           strcmp(task->info->target, "spans") == 0;
    if (task->wanted == task->rows && !renumbers)
        return tsw_stored_numbers(task->source, task->block, type, task->out, scratch);
    block->size = 0;
    void *cells = tsw_bytes_extend(block, sizeof(tsw_integer_block));
    if (!cells)
        return TSW_E_MEMORY;
    if (renumbers)
        return load_span_references(task, cells, scratch);
    TSW_TRY(tsw_stored_numbers(task->source, task->block, type, cells, scratch));
    tsw_row_set_gather(task->options->rows, task->first, task->rows, cells, tsw_type_bytes(type),
                       task->out);
    return TSW_OK;
}

static block_task task_at(const loader *load, size_t index) {
    const size_t c = index / load->blocks;
    const tsw_table *table = load->stored->table;
    block_task task = {load->options, &table->info->columns[c], &load->stored->columns[c],
                       .block = index % load->blocks};
    if (!task.source->id)
        return task;
    task.first = task.block * TSW_BLOCK_ROWS;
    task.rows = tsw_stored_block_rows(task.source, task.block);
    const size_t row = tsw_row_set_rank(load->options->rows, task.first);
    task.wanted = tsw_row_set_rank(load->options->rows, task.first + task.rows) - row;
    task.out = (char *)tsw_table_column(table, c) + row * tsw_type_bytes(task.info->type);
    return task;
}

static tsw_status load_blocks(void *load, size_t begin, size_t end) {
    TSW_SCOPED(tsw_bytes) block = {0}, scratch = {0};
    for (size_t index = begin; index < end; index++) {
        const block_task task = task_at(load, index);
        if (task.wanted == 0)
            continue;
        if (task.source->type == TSW_TYPE_TEXT) {
            TSW_TRY(tsw_stored_texts(task.source, task.block, take_text, &(text_target){&task}));
            continue;
        }
        TSW_TRY(load_numbers(&task, &block, &scratch));
        if (task.info->type == TSW_TYPE_TEXT)
            TSW_TRY(look_up_texts(&task));
    }
    return TSW_OK;
}

tsw_status tsw_stored_table_load(const tsw_stored_table *stored, const tsw_load_options *options) {
    tsw_table *table = stored->table;
    const tsw_table_info *info = table->info;
    const size_t rows = tsw_row_set_rank(options->rows, stored->rows);
    if (rows > TSW_MAX_ROWS)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: %s has more rows than one process can hold; take a slice of it with "
                        "--nodes or a trim",
                        stored->group.file->path, stored->group.path);
    if (rows == 0)
        return TSW_OK;
    TSW_TRY(tsw_table_resize(table, rows));
    for (size_t c = 0; c < info->column_count; c++) {
        if (stored->columns[c].id)
            continue;
        table->unknown_columns |= UINT64_C(1) << c;
        if (info->columns[c].target) /* a missing reference refers to nothing */
            memset(tsw_table_column(table, c), -1, rows * tsw_type_bytes(info->columns[c].type));
    }
    loader load = {stored, options, tsw_parts_of(stored->rows, TSW_BLOCK_ROWS)};
    return tsw_parallel_ranges(info->column_count * load.blocks, TSW_BLOCKS_PER_TASK, load_blocks,
                               &load);
}
