/* The events lie location by location, so a node is a range of rows. A window of time needs a
 * little more than its own events:
 *   - from before it, if the slice is to stay an archive: the regions that are open at its start,
 *     and the messages and collectives, from which tsw_otf2_trim tells those that straddle it;
 *   - from after it: the first event, which shows that the location went on, and the completions of
 *     I/O. */
#include "io/hdf5/select_otf2.h"

#ifdef TSW_HAVE_OTF2
#include "io/otf2/catalog.h"
#include "kernels/base/memory.h"
#include "kernels/base/sort.h"

enum { KIND, TIMESTAMP, FIELD, WORDS, COLUMNS };
static const char *const column_names[COLUMNS] = {"kind", "timestamp", "field", "words"};

typedef struct {
    size_t event, word;
} position;

typedef struct {
    const tsw_job *job;
    const tsw_stored *group, *columns[COLUMNS];
    tsw_otf2_catalog catalog;
    position *starts; /* of each location, and the end of the last */
    tsw_row_set *events, *words;
} archive;

static void archive_release(archive *a) {
    tsw_otf2_catalog_release(&a->catalog);
    tsw_free(a->starts);
}

typedef struct {
    position at;
    size_t words;
    int64_t region;
} stored_event;

/* One task's view of the columns: the latest block of each. */
typedef struct {
    const archive *archive;
    tsw_integer_block *blocks;
    size_t block_end[COLUMNS];
    tsw_bytes scratch;
    TSW_VEC(stored_event) open; /* Enter events that are not chosen yet */
} scanner;

static void scanner_release(scanner *s) {
    tsw_free(s->blocks);
    tsw_bytes_release(&s->scratch);
    tsw_free(s->open.items);
}

/* Rows are asked for in rising order. */
static inline tsw_status read_cell(scanner *s, int column, size_t row, int64_t *cell) {
    if (row >= s->block_end[column]) {
        const size_t block = row / TSW_BLOCK_ROWS;
        TSW_TRY(tsw_stored_integers(s->archive->columns[column], block, &s->blocks[column],
                                    &s->scratch));
        s->block_end[column] = (block + 1) * TSW_BLOCK_ROWS;
    }
    *cell = s->blocks[column].cells[row % TSW_BLOCK_ROWS];
    return TSW_OK;
}

static void choose(const archive *a, position from, position to) {
    tsw_row_set_add_range(a->events, from.event, to.event);
    tsw_row_set_add_range(a->words, from.word, to.word);
}

static position after(stored_event event) {
    return (position){event.at.event + 1, event.at.word + event.words};
}

static void choose_open_regions(scanner *s) {
    for (size_t i = 0; i < s->open.count; i++)
        choose(s->archive, s->open.items[i].at, after(s->open.items[i]));
    s->open.count = 0;
}

static tsw_status take_earlier_event(scanner *s, stored_event event) {
    int64_t kind;
    TSW_TRY(read_cell(s, KIND, event.at.event, &kind));
    if (kind == TSW_ON_Metric)
        return TSW_OK;
    const bool enters = kind == TSW_ON_Enter || kind == TSW_ON_CallingContextEnter;
    if (enters || kind == TSW_ON_Leave || kind == TSW_ON_CallingContextLeave) {
        TSW_TRY(read_cell(s, FIELD, event.at.event, &event.region));
        if (enters)
            return TSW_PUSH(&s->open, event);
        if (s->open.count > 0 && s->open.items[s->open.count - 1].region == event.region) {
            s->open.count--;
            return TSW_OK;
        }
        choose_open_regions(s); /* they are not nested, which is for tsw_otf2_trim to sort out */
    }
    choose(s->archive, event.at, after(event));
    return TSW_OK;
}

static tsw_status read_event(scanner *s, position at, position end, stored_event *event) {
    int64_t words;
    TSW_TRY(read_cell(s, WORDS, at.event, &words));
    if ((uint64_t)words > end.word - at.word)
        return tsw_stored_refuse(s->archive->group, "has more words than otf2_streams says");
    *event = (stored_event){at, (size_t)words};
    return TSW_OK;
}

/* Moves *at to the first event from `ns` on, or to `end`. */
static tsw_status advance(scanner *s, uint64_t origin, int64_t ns, bool is_history, position *at,
                          position end) {
    for (stored_event event = {0}; at->event < end.event; *at = after(event)) {
        int64_t timestamp;
        TSW_TRY(read_cell(s, TIMESTAMP, at->event, &timestamp));
        if (tsw_otf2_ns(&s->archive->catalog, origin, (uint64_t)timestamp) >= ns)
            break;
        TSW_TRY(read_event(s, *at, end, &event));
        if (is_history)
            TSW_TRY(take_earlier_event(s, event));
    }
    return TSW_OK;
}

static tsw_status take_later_events(scanner *s, position at, position end) {
    const bool has_io = s->archive->catalog.rows[TSW_FIELD_IoHandle].count > 0;
    const size_t first = at.event;
    for (stored_event event = {0}; at.event < end.event && (has_io || at.event == first);
         at = after(event)) {
        int64_t kind;
        TSW_TRY(read_cell(s, KIND, at.event, &kind));
        TSW_TRY(read_event(s, at, end, &event));
        /* A request's id may be used again, so the begins keep the completions apart. */
        if (at.event == first || kind == TSW_ON_IoOperationComplete ||
            kind == TSW_ON_IoOperationBegin)
            choose(s->archive, at, after(event));
    }
    return TSW_OK;
}

static tsw_status scan_location(scanner *s, size_t index) {
    const archive *a = s->archive;
    const tsw_settings *settings = a->job->settings;
    const tsw_trace *trace = &a->job->model->trace;
    const tsw_otf2_streams_row stream = tsw_otf2_streams_get(&trace->otf2_streams, index);
    const size_t node = tsw_lower_bound32(trace->nodes.node, trace->nodes.rows, stream.process);
    if (node == trace->nodes.rows || !tsw_node_selected(settings, stream.process))
        return TSW_OK;
    const int64_t offset_ns =
        tsw_clamp(trace->nodes.offset_ns[node], -TSW_TIME_LIMIT, TSW_TIME_LIMIT);
    const int64_t rounding_ns = (int64_t)a->catalog.whole_ns + 2; /* between ticks and times */
    const position end = a->starts[index + 1];
    position first = a->starts[index], last = end;
    if (settings->has_start_trim)
        TSW_TRY(advance(s, stream.origin, settings->start_trim_ns - offset_ns - rounding_ns,
                        !settings->results_only, &first, end));
    choose_open_regions(s);
    if (settings->has_stop_trim) {
        last = first;
        TSW_TRY(advance(s, stream.origin, settings->stop_trim_ns - offset_ns + rounding_ns, false,
                        &last, end));
    }
    choose(a, first, last);
    return take_later_events(s, last, end);
}

static tsw_status scan_locations(void *a, size_t begin, size_t end) {
    TSW_SCOPED(scanner) s = {a, tsw_realloc(NULL, COLUMNS, sizeof *s.blocks)};
    if (!s.blocks)
        return TSW_E_MEMORY;
    for (size_t i = begin; i < end; i++)
        TSW_TRY(scan_location(&s, i));
    return TSW_OK;
}

static tsw_status find_starts(archive *a, const tsw_stored_table *stored) {
    const tsw_otf2_streams *streams = &a->job->model->trace.otf2_streams;
    const size_t most_words = stored->group.file->bytes * (TSW_DEFLATE_RATIO / sizeof(uint64_t));
    a->starts = tsw_alloc(streams->rows + 1, sizeof *a->starts);
    if (!a->starts)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < streams->rows; i++) {
        const position start = a->starts[i];
        if ((uint64_t)streams->events[i] > stored->rows - start.event ||
            (uint64_t)streams->words[i] > most_words - start.word)
            return tsw_stored_refuse(a->group, "has fewer rows than otf2_streams says");
        a->starts[i + 1] = (position){start.event + (size_t)streams->events[i],
                                      start.word + (size_t)streams->words[i]};
    }
    return TSW_OK;
}

static int64_t count_between(const tsw_row_set *set, size_t begin, size_t end) {
    return (int64_t)(tsw_row_set_rank(set, end) - tsw_row_set_rank(set, begin));
}

tsw_status tsw_select_otf2_events(const tsw_job *job, const tsw_stored_table *stored,
                                  tsw_row_set *events, tsw_row_set *words) {
    const tsw_otf2_streams *streams = &job->model->trace.otf2_streams;
    TSW_SCOPED(archive) a = {job, &stored->group, .events = events, .words = words};
    for (int c = 0; c < COLUMNS; c++)
        if (!(a.columns[c] = tsw_stored_table_column(stored, column_names[c])))
            return tsw_stored_refuse(a.group, "lacks a column");
    TSW_TRY(tsw_otf2_catalog_build(&a.catalog, job->model));
    TSW_TRY(find_starts(&a, stored));
    TSW_TRY(tsw_row_set_init(events, stored->rows));
    TSW_TRY(tsw_row_set_init(words, a.starts[streams->rows].word));
    /* Short locations share their blocks, so a task takes several. */
    const size_t each = streams->rows * TSW_BLOCKS_PER_TASK * TSW_BLOCK_ROWS / stored->rows + 1;
    TSW_TRY(tsw_parallel_ranges(streams->rows, each, scan_locations, &a));
    tsw_row_set_finish(events);
    tsw_row_set_finish(words);
    for (size_t i = 0; i < streams->rows; i++) {
        streams->events[i] = count_between(events, a.starts[i].event, a.starts[i + 1].event);
        streams->words[i] = count_between(words, a.starts[i].word, a.starts[i + 1].word);
    }
    return TSW_OK;
}

#else
/* All are loaded, and tsw_otf2_trim then says that this build cannot cut them. */
tsw_status tsw_select_otf2_events(const tsw_job *job, const tsw_stored_table *stored,
                                  tsw_row_set *events, tsw_row_set *words) {
    (void)job, (void)stored, (void)events, (void)words;
    return TSW_OK;
}
#endif
