/* Calls libotf2's writer for each kind of record in kinds.h. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/export/encode.h"

#include "kernels/base/memory.h"

static inline uint64_t plain_word(const uint64_t *word) {
    return *word;
}

static const uint32_t *narrow(uint32_t *values, const uint64_t *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = (uint32_t)words[i];
    return values;
}

static OTF2_ErrorCode put_Metric(OTF2_EvtWriter *writer, OTF2_AttributeList *attributes,
                                 uint64_t timestamp, const uint64_t *words) {
    OTF2_Type types[UINT8_MAX];
    OTF2_MetricValue values[UINT8_MAX];
    for (size_t i = 0; i < words[1]; i++) {
        types[i] = (OTF2_Type)words[2 + 2 * i];
        values[i].unsigned_int = words[3 + 2 * i];
    }
    return OTF2_EvtWriter_Metric(writer, attributes, timestamp, words[0], words[1], types, values);
}

static OTF2_ErrorCode put_ProgramBegin(OTF2_EvtWriter *writer, OTF2_AttributeList *attributes,
                                       uint64_t timestamp, const uint64_t *words) {
    TSW_OWNED uint32_t *arguments = tsw_alloc(words[1], sizeof *arguments);
    if (!arguments)
        return OTF2_ERROR_MEM_ALLOC_FAILED;
    return OTF2_EvtWriter_ProgramBegin(writer, attributes, timestamp, words[0], words[1],
                                       narrow(arguments, words + 2, words[1]));
}

static OTF2_ErrorCode put_String(OTF2_GlobalDefWriter *writer, const uint64_t *words,
                                 const char *text) {
    if (words[1] == 0)
        return OTF2_GlobalDefWriter_WriteString(writer, words[0], text);
    TSW_OWNED char *raw = tsw_alloc(words[1] + 1, 1);
    if (!raw)
        return OTF2_ERROR_MEM_ALLOC_FAILED;
    for (size_t i = 0; i < words[1]; i++)
        raw[i] = (char)words[2 + i];
    return OTF2_GlobalDefWriter_WriteString(writer, words[0], raw);
}

static OTF2_ErrorCode put_IoParadigm(OTF2_GlobalDefWriter *writer, const uint64_t *w) {
    OTF2_IoParadigmProperty properties[UINT8_MAX];
    OTF2_Type types[UINT8_MAX];
    OTF2_AttributeValue values[UINT8_MAX];
    for (size_t i = 0; i < w[5]; i++) {
        properties[i] = (OTF2_IoParadigmProperty)w[6 + 3 * i];
        types[i] = (OTF2_Type)w[7 + 3 * i];
        values[i] = tsw_otf2_word_to_value(w + 8 + 3 * i);
    }
    return OTF2_GlobalDefWriter_WriteIoParadigm(writer, w[0], w[1], w[2], w[3], w[4], w[5],
                                                properties, types, values);
}

// clang-format off
#define ARGUMENT(type, i)                                                                          \
    , _Generic((tsw_field_##type){0}, OTF2_AttributeValue: tsw_otf2_word_to_value,                 \
               default: plain_word)(w + (i))
#define EVENT_CASE(name, label, code, ...)                                                         \
    case TSW_ON_##name:                                                                            \
        return OTF2_EvtWriter_##name(writer, attributes,                                           \
                                     event->timestamp TSW_EACH_FIELD(ARGUMENT, ##__VA_ARGS__));
#define ARRAY_EVENT_CASE(name, ...)                                                                \
    case TSW_ON_##name:                                                                            \
        return put_##name(writer, attributes, event->timestamp, w);
#define DEFINITION_CASE(name, label, code, ...)                                                    \
    case TSW_DEF_##name:                                                                           \
        return OTF2_GlobalDefWriter_Write##name(writer TSW_EACH_FIELD(ARGUMENT, __VA_ARGS__));
// clang-format on

OTF2_ErrorCode tsw_otf2_encode_event(OTF2_EvtWriter *writer, OTF2_AttributeList *attributes,
                                     const tsw_otf2_event *event) {
    const uint64_t *w = event->fields;
    for (size_t i = 0; i < event->attribute_count; i++) {
        const uint64_t *word = w + event->field_count + i * TSW_OTF2_ATTRIBUTE_WORDS;
        if (word[0] == OTF2_UNDEFINED_ATTRIBUTE)
            continue;
        const OTF2_ErrorCode code = OTF2_AttributeList_AddAttribute(
            attributes, word[0], word[1], tsw_otf2_word_to_value(word + 2));
        if (code != OTF2_SUCCESS)
            return code;
    }
    switch (event->kind) {
        TSW_OTF2_3_0_EVENT_KINDS(EVENT_CASE, ARRAY_EVENT_CASE)
    default:
        return OTF2_ERROR_INVALID_RECORD;
    }
}

OTF2_ErrorCode tsw_otf2_encode_definition(OTF2_GlobalDefWriter *writer,
                                          tsw_otf2_definition_kind kind, const uint64_t *words,
                                          const char *text) {
    const uint64_t *w = words;
    uint32_t array[UINT8_MAX];
    switch (kind) {
        TSW_OTF2_DEFINITION_KINDS(DEFINITION_CASE, TSW_SKIP_KIND)
    case TSW_DEF_String:
        return put_String(writer, w, text);
    case TSW_DEF_IoParadigm:
        return put_IoParadigm(writer, w);
    case TSW_DEF_Group:
        return OTF2_GlobalDefWriter_WriteGroup(writer, w[0], w[1], w[2], w[3], w[4], w[5], w + 6);
    case TSW_DEF_MetricClass:
        return OTF2_GlobalDefWriter_WriteMetricClass(writer, w[0], w[3], narrow(array, w + 4, w[3]),
                                                     w[1], w[2]);
    case TSW_DEF_CartTopology:
        return OTF2_GlobalDefWriter_WriteCartTopology(writer, w[0], w[1], w[2], w[3],
                                                      narrow(array, w + 4, w[3]));
    case TSW_DEF_CartCoordinate:
        return OTF2_GlobalDefWriter_WriteCartCoordinate(writer, w[0], w[1], w[2],
                                                        narrow(array, w + 3, w[2]));
    default:
        return OTF2_ERROR_INVALID_RECORD;
    }
}
#endif
