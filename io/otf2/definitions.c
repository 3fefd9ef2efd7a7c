/* libotf2's readers of the anchor and the definitions, with a callback for each kind of definition
 * that turns it into words. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/archive.h"
#include "io/otf2/catalog.h"
#include "io/otf2/library.h"
#include "kernels/base/memory.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    OTF2_Reader *reader;
    tsw_model *model;                  /* for global definitions */
    tsw_otf2_corrections *corrections; /* for local ones */
    tsw_otf2_mapping *mapping;         /* the one that is being copied */
    bool has_mapping[TSW_MAPPED_SORTS];
    TSW_VEC(uint64_t) words;
    tsw_status status;
    int64_t unknown;
} decoder;

static void decoder_release(decoder *d) {
    if (d->reader)
        OTF2_Reader_Close(d->reader);
    tsw_free(d->words.items);
}

static OTF2_CallbackCode carry_on(decoder *d, tsw_status status) {
    d->status = status;
    return status == TSW_OK ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

/* Starts d->words with `fixed`, and returns the room for `more` words after it, or NULL. */
static uint64_t *begin_words(decoder *d, const uint64_t *fixed, size_t count, size_t more) {
    d->words.count = 0;
    d->status = TSW_RESERVE(&d->words, count + more);
    if (d->status != TSW_OK)
        return NULL;
    memcpy(d->words.items, fixed, count * sizeof *fixed);
    d->words.count = count + more;
    return d->words.items + count;
}
#define BEGIN_WORDS(d, more, ...)                   \
    begin_words(d, (const uint64_t[]){__VA_ARGS__}, \
                sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), more)

static OTF2_CallbackCode define(decoder *d, tsw_otf2_definition_kind kind, const uint64_t *fields,
                                size_t count) {
    return carry_on(d, tsw_otf2_define(&d->model->trace, kind, 0, fields, count));
}

static inline uint64_t plain_word(uint64_t value, UNUSED const uint64_t *word) {
    return value;
}

// clang-format off
#define PARAMETER(type, i) , tsw_field_##type field##i
#define STORE(type, i)                                                                             \
    words[i] = 0;                                                                                  \
    words[count++] = _Generic(field##i, OTF2_AttributeValue: tsw_otf2_value_to_word,               \
                              default: plain_word)(field##i, words + (i));
#define FIELDS_AS_WORDS(...)                                                                       \
    uint64_t words[TSW_OTF2_MOST_FIELDS];                                                          \
    size_t count = 0;                                                                              \
    words[0] = 0;                                                                                  \
    TSW_EACH_FIELD(STORE, ##__VA_ARGS__)

#define DEFINITION_CALLBACK(name, label, code, ...)                                                \
    static OTF2_CallbackCode define_##name(void *context TSW_EACH_FIELD(PARAMETER, __VA_ARGS__)) { \
        FIELDS_AS_WORDS(__VA_ARGS__)                                                               \
        return define(context, TSW_DEF_##name, words, count);                                      \
    }
#define SET_DEFINITION_CALLBACK(name, ...)                                                         \
    OTF2_GlobalDefReaderCallbacks_Set##name##Callback(all, define_##name);

TSW_OTF2_DEFINITION_KINDS(DEFINITION_CALLBACK, TSW_SKIP_KIND)
// clang-format on

static void widen(uint64_t *words, const uint32_t *values, size_t count) {
    for (size_t i = 0; words && i < count; i++)
        words[i] = values[i];
}

static OTF2_CallbackCode define_Unknown(void *context) {
    ((decoder *)context)->unknown++;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode define_words(decoder *d, tsw_otf2_definition_kind kind) {
    return d->status ? OTF2_CALLBACK_INTERRUPT : define(d, kind, d->words.items, d->words.count);
}

static OTF2_CallbackCode define_String(void *context, OTF2_StringRef self, const char *string) {
    decoder *d = context;
    const size_t size = strlen(string), raw = tsw_utf8_valid(string, size) ? 0 : size;
    uint64_t *word = BEGIN_WORDS(d, raw, self, raw);
    for (size_t i = 0; word && i < raw; i++)
        word[i] = (uint8_t)string[i];
    tsw_text text = 0;
    if (!word || carry_on(d, tsw_intern(d->model->strings, string, size, &text)))
        return OTF2_CALLBACK_INTERRUPT;
    return carry_on(
        d, tsw_otf2_define(&d->model->trace, TSW_DEF_String, text, d->words.items, d->words.count));
}

static OTF2_CallbackCode define_IoParadigm(void *context, OTF2_IoParadigmRef self,
                                           OTF2_StringRef identification, OTF2_StringRef name,
                                           OTF2_IoParadigmClass sort, OTF2_IoParadigmFlag flags,
                                           uint8_t count, const OTF2_IoParadigmProperty *properties,
                                           const OTF2_Type *types,
                                           const OTF2_AttributeValue *values) {
    uint64_t *word =
        BEGIN_WORDS(context, 3 * (size_t)count, self, identification, name, sort, flags, count);
    for (size_t i = 0; word && i < count; i++, word += 3) {
        word[0] = properties[i];
        word[1] = types[i];
        word[2] = tsw_otf2_value_to_word(values[i], word + 2);
    }
    return define_words(context, TSW_DEF_IoParadigm);
}

static OTF2_CallbackCode define_Group(void *context, OTF2_GroupRef self, OTF2_StringRef name,
                                      OTF2_GroupType type, OTF2_Paradigm paradigm,
                                      OTF2_GroupFlag flags, uint32_t count,
                                      const uint64_t *members) {
    uint64_t *word = BEGIN_WORDS(context, count, self, name, type, paradigm, flags, count);
    for (size_t i = 0; word && i < count; i++)
        word[i] = members[i];
    return define_words(context, TSW_DEF_Group);
}

static OTF2_CallbackCode define_MetricClass(void *context, OTF2_MetricRef self, uint8_t count,
                                            const OTF2_MetricMemberRef *members,
                                            OTF2_MetricOccurrence occurrence,
                                            OTF2_RecorderKind recorder) {
    widen(BEGIN_WORDS(context, count, self, occurrence, recorder, count), members, count);
    return define_words(context, TSW_DEF_MetricClass);
}

static OTF2_CallbackCode define_CartTopology(void *context, OTF2_CartTopologyRef self,
                                             OTF2_StringRef name, OTF2_CommRef communicator,
                                             uint8_t count,
                                             const OTF2_CartDimensionRef *dimensions) {
    widen(BEGIN_WORDS(context, count, self, name, communicator, count), dimensions, count);
    return define_words(context, TSW_DEF_CartTopology);
}

static OTF2_CallbackCode define_CartCoordinate(void *context, OTF2_CartTopologyRef topology,
                                               uint32_t rank, uint8_t count,
                                               const uint32_t *coordinates) {
    widen(BEGIN_WORDS(context, count, topology, rank, count), coordinates, count);
    return define_words(context, TSW_DEF_CartCoordinate);
}

static tsw_status damaged_anchor(const tsw_otf2_archive *archive) {
    return TSW_FAIL(
        TSW_E_INPUT,
        "%s: the anchor file is cut, damaged or compressed, or its format is newer than "
        "libotf2 " OTF2_VERSION "; copy it again, or build with a newer libotf2",
        archive->input->path);
}

/* What libotf2 finds wrong with the data is for the caller to deal with. */
static tsw_status outcome(const decoder *d, const tsw_otf2_archive *archive) {
    if (d->status == TSW_OK && tsw_otf2_system_error())
        return tsw_otf2_failure(archive->input->path, "cannot read the archive");
    return d->status;
}

static tsw_status open_reader(decoder *d, const tsw_otf2_archive *archive) {
    tsw_otf2_quiet();
    d->reader = OTF2_Reader_Open(archive->anchor.data);
    if (d->reader && OTF2_Reader_SetSerialCollectiveCallbacks(d->reader) == OTF2_SUCCESS)
        return TSW_OK;
    TSW_TRY(outcome(d, archive));
    return damaged_anchor(archive);
}

/* Frees the value, which is libotf2's copy. */
static tsw_status keep_property(tsw_model *model, const char *name, char *value) {
    const tsw_status status = value && *value ? tsw_otf2_set_property(model, name, value) : TSW_OK;
    free(value);
    return status;
}

static tsw_status keep_properties(OTF2_Reader *reader, tsw_model *model) {
    static const struct {
        const char *name;
        OTF2_ErrorCode (*get)(OTF2_Reader *, char **);
    } texts[] = {{"creator", OTF2_Reader_GetCreator},
                 {"machine", OTF2_Reader_GetMachineName},
                 {"description", OTF2_Reader_GetDescription}};
    for (size_t i = 0; i < TSW_COUNT(texts); i++) {
        char *value = NULL;
        texts[i].get(reader, &value);
        TSW_TRY(keep_property(model, texts[i].name, value));
    }
    uint32_t count = 0;
    char **names = NULL;
    tsw_status status = TSW_OK;
    OTF2_Reader_GetPropertyNames(reader, &count, &names);
    for (uint32_t i = 0; names && i < count && status == TSW_OK; i++) {
        char *value = NULL;
        OTF2_Reader_GetProperty(reader, names[i], &value);
        status = keep_property(model, names[i], value);
    }
    free((void *)names);
    return status;
}

tsw_status tsw_otf2_decode_anchor(tsw_otf2_archive *archive, tsw_model *model) {
    TSW_SCOPED(tsw_bytes) head = {0};
    TSW_TRY(tsw_source_peek(archive->input->path, OTF2_CHUNK_SIZE_MIN, &head));
    if (!tsw_otf2_anchor_sound(head.data, head.size))
        return damaged_anchor(archive);
    TSW_SCOPED(decoder) d = {0};
    TSW_TRY(open_reader(&d, archive));
    uint64_t events = 0, definitions = 0;
    OTF2_FileSubstrate substrate = OTF2_SUBSTRATE_UNDEFINED;
    OTF2_Reader_GetChunkSize(d.reader, &events, &definitions);
    OTF2_Reader_GetFileSubstrate(d.reader, &substrate);
    if (substrate != OTF2_SUBSTRATE_POSIX)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: the events are not in plain files; record without SIONlib "
                        "(SCOREP_TRACING_USE_SION=false)",
                        archive->input->path);
    if (events < OTF2_CHUNK_SIZE_MIN || events > OTF2_CHUNK_SIZE_MAX ||
        definitions < OTF2_CHUNK_SIZE_MIN || definitions > OTF2_CHUNK_SIZE_MAX)
        return damaged_anchor(archive);
    archive->event_chunk_bytes = events;
    archive->definition_chunk_bytes = definitions;
    return keep_properties(d.reader, model);
}

tsw_status tsw_otf2_decode_definitions(const tsw_otf2_archive *archive, int64_t records,
                                       tsw_model *model, tsw_otf2_definitions_read *decoded) {
    TSW_SCOPED(decoder) d = {.model = model};
    TSW_TRY(open_reader(&d, archive));
    OTF2_GlobalDefReader *reader = records ? OTF2_Reader_GetGlobalDefReader(d.reader) : NULL;
    OTF2_GlobalDefReaderCallbacks *all = OTF2_GlobalDefReaderCallbacks_New();
    uint64_t read = 0;
    if (reader && all) {
        TSW_OTF2_DEFINITION_KINDS(SET_DEFINITION_CALLBACK, SET_DEFINITION_CALLBACK)
        SET_DEFINITION_CALLBACK(Unknown)
        OTF2_GlobalDefReader_SetCallbacks(reader, all, &d);
        OTF2_GlobalDefReader_ReadDefinitions(reader, (uint64_t)records, &read);
    }
    OTF2_GlobalDefReaderCallbacks_Delete(all);
    *decoded = (tsw_otf2_definitions_read){(int64_t)read, d.unknown};
    return outcome(&d, archive);
}

static void copy_pair(uint64_t local, uint64_t global, void *context) {
    decoder *d = context;
    if (d->status == TSW_OK)
        d->status = tsw_otf2_mapping_add(d->mapping, local, global);
}

static OTF2_CallbackCode on_mapping(void *context, OTF2_MappingType sort, const OTF2_IdMap *pairs) {
    decoder *d = context;
    if (sort >= TSW_MAPPED_SORTS || d->has_mapping[sort])
        return OTF2_CALLBACK_SUCCESS;
    d->has_mapping[sort] = true;
    d->mapping = &d->corrections->mappings[sort];
    OTF2_IdMap_Traverse(pairs, copy_pair, d);
    return carry_on(d, d->status);
}

/* libotf2 has checked their order. */
static OTF2_CallbackCode on_clock_offset(void *context, OTF2_TimeStamp ticks, int64_t offset,
                                         UNUSED double deviation) {
    decoder *d = context;
    return carry_on(d, tsw_otf2_clock_offset_add(d->corrections, ticks, offset));
}

/* Returns whether all could be read. */
static bool read_local_definitions(OTF2_DefReader *reader, uint64_t left) {
    for (bool goes_on = true; goes_on && left > 0;) {
        uint64_t read = 0;
        /* Some versions of Score-P write a table twice, which does no harm. */
        goes_on = OTF2_DefReader_ReadDefinitions(reader, left, &read) ==
                  OTF2_ERROR_DUPLICATE_MAPPING_TABLE;
        read += goes_on;
        left -= read < left ? read : left;
    }
    return left == 0;
}

tsw_status tsw_otf2_decode_corrections(const tsw_otf2_archive *archive, uint64_t location,
                                       int64_t records, tsw_otf2_corrections *corrections,
                                       bool *sound) {
    *sound = records == 0;
    if (records == 0)
        return TSW_OK;
    TSW_SCOPED(decoder) d = {.corrections = corrections};
    TSW_TRY(open_reader(&d, archive));
    OTF2_Reader_SelectLocation(d.reader, location);
    OTF2_Reader_OpenDefFiles(d.reader);
    OTF2_DefReader *reader = OTF2_Reader_GetDefReader(d.reader, location);
    OTF2_DefReaderCallbacks *callbacks = OTF2_DefReaderCallbacks_New();
    if (reader && callbacks) {
        OTF2_DefReaderCallbacks_SetMappingTableCallback(callbacks, on_mapping);
        OTF2_DefReaderCallbacks_SetClockOffsetCallback(callbacks, on_clock_offset);
        OTF2_DefReader_SetCallbacks(reader, callbacks, &d);
        *sound = read_local_definitions(reader, (uint64_t)records);
    }
    OTF2_DefReaderCallbacks_Delete(callbacks);
    return outcome(&d, archive);
}
#endif
