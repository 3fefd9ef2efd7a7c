/* Splits a label from both ends, since the function's name between them may hold anything. */
#include "io/massif/label.h"

#include <string.h>

static bool ends_with(tsw_substring text, const char *suffix) {
    const size_t size = strlen(suffix);
    return text.size >= size && memcmp(text.data + text.size - size, suffix, size) == 0;
}

static int hex_digit(char c) {
    if (c >= '0' && c <= '9')
        return c - '0';
    const int lower = c | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

/* Moves a leading "0x10930B: " out of label->function. */
static void split_address(tsw_label *label) {
    tsw_substring rest = label->function;
    if (!tsw_substring_take(&rest, "0x"))
        return;
    uint64_t address = 0;
    size_t digits = 0;
    for (; digits < rest.size && digits < 16 && hex_digit(rest.data[digits]) >= 0; digits++)
        address = address << 4 | (uint64_t)hex_digit(rest.data[digits]);
    rest = (tsw_substring){rest.data + digits, rest.size - digits};
    if (digits == 0 || !tsw_substring_take(&rest, ": "))
        return;
    label->address = address;
    label->address_text = (tsw_substring){label->function.data, digits + 2};
    label->function = rest;
}

/* Takes the brackets from `open` to the end as the place: "(file:line)", "(in library)" or, as
 * heaptrack writes it, "(library)". Only the first two if `surely` is set. */
static bool split_place_at(tsw_label *label, size_t open, bool surely) {
    const tsw_substring text = label->function;
    if (open < 2 || text.data[open - 1] != ' ')
        return false;
    tsw_substring file = {text.data + open + 1, text.size - open - 2};
    const char *colon = memrchr(file.data, ':', file.size);
    tsw_substring digits = {"", 0};
    if (colon)
        digits = (tsw_substring){colon + 1, (size_t)(file.data + file.size - colon - 1)};
    int64_t line;
    if (!tsw_substring_starts(file, "in /") && tsw_substring_number(&digits, INT32_MAX, &line) &&
        digits.size == 0) {
        file.size = (size_t)(colon - file.data);
        label->line = (int32_t)line;
    } else if (!tsw_substring_take(&file, "in ") && !tsw_substring_take(&file, "within ") &&
               surely) {
        return false;
    }
    label->file = file;
    label->function.size = open - 1;
    return true;
}

/* Both C++ names and paths may hold " (", so the place starts at the bracket that matches the last
 * one. If the path's own brackets do not balance, it starts at the last " (". */
static void split_place(tsw_label *label) {
    const tsw_substring text = label->function;
    if (!ends_with(text, ")"))
        return;
    size_t open = text.size;
    size_t nesting = 0;
    do {
        open--;
        nesting += text.data[open] == ')';
        nesting -= text.data[open] == '(';
    } while (nesting > 0 && open > 0);
    if (nesting == 0 && split_place_at(label, open, false))
        return;
    open = text.size - 1;
    while (open > 0 && (text.data[open] != '(' || text.data[open - 1] != ' '))
        open--;
    split_place_at(label, open, true);
}

size_t tsw_label_metric(tsw_substring text) {
    if (!tsw_substring_starts(text, "cur") && !tsw_substring_starts(text, "tot"))
        return 0;
    const char *space = memchr(text.data, ' ', text.size);
    const size_t size = space ? (size_t)(space - text.data) : text.size;
    return tsw_substring_starts((tsw_substring){text.data + size, text.size - size}, " : ") ? size
                                                                                            : 0;
}

static tsw_frame_kind kind_of(tsw_substring text) {
    if (tsw_substring_starts(text, "(heap allocation ") ||
        tsw_substring_starts(text, "(page allocation ") || tsw_label_metric(text) > 0)
        return TSW_FRAME_ROOT;
    int64_t places;
    if (tsw_substring_take(&text, "in ") &&
        tsw_substring_number(&text, TSW_HEAP_MAX_VALUE, &places) &&
        tsw_substring_take(&text, " place"))
        return TSW_FRAME_REST;
    return TSW_FRAME_CODE;
}

tsw_label tsw_label_split(tsw_substring text) {
    tsw_label label = {.kind = kind_of(text), .function = text, .file = {"", 0}, .line = -1};
    if (label.kind == TSW_FRAME_CODE) {
        split_address(&label);
        split_place(&label);
    }
    return label;
}

bool tsw_label_whole(tsw_substring text) {
    const tsw_label label = tsw_label_split(text);
    if (label.kind == TSW_FRAME_ROOT)
        return ends_with(text, "etc.") || ends_with(text, "Bytes") || ends_with(text, "Blocks");
    if (label.kind == TSW_FRAME_REST)
        return ends_with(text, ")");
    /* "f(void (*)" is the start of a name, though it looks like a function and its library. */
    return label.line >= 0 || (label.file.size > 0 && label.file.data[0] == '/');
}
