/* The text of a tree entry, such as "0x10930B: f(void (*)(int)) (names.cpp:15)". */
#ifndef TSW_IO_MASSIF_LABEL_H
#define TSW_IO_MASSIF_LABEL_H

#include "io/model/model.h"

#include <string.h>

/* A view of text that is not terminated. */
typedef struct {
    const char *data;
    size_t size;
} tsw_substring;

typedef struct {
    tsw_frame_kind kind;
    uint64_t address;
    tsw_substring address_text; /* empty if there is none */
    tsw_substring function;
    tsw_substring file; /* the source file or the library; empty if there is neither */
    int32_t line;       /* -1 if there is none */
} tsw_label;

/* Any text is some label. The parts are views of `text`. */
tsw_label tsw_label_split(tsw_substring text);

/* Whether the text ends as only a whole label can: the test for a last line with no newline. */
bool tsw_label_whole(tsw_substring text);

/* For the root of an xtree, "totB : total allocated Bytes", the length of "totB"; otherwise 0. */
size_t tsw_label_metric(tsw_substring text);

/* Removes `prefix` from the front of the text, if it is there. */
static inline bool tsw_substring_take(tsw_substring *text, const char *prefix) {
    const size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0)
        return false;
    *text = (tsw_substring){text->data + size, text->size - size};
    return true;
}

static inline bool tsw_substring_starts(tsw_substring text, const char *prefix) {
    return tsw_substring_take(&text, prefix);
}

static inline bool tsw_substring_is(tsw_substring text, const char *whole) {
    return tsw_substring_take(&text, whole) && text.size == 0;
}

/* Removes a decimal number from the front, if one is there and is at most `limit`, which is itself
 * at most TSW_HEAP_MAX_VALUE. */
static inline bool tsw_substring_number(tsw_substring *text, int64_t limit, int64_t *value) {
    uint64_t number = 0;
    size_t i = 0;
    for (; i < text->size && text->data[i] >= '0' && text->data[i] <= '9'; i++) {
        number = number * 10 + (uint64_t)(text->data[i] - '0');
        if (number > (uint64_t)limit)
            return false;
    }
    *text = (tsw_substring){text->data + i, text->size - i};
    *value = (int64_t)number;
    return i > 0;
}

#endif
