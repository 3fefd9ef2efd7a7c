/* Makes the trace of a stored run anew from its events, as if its archive had just been read. */
#include "io/otf2/otf2.h"

#ifdef TSW_HAVE_OTF2
#include "io/otf2/locations.h"
#include "io/otf2/processes.h"
#include "kernels/base/sort.h"

typedef struct {
    tsw_otf2_layout layout;
    tsw_otf2_locations locations;
    tsw_otf2_cursor *cursors; /* by location, as are the counts */
    tsw_otf2_counts *counts;
} reloader;

static void reloader_release(reloader *r) {
    tsw_otf2_locations_release(&r->locations);
    tsw_otf2_layout_release(&r->layout);
    tsw_free(r->cursors);
    tsw_free(r->counts);
}

static void release_derived_tables(tsw_model *model) {
    const tsw_trace *trace = &model->trace;
    const tsw_table *stored[] = {&trace->nodes.table,
                                 &trace->otf2_properties.table,
                                 &trace->otf2_definitions.table,
                                 &trace->otf2_definition_words.table,
                                 &trace->otf2_streams.table,
                                 &trace->otf2_events.table,
                                 &trace->otf2_event_words.table};
    tsw_table *table;
    for (size_t i = 0; (table = tsw_model_table(model, TSW_GROUP_TRACE, i)); i++) {
        bool is_stored = false;
        for (size_t j = 0; j < TSW_COUNT(stored); j++)
            is_stored |= table == stored[j];
        if (!is_stored)
            tsw_table_release(table);
    }
}

static void undo_clock_correction(const tsw_nodes *nodes) {
    for (size_t i = 0; i < nodes->rows; i++) {
        if (!nodes->complete[i])
            nodes->known_until_ns[i] =
                tsw_narrow((tsw_wide)nodes->known_until_ns[i] - nodes->offset_ns[i]);
        nodes->offset_ns[i] = 0;
    }
}

static tsw_status count_events(void *context, size_t index) {
    const reloader *r = context;
    const tsw_otf2_cursor own = r->cursors[index];
    for (size_t row = own.event; row < own.event_end; row++) {
        if (own.events->kind[row] >= TSW_ON_COUNT)
            return tsw_otf2_inconsistent();
        if (row > own.event && own.events->timestamp[row] > own.events->timestamp[row - 1])
            tsw_otf2_count_time(&r->counts[index]);
        tsw_otf2_count_event(&r->counts[index], own.events->kind[row]);
    }
    return TSW_OK;
}

static tsw_status feed(void *context, size_t index) {
    const reloader *r = context;
    return tsw_otf2_location_add(&r->locations, index, r->cursors[index]);
}

/* The streams must be locations of the run's nodes, in the order in which they are read. */
static tsw_status list_location(const reloader *r, const tsw_trace *trace, size_t index) {
    const tsw_otf2_streams *streams = &trace->otf2_streams;
    const tsw_otf2_streams_row stream = tsw_otf2_streams_get(streams, index);
    const size_t node = tsw_lower_bound32(trace->nodes.node, trace->nodes.rows, stream.process);
    const bool in_order = index == 0 || streams->process[index - 1] < stream.process ||
                          (streams->process[index - 1] == stream.process &&
                           streams->location[index - 1] < stream.location);
    if (!in_order || node == trace->nodes.rows || trace->nodes.node[node] != stream.process ||
        stream.process < 0 ||
        tsw_otf2_number(&r->layout, TSW_FIELD_Location, stream.location) != stream.process)
        return tsw_otf2_inconsistent();
    const uint64_t stated =
        tsw_otf2_find(&r->layout.catalog, TSW_FIELD_Location, stream.location)[TSW_LOCATION_EVENTS];
    /* A slice lacks events on every location, so the damaged ones cannot be told from the rest. */
    const bool is_whole_run = *tsw_otf2_property(r->layout.catalog.model, TSW_OTF2_TRIMMED) == '\0';
    r->locations.items[index] =
        (tsw_otf2_location){stream.process, stream.location, stream.origin, &r->counts[index],
                            .is_damaged = is_whole_run && !trace->nodes.complete[node] &&
                                          (uint64_t)stream.events < stated};
    return TSW_OK;
}

tsw_status tsw_otf2_reload(tsw_job *job) {
    tsw_model *model = job->model;
    tsw_trace *trace = &model->trace;
    const size_t count = trace->otf2_streams.rows;
    if (trace->otf2_definitions.rows == 0)
        return TSW_OK;
    TSW_SCOPED(reloader) r = {.counts = tsw_alloc(count, sizeof *r.counts)};
    r.locations =
        (tsw_otf2_locations){job,   &r.layout,    tsw_alloc(count, sizeof(tsw_otf2_location)),
                             count, .feed = feed, .context = &r};
    if (!r.counts || !r.locations.items)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_otf2_layout_build(&r.layout, model));
    TSW_TRY(tsw_otf2_cursors(trace, &r.cursors));
    for (size_t i = 0; i < count; i++)
        TSW_TRY(list_location(&r, trace, i));
    TSW_TRY(tsw_parallel_for(count, count_events, &r));
    release_derived_tables(model);
    undo_clock_correction(&trace->nodes);
    TSW_TRY(tsw_otf2_list_tracks(model, &r.layout));
    TSW_TRY(tsw_otf2_locations_follow(&r.locations));
    if (model->start_ns > model->stop_ns)
        return TSW_FAIL(TSW_E_INPUT, "the stored run holds no OTF2 event; analyse the archive "
                                     "again, with a wider slice if this is one");
    return TSW_OK;
}

#else
tsw_status tsw_otf2_reload(tsw_job *job) {
    if (job->model->trace.otf2_definitions.rows == 0)
        return TSW_OK;
    return TSW_FAIL(TSW_E_INPUT, "cannot analyse an OTF2 run anew: " TSW_OTF2_ABSENT);
}
#endif
