/* Writes the events first, since the definitions state their number and their range of time. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/export/writer.h"

#include "io/otf2/export/encode.h"
#include "io/otf2/export/matched_probes.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

#include <otf2/OTF2_Pthread_Locks.h>
#include <string.h>

enum { EVENTS_BETWEEN_CANCEL_CHECKS = 1 << 18 };

/* libotf2 gathers smaller writes in a buffer of this size. If writing out a full one fails, as on a
 * full disk, it frees the buffer twice and crashes. Chunks of this size go past that buffer, and so
 * a file that may be as long needs them. */
enum { FILE_BUFFER_BYTES = 4 << 20 };

typedef struct {
    size_t row; /* its definition */
    uint64_t events, first, last;
} location;

typedef struct {
    const tsw_otf2_content *content;
    const char *shown;
    tsw_otf2_catalog catalog;
    tsw_otf2_numbering numbering;
    TSW_VEC(location) locations;
    OTF2_Archive *archive;
    atomic_bool out_of_memory;
} writer;

typedef struct {
    writer *all;
    location *totals;
    OTF2_EvtWriter *events;
    OTF2_AttributeList *attributes;
    TSW_VEC(uint64_t) words;
    tsw_otf2_probes probes;
} sink;

static void writer_release(writer *w) {
    if (w->archive)
        OTF2_Archive_Close(w->archive);
    tsw_otf2_catalog_release(&w->catalog);
    tsw_otf2_numbering_release(&w->numbering);
    tsw_free(w->locations.items);
}

static void sink_release(sink *s) {
    if (s->events)
        OTF2_Archive_CloseEvtWriter(s->all->archive, s->events);
    if (s->attributes)
        OTF2_AttributeList_Delete(s->attributes);
    tsw_free(s->words.items);
    tsw_otf2_probes_release(&s->probes);
}

/* libotf2 does not return every error that it meets while closing, so its handler is asked too. */
static tsw_status check(const writer *w, OTF2_ErrorCode code) {
    if (code == OTF2_SUCCESS && tsw_otf2_error() == OTF2_SUCCESS)
        return TSW_OK;
    if (w->out_of_memory || code == OTF2_ERROR_MEM_ALLOC_FAILED)
        return TSW_FAIL(TSW_E_MEMORY, "%s: cannot write: out of memory", w->shown);
    return tsw_otf2_failure(w->shown, "cannot write");
}

static OTF2_FlushType always_flush(UNUSED void *context, UNUSED OTF2_FileType type,
                                   UNUSED OTF2_LocationRef id, UNUSED void *caller,
                                   UNUSED bool final) {
    return OTF2_FLUSH;
}

/* Each file gets one chunk at a time: refusing a second makes libotf2 write out the first. */
typedef struct {
    uint64_t lent;
    char bytes[];
} chunk;

static void *lend_chunk(void *context, UNUSED OTF2_FileType type, UNUSED OTF2_LocationRef id,
                        void **own, uint64_t size) {
    if (!*own)
        *own = tsw_alloc(sizeof(chunk) + size, 1);
    chunk *c = *own;
    if (!c)
        ((writer *)context)->out_of_memory = true;
    return c && c->lent++ == 0 ? c->bytes : NULL;
}

static void return_chunk(UNUSED void *context, UNUSED OTF2_FileType type,
                         UNUSED OTF2_LocationRef id, void **own, bool final) {
    if (*own)
        ((chunk *)*own)->lent = 0;
    if (final) {
        tsw_free(*own);
        *own = NULL;
    }
}

static tsw_status write_event(void *context, const tsw_otf2_event *given) {
    sink *s = context;
    location *totals = s->totals;
    tsw_otf2_event event = *given;
    bool keep;
    TSW_TRY(tsw_otf2_as_plain_receive(&s->probes, &event, &keep));
    if (!keep)
        return TSW_OK;
    if (event.timestamp < totals->last)
        event.timestamp = totals->last;
    totals->last = event.timestamp;
    if (totals->events == 0)
        totals->first = event.timestamp;
    if (totals->events++ % EVENTS_BETWEEN_CANCEL_CHECKS == 0)
        TSW_TRY(tsw_check_cancel());
    const size_t count = event.field_count + event.attribute_count * TSW_OTF2_ATTRIBUTE_WORDS;
    if (s->all->numbering.ids && count > 0) {
        TSW_TRY(TSW_RESERVE(&s->words, count));
        event.fields = memcpy(s->words.items, event.fields, count * sizeof *event.fields);
        tsw_otf2_renumber_event(&s->all->numbering, &event, s->words.items);
    }
    const OTF2_ErrorCode code = tsw_otf2_encode_event(s->events, s->attributes, &event);
    return code == OTF2_SUCCESS ? TSW_OK : check(s->all, code);
}

static tsw_status write_location(void *context, size_t index) {
    writer *w = context;
    TSW_SCOPED(sink) s = {w, &w->locations.items[index]};
    const uint64_t id = tsw_otf2_fields(&w->catalog, s.totals->row)[0];
    tsw_otf2_quiet();
    s.attributes = OTF2_AttributeList_New();
    s.events = OTF2_Archive_GetEvtWriter(w->archive, id);
    TSW_TRY(check(w, s.attributes && s.events ? OTF2_SUCCESS : OTF2_ERROR_INVALID));
    TSW_TRY(w->content->produce(w->content->context, id, write_event, &s));
    const OTF2_ErrorCode closed = OTF2_Archive_CloseEvtWriter(w->archive, s.events);
    s.events = NULL;
    TSW_TRY(check(w, closed));
    /* Readers look for this file, though it has nothing to say. */
    OTF2_DefWriter *definitions = OTF2_Archive_GetDefWriter(w->archive, id);
    return check(w, definitions ? OTF2_Archive_CloseDefWriter(w->archive, definitions)
                                : OTF2_ERROR_INVALID);
}

static tsw_status write_clock(const writer *w, OTF2_GlobalDefWriter *out) {
    const uint64_t *old = w->catalog.clock;
    uint64_t first = UINT64_MAX, last = 0;
    if (old && !w->content->fit_clock) {
        first = old[TSW_CLOCK_OFFSET];
        if (__builtin_add_overflow(first, old[TSW_CLOCK_LENGTH], &last))
            last = UINT64_MAX;
    }
    for (size_t i = 0; i < w->locations.count; i++) {
        const location *l = &w->locations.items[i];
        if (l->events > 0 && l->first < first)
            first = l->first;
        if (l->last > last)
            last = l->last;
    }
    if (first > last) /* there is no event */
        first = last;
    uint64_t date = old ? old[TSW_CLOCK_DATE] : OTF2_UNDEFINED_TIMESTAMP;
    if (old && date != OTF2_UNDEFINED_TIMESTAMP)
        date += (uint64_t)tsw_otf2_ns(&w->catalog, old[TSW_CLOCK_OFFSET], first);
    return check(w, OTF2_GlobalDefWriter_WriteClockProperties(out, w->catalog.ticks_per_second,
                                                              first, last - first, date));
}

/* With fresh numbers, whatever the new lists of locations refer to has to come first. */
static bool comes_early(const writer *w, uint8_t kind) {
    return !w->numbering.ids || kind == TSW_DEF_String || kind == TSW_DEF_SystemTreeNode ||
           kind == TSW_DEF_LocationGroup || kind == TSW_DEF_Location;
}

/* OTF2 3.2 can list ranks as processes. Older readers need the first location of each. */
static tsw_status list_as_locations(const writer *w, uint64_t *group) {
    TSW_SCOPED(tsw_map) rows = {0};
    for (size_t i = w->locations.count; i-- > 0;) {
        const size_t row = w->locations.items[i].row;
        TSW_TRY(tsw_map_set(&rows, tsw_otf2_fields(&w->catalog, row)[TSW_LOCATION_GROUP],
                            (int64_t)row));
    }
    group[TSW_GROUP_TYPE] = OTF2_GROUP_TYPE_COMM_LOCATIONS;
    for (uint64_t *member = group + TSW_GROUP_MEMBERS;
         member < group + TSW_GROUP_MEMBERS + group[TSW_GROUP_SIZE]; member++) {
        const int64_t row = tsw_map_get(&rows, *member);
        *member = row < 0 ? OTF2_UNDEFINED_LOCATION : tsw_otf2_fields(&w->catalog, (size_t)row)[0];
    }
    return TSW_OK;
}

static tsw_status write_stored(const writer *w, OTF2_GlobalDefWriter *out, bool early) {
    const tsw_model *model = w->content->definitions;
    const tsw_otf2_definitions *definitions = &model->trace.otf2_definitions;
    TSW_LOCAL_VEC(uint64_t, words);
    for (size_t row = 0, next = 0; row < definitions->rows; row++) {
        const tsw_otf2_definitions_row definition = tsw_otf2_definitions_get(definitions, row);
        const bool is_location = next < w->locations.count && w->locations.items[next].row == row;
        if (definition.kind == TSW_DEF_ClockProperties ||
            comes_early(w, definition.kind) != early ||
            (definition.kind == TSW_DEF_Location && !is_location))
            continue;
        TSW_TRY(TSW_RESERVE(&words, (size_t)definition.words));
        memcpy(words.items, tsw_otf2_fields(&w->catalog, row),
               (size_t)definition.words * sizeof *words.items);
        if (is_location)
            words.items[TSW_LOCATION_EVENTS] = w->locations.items[next++].events;
        if (w->numbering.ids)
            tsw_otf2_renumber_definition(&w->numbering, row, words.items);
        if (definition.kind == TSW_DEF_Group &&
            words.items[TSW_GROUP_TYPE] == TSW_GROUP_OF_PROCESSES)
            TSW_TRY(list_as_locations(w, words.items));
        TSW_TRY(check(w, tsw_otf2_encode_definition(out, definition.kind, words.items,
                                                    tsw_model_text(model, definition.text))));
    }
    return TSW_OK;
}

static tsw_status write_definitions(const writer *w) {
    OTF2_GlobalDefWriter *out = OTF2_Archive_GetGlobalDefWriter(w->archive);
    TSW_TRY(check(w, out ? OTF2_SUCCESS : OTF2_ERROR_INVALID));
    TSW_TRY(write_clock(w, out));
    TSW_TRY(write_stored(w, out, true));
    for (size_t paradigm = 0; paradigm <= UINT8_MAX; paradigm++) {
        const uint64_t *list = w->numbering.lists[paradigm].words.items;
        if (list)
            TSW_TRY(check(w, tsw_otf2_encode_definition(out, TSW_DEF_Group, list, "")));
    }
    return write_stored(w, out, false);
}

static OTF2_ErrorCode set_property(OTF2_Archive *archive, const char *name, const char *value) {
    if (strcmp(name, "creator") == 0)
        return OTF2_Archive_SetCreator(archive, value);
    if (strcmp(name, "machine") == 0)
        return OTF2_Archive_SetMachineName(archive, value);
    if (strcmp(name, "description") == 0)
        return OTF2_Archive_SetDescription(archive, value);
    return OTF2_Archive_SetProperty(archive, name, value, true);
}

static tsw_status write_properties(const writer *w) {
    const tsw_model *model = w->content->definitions;
    const tsw_otf2_properties *properties = &model->trace.otf2_properties;
    for (size_t i = 0; i < properties->rows; i++) {
        const char *name = tsw_model_text(model, properties->name[i]);
        const char *value = tsw_model_text(model, properties->value[i]);
        TSW_TRY(check(w, set_property(w->archive, name, value)));
    }
    if (w->content->slice)
        return check(w, set_property(w->archive, "TRACESWEEP::SLICE", w->content->slice));
    return TSW_OK;
}

/* Lists the locations, and finds a chunk size that holds the longest definition. */
static tsw_status list_locations(writer *w, uint64_t *chunk_bytes) {
    /* A number takes a byte for its length and at most eight more; headers take far less. */
    enum { MOST_WORD_BYTES = 9, SPARE_BYTES = 1024 };
    const tsw_model *model = w->content->definitions;
    *chunk_bytes = OTF2_CHUNK_SIZE_MIN;
    size_t total_bytes = 0;
    for (size_t row = 0; row < model->trace.otf2_definitions.rows; row++) {
        const tsw_otf2_definitions_row d =
            tsw_otf2_definitions_get(&model->trace.otf2_definitions, row);
        const uint64_t *fields = tsw_otf2_fields(&w->catalog, row);
        const size_t own_bytes =
            ((size_t)d.words + 2) * MOST_WORD_BYTES + strlen(tsw_model_text(model, d.text));
        /* Renumbering may merge a group with others, up to all locations. */
        const size_t bytes = own_bytes + w->locations.count * MOST_WORD_BYTES + SPARE_BYTES;
        total_bytes += own_bytes;
        while (*chunk_bytes < bytes && *chunk_bytes < OTF2_CHUNK_SIZE_MAX)
            *chunk_bytes *= 2;
        if (d.kind == TSW_DEF_Location && fields[0] != OTF2_UNDEFINED_LOCATION &&
            tsw_otf2_find(&w->catalog, TSW_FIELD_Location, fields[0]) == fields)
            TSW_TRY(TSW_PUSH(&w->locations, (location){row}));
    }
    /* The zeros at the chunks' ends and the merged groups may each add as much again. */
    if (3 * total_bytes >= FILE_BUFFER_BYTES && *chunk_bytes < FILE_BUFFER_BYTES)
        *chunk_bytes = FILE_BUFFER_BYTES;
    return TSW_OK;
}

static tsw_status open_archive(writer *w, const char *folder, const char *name) {
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks lending = {lend_chunk, return_chunk};
    uint64_t chunk_bytes;
    TSW_TRY(list_locations(w, &chunk_bytes));
    tsw_otf2_quiet();
    w->archive = OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, FILE_BUFFER_BYTES,
                                   chunk_bytes, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    TSW_TRY(check(w, w->archive ? OTF2_SUCCESS : OTF2_ERROR_INVALID));
    TSW_TRY(check(w, OTF2_Archive_SetFlushCallbacks(w->archive, &flushing, NULL)));
    TSW_TRY(check(w, OTF2_Archive_SetMemoryCallbacks(w->archive, &lending, w)));
    TSW_TRY(check(w, OTF2_Archive_SetSerialCollectiveCallbacks(w->archive)));
    TSW_TRY(check(w, OTF2_Pthread_Archive_SetLockingCallbacks(w->archive, NULL)));
    TSW_TRY(check(w, OTF2_Archive_OpenEvtFiles(w->archive)));
    return check(w, OTF2_Archive_OpenDefFiles(w->archive));
}

tsw_status tsw_otf2_write(const tsw_otf2_content *content, const char *folder, const char *name,
                          const char *shown) {
    TSW_SCOPED(writer) w = {content, shown};
    TSW_TRY(tsw_otf2_catalog_build(&w.catalog, content->definitions));
    if (content->renumber)
        TSW_TRY(tsw_otf2_numbering_build(&w.numbering, &w.catalog));
    TSW_TRY(open_archive(&w, folder, name));
    TSW_TRY(tsw_parallel_for(w.locations.count, write_location, &w));
    tsw_otf2_quiet();
    TSW_TRY(check(&w, OTF2_Archive_CloseEvtFiles(w.archive)));
    TSW_TRY(check(&w, OTF2_Archive_CloseDefFiles(w.archive)));
    TSW_TRY(write_properties(&w));
    TSW_TRY(write_definitions(&w));
    const OTF2_ErrorCode closed = OTF2_Archive_Close(w.archive);
    w.archive = NULL;
    return check(&w, closed);
}
#endif
