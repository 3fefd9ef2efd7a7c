/* Changes that byte-level mutation seldom finds: a log's framing survives them, so they reach the
 * linker and the analyses with extreme values, and with ids that refer to the wrong things. */
#include "tests/fuzz/fuzz.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    uint8_t *data;
    size_t size;
    size_t capacity;
    uint64_t dice;
} subject;

typedef struct {
    size_t begin, end;
} stretch;

static size_t roll(subject *s, size_t limit) {
    s->dice = s->dice * UINT64_C(6364136223846793005) + 1;
    return (size_t)(s->dice >> 33) % limit;
}

/* A power of two, or a neighbour of one, at the edge of some type or limit. */
static uint64_t extreme(subject *s) {
    static const int bits[] = {0, 1, 8, 15, 16, 31, 32, 40, 59, 60, 61, 62, 63, 64};
    const int bit = bits[roll(s, sizeof bits / sizeof *bits)];
    return (bit < 64 ? UINT64_C(1) << bit : 0) + roll(s, 3) - 1;
}

static void replace(subject *s, stretch old, const void *text, size_t size) {
    uint8_t copy[512];
    if (size > sizeof copy || s->size - (old.end - old.begin) + size > s->capacity)
        return;
    memcpy(copy, text, size);
    memmove(s->data + old.begin + size, s->data + old.end, s->size - old.end);
    memcpy(s->data + old.begin, copy, size);
    s->size = s->size - (old.end - old.begin) + size;
}

static int is_in_line(int c) {
    return c != '\n';
}

/* Some longest run of bytes that `belongs` accepts; it may be empty. */
static stretch pick(subject *s, int (*belongs)(int)) {
    stretch run = {.begin = roll(s, s->size)};
    while (run.begin < s->size && !belongs(s->data[run.begin]))
        run.begin++;
    for (run.end = run.begin; run.end < s->size && belongs(s->data[run.end]);)
        run.end++;
    while (run.begin > 0 && belongs(s->data[run.begin - 1]))
        run.begin--;
    return run;
}

static void change_text(subject *s) {
    const bool lines = roll(s, 3) == 0;
    stretch to = pick(s, lines ? is_in_line : isdigit);
    stretch from = pick(s, lines ? is_in_line : isdigit);
    if (roll(s, 2)) {
        from.end += lines && from.end < s->size;
        to.end = lines ? to.begin : to.end;
        replace(s, to, s->data + from.begin, from.end - from.begin);
        return;
    }
    char number[24];
    const int length = lines ? 0 : snprintf(number, sizeof number, "%" PRIu64, extreme(s));
    replace(s, to, number, (size_t)length);
}

static void change_binary(subject *s, size_t body) {
    const size_t width = roll(s, 4) ? 8 : 4;
    const size_t places = s->size - body - width;
    uint8_t *to = s->data + body + roll(s, places);
    const uint64_t value = extreme(s);
    switch (roll(s, 4)) {
    case 0:
        memcpy(to, &value, width);
        break;
    case 1:
        *to = (uint8_t)(*to + roll(s, 5) - 2);
        break;
    case 2:
        LLVMFuzzerMutate(to, width, width);
        break;
    default:
        /* Bytes with the same top are likely an id or a time of the same sort. */
        for (int tries = 0; tries < 1000; tries++) {
            const uint8_t *from = s->data + body + roll(s, places);
            if (memcmp(from + width / 2, to + width / 2, width / 2) == 0 && *from != *to) {
                memmove(to, from, width);
                break;
            }
        }
    }
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    subject s = {data, size, capacity, seed};
    if (size < 32 || roll(&s, 4) == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    /* The text before the first NUL is a binary log's preamble. */
    const uint8_t *nul = memchr(data, 0, size - 16);
    if (nul && roll(&s, 8) > 0)
        change_binary(&s, (size_t)(nul - data));
    else
        change_text(&s);
    return s.size;
}
