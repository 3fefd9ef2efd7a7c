/* Escapes for each place that text goes to, and figures for people. utf8proc decodes the text. */
#include "io/text/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { REPLACEMENT = 0xfffd };

/* Takes one character off the front of `text`, which is not empty. A stray byte is REPLACEMENT. */
static uint32_t take_character(const char **text) {
    utf8proc_int32_t code;
    const utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)*text,
                                                     (utf8proc_ssize_t)strnlen(*text, 4), &code);
    if (length < 0) {
        ++*text;
        return REPLACEMENT;
    }
    *text += length;
    return (uint32_t)code;
}

size_t tsw_text_characters(const char *text, size_t size) {
    size_t count = 0;
    for (const char *end = text + size; text < end && *text; count++)
        take_character(&text);
    return count;
}

const char *tsw_text_skip(const char *text, size_t characters) {
    for (; *text && characters > 0; characters--)
        take_character(&text);
    return text;
}

/* The last two are Unicode's line and paragraph separators. */
static bool is_control(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x2028 || code == 0x2029;
}

/* These can make a terminal or a browser show text in another order than it has. */
static bool sets_direction(uint32_t code) {
    return code == 0x61c || code == 0x200e || code == 0x200f ||
           (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

typedef char escape[12];
/* Fills in the character's escape, or returns false if it may stand as it is. */
typedef bool (*escaper)(uint32_t code, escape escaped);

static void put_escaped(tsw_bytes *out, const char *text, escaper escapes) {
    const char *plain = text;
    while (*text) {
        const char *at = text;
        escape escaped;
        if (escapes(take_character(&text), escaped)) {
            tsw_bytes_append(out, plain, (size_t)(at - plain));
            tsw_bytes_puts(out, escaped);
            plain = text;
        }
    }
    tsw_bytes_append(out, plain, (size_t)(text - plain));
}

static bool for_json(uint32_t code, escape escaped) {
    if (code == '"' || code == '\\')
        return snprintf(escaped, sizeof(escape), "\\%c", (char)code) > 0;
    return (is_control(code) || sets_direction(code) || code == '<' || code == '>' || code == '&' ||
            code == REPLACEMENT) &&
           snprintf(escaped, sizeof(escape), "\\u%04x", code) > 0;
}

static bool for_terminal(uint32_t code, escape escaped) {
    return (is_control(code) || sets_direction(code) || code == REPLACEMENT) &&
           snprintf(escaped, sizeof(escape), code < 0x80 ? "\\x%02x" : "\\u%04x", code) > 0;
}

/* XML 1.0 cannot hold most control characters even as references. */
static bool for_xml(uint32_t code, escape escaped) {
    if (code < 0x80 && strchr("<>&\"'\t\n\r", (int)code))
        return snprintf(escaped, sizeof(escape), "&#%u;", code) > 0;
    return for_terminal(code == 0xfffe || code == 0xffff ? REPLACEMENT : code, escaped);
}

void tsw_put_json(tsw_bytes *out, const char *text) {
    tsw_bytes_puts(out, "\"");
    put_escaped(out, text, for_json);
    tsw_bytes_puts(out, "\"");
}

void tsw_put_xml(tsw_bytes *out, const char *text) {
    put_escaped(out, text, for_xml);
}

void tsw_put_terminal(tsw_bytes *out, const char *text, size_t width) {
    const size_t start = out->size;
    put_escaped(out, text, for_terminal);
    if (width == 0 || out->failed)
        return;
    const size_t shown = tsw_text_characters(out->data + start, out->size - start);
    if (shown <= width) {
        tsw_bytes_printf(out, "%*s", (int)(width - shown), "");
        return;
    }
    const char *dots = width > 3 ? "..." : "";
    out->size = (size_t)(tsw_text_skip(out->data + start, width - strlen(dots)) - out->data);
    tsw_bytes_puts(out, dots);
}

void tsw_put_shortened(tsw_bytes *out, const char *text, size_t most) {
    tsw_put_terminal(out, text, tsw_text_characters(text, strlen(text)) > most ? most : 0);
}

void tsw_text_mask_controls(char *text) {
    for (const char *next = text; *next;) {
        char *at = text + (next - text);
        const uint32_t code = take_character(&next);
        if ((is_control(code) && code != '\n') || sets_direction(code))
            memset(at, '?', (size_t)(next - at));
    }
}

void tsw_put_double(tsw_bytes *out, double value) {
    char text[40] = "null";
    for (int digits = 15; isfinite(value) && digits <= 17; digits++) {
        (void)snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    tsw_bytes_puts(out, text);
}

/* Three significant digits, in the largest unit that leaves at least 1. */
static tsw_shown show_scaled(double value, double step, const char *const *units) {
    const char *const *unit = units;
    for (; unit[1] && fabs(value) >= step - 0.5; unit++)
        value /= step;
    const double size = fabs(value);
    int decimals = 2;
    if (unit == units || size >= 99.95)
        decimals = 0;
    else if (size >= 9.995)
        decimals = 1;
    tsw_shown shown;
    (void)snprintf(shown.text, sizeof shown.text, "%.*f %s", decimals, value, *unit);
    return shown;
}

tsw_shown tsw_show_time(double ns) {
    return show_scaled(ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

tsw_shown tsw_show_bytes(double bytes) {
    return show_scaled(bytes, 1024,
                       (const char *const[]){"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL});
}

tsw_shown tsw_show_count(int64_t count) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRId64, count);
    tsw_shown shown = {{0}};
    for (int i = 0, at = 0; i < length; i++) {
        if (i > (count < 0) && (length - i) % 3 == 0)
            shown.text[at++] = ',';
        shown.text[at++] = digits[i];
    }
    return shown;
}
