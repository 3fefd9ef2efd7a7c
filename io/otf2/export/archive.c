/* Writes a run that was read from OTF2 from its stored records; other runs have their own files. */
#include "io/otf2/otf2.h"

#ifdef TSW_HAVE_OTF2
#include "io/otf2/export/writer.h"
#include "kernels/base/memory.h"

typedef struct {
    tsw_otf2_cursor *cursors;
    tsw_map streams; /* by location */
} stored;

static void stored_release(stored *s) {
    tsw_free(s->cursors);
    tsw_map_release(&s->streams);
}

/* Locations that --nodes left out stay, empty, since the communicators name them. */
static tsw_status replay(void *context, uint64_t location, tsw_otf2_visitor write, void *sink) {
    const stored *s = context;
    const int64_t stream = tsw_map_get(&s->streams, location);
    return stream < 0 ? TSW_OK : tsw_otf2_replay(s->cursors[stream], write, sink);
}

tsw_status tsw_export_otf2(tsw_job *job, const char *path) {
    const tsw_model *model = job->model;
    const tsw_trace *trace = &model->trace;
    if (trace->heap_inputs.rows > 0)
        return tsw_otf2_export_heap(job, path);
    if (trace->otf2_definitions.rows == 0)
        return tsw_otf2_export_spans(job, path);
    TSW_SCOPED(stored) s = {0};
    TSW_TRY(tsw_otf2_cursors(trace, &s.cursors));
    for (size_t i = 0; i < trace->otf2_streams.rows; i++)
        TSW_TRY(tsw_map_set(&s.streams, trace->otf2_streams.location[i], (int64_t)i));
    const bool trimmed = *tsw_otf2_property(model, TSW_OTF2_TRIMMED) != '\0';
    return tsw_otf2_save(job, (tsw_otf2_content){model, trimmed, trimmed, replay, &s}, path);
}

#else
tsw_status tsw_export_otf2(tsw_job *job, const char *path) {
    (void)job;
    return TSW_FAIL(TSW_E_USAGE, "%s: cannot write OTF2: " TSW_OTF2_ABSENT, path);
}
#endif
