/* Chooses each column's type and storage, and divides its chunks among the ranks. */
#include "io/hdf5/plan.h"

#include "io/hdf5/texts.h"
#include "kernels/table/exchange.h"

TSW_DEFINE_TABLE(dictionary, TSW_STRINGS, "strings", TSW_ROOT, "Every text in /trace, sorted")

enum {
    COMPACT_BYTES = 1024,         /* below this, a chunk's index outweighs what deflate saves */
    TEXT_CHUNK_BYTES = 256 << 10, /* as a chunk of 64-bit numbers; it fits the L2 cache */
    /* Text is padded to one width unless that takes this much, and this many times its own size. */
    PADDED_BYTES = 4 << 20,
    PADDED_RATIO = 8,
    RAGGED_CELL_BYTES = 16 /* HDF5's reference to a text of variable length */
};

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The rows that this rank writes: rank 0 writes the tables that are not split. */
static size_t own_rows(const tsw_table *table, const tsw_comm *comm) {
    return table->info->scope == TSW_SPLIT || comm->rank == 0 ? table->rows : 0;
}

static void mark_texts(const tsw_table *table, size_t rows, int32_t *used) {
    for (size_t c = 0; c < table->info->column_count; c++) {
        if (table->info->columns[c].type != TSW_TYPE_TEXT)
            continue;
        const tsw_text *ids = tsw_table_column(table, c);
        for (size_t row = 0; row < rows; row++)
            used[ids[row]] = 1;
    }
}

static tsw_status make_dictionary(tsw_plan *plan, tsw_job *job) {
    const size_t ids = tsw_strings_count(job->model->strings);
    int32_t *row_of_text = plan->row_of_text = tsw_alloc(ids, sizeof *row_of_text);
    if (!row_of_text)
        return TSW_E_MEMORY;
    row_of_text[0] = 1;
    const tsw_table *table;
    for (size_t t = 0; (table = tsw_model_table(job->model, TSW_GROUP_TRACE, t)); t++)
        mark_texts(table, own_rows(table, job->comm), row_of_text);

    for (size_t id = 0; id < ids; id++)
        if (row_of_text[id])
            TSW_TRY(tsw_dictionary_push(&plan->dictionary, (tsw_dictionary_row){(tsw_text)id}));
    TSW_OWNED int32_t *new_row = tsw_alloc(plan->dictionary.rows, sizeof *new_row);
    if (!new_row)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_table_unify(&plan->dictionary.table, job->model->strings, job->comm, new_row));
    for (size_t id = 0, next = 0; id < ids; id++)
        if (row_of_text[id])
            row_of_text[id] = new_row[next++];
    return TSW_OK;
}

static void choose_form(tsw_planned *column, size_t width, size_t chunk_rows) {
    const size_t bytes = column->rows * width;
    column->width = width;
    column->chunk_rows = least(chunk_rows, column->rows ? column->rows : 1);
    if (bytes == 0)
        column->form = TSW_FORM_EMPTY;
    else if (bytes <= COMPACT_BYTES)
        column->form = TSW_FORM_COMPACT;
    else
        column->form = TSW_FORM_CHUNKED;
}

static tsw_status choose_text_form(const tsw_plan *plan, tsw_planned *column) {
    size_t width, bytes;
    TSW_TRY(tsw_texts_measure(plan, column, &width, &bytes));
    const size_t padded = column->rows * width;
    const bool ragged =
        padded > PADDED_BYTES && padded / PADDED_RATIO > bytes + column->rows * RAGGED_CELL_BYTES;
    choose_form(column, width, ragged ? TSW_BLOCK_ROWS : tsw_parts_of(TEXT_CHUNK_BYTES, width));
    if (ragged)
        column->form = TSW_FORM_RAGGED;
    return TSW_OK;
}

/* Whether a table is written even without rows, so that a script finds its columns. An empty column
 * costs as much as a small one, so other formats' own tables are left out. */
static bool is_expected(const tsw_model *model, const tsw_table *table) {
    const tsw_results *results = &model->results;
    const bool run = !model->is_diff;
#define IS(name, ...) table == &results->name.table ||
    // clang-format off
    if (IS(kinds) IS(processors) IS(memories) IS(channels) IS(utilization) IS(critical_path)
        IS(critical_profile) IS(messages) IS(wait_states) IS(heap_snapshots) IS(heap_sites)
        IS(faults) IS(findings) false)
        return true;
    // clang-format on
    if (TSW_LEGION_RESULT_TABLES(IS) false)
        return run && model->format == TSW_FORMAT_LEGION;
    if (TSW_OTF2_RESULT_TABLES(IS) false)
        return run && model->format == TSW_FORMAT_OTF2;
    if (TSW_MASSIF_RESULT_TABLES(IS) false)
        return run && model->format == TSW_FORMAT_MASSIF;
    if (TSW_COMPARE_RESULT_TABLES(IS) false)
        return !run || (table == &results->outliers.table && model->format != TSW_FORMAT_MASSIF);
    if (TSW_PREDICTION_RESULT_TABLES(IS) false)
        return results->prediction.rows > 0;
#undef IS
    return run && model->format != TSW_FORMAT_MASSIF;
}

static tsw_status leave_out(tsw_plan *plan, tsw_group group, const tsw_table *table) {
    tsw_bytes *names = &plan->empty_tables[group];
    tsw_bytes_printf(names, "%s%s", names->size ? " " : "", table->info->name);
    return tsw_bytes_status(names);
}

static tsw_status plan_table(tsw_plan *plan, tsw_job *job, tsw_group group, tsw_table *table) {
    const bool spelled = group != TSW_GROUP_TRACE || table == &plan->dictionary.table;
    tsw_planned column = {.group = group, .table = table, .table_start = plan->columns.count};
    if (tsw_table_unknown(table))
        return TSW_OK;
    if (spelled) { /* only rank 0 has these rows, and only it needs their number */
        if (table->info->scope == TSW_SPLIT)
            TSW_TRY(tsw_table_gather(table, job->model->strings, job->comm));
        column.rows = column.own_rows = own_rows(table, job->comm);
        if (column.rows == 0 && group == TSW_GROUP_RESULTS && !is_expected(job->model, table))
            return leave_out(plan, group, table);
    } else {
        TSW_OWNED int64_t *starts = tsw_alloc((size_t)job->comm->size + 1, sizeof *starts);
        if (!starts)
            return TSW_E_MEMORY;
        column.own_rows = own_rows(table, job->comm);
        TSW_TRY(tsw_comm_offsets(job->comm, (int64_t)column.own_rows, starts));
        column.first_row = (size_t)starts[job->comm->rank];
        column.rows = (size_t)starts[job->comm->size];
        if (column.rows == 0)
            return leave_out(plan, group, table);
    }
    for (column.index = 0; column.index < table->info->column_count; column.index++) {
        if (tsw_column_unknown(table, column.index))
            continue;
        column.type = tsw_stored_type(tsw_planned_info(&column)->type, spelled);
        if (column.type == TSW_TYPE_TEXT)
            TSW_TRY(choose_text_form(plan, &column));
        else
            choose_form(&column, tsw_type_bytes(column.type), TSW_BLOCK_ROWS);
        TSW_TRY(TSW_PUSH(&plan->columns, column));
    }
    return TSW_OK;
}

static tsw_status plan_group(tsw_plan *plan, tsw_job *job, tsw_group group) {
    tsw_table *table;
    for (size_t t = 0; (table = tsw_model_table(job->model, group, t)); t++)
        TSW_TRY(plan_table(plan, job, group, table));
    return TSW_OK;
}

/* ROW cells count from the start of the whole table in the file, which may outgrow 32 bits. */
static void plan_references(tsw_plan *plan, tsw_planned *column) {
    const tsw_column_info *info = tsw_planned_info(column);
    if (info->type != TSW_TYPE_ROW || column->group != TSW_GROUP_TRACE)
        return;
    for (size_t i = 0; i < plan->columns.count; i++) {
        const tsw_planned *target = &plan->columns.items[i];
        if (target->group != TSW_GROUP_TRACE || target->table->info->scope != TSW_SPLIT ||
            strcmp(target->table->info->name, info->target) != 0)
            continue;
        column->row_shift = (int64_t)target->first_row;
        if (target->rows > TSW_MAX_ROWS) {
            column->type = TSW_TYPE_I64;
            choose_form(column, sizeof(int64_t), TSW_BLOCK_ROWS);
        }
        return;
    }
}

static bool is_converted(const tsw_planned *column) {
    const tsw_type type = tsw_planned_info(column)->type;
    return type == TSW_TYPE_TEXT ||
           (type == TSW_TYPE_ROW && (column->row_shift != 0 || column->type == TSW_TYPE_I64));
}

/* Some of this rank's rows of a number column, as the file holds them. */
static void convert(const tsw_plan *plan, const tsw_planned *column, size_t begin, size_t count,
                    void *out) {
    const void *cells = tsw_table_column(column->table, column->index);
    if (!is_converted(column)) {
        memcpy(out, (const char *)cells + begin * column->width, count * column->width);
        return;
    }
    const int32_t *in = (const int32_t *)cells + begin;
    const bool is_text = tsw_planned_info(column)->type == TSW_TYPE_TEXT;
    for (size_t i = 0; i < count; i++) {
        int64_t cell = -1;
        if (is_text)
            cell = plan->row_of_text[in[i]];
        else if (in[i] >= 0)
            cell = in[i] + column->row_shift;
        const int32_t narrow = (int32_t)cell;
        if (column->type == TSW_TYPE_I64)
            memcpy((char *)out + i * sizeof cell, &cell, sizeof cell);
        else
            memcpy((char *)out + i * sizeof narrow, &narrow, sizeof narrow);
    }
}

/* Sends this rank's first rows of a table to the rank whose chunk they fall in. The senders come
 * after that rank, in order, so their rows arrive in order. */
static tsw_status send_leading_rows(tsw_plan *plan, tsw_comm *comm, tsw_planned *columns) {
    const size_t count = columns->table->info->column_count;
    TSW_OWNED int64_t *starts = tsw_alloc((size_t)comm->size + 1, sizeof *starts);
    if (!starts)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_comm_offsets(comm, (int64_t)columns->own_rows, starts));
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_mail_init(&mail, comm));
    const size_t into_chunk = columns->first_row % columns->chunk_rows;
    const size_t leading =
        into_chunk ? least(columns->own_rows, columns->chunk_rows - into_chunk) : 0;
    size_t row_bytes = 0;
    for (size_t c = 0; c < count; c++) {
        row_bytes += columns[c].width;
        if (leading == 0)
            continue;
        const int owner = tsw_comm_owner(comm, starts, (int64_t)(columns->first_row - into_chunk));
        void *cells = tsw_bytes_extend(&mail.of[owner], leading * columns[c].width);
        if (!cells)
            return TSW_E_MEMORY;
        convert(plan, &columns[c], 0, leading, cells);
    }
    TSW_TRY(tsw_comm_exchange(comm, &mail));
    for (int rank = 0; rank < comm->size; rank++) {
        const size_t rows = row_bytes ? mail.of[rank].size / row_bytes : 0;
        const char *cells = mail.of[rank].data;
        for (size_t c = 0; c < count && rows > 0; cells += rows * columns[c++].width) {
            tsw_bytes_append(&columns[c].received, cells, rows * columns[c].width);
            TSW_TRY(tsw_bytes_status(&columns[c].received));
        }
    }
    return TSW_OK;
}

static tsw_status list_pieces(tsw_plan *plan, uint32_t index) {
    const tsw_planned *column = &plan->columns.items[index];
    if (column->form == TSW_FORM_RAGGED)
        return TSW_OK;
    const size_t end = tsw_parts_of(column->first_row + column->own_rows, column->chunk_rows);
    for (size_t chunk = tsw_parts_of(column->first_row, column->chunk_rows); chunk < end; chunk++)
        TSW_TRY(TSW_PUSH(&plan->pieces, (tsw_piece){index, (uint32_t)chunk}));
    return TSW_OK;
}

tsw_status tsw_plan_make(tsw_plan *plan, tsw_job *job) {
    plan->model = job->model;
    plan->with_trace = job->model->has_trace && !job->settings->results_only;
    plan->dictionary = TSW_EMPTY_TABLE(dictionary);
    if (plan->with_trace) {
        TSW_TRY(plan_group(plan, job, TSW_GROUP_TRACE));
        TSW_TRY(make_dictionary(plan, job));
        TSW_TRY(plan_table(plan, job, TSW_GROUP_TRACE, &plan->dictionary.table));
    }
    TSW_TRY(plan_group(plan, job, TSW_GROUP_RESULTS));
    TSW_TRY(plan_group(plan, job, TSW_GROUP_RUN));
    for (size_t i = 0; i < plan->columns.count; i++)
        plan_references(plan, &plan->columns.items[i]);
    for (uint32_t i = 0; i < plan->columns.count; i++) {
        tsw_planned *column = &plan->columns.items[i];
        if (job->comm->size > 1 && column->index == 0 && column->group == TSW_GROUP_TRACE &&
            column->table->info->scope == TSW_SPLIT)
            TSW_TRY(send_leading_rows(plan, job->comm, column));
        TSW_TRY(list_pieces(plan, i));
    }
    return TSW_OK;
}

void tsw_plan_release(tsw_plan *plan) {
    for (size_t i = 0; i < plan->columns.count; i++)
        tsw_bytes_release(&plan->columns.items[i].received);
    for (tsw_group group = 0; group < TSW_GROUP_COUNT; group++)
        tsw_bytes_release(&plan->empty_tables[group]);
    tsw_free(plan->columns.items);
    tsw_free(plan->pieces.items);
    tsw_free(plan->row_of_text);
    if (plan->dictionary.info)
        tsw_table_release(&plan->dictionary.table);
    *plan = (tsw_plan){0};
}

const void *tsw_plan_chunk(const tsw_plan *plan, tsw_piece piece, tsw_bytes *scratch,
                           uint64_t *digest) {
    const tsw_planned *column = &plan->columns.items[piece.column];
    const size_t width = column->width, first = piece.chunk * column->chunk_rows;
    const size_t begin = first - column->first_row;
    const size_t rows = least(column->chunk_rows, column->rows - first);
    const size_t own = least(rows, column->own_rows - begin);
    if (column->type != TSW_TYPE_TEXT && own == column->chunk_rows && !is_converted(column)) {
        const char *cells = tsw_table_column(column->table, column->index);
        *digest = tsw_digest_block(cells + begin * width, rows * width, piece.chunk);
        return cells + begin * width;
    }
    scratch->size = 0;
    char *cells = tsw_bytes_extend(scratch, column->chunk_rows * width);
    if (!cells)
        return NULL;
    if (column->type == TSW_TYPE_TEXT) {
        *digest = tsw_texts_spell(plan, column, begin, rows, cells);
        return cells;
    }
    convert(plan, column, begin, own, cells);
    if (own < rows)
        memcpy(cells + own * width, column->received.data, (rows - own) * width);
    *digest = tsw_digest_block(cells, rows * width, piece.chunk);
    memset(cells + rows * width, 0, (column->chunk_rows - rows) * width);
    return cells;
}
