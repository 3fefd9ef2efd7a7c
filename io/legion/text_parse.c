/* A layout's fields are words: a name, which is a decimal number, or SHAPE:name.
 *
 *   x  hexadecimal                    s  a string, to the end of the line
 *   e  an event id, or 0              w  a string of one word
 *   m  a memory id, or 0              n  a string, up to the last word
 *   u  decimal, with a stray "u"      k  any word, hashed
 *   _  any word, dropped              *  the rest of the line, dropped
 *   E  two values: the last event id of the line, and the word before it
 *
 * The line ending stops every scan, so only strings look at `end`. */
#include "io/legion/text_grammar.h"
#include "kernels/base/map.h"

#include <string.h>

enum { ID_DIGITS = 16, MAX_DECIMAL_DIGITS = 20 };

static bool is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

/* The scanners return where the token ends, or NULL. */
static const char *scan_decimal(const char *at, uint64_t *value) {
    const bool negative = *at == '-';
    const char *const first = at += negative;
    uint64_t sum = 0;
    for (; is_digit(*at); at++)
        sum = sum * 10 + (uint64_t)(*at - '0');
    const ptrdiff_t digits = at - first;
    if (digits == 0 || digits > MAX_DECIMAL_DIGITS ||
        (digits == MAX_DECIMAL_DIGITS && memcmp(first, "18446744073709551615", digits) > 0))
        return NULL;
    *value = negative ? -sum : sum;
    return at;
}

static const char *scan_hex(const char *at, uint64_t *value) {
    /* Each digit's value plus 1. */
    static const uint8_t digits[256] = {
        ['0'] = 1,  ['1'] = 2,  ['2'] = 3,  ['3'] = 4,  ['4'] = 5,  ['5'] = 6,
        ['6'] = 7,  ['7'] = 8,  ['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
        ['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16};
    uint64_t sum = 0;
    int count = 0;
    for (; count < ID_DIGITS && digits[(unsigned char)at[count]]; count++)
        sum = sum << 4 | (digits[(unsigned char)at[count]] - 1U);
    *value = sum;
    return count ? at + count : NULL;
}

static bool is_realm_id(uint64_t id) {
    return id >> 60 != 0;
}

static bool is_memory(uint64_t id) {
    return id >> 56 == 0x1e || id >> 56 == 0x1a;
}

static const char *word_end(const char *at, const char *end) {
    const char *space = memchr(at, ' ', (size_t)(end - at));
    return space ? space : end;
}

static const char *take_text(tsw_line_parser *parser, const char *at, const char *stop) {
    if (!stop)
        return NULL;
    parser->text = at;
    parser->text_bytes = strnlen(at, (size_t)(stop - at));
    parser->text_at = parser->value_count;
    return stop;
}

/* The decimals around a transfer's events change with the release, so the events go by width. */
static const char *take_event_pair(tsw_line_parser *parser, const char *at, const char *end) {
    uint64_t *pair = parser->values + parser->value_count;
    uint64_t before = 0;
    pair[0] = pair[1] = 0;
    while (at < end) {
        const char *stop = word_end(at, end);
        uint64_t id = 0;
        if (scan_hex(at, &id) != stop || !is_realm_id(id))
            id = 0;
        if (id) {
            pair[0] = before;
            pair[1] = id;
        }
        before = id;
        at = stop + (stop < end);
    }
    parser->value_count += 2;
    return end;
}

static const char *take_rare_field(tsw_line_parser *parser, char shape, const char *at,
                                   const char *end) {
    uint64_t *value = parser->values + parser->value_count;
    switch (shape) {
    case 'u':
        parser->value_count++;
        at = scan_decimal(at, value);
        return at && *at == 'u' ? at + 1 : NULL;
    case 'k':
        parser->value_count++;
        *value = tsw_hash(at, (size_t)(word_end(at, end) - at), 0);
        return at < end ? word_end(at, end) : NULL;
    case 's':
        return take_text(parser, at, end);
    case 'w':
        return take_text(parser, at, word_end(at, end));
    case 'n':
        return take_text(parser, at, memrchr(at, ' ', (size_t)(end - at)));
    case 'E':
        return take_event_pair(parser, at, end);
    case '_':
        return word_end(at, end);
    default:
        return end;
    }
}

static bool match(tsw_line_parser *parser, size_t layout, const char *at, const char *end) {
    if (tsw_line_layouts[layout].since > parser->grammar->format)
        return false;
    parser->value_count = 0;
    parser->text = NULL;
    for (const char *shape = parser->grammar->shapes[layout]; *shape; shape++) {
        uint64_t *value = parser->values + parser->value_count;
        if (*shape == 'd') {
            at = scan_decimal(at, value);
            parser->value_count++;
        } else if (*shape == 'x' || *shape == 'e' || *shape == 'm') {
            at = scan_hex(at, value);
            parser->value_count++;
            if (*value &&
                ((*shape == 'e' && !is_realm_id(*value)) || (*shape == 'm' && !is_memory(*value))))
                return false;
        } else {
            at = take_rare_field(parser, *shape, at, end);
        }
        if (!at)
            return false;
        if (*at == ' ')
            at++;
        else if (at != end)
            return false;
    }
    while (*at == ' ')
        at++;
    parser->layout = layout;
    return at == end;
}

/* A hash of the length and three letters: keywords share their first words, but few share these. */
static size_t keyword_slot(const char *keyword, size_t bytes) {
    const unsigned char *letters = (const unsigned char *)keyword;
    const size_t mixed = bytes * 89 + (size_t)letters[bytes / 2] * 37 +
                         (size_t)letters[bytes / 3] * 11 + letters[bytes - 1];
    return mixed % TSW_KEYWORD_SLOTS;
}

static bool has_keyword(const tsw_grammar *grammar, size_t layout, const char *keyword,
                        size_t bytes) {
    return grammar->keyword_bytes[layout] == bytes &&
           memcmp(tsw_line_layouts[layout].keyword, keyword, bytes) == 0;
}

/* The slot that holds the keyword, or the empty one where it belongs. */
static size_t find_slot(const tsw_grammar *grammar, const char *keyword, size_t bytes) {
    size_t slot = keyword_slot(keyword, bytes);
    while (grammar->slots[slot] && !has_keyword(grammar, grammar->slots[slot] - 1U, keyword, bytes))
        slot = (slot + 1) % TSW_KEYWORD_SLOTS;
    return slot;
}

tsw_line_result tsw_line_parse(tsw_line_parser *parser, const char *line, const char *end) {
    const tsw_grammar *grammar = parser->grammar;
    const char *at = line;
    while (*at >= 'A' || *at == ' ')
        at++;
    /* The keyword ends with the last whole word of letters. */
    while (at > line && at[-1] != ' ')
        at--;
    size_t bytes = (size_t)(at - line);
    while (bytes > 0 && line[bytes - 1] == ' ')
        bytes--;
    const size_t found = bytes ? grammar->slots[find_slot(grammar, line, bytes)] : 0;
    if (!found)
        return TSW_LINE_UNKNOWN;

    const size_t first = found - 1;
    if (match(parser, first + parser->recent[first], at, end))
        return TSW_LINE_PARSED;
    for (size_t layout = first; has_keyword(grammar, layout, line, bytes); layout++)
        if (match(parser, layout, at, end)) {
            /* A string matches anything, so the layouts before its own must always be tried. */
            parser->recent[first] = parser->text ? 0 : (uint8_t)(layout - first);
            return TSW_LINE_PARSED;
        }
    return TSW_LINE_MALFORMED;
}

typedef struct {
    char shape;
    const char *name;
    int name_bytes;
} field;

static bool next_field(const char **fields, field *next) {
    const char *at = *fields + (**fields == ' ');
    if (!*at)
        return false;
    const bool shaped = at[1] == ':';
    next->shape = (char)(shaped ? *at : 'd');
    next->name = shaped ? at + 2 : at;
    next->name_bytes = (int)strcspn(next->name, " ");
    *fields = next->name + next->name_bytes;
    return true;
}

void tsw_grammar_init(tsw_grammar *grammar) {
    *grammar = (tsw_grammar){0};
    for (size_t layout = 0; tsw_line_layouts[layout].keyword; layout++) {
        const char *keyword = tsw_line_layouts[layout].keyword;
        const char *fields = tsw_line_layouts[layout].fields;
        char *shape = grammar->shapes[layout];
        for (field next; next_field(&fields, &next);)
            *shape++ = next.shape;
        grammar->keyword_bytes[layout] = (uint8_t)strlen(keyword);
        const size_t slot = find_slot(grammar, keyword, strlen(keyword));
        if (!grammar->slots[slot])
            grammar->slots[slot] = (uint8_t)(layout + 1);
    }
}

void tsw_layout_declare(size_t layout, tsw_bytes *out) {
    const char *fields = tsw_line_layouts[layout].fields;
    tsw_bytes_printf(out, "%s {id:%zu", tsw_line_layouts[layout].record, layout);
    for (field next; next_field(&fields, &next);)
        tsw_bytes_printf(out, ", %.*s:%s", next.name_bytes, next.name,
                         strchr("swn", next.shape) ? "string:-1" : "unsigned long long:8");
    tsw_bytes_puts(out, "}\n");
}

static char *put_values(char *at, const uint64_t *values, size_t count) {
    for (size_t i = 0; i < count; i++, at += sizeof *values)
        memcpy(at, values + i, sizeof *values);
    return at;
}

void tsw_line_write(const tsw_line_parser *parser, tsw_bytes *out) {
    const uint32_t id = (uint32_t)parser->layout;
    const size_t leading = parser->text ? parser->text_at : parser->value_count;
    char *at = tsw_bytes_extend(out, sizeof id + parser->value_count * sizeof(uint64_t) +
                                         (parser->text ? parser->text_bytes + 1 : 0));
    if (!at)
        return;
    memcpy(at, &id, sizeof id);
    at = put_values(at + sizeof id, parser->values, leading);
    if (parser->text) {
        memcpy(at, parser->text, parser->text_bytes);
        at[parser->text_bytes] = '\0';
        put_values(at + parser->text_bytes + 1, parser->values + leading,
                   parser->value_count - leading);
    }
}
