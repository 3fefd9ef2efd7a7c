/* No index is stored for this, so a file of any release can be sliced, and an edit cannot leave an
 * index stale. Finding a node costs one column that is nearly all runs, and finding a time two. */
#include "io/hdf5/select.h"

#include "io/hdf5/select_otf2.h"
#include "io/model/event_id.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

typedef enum { BY_NODE, BY_TRACK, BY_SPAN, BY_EVENT } placement;

/* The columns that say where a table's row is, and from when to when. */
typedef struct {
    size_t table; /* its offset in the model */
    placement placement;
    const char *place, *start, *stop;
} table_keys;

/* The tables that grow with the run. Of these, only spans are referred to by row. */
static const table_keys large_tables[] = {
    {offsetof(tsw_model, trace.spans), BY_TRACK, "track", "start_ns", "stop_ns"},
    {offsetof(tsw_model, trace.waits), BY_SPAN, "span", "start_ns", "stop_ns"},
    {offsetof(tsw_model, trace.transfers), BY_SPAN, "span"},
    {offsetof(tsw_model, trace.allocations), BY_TRACK, "track", "ready_ns", "destroy_ns"},
    {offsetof(tsw_model, trace.events), BY_EVENT, "event", "performed_ns", "performed_ns"},
    {offsetof(tsw_model, results.critical_path), BY_NODE, "node", "start_ns", "stop_ns"}};

typedef struct {
    const tsw_selector *selector;
    placement placement;
    const tsw_stored *place, *start, *stop; /* NULL if the slice does not depend on it */
    size_t rows;
    tsw_row_set *chosen;
} scan;

/* A row that names no track or span is chosen, so that the check of the loaded model refuses it. */
static bool is_placed_within(const scan *s, int64_t cell) {
    const tsw_job *job = s->selector->job;
    const tsw_tracks *tracks = &job->model->trace.tracks;
    const tsw_row_set *spans = &s->selector->spans;
    if (s->placement == BY_NODE)
        return cell < 0 || tsw_node_selected(job->settings, cell);
    if (s->placement == BY_TRACK)
        return (uint64_t)cell >= tracks->rows ||
               tsw_node_selected(job->settings, tracks->node[cell]);
    if (s->placement == BY_SPAN)
        return (uint64_t)cell >= spans->rows || tsw_row_set_has(spans, (size_t)cell);
    return tsw_node_selected(job->settings, tsw_event_node((uint64_t)cell));
}

typedef struct {
    tsw_integer_block column;
    uint16_t left[TSW_BLOCK_ROWS]; /* the rows of the block that no column has ruled out yet */
} scan_space;

/* Both ends count, so that a span of no length is chosen along with its parent. */
static size_t keep_between(scan_space *space, size_t count, int64_t low, int64_t high) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t cell = space->column.cells[space->left[i]];
        space->left[kept] = space->left[i];
        kept += cell >= low && cell <= high;
    }
    return kept;
}

/* Each column is read only if those before it have left a row of the block. */
static tsw_status scan_block(const scan *s, size_t block, scan_space *space, tsw_bytes *scratch) {
    const tsw_settings *settings = s->selector->job->settings;
    const size_t first = block * TSW_BLOCK_ROWS;
    const size_t rows = (size_t)tsw_min(TSW_BLOCK_ROWS, (int64_t)(s->rows - first));
    const int64_t *cells = space->column.cells;
    size_t count = 0;
    if (s->place)
        TSW_TRY(tsw_stored_integers(s->place, block, &space->column, scratch));
    bool within = true;
    for (size_t i = 0; i < rows; i++) {
        if (s->place && (i == 0 || cells[i] != cells[i - 1]))
            within = is_placed_within(s, cells[i]);
        space->left[count] = (uint16_t)i;
        count += within;
    }
    if (s->start && count > 0) {
        TSW_TRY(tsw_stored_integers(s->start, block, &space->column, scratch));
        count = keep_between(space, count, INT64_MIN, settings->stop_trim_ns);
    }
    if (s->stop && count > 0) {
        if (s->stop != s->start)
            TSW_TRY(tsw_stored_integers(s->stop, block, &space->column, scratch));
        count = keep_between(space, count, settings->start_trim_ns, INT64_MAX);
    }
    for (size_t i = 0; i < count; i++)
        tsw_row_set_add(s->chosen, first + space->left[i]);
    return TSW_OK;
}

static tsw_status scan_blocks(void *s, size_t begin, size_t end) {
    TSW_SCOPED(tsw_bytes) scratch = {0};
    TSW_OWNED scan_space *space = tsw_realloc(NULL, 1, sizeof *space);
    if (!space)
        return TSW_E_MEMORY;
    for (size_t block = begin; block < end; block++)
        TSW_TRY(scan_block(s, block, space, &scratch));
    return TSW_OK;
}

static tsw_status select_by_keys(const tsw_selector *selector, const tsw_stored_table *stored,
                                 const table_keys *keys, tsw_row_set *chosen) {
    const tsw_settings *settings = selector->job->settings;
    scan s = {selector, keys->placement, .rows = stored->rows, .chosen = chosen};
    if (keys->placement == BY_SPAN || settings->node_range_count > 0)
        s.place = tsw_stored_table_column(stored, keys->place);
    if (keys->start && settings->has_stop_trim)
        s.start = tsw_stored_table_column(stored, keys->start);
    if (keys->stop && settings->has_start_trim)
        s.stop = tsw_stored_table_column(stored, keys->stop);
    if (!s.place && !s.start && !s.stop)
        return TSW_OK;
    TSW_TRY(tsw_row_set_init(chosen, stored->rows));
    TSW_TRY(tsw_parallel_ranges(tsw_parts_of(stored->rows, TSW_BLOCK_ROWS), TSW_BLOCKS_PER_TASK,
                                scan_blocks, &s));
    if (keys->placement == BY_NODE) /* the path's last segment says where it ends */
        tsw_row_set_add(chosen, stored->rows - 1);
    tsw_row_set_finish(chosen);
    return TSW_OK;
}

/* For a table whose rows were chosen along with another's. */
static tsw_status check_length(const tsw_stored_table *stored, const tsw_row_set *rows) {
    if (rows->bits && rows->rows != stored->rows)
        return tsw_stored_refuse(&stored->group,
                                 "does not have the rows that another table implies");
    return TSW_OK;
}

tsw_status tsw_select_rows(tsw_selector *selector, const tsw_stored_table *stored,
                           const tsw_row_set **rows) {
    const tsw_job *job = selector->job;
    const tsw_trace *trace = &job->model->trace;
    const tsw_table *table = stored->table;
    if (table == &trace->launches.table)
        return check_length(stored, *rows = &selector->spans);
    if (table == &trace->otf2_event_words.table)
        return check_length(stored, *rows = &selector->words);
    tsw_row_set *chosen = table == &trace->spans.table ? &selector->spans : &selector->other;
    tsw_row_set_release(chosen);
    *rows = chosen;
    if (table == &trace->otf2_events.table)
        return tsw_select_otf2_events(job, stored, chosen, &selector->words);
    for (size_t i = 0; i < TSW_COUNT(large_tables); i++)
        if ((const char *)table == (const char *)job->model + large_tables[i].table)
            return select_by_keys(selector, stored, &large_tables[i], chosen);
    return TSW_OK;
}

void tsw_selector_release(tsw_selector *selector) {
    tsw_row_set_release(&selector->spans);
    tsw_row_set_release(&selector->words);
    tsw_row_set_release(&selector->other);
}
