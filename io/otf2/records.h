/* OTF2 records as they are stored: a kind and a run of words. Stored tables are not trusted, so the
 * cursors here check each record against its kind's signature before handing it out. */
#ifndef TSW_IO_OTF2_RECORDS_H
#define TSW_IO_OTF2_RECORDS_H

#include "io/model/model.h"
#include "io/otf2/kinds.h"
#include "kernels/base/memory.h"

// clang-format off
#define TSW_AS_FIELD(name) TSW_FIELD_##name,
#define TSW_AS_EVENT(name, ...) TSW_ON_##name,
#define TSW_AS_DEFINITION(name, ...) TSW_DEF_##name,

typedef enum {
    TSW_OTF2_REFERENCES(TSW_AS_FIELD)
    TSW_REFERENCE_SORTS,
    TSW_FIELD_U8, TSW_FIELD_U32, TSW_FIELD_U64, TSW_FIELD_I64,
    TSW_FIELD_Type,
    TSW_FIELD_Value, /* of the Type before it */
    TSW_FIELD_Each,
    TSW_FIELD_END
} tsw_otf2_field;

typedef enum { TSW_OTF2_EVENT_KINDS(TSW_AS_EVENT, TSW_AS_EVENT) TSW_ON_COUNT } tsw_otf2_event_kind;
typedef enum {
    TSW_OTF2_DEFINITION_KINDS(TSW_AS_DEFINITION, TSW_AS_DEFINITION) TSW_DEF_COUNT
} tsw_otf2_definition_kind;
// clang-format on

enum { TSW_OTF2_MOST_FIELDS = 10, TSW_OTF2_ATTRIBUTE_WORDS = 3 };

typedef struct {
    uint8_t code; /* the third column of kinds.h */
    uint8_t fields[TSW_OTF2_MOST_FIELDS + 1];
    uint8_t words; /* that its fields take; 0 if it has none, or ends in an array */
} tsw_otf2_signature;

extern const tsw_otf2_signature tsw_otf2_event_signatures[TSW_ON_COUNT];
extern const tsw_otf2_signature tsw_otf2_definition_signatures[TSW_DEF_COUNT];

/* How many words the fields take, or SIZE_MAX if `available` words do not hold them. */
size_t tsw_otf2_measure(const tsw_otf2_signature *signature, const uint64_t *fields,
                        size_t available);

typedef struct {
    tsw_otf2_event_kind kind;
    uint64_t timestamp;
    const uint64_t *fields; /* followed by the attributes */
    size_t field_count;
    size_t attribute_count;
} tsw_otf2_event;

/* The events of some locations, outside a model. */
typedef struct {
    tsw_otf2_events events;
    tsw_otf2_event_words words;
} tsw_otf2_log;

tsw_otf2_log tsw_otf2_log_empty(void);
tsw_status tsw_otf2_log_add(tsw_otf2_log *log, const tsw_otf2_event *event);
void tsw_otf2_log_release(tsw_otf2_log *log);
/* Appends the logs to the trace's events, in order, and releases them. */
tsw_status tsw_otf2_logs_join(tsw_trace *trace, tsw_otf2_log *const *logs, size_t count);

/* Runs through some events of one location. */
typedef struct {
    const tsw_otf2_events *events;
    const tsw_otf2_event_words *words;
    size_t event, event_end;
    size_t word, word_end;
} tsw_otf2_cursor;

/* Allocates a cursor for each row of otf2_streams. */
tsw_status tsw_otf2_cursors(const tsw_trace *trace, tsw_otf2_cursor **cursors);
typedef TSW_VEC(uint64_t) tsw_otf2_scratch;
/* Gives the event in row cursor->event, whose fields then lie in `scratch`, and moves past its
 * words. */
tsw_status tsw_otf2_event_at(tsw_otf2_cursor *cursor, tsw_otf2_scratch *scratch,
                             tsw_otf2_event *event);
typedef tsw_status (*tsw_otf2_visitor)(void *context, const tsw_otf2_event *event);
tsw_status tsw_otf2_replay(tsw_otf2_cursor cursor, tsw_otf2_visitor visit, void *context);

tsw_status tsw_otf2_define(tsw_trace *trace, tsw_otf2_definition_kind kind, tsw_text text,
                           const uint64_t *fields, size_t count);

/* The failure for stored tables that do not fit together. */
tsw_status tsw_otf2_inconsistent(void);

#endif
