/* Appends records to the stored tables, and reads them back. */
#include "io/otf2/records.h"

#include <string.h>

// clang-format off
#define LABEL(name, label, ...) label,
#define FIELD(type, index) TSW_FIELD_##type,
#define PLUS_ONE(type, index) + 1 // NOLINT(bugprone-macro-parentheses)
#define FIXED(name, label, code, ...) \
    {code, {TSW_EACH_FIELD(FIELD, ##__VA_ARGS__) TSW_FIELD_END}, \
     0 TSW_EACH_FIELD(PLUS_ONE, ##__VA_ARGS__)},
#define WITH_ARRAY(name, label, code, ...) {code, {TSW_EACH_FIELD(FIELD, __VA_ARGS__) TSW_FIELD_END}},

const char *const tsw_otf2_event_labels[] = {TSW_OTF2_EVENT_KINDS(LABEL, LABEL) NULL};
const char *const tsw_otf2_definition_labels[] = {TSW_OTF2_DEFINITION_KINDS(LABEL, LABEL) NULL};
const tsw_otf2_signature tsw_otf2_event_signatures[] = {TSW_OTF2_EVENT_KINDS(FIXED, WITH_ARRAY)};
const tsw_otf2_signature tsw_otf2_definition_signatures[] = {
    TSW_OTF2_DEFINITION_KINDS(FIXED, WITH_ARRAY)};
// clang-format on

tsw_status tsw_otf2_inconsistent(void) {
    return TSW_FAIL(TSW_E_INPUT, "the run's /trace/otf2_* tables do not fit together; analyse the "
                                 "archive again");
}

size_t tsw_otf2_measure(const tsw_otf2_signature *signature, const uint64_t *fields,
                        size_t available) {
    if (signature->words > 0)
        return signature->words <= available ? signature->words : SIZE_MAX;
    size_t fixed = 0;
    while (signature->fields[fixed] < TSW_FIELD_Each)
        fixed++;
    if (fixed > available)
        return SIZE_MAX;
    if (fixed == 0 || signature->fields[fixed] == TSW_FIELD_END)
        return fixed;
    size_t each = 1;
    while (signature->fields[fixed + each + 1] != TSW_FIELD_END)
        each++;
    const uint64_t length = fields[fixed - 1];
    const uint64_t longest = signature->fields[fixed - 1] == TSW_FIELD_U8 ? UINT8_MAX : UINT32_MAX;
    if (length > longest || length * each > available - fixed)
        return SIZE_MAX;
    return fixed + length * each;
}

static tsw_status append_words(tsw_table *table, const uint64_t *words, size_t count) {
    if (table->rows + count > table->capacity)
        TSW_TRY(tsw_table_reserve(table, count));
    memcpy((uint64_t *)tsw_table_column(table, 0) + table->rows, words, count * sizeof *words);
    table->rows += count;
    return TSW_OK;
}

tsw_otf2_log tsw_otf2_log_empty(void) {
    return (tsw_otf2_log){TSW_EMPTY_TABLE(otf2_events), TSW_EMPTY_TABLE(otf2_event_words)};
}

tsw_status tsw_otf2_log_add(tsw_otf2_log *log, const tsw_otf2_event *event) {
    const size_t first = event->field_count > 0;
    const size_t rest =
        event->field_count - first + event->attribute_count * TSW_OTF2_ATTRIBUTE_WORDS;
    if (rest > 0)
        TSW_TRY(append_words(&log->words.table, event->fields + first, rest));
    return tsw_otf2_events_push(&log->events,
                                (tsw_otf2_events_row){event->kind, event->timestamp,
                                                      first ? event->fields[0] : 0, (int32_t)rest});
}

void tsw_otf2_log_release(tsw_otf2_log *log) {
    if (log->events.info) {
        tsw_table_release(&log->events.table);
        tsw_table_release(&log->words.table);
    }
}

tsw_status tsw_otf2_logs_join(tsw_trace *trace, tsw_otf2_log *const *logs, size_t count) {
    TSW_OWNED tsw_table **parts = tsw_alloc(2 * count, sizeof(tsw_table *));
    if (!parts)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++) {
        parts[i] = &logs[i]->events.table;
        parts[count + i] = &logs[i]->words.table;
    }
    TSW_TRY(tsw_table_concat(&trace->otf2_events.table, parts, count));
    return tsw_table_concat(&trace->otf2_event_words.table, parts + count, count);
}

tsw_status tsw_otf2_cursors(const tsw_trace *trace, tsw_otf2_cursor **cursors) {
    const tsw_otf2_streams *streams = &trace->otf2_streams;
    *cursors = tsw_alloc(streams->rows, sizeof **cursors);
    if (!*cursors)
        return TSW_E_MEMORY;
    size_t event = 0, word = 0;
    for (size_t i = 0; i < streams->rows; i++) {
        const size_t events = (size_t)streams->events[i], words = (size_t)streams->words[i];
        if (events > trace->otf2_events.rows - event || words > trace->otf2_event_words.rows - word)
            return tsw_otf2_inconsistent();
        (*cursors)[i] = (tsw_otf2_cursor){
            &trace->otf2_events, &trace->otf2_event_words, event, event + events, word,
            word + words};
        event += events;
        word += words;
    }
    return TSW_OK;
}

tsw_status tsw_otf2_event_at(tsw_otf2_cursor *cursor, tsw_otf2_scratch *scratch,
                             tsw_otf2_event *event) {
    const tsw_otf2_events_row row = tsw_otf2_events_get(cursor->events, cursor->event);
    const size_t rest = (size_t)row.words;
    if (row.kind >= TSW_ON_COUNT || rest > cursor->word_end - cursor->word)
        return tsw_otf2_inconsistent();
    const tsw_otf2_signature *signature = &tsw_otf2_event_signatures[row.kind];
    const size_t first = signature->fields[0] != TSW_FIELD_END;
    if (!scratch->items || scratch->capacity <= rest)
        TSW_TRY(tsw_grow(&scratch->items, &scratch->capacity, rest + 1, sizeof *scratch->items));
    uint64_t *words = scratch->items;
    words[0] = row.field;
    for (size_t i = 0; i < rest; i++)
        words[first + i] = cursor->words->word[cursor->word + i];
    cursor->word += rest;
    const size_t fields = tsw_otf2_measure(signature, words, first + rest);
    if (fields == SIZE_MAX || (first + rest - fields) % TSW_OTF2_ATTRIBUTE_WORDS != 0)
        return tsw_otf2_inconsistent();
    *event = (tsw_otf2_event){row.kind, row.timestamp, words, fields,
                              (first + rest - fields) / TSW_OTF2_ATTRIBUTE_WORDS};
    return TSW_OK;
}

tsw_status tsw_otf2_replay(tsw_otf2_cursor cursor, tsw_otf2_visitor visit, void *context) {
    TSW_OWNED tsw_otf2_scratch scratch = {0};
    for (; cursor.event < cursor.event_end; cursor.event++) {
        tsw_otf2_event event;
        TSW_TRY(tsw_otf2_event_at(&cursor, &scratch, &event));
        TSW_TRY(visit(context, &event));
    }
    return TSW_OK;
}

tsw_status tsw_otf2_define(tsw_trace *trace, tsw_otf2_definition_kind kind, tsw_text text,
                           const uint64_t *fields, size_t count) {
    TSW_TRY(append_words(&trace->otf2_definition_words.table, fields, count));
    return tsw_otf2_definitions_push(&trace->otf2_definitions,
                                     (tsw_otf2_definitions_row){kind, (int32_t)count, text});
}
