/* Reads an archive in two parallel passes over this rank's locations: the first scans and hashes
 * the files, and the second decodes them straight into tables of the right size. */
#include "io/otf2/otf2.h"

#include <string.h>

static bool recognise(const char *head, size_t size) {
    return size >= 7 && head[0] == 3 && (head[1] == 'B' || head[1] == '#') &&
           memcmp(head + 2, "OTF2", 5) == 0;
}

#ifdef TSW_HAVE_OTF2
#include "io/otf2/archive.h"
#include "io/otf2/events.h"
#include "io/otf2/locations.h"
#include "io/otf2/processes.h"
#include "kernels/base/sort.h"

#include <sys/stat.h>

/* What is known of one location's two files. */
typedef struct {
    tsw_otf2_ending definitions_ending;
    int64_t definitions;
    bool uncorrectable; /* its definitions are needed, but lost */
    tsw_otf2_scan scan;
    tsw_otf2_decoded decoded;
} location_files;

typedef struct {
    tsw_job *job;
    tsw_otf2_archive archive;
    tsw_otf2_layout layout;
    tsw_otf2_locations share; /* this rank's */
    location_files *files;    /* of each of those */
    uint32_t *largest_first;
    int64_t share_bytes;
    bool definitions_expected;          /* locations need not have definitions of their own */
    tsw_otf2_fault without_definitions; /* what their loss means */
} reader;

static void reader_release(reader *r) {
    for (size_t i = 0; r->files && i < r->share.count; i++)
        tsw_otf2_scan_release(&r->files[i].scan);
    tsw_free(r->files);
    tsw_free(r->largest_first);
    tsw_otf2_locations_release(&r->share);
    tsw_otf2_layout_release(&r->layout);
    tsw_otf2_archive_release(&r->archive);
}

static tsw_status report(const reader *r, tsw_otf2_fault fault, int64_t count) {
    return tsw_job_fault(r->job, &tsw_otf2_faults[fault], r->archive.input->name, count, -1);
}

static tsw_status report_file(const reader *r, tsw_otf2_fault fault, tsw_otf2_file file,
                              uint64_t id, int64_t count, int64_t offset) {
    TSW_SCOPED(tsw_bytes) path = {0};
    TSW_TRY(tsw_otf2_archive_path(&r->archive, file, id, &path));
    const char *slash = strrchr(r->archive.stem.data, '/');
    const char *name = path.data + (slash ? slash + 1 - r->archive.stem.data : 0);
    return tsw_job_fault(r->job, &tsw_otf2_faults[fault], name, count, offset);
}

static tsw_status report_definitions(const reader *r, const tsw_otf2_frames *frames,
                                     const char *path, int64_t records,
                                     tsw_otf2_definitions_read decoded) {
    const tsw_otf2_definitions *definitions = &r->job->model->trace.otf2_definitions;
    TSW_SCOPED(tsw_contents) anchor = {0};
    TSW_TRY(tsw_source_load(r->job, r->archive.input, &anchor));
    TSW_TRY(tsw_contents_parse(&anchor, 0, NULL, NULL));
    TSW_TRY(tsw_source_account(r->job, r->archive.input, &anchor.report, 0));
    TSW_TRY(tsw_job_input_read(r->job, path, frames->file_bytes, frames->xxh3, 0));
    if (decoded.records < records || frames->ending != TSW_FRAMES_WHOLE)
        TSW_TRY(report_file(r, TSW_OTF2_DEFINITIONS_CUT, TSW_FILE_DEFINITIONS, 0, 1,
                            decoded.records < records ? -1 : frames->good_bytes));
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
    int64_t records;
    tsw_otf2_definitions_read decoded;
    TSW_TRY(tsw_otf2_decode_anchor(&r->archive, model));
    TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_DEFINITIONS, 0, &path));
    TSW_TRY(tsw_otf2_count_definitions(r->job, path.data, TSW_FILE_DEFINITIONS,
                                       r->archive.definition_chunk_bytes, &frames, &records));
    TSW_TRY(tsw_otf2_decode_definitions(&r->archive, records, model, &decoded));
    TSW_TRY(tsw_otf2_layout_build(&r->layout, model));
    if (r->layout.catalog.rows[TSW_FIELD_Location].count == 0)
        return TSW_FAIL(TSW_E_INPUT, "%s: %s; let the tracer finish, or copy the file again",
                        path.data,
                        frames.ending == TSW_FRAMES_WHOLE && decoded.records == records
                            ? "it defines no location"
                            : "it is cut or damaged before its first location");
    TSW_TRY(tsw_otf2_list_nodes(r->job, &r->layout, r->archive.input->path));
    TSW_TRY(tsw_otf2_list_tracks(model, &r->layout));
    return r->job->comm->rank == 0 ? report_definitions(r, &frames, path.data, records, decoded)
                                   : TSW_OK;
}

/* Each rank looks at some of the files, since a file system for thousands is slow to answer. */
static tsw_status measure_files(const reader *r, int64_t *bytes) {
    const tsw_otf2_location_list *all = &r->layout.locations;
    tsw_comm *comm = r->job->comm;
    TSW_SCOPED(tsw_bytes) path = {0};
    for (size_t i = (size_t)comm->rank; i < all->rows; i += (size_t)comm->size) {
        struct stat status;
        TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_EVENTS, all->id[i], &path));
        if (tsw_node_selected(r->job->settings, all->node[i]) && stat(path.data, &status) == 0)
            bytes[i] = status.st_size;
    }
    return tsw_comm_reduce(comm, TSW_REDUCE_MAX, bytes, all->rows);
}

static tsw_rows locations_of(const reader *r, size_t node_row) {
    const tsw_otf2_location_list *all = &r->layout.locations;
    return tsw_track_rows(all->node, all->rows, (size_t)r->job->model->trace.nodes.node[node_row]);
}

/* A rank takes whole processes, since their threads wait for each other. */
static tsw_status take_share(reader *r) {
    const tsw_otf2_location_list *all = &r->layout.locations;
    const size_t nodes = r->job->model->trace.nodes.rows;
    TSW_OWNED int64_t *bytes = tsw_alloc(all->rows, sizeof *bytes);
    TSW_OWNED int64_t *node_bytes = tsw_alloc(nodes, sizeof *node_bytes);
    if (!bytes || !node_bytes)
        return TSW_E_MEMORY;
    TSW_TRY(measure_files(r, bytes));
    for (size_t node = 0; node < nodes; node++)
        for (tsw_rows own = locations_of(r, node); own.begin < own.end; own.begin++)
            node_bytes[node] = tsw_add(node_bytes[node], bytes[own.begin] + 1);
    TSW_LOCAL_VEC(size_t, taken);
    for (tsw_rows share = tsw_share(r->job->comm, node_bytes, nodes); share.begin < share.end;
         share.begin++)
        for (tsw_rows own = locations_of(r, share.begin); own.begin < own.end; own.begin++)
            TSW_TRY(TSW_PUSH(&taken, own.begin));
    r->share.count = taken.count;
    r->share.items = tsw_alloc(taken.count, sizeof *r->share.items);
    r->files = tsw_alloc(taken.count, sizeof *r->files);
    r->largest_first = tsw_alloc(taken.count, sizeof *r->largest_first);
    if (!r->share.items || !r->files || !r->largest_first)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < taken.count; i++) {
        const size_t row = taken.items[i];
        r->share.items[i] =
            (tsw_otf2_location){all->node[row], all->id[row], .counts = &r->files[i].scan.counts};
        r->share_bytes += bytes[row];
        bytes[i] = -bytes[row];
        r->largest_first[i] = (uint32_t)i;
    }
    return tsw_sort_pairs(bytes, r->largest_first, taken.count);
}

static tsw_status scan_location(void *context, size_t turn) {
    const reader *r = context;
    location_files *files = &r->files[r->largest_first[turn]];
    const uint64_t id = r->share.items[r->largest_first[turn]].id;
    TSW_SCOPED(tsw_bytes) path = {0};
    tsw_otf2_frames frames;
    TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_LOCAL_DEFINITIONS, id, &path));
    TSW_TRY(tsw_otf2_count_definitions(r->job, path.data, TSW_FILE_LOCAL_DEFINITIONS,
                                       r->archive.definition_chunk_bytes, &frames,
                                       &files->definitions));
    if (frames.ending != TSW_FRAMES_MISSING)
        TSW_TRY(tsw_job_input_read(r->job, path.data, frames.file_bytes, frames.xxh3, 0));
    files->definitions_ending = frames.ending;
    TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_EVENTS, id, &path));
    return tsw_otf2_scan_events(r->job, path.data, r->archive.event_chunk_bytes,
                                r->layout.catalog.clock, &files->scan);
}

static uint64_t stated_events(const reader *r, size_t index) {
    return tsw_otf2_find(&r->layout.catalog, TSW_FIELD_Location,
                         r->share.items[index].id)[TSW_LOCATION_EVENTS];
}

/* A location that is said to have no events needs no file for them. */
static bool lacks_events(const reader *r, size_t index, const tsw_otf2_frames *frames) {
    return frames->ending != TSW_FRAMES_WHOLE &&
           (stated_events(r, index) > 0 || frames->file_bytes > 0);
}

/* Collective. The other locations' definitions show whether a lost file held anything. */
static tsw_status judge_files(reader *r) {
    enum { WITH_FILE, WITH_RECORDS, FACTS };
    int64_t any[FACTS] = {0};
    for (size_t i = 0; i < r->share.count; i++) {
        any[WITH_FILE] |= r->files[i].definitions_ending != TSW_FRAMES_MISSING;
        any[WITH_RECORDS] |= r->files[i].definitions > 0;
    }
    TSW_TRY(tsw_comm_reduce(r->job->comm, TSW_REDUCE_MAX, any, FACTS));
    r->without_definitions =
        any[WITH_FILE] ? TSW_OTF2_HARMLESS_LOCAL_DEFINITIONS : TSW_OTF2_NO_LOCAL_DEFINITIONS;
    r->definitions_expected = any[WITH_FILE] || tsw_otf2_created_by(r->job->model, "Score-P");
    for (size_t i = 0; i < r->share.count; i++) {
        location_files *files = &r->files[i];
        files->uncorrectable = any[WITH_RECORDS] && files->definitions_ending != TSW_FRAMES_WHOLE &&
                               files->scan.records > 0;
        if (files->uncorrectable)
            files->scan.counts = (tsw_otf2_counts){0};
        r->share.items[i].is_damaged =
            files->uncorrectable || lacks_events(r, i, &files->scan.frames);
    }
    return TSW_OK;
}

/* Collective. */
static tsw_status drop_far_ends(const reader *r) {
    const uint64_t *clock = r->layout.catalog.clock;
    const uint64_t length = clock ? clock[TSW_CLOCK_LENGTH] : 0;
    tsw_otf2_ends own = {0};
    for (size_t i = 0; i < r->share.count; i++)
        tsw_otf2_count_far_ends(&r->files[i].scan, length, &own);
    int64_t sums[] = {own.locations, own.far_ends, own.too_long};
    TSW_TRY(tsw_comm_reduce(r->job->comm, TSW_REDUCE_SUM, sums, TSW_COUNT(sums)));
    for (size_t i = 0; i < r->share.count; i++)
        TSW_TRY(tsw_otf2_drop_far_ends(&r->files[i].scan, length,
                                       &(tsw_otf2_ends){sums[0], sums[1], sums[2]}));
    return TSW_OK;
}

/* Collective. Time counts from the archive's offset. But some tracers count from 1970 and state
 * none; that would not fit, so then it counts from the first event. */
static tsw_status choose_origin(const reader *r) {
    /* Mapped so that the greatest signed value is the least unsigned one. */
    int64_t mapped = INT64_MIN;
    for (size_t i = 0; i < r->share.count; i++)
        if (r->files[i].scan.sound > 0)
            mapped = tsw_max(mapped, (int64_t)(r->files[i].scan.first.ticks ^ INT64_MAX));
    TSW_TRY(tsw_comm_reduce(r->job->comm, TSW_REDUCE_MAX, &mapped, 1));
    const tsw_otf2_catalog *catalog = &r->layout.catalog;
    const uint64_t earliest = (uint64_t)mapped ^ INT64_MAX;
    uint64_t origin = catalog->clock ? catalog->clock[TSW_CLOCK_OFFSET] : 0;
    if (origin == 0 && tsw_otf2_ns(catalog, 0, earliest) > TSW_TIME_LIMIT / 4)
        origin = earliest;
    for (size_t i = 0; i < r->share.count; i++)
        r->share.items[i].origin = origin;
    return TSW_OK;
}

typedef struct {
    const tsw_otf2_locations *share;
    size_t index;
} destination;

static tsw_status take_batch(void *context, tsw_otf2_cursor batch) {
    const destination *to = context;
    return tsw_otf2_location_add(to->share, to->index, batch);
}

static tsw_status decode_location(void *context, size_t index) {
    const reader *r = context;
    location_files *files = &r->files[index];
    const uint64_t id = r->share.items[index].id;
    files->decoded = (tsw_otf2_decoded){files->scan.frames};
    if (files->scan.records == 0 || files->uncorrectable)
        return TSW_OK;
    TSW_SCOPED(tsw_otf2_corrections) corrections = {0};
    bool sound;
    TSW_TRY(tsw_otf2_decode_corrections(&r->archive, id, files->definitions, &corrections, &sound));
    files->uncorrectable = !sound;
    if (!sound)
        return TSW_OK;
    TSW_SCOPED(tsw_bytes) path = {0};
    TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_EVENTS, id, &path));
    const tsw_otf2_decoding decoding = {path.data,    r->archive.event_chunk_bytes,
                                        &files->scan, &corrections,
                                        take_batch,   &(destination){&r->share, index}};
    TSW_TRY(tsw_otf2_decode_events(r->job, &decoding, &files->decoded));
    if (files->decoded.frames.xxh3 != files->scan.frames.xxh3)
        return TSW_FAIL(TSW_E_IO, "%s: the file changed while it was read; try again", path.data);
    return TSW_OK;
}

/* Reports the damage to a location's files, and adds to `faults` what its events showed. */
static tsw_status report_location(const reader *r, size_t index, int64_t *faults) {
    const location_files *files = &r->files[index];
    const tsw_otf2_frames *frames = &files->decoded.frames;
    const tsw_otf2_location *l = &r->share.items[index];
    const bool lacks = lacks_events(r, index, frames);
    if (frames->ending == TSW_FRAMES_MISSING)
        return lacks ? report_file(r, TSW_OTF2_EVENTS_MISSING, TSW_FILE_EVENTS, l->id, 1, -1)
                     : TSW_OK;
    TSW_SCOPED(tsw_bytes) path = {0};
    TSW_TRY(tsw_otf2_archive_path(&r->archive, TSW_FILE_EVENTS, l->id, &path));
    TSW_TRY(tsw_job_input_read(r->job, path.data, frames->file_bytes, frames->xxh3,
                               l->timeline.events));
    if (files->uncorrectable)
        return report_file(r, TSW_OTF2_LOCAL_DEFINITIONS, TSW_FILE_LOCAL_DEFINITIONS, l->id, 1, -1);
    if (files->definitions_ending != TSW_FRAMES_WHOLE && r->definitions_expected &&
        files->scan.records > 0)
        TSW_TRY(report_file(r, r->without_definitions, TSW_FILE_LOCAL_DEFINITIONS, l->id, 1, -1));
    TSW_TRY(report_file(r, TSW_OTF2_WILD_TIMESTAMP, TSW_FILE_EVENTS, l->id,
                        (int64_t)files->scan.wild.count, -1));
    for (size_t i = 0; i < TSW_OTF2_COUNTED_FAULTS; i++)
        faults[i] += l->timeline.at.faults[i];
    faults[TSW_OTF2_UNKNOWN_RECORD] += files->decoded.unknown;
    faults[TSW_OTF2_WRONG_COUNT] +=
        !lacks && stated_events(r, index) != (uint64_t)files->scan.records;
    const tsw_otf2_fault fault =
        frames->ending == TSW_FRAMES_CUT ? TSW_OTF2_EVENTS_CUT : TSW_OTF2_EVENTS_CORRUPT;
    return report_file(r, fault, TSW_FILE_EVENTS, l->id, lacks, frames->good_bytes);
}

static tsw_status report_locations(const reader *r) {
    int64_t faults[TSW_OTF2_COUNTED_FAULTS] = {0};
    for (size_t i = 0; i < r->share.count; i++)
        TSW_TRY(report_location(r, i, faults));
    for (tsw_otf2_fault fault = 0; fault < TSW_OTF2_COUNTED_FAULTS; fault++) {
        int64_t effect_ns = 0;
        for (size_t i = 0; i < r->share.count; i++)
            effect_ns = tsw_max(effect_ns, r->share.items[i].timeline.effects_ns[fault]);
        TSW_TRY(tsw_job_fault_effect(r->job, &tsw_otf2_faults[fault], r->archive.input->name,
                                     faults[fault], -1, effect_ns));
    }
    return TSW_OK;
}

/* Collective. A process that lost events is known for as long as any of its threads is; a thread
 * that ends before that has a span for the time that it lost. */
static tsw_status mark_incomplete_nodes(const reader *r) {
    const tsw_model *model = r->job->model;
    const tsw_nodes *nodes = &model->trace.nodes;
    TSW_OWNED int64_t *lost = tsw_alloc(nodes->rows, sizeof *lost);
    if (!lost)
        return TSW_E_MEMORY;
    for (size_t node = 0; node < nodes->rows; node++)
        nodes->known_until_ns[node] = model->start_ns;
    for (size_t i = 0; i < r->share.count; i++) {
        const tsw_otf2_location *l = &r->share.items[i];
        const size_t node = tsw_lower_bound32(nodes->node, nodes->rows, l->node);
        lost[node] |= r->files[i].uncorrectable || lacks_events(r, i, &r->files[i].decoded.frames);
        if (l->track >= 0 && l->timeline.events > 0)
            nodes->known_until_ns[node] =
                tsw_max(nodes->known_until_ns[node], l->timeline.at.now_ns);
    }
    TSW_TRY(tsw_comm_reduce(r->job->comm, TSW_REDUCE_MAX, lost, nodes->rows));
    TSW_TRY(tsw_comm_reduce(r->job->comm, TSW_REDUCE_MAX, nodes->known_until_ns, nodes->rows));
    for (size_t node = 0; node < nodes->rows; node++) {
        nodes->complete[node] = !lost[node];
        if (!lost[node])
            nodes->known_until_ns[node] = 0;
    }
    return TSW_OK;
}

static tsw_status load(tsw_job *job, const tsw_input *inputs, size_t count) {
    if (count > 1)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s and %s: these are two OTF2 archives, and so two runs; name one",
                        inputs[0].path, inputs[1].path);
    TSW_SCOPED(reader) r = {.job = job};
    r.share = (tsw_otf2_locations){job, &r.layout, .keep_events = !job->settings->results_only,
                                   .feed = decode_location, .context = &r};
    TSW_TRY(tsw_job_phase(job, "definitions", 0));
    TSW_TRY(tsw_otf2_archive_find(&r.archive, inputs));
    TSW_TRY(read_definitions(&r));
    TSW_TRY(take_share(&r));
    TSW_TRY(tsw_job_phase(job, "read", 2 * r.share_bytes));
    TSW_TRY(tsw_parallel_for(r.share.count, scan_location, &r));
    TSW_TRY(judge_files(&r));
    TSW_TRY(drop_far_ends(&r));
    TSW_TRY(choose_origin(&r));
    TSW_TRY(tsw_otf2_locations_follow(&r.share));
    if (job->model->start_ns > job->model->stop_ns)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: the archive holds no event that can be read; check that the folder "
                        "of .evt and .def files beside it is whole",
                        inputs->path);
    TSW_TRY(report_locations(&r));
    return mark_incomplete_nodes(&r);
}

#else
static tsw_status load(tsw_job *job, const tsw_input *inputs, size_t count) {
    (void)job, (void)count;
    return TSW_FAIL(TSW_E_INPUT, "%s: this is an OTF2 trace, but " TSW_OTF2_ABSENT, inputs->path);
}
#endif

const tsw_reader tsw_otf2_reader = {TSW_FORMAT_OTF2, recognise, load};
