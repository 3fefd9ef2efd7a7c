/* Reads an archive in two parallel passes over this rank's locations: the first frames and hashes
 * the files, and the second decodes them straight into tables of the right size. */
#include "io/otf2/otf2.h"

#include <string.h>

static bool recognise(const char *head, size_t size) {
    return size >= 7 && head[0] == 3 && (head[1] == 'B' || head[1] == '#') &&
           memcmp(head + 2, "OTF2", 5) == 0;
}

#ifdef TSW_HAVE_OTF2
#include "io/otf2/archive.h"
#include "io/otf2/processes.h"
#include "io/otf2/timeline.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

#include <sys/stat.h>

typedef struct {
    tsw_otf2_frames events;
    tsw_otf2_ending definitions_ending;
    int64_t definitions;
    size_t spans, calls; /* planned */
    tsw_otf2_decoded decoded;
    tsw_otf2_timeline timeline;
} location;

typedef struct {
    tsw_job *job;
    tsw_otf2_archive archive;
    tsw_otf2_layout layout;
    size_t first_track, count;
    location *locations;
    uint32_t *largest_first;
    int64_t share_bytes;
    uint64_t origin;
    bool definitions_expected;          /* locations need not have definitions of their own */
    tsw_otf2_fault without_definitions; /* what their loss means */
} reader;

static void reader_release(reader *r) {
    for (size_t i = 0; r->locations && i < r->count; i++)
        tsw_otf2_timeline_release(&r->locations[i].timeline);
    tsw_free(r->locations);
    tsw_free(r->largest_first);
    tsw_otf2_layout_release(&r->layout);
    tsw_otf2_archive_release(&r->archive);
}

static uint64_t id_of(const reader *r, size_t index) {
    return r->job->model->trace.tracks.id[r->first_track + index];
}

static tsw_status report(const reader *r, tsw_otf2_fault fault, int64_t count) {
    return tsw_job_fault(r->job, &tsw_otf2_faults[fault], r->archive.input->name, count, -1);
}

static tsw_status report_file(const reader *r, tsw_otf2_fault fault, tsw_otf2_file file,
                              uint64_t id, int64_t offset) {
    TSW_SCOPED(tsw_bytes) path = {0};
    TSW_TRY(tsw_otf2_archive_path(&r->archive, file, id, &path));
    const char *slash = strrchr(r->archive.stem.data, '/');
    const char *name = path.data + (slash ? slash + 1 - r->archive.stem.data : 0);
    return tsw_job_fault(r->job, &tsw_otf2_faults[fault], name, 1, offset);
}

static tsw_status report_definitions(const reader *r, const tsw_otf2_frames *frames,
                                     const char *path, tsw_otf2_decoded decoded) {
    const tsw_otf2_definitions *definitions = &r->job->model->trace.otf2_definitions;
    TSW_SCOPED(tsw_contents) anchor = {0};
    TSW_TRY(tsw_source_load(r->job, r->archive.input, &anchor));
    TSW_TRY(tsw_contents_parse(&anchor, 0, NULL, NULL));
    TSW_TRY(tsw_source_account(r->job, r->archive.input, &anchor.report, 0));
    TSW_TRY(tsw_job_input_read(r->job, path, frames->file_bytes, frames->xxh3, 0));
    if (decoded.records < frames->records || frames->ending != TSW_FRAMES_WHOLE)
        TSW_TRY(report_file(r, TSW_OTF2_DEFINITIONS_CUT, TSW_FILE_DEFINITIONS, 0,
                            decoded.records < frames->records ? -1 : frames->good_bytes));
    int64_t not_utf8 = 0;
    for (size_t row = 0; row < definitions->rows; row++)
        not_utf8 += definitions->kind[row] == TSW_DEF_String && definitions->words[row] > 2;
    TSW_TRY(report(r, TSW_OTF2_NOT_UTF8, not_utf8));
    TSW_TRY(report(r, TSW_OTF2_UNKNOWN_RECORD, decoded.unknown));
    TSW_TRY(report(r, TSW_OTF2_NO_CLOCK, !r->layout.catalog.clock));
    return report(r, TSW_OTF2_DUPLICATE, r->layout.catalog.duplicates);
}

/* Every rank reads them all. */
static tsw_status read_definitions(reader *r) {
    tsw_model *model = r->job->model;
    TSW_SCOPED(tsw_bytes) path = {0};
    tsw_otf2_frames frames;
    tsw_otf2_decoded decoded;
    TSW_TRY(tsw_otf2_decode_anchor(&r->archive, model));
    TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_DEFINITIONS, 0, &path));
    TSW_TRY(tsw_otf2_scan(r->job, path.data, TSW_FILE_DEFINITIONS,
                          r->archive.definition_chunk_bytes, &frames));
    TSW_TRY(tsw_otf2_decode_definitions(&r->archive, frames.records, model, &decoded));
    TSW_TRY(tsw_otf2_layout_build(&r->layout, model));
    if (r->layout.catalog.rows[TSW_FIELD_Location].count == 0)
        return TSW_FAIL(TSW_E_INPUT, "%s: %s; let the tracer finish, or copy the file again",
                        path.data,
                        frames.ending == TSW_FRAMES_WHOLE && decoded.records == frames.records
                            ? "it defines no location"
                            : "it is cut or damaged before its first location");
    tsw_table_swap(&model->trace.kinds.table, &r->layout.kinds.table);
    tsw_table_swap(&model->trace.otf2_communicators.table, &r->layout.communicators.table);
    TSW_TRY(tsw_otf2_list_processes(r->job, &r->layout, r->archive.input->path));
    return r->job->comm->rank == 0 ? report_definitions(r, &frames, path.data, decoded) : TSW_OK;
}

/* Each rank looks at some of the files, since a file system for thousands is slow to answer. */
static tsw_status measure_files(const reader *r, int64_t *bytes) {
    const tsw_tracks *tracks = &r->job->model->trace.tracks;
    tsw_comm *comm = r->job->comm;
    TSW_SCOPED(tsw_bytes) path = {0};
    for (size_t track = (size_t)comm->rank; track < tracks->rows; track += (size_t)comm->size) {
        struct stat status;
        TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_EVENTS, tracks->id[track], &path));
        bytes[track] = stat(path.data, &status) == 0 ? status.st_size : 0;
    }
    return tsw_comm_reduce(comm, TSW_REDUCE_MAX, bytes, tracks->rows);
}

static tsw_status take_share(reader *r) {
    const tsw_trace *trace = &r->job->model->trace;
    const tsw_tracks *tracks = &trace->tracks;
    TSW_OWNED int64_t *bytes = tsw_alloc(tracks->rows, sizeof *bytes);
    TSW_OWNED int64_t *node_bytes = tsw_alloc(trace->nodes.rows, sizeof *node_bytes);
    if (!bytes || !node_bytes)
        return TSW_E_MEMORY;
    TSW_TRY(measure_files(r, bytes));
    for (size_t track = 0, node = 0; track < tracks->rows; track++) {
        node += trace->nodes.node[node] != tracks->node[track];
        node_bytes[node] = tsw_add(node_bytes[node], bytes[track] + 1);
    }
    const tsw_rows share = tsw_share(r->job->comm, node_bytes, trace->nodes.rows);
    if (share.begin < share.end) {
        r->first_track =
            tsw_lower_bound32(tracks->node, tracks->rows, trace->nodes.node[share.begin]);
        r->count =
            tsw_lower_bound32(tracks->node, tracks->rows, trace->nodes.node[share.end - 1] + 1) -
            r->first_track;
    }
    r->locations = tsw_alloc(r->count, sizeof *r->locations);
    r->largest_first = tsw_alloc(r->count, sizeof *r->largest_first);
    if (!r->locations || !r->largest_first)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < r->count; i++) {
        r->share_bytes += bytes[r->first_track + i];
        bytes[i] = -bytes[r->first_track + i];
        r->largest_first[i] = (uint32_t)i;
    }
    return tsw_sort_pairs(bytes, r->largest_first, r->count);
}

static tsw_status scan_location(void *context, size_t turn) {
    const reader *r = context;
    location *l = &r->locations[r->largest_first[turn]];
    const uint64_t id = id_of(r, r->largest_first[turn]);
    TSW_SCOPED(tsw_bytes) path = {0};
    tsw_otf2_frames frames;
    TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_LOCAL_DEFINITIONS, id, &path));
    TSW_TRY(tsw_otf2_scan(r->job, path.data, TSW_FILE_LOCAL_DEFINITIONS,
                          r->archive.definition_chunk_bytes, &frames));
    if (frames.ending != TSW_FRAMES_MISSING)
        TSW_TRY(tsw_job_input_read(r->job, path.data, frames.file_bytes, frames.xxh3, 0));
    l->definitions_ending = frames.ending;
    l->definitions = frames.records;
    TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_EVENTS, id, &path));
    return tsw_otf2_scan(r->job, path.data, TSW_FILE_EVENTS, r->archive.event_chunk_bytes,
                         &l->events);
}

static bool is_unreadable(const reader *r, const location *l) {
    return l->definitions_ending != TSW_FRAMES_WHOLE &&
           r->without_definitions == TSW_OTF2_LOCAL_DEFINITIONS;
}

/* Decides, from all locations together, where time begins and what local definitions are worth. */
static tsw_status plan(reader *r) {
    enum { WITH_FILE, WITH_RECORDS, EARLIEST, FACTS };
    int64_t facts[FACTS] = {[EARLIEST] = INT64_MIN};
    for (size_t i = 0; i < r->count; i++) {
        const location *l = &r->locations[i];
        facts[WITH_FILE] |= l->definitions_ending != TSW_FRAMES_MISSING;
        facts[WITH_RECORDS] |= l->definitions > 0;
        /* Mapped so that the greatest signed value is the least unsigned one. */
        if (l->events.records > 0)
            facts[EARLIEST] =
                tsw_max(facts[EARLIEST], (int64_t)(l->events.first_timestamp ^ INT64_MAX));
    }
    TSW_TRY(tsw_comm_reduce(r->job->comm, TSW_REDUCE_MAX, facts, FACTS));
    const bool score_p = strncmp(tsw_otf2_property(r->job->model, "creator"), "Score-P", 7) == 0;
    r->without_definitions = facts[WITH_RECORDS] ? TSW_OTF2_LOCAL_DEFINITIONS
                             : facts[WITH_FILE]  ? TSW_OTF2_HARMLESS_LOCAL_DEFINITIONS
                                                 : TSW_OTF2_NO_LOCAL_DEFINITIONS;
    r->definitions_expected = facts[WITH_FILE] || score_p;
    /* Some tracers count from 1970 and state no offset; that would not fit. */
    const tsw_otf2_catalog *catalog = &r->layout.catalog;
    const uint64_t earliest = (uint64_t)facts[EARLIEST] ^ INT64_MAX;
    r->origin = catalog->clock ? catalog->clock[TSW_CLOCK_OFFSET] : 0;
    if (r->origin == 0 && tsw_otf2_ns(catalog, 0, earliest) > TSW_TIME_LIMIT / 4)
        r->origin = earliest;
    for (size_t i = 0; i < r->count; i++) {
        location *l = &r->locations[i];
        if (is_unreadable(r, l))
            continue;
        l->spans = (size_t)l->events.events[TSW_ON_Enter];
        l->calls = tsw_otf2_links_plan(l->events.events);
    }
    return TSW_OK;
}

static tsw_status decode_location(void *context, size_t turn) {
    const reader *r = context;
    location *l = &r->locations[r->largest_first[turn]];
    tsw_otf2_timeline *timeline = &l->timeline;
    const tsw_otf2_request request = {
        id_of(r, r->largest_first[turn]), l->definitions, l->events.records, timeline->keep_events,
        tsw_otf2_timeline_event,          timeline};
    l->decoded = (tsw_otf2_decoded){is_unreadable(r, l) && request.events > 0 ? -1 : 0};
    if (request.events == 0 || l->decoded.records < 0)
        return TSW_OK;
    if (timeline->keep_events)
        TSW_TRY(tsw_table_reserve(&timeline->log.events.table, (size_t)request.events));
    TSW_TRY(tsw_otf2_decode_events(&r->archive, &request, &l->decoded));
    TSW_TRY(tsw_otf2_timeline_end(timeline));
    return tsw_job_advance(r->job, l->events.file_bytes);
}

/* Decodes every location into its planned stretch, then makes the plan what was needed. */
static tsw_status decode(reader *r, bool *as_planned) {
    tsw_trace *trace = &r->job->model->trace;
    const int32_t *nodes = trace->tracks.node + r->first_track;
    size_t spans = 0, calls = 0;
    for (size_t i = 0; i < r->count; i++) {
        location *l = &r->locations[i];
        tsw_otf2_timeline_release(&l->timeline);
        const int32_t track = (int32_t)(r->first_track + i);
        l->timeline = (tsw_otf2_timeline){
            .at = {.layout = &r->layout,
                   .trace = trace,
                   .node = nodes[i],
                   .track = track,
                   .has_siblings = (i > 0 && nodes[i - 1] == nodes[i]) ||
                                   (i + 1 < r->count && nodes[i + 1] == nodes[i]),
                   .last_span = -1,
                   .outside_span = -1,
                   .view = {&r->layout, nodes[i]}},
            .keep_events = !r->job->settings->results_only,
            .origin = r->origin,
            .spans = {spans, spans + l->spans},
            .side = tsw_otf2_side_rows_empty(track),
            .log = tsw_otf2_log_empty()};
        tsw_otf2_links_start(&l->timeline.links, &l->timeline.at, calls, calls + l->calls);
        spans += l->spans;
        calls += l->calls;
    }
    tsw_table_release(&trace->spans.table);
    tsw_table_release(&trace->otf2_calls.table);
    TSW_TRY(tsw_table_resize(&trace->spans.table, spans));
    TSW_TRY(tsw_table_resize(&trace->otf2_calls.table, calls));
    TSW_TRY(tsw_parallel_for(r->count, decode_location, r));
    *as_planned = true;
    for (size_t i = 0; i < r->count; i++) {
        location *l = &r->locations[i];
        const tsw_otf2_timeline *t = &l->timeline;
        *as_planned &= t->spans.next == t->spans.end && t->links.calls.next == t->links.calls.end;
        l->spans += t->spans.next - t->spans.end;
        l->calls += t->links.calls.next - t->links.calls.end;
    }
    return TSW_OK;
}

/* Reports the damage to a location's files, and sets *whole if none of its events is lost. */
static tsw_status report_location(const reader *r, size_t index, int64_t *faults, bool *whole) {
    const location *l = &r->locations[index];
    const uint64_t id = id_of(r, index);
    const uint64_t stated =
        tsw_otf2_find(&r->layout.catalog, TSW_FIELD_Location, id)[TSW_LOCATION_EVENTS];
    *whole = false;
    if (l->events.ending == TSW_FRAMES_MISSING) {
        *whole = stated == 0;
        return *whole ? TSW_OK : report_file(r, TSW_OTF2_EVENTS_MISSING, TSW_FILE_EVENTS, id, -1);
    }
    TSW_SCOPED(tsw_bytes) path = {0};
    TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_EVENTS, id, &path));
    TSW_TRY(tsw_job_input_read(r->job, path.data, l->events.file_bytes, l->events.xxh3,
                               l->timeline.events));
    if (l->decoded.records < 0)
        return report_file(r, TSW_OTF2_LOCAL_DEFINITIONS, TSW_FILE_LOCAL_DEFINITIONS, id, -1);
    if (l->definitions_ending != TSW_FRAMES_WHOLE && r->definitions_expected && l->events.records)
        TSW_TRY(report_file(r, r->without_definitions, TSW_FILE_LOCAL_DEFINITIONS, id, -1));
    for (size_t i = 0; i < TSW_OTF2_COUNTED_FAULTS; i++)
        faults[i] += l->timeline.at.faults[i];
    faults[TSW_OTF2_UNKNOWN_RECORD] += l->decoded.unknown;
    if (l->decoded.records < l->events.records)
        return report_file(r, TSW_OTF2_EVENTS_CORRUPT, TSW_FILE_EVENTS, id, -1);
    if (l->events.ending != TSW_FRAMES_WHOLE && (stated > 0 || l->events.file_bytes > 0))
        return report_file(
            r, l->events.ending == TSW_FRAMES_CUT ? TSW_OTF2_EVENTS_CUT : TSW_OTF2_EVENTS_CORRUPT,
            TSW_FILE_EVENTS, id, l->events.good_bytes);
    faults[TSW_OTF2_WRONG_COUNT] += stated != (uint64_t)l->events.records;
    *whole = true;
    return TSW_OK;
}

static tsw_status gather_location(const reader *r, const tsw_otf2_timeline *t) {
    tsw_model *model = r->job->model;
    const int32_t node = t->at.node;
    if (t->events > 0)
        TSW_TRY(tsw_extents_push(&model->trace.otf2_extents,
                                 (tsw_extents_row){node, t->first_ns, t->at.now_ns}));
    return tsw_otf2_streams_push(&model->trace.otf2_streams,
                                 (tsw_otf2_streams_row){node, model->trace.tracks.id[t->at.track],
                                                        (int64_t)t->log.events.rows,
                                                        (int64_t)t->log.words.rows, r->origin});
}

static tsw_status join_parts(const reader *r) {
    tsw_trace *trace = &r->job->model->trace;
    TSW_OWNED tsw_table **syncs = tsw_alloc(r->count, sizeof(tsw_table *));
    TSW_OWNED tsw_otf2_log **logs = tsw_alloc(r->count, sizeof(tsw_otf2_log *));
    TSW_OWNED tsw_otf2_side_rows **sides = tsw_alloc(r->count, sizeof(tsw_otf2_side_rows *));
    if (!syncs || !logs || !sides)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < r->count; i++) {
        syncs[i] = &r->locations[i].timeline.links.syncs.table;
        sides[i] = &r->locations[i].timeline.side;
        logs[i] = &r->locations[i].timeline.log;
    }
    TSW_TRY(tsw_table_concat(&trace->otf2_syncs.table, syncs, r->count));
    TSW_TRY(tsw_otf2_side_rows_join(trace, &r->layout, sides, r->count));
    return tsw_otf2_logs_join(trace, logs, r->count);
}

static tsw_status gather(const reader *r) {
    const tsw_nodes *nodes = &r->job->model->trace.nodes;
    int64_t faults[TSW_OTF2_COUNTED_FAULTS] = {0};
    TSW_OWNED int64_t *known_until = tsw_alloc(nodes->rows, sizeof *known_until);
    if (!known_until)
        return TSW_E_MEMORY;
    for (size_t node = 0; node < nodes->rows; node++)
        known_until[node] = INT64_MAX;
    for (size_t i = 0; i < r->count; i++) {
        const tsw_otf2_timeline *t = &r->locations[i].timeline;
        const size_t node = tsw_lower_bound32(nodes->node, nodes->rows, t->at.node);
        bool whole;
        TSW_TRY(report_location(r, i, faults, &whole));
        if (!whole)
            known_until[node] = tsw_min(known_until[node], t->events ? t->at.now_ns : INT64_MIN);
        TSW_TRY(gather_location(r, t));
    }
    for (tsw_otf2_fault fault = 0; fault < TSW_OTF2_COUNTED_FAULTS; fault++)
        TSW_TRY(report(r, fault, faults[fault]));
    TSW_TRY(join_parts(r));
    return tsw_otf2_bound_processes(r->job, known_until, r->archive.input->path);
}

static tsw_status load(tsw_job *job, const tsw_input *inputs, size_t count) {
    if (count > 1)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s and %s: these are two OTF2 archives, and so two runs; name one",
                        inputs[0].path, inputs[1].path);
    TSW_SCOPED(reader) r = {.job = job};
    TSW_TRY(tsw_job_phase(job, "definitions", 0));
    TSW_TRY(tsw_otf2_archive_find(&r.archive, inputs));
    TSW_TRY(read_definitions(&r));
    TSW_TRY(take_share(&r));
    TSW_TRY(tsw_job_phase(job, "read", 2 * r.share_bytes));
    TSW_TRY(tsw_parallel_for(r.count, scan_location, &r));
    TSW_TRY(plan(&r));
    /* Unwound samples and rejected records are what a plan cannot foresee. */
    bool as_planned;
    TSW_TRY(decode(&r, &as_planned));
    if (!as_planned)
        TSW_TRY(decode(&r, &as_planned));
    if (!as_planned)
        return TSW_FAIL(TSW_E_IO, "%s: the archive changed while it was read; try again",
                        inputs->path);
    return gather(&r);
}

#else
static tsw_status load(tsw_job *job, const tsw_input *inputs, size_t count) {
    (void)job, (void)count;
    return TSW_FAIL(TSW_E_INPUT, "%s: this is an OTF2 trace, but " TSW_OTF2_ABSENT, inputs->path);
}
#endif

const tsw_reader tsw_otf2_reader = {TSW_FORMAT_OTF2, recognise, load};
