/* Parses the values of options: switches, numbers, times, sizes and lists of nodes. */
#include "io/text/values.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <string.h>
#include <strings.h>

typedef struct {
    const char *names; /* each followed by | */
    int64_t value;
} word;

static const word *find_word(const word *words, size_t count, const char *text) {
    const size_t size = strlen(text);
    for (size_t i = 0; i < count; i++)
        for (const char *name = words[i].names; *name; name = strchr(name, '|') + 1)
            if (strcspn(name, "|") == size && strncasecmp(name, text, size) == 0)
                return &words[i];
    return NULL;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Moves past a whole number of at most `limit`, and the spaces around it. */
static bool take_whole(const char **at, int64_t limit, int64_t *value) {
    *at += strspn(*at, " ");
    const char *first = *at;
    for (*value = 0; is_digit(**at) && *value <= limit; ++*at)
        *value = *value * 10 + (**at - '0');
    const bool found = *at > first && *value <= limit;
    *at += strspn(*at, " ");
    return found;
}

/* A decimal number times its unit. Exact, unlike strtod, and the same in every locale. */
static bool parse_quantity(const char *text, const word *units, size_t count, int64_t *value) {
    tsw_wide digits = 0;
    int length = 0, exponent = 0;
    const char *at = text + strspn(text, " ");
    for (bool fraction = false; is_digit(*at) || (*at == '.' && !fraction); at++) {
        if (*at == '.') {
            fraction = true;
        } else {
            if (++length > 24)
                return false;
            digits = digits * 10 + (*at - '0');
            exponent -= fraction;
        }
    }
    if (*at == 'e' || *at == 'E') {
        const bool negative = at[1] == '-';
        int64_t power = 0;
        at += 1 + (negative || at[1] == '+');
        if (!take_whole(&at, 99, &power))
            return false;
        exponent += (int)(negative ? -power : power);
    }
    const word *unit = find_word(units, count, at + strspn(at, " "));
    if (!length || !unit)
        return false;
    digits *= unit->value;
    for (; exponent < 0; exponent++)
        digits /= 10;
    for (; exponent > 0 && digits <= TSW_TIME_LIMIT; exponent--)
        digits *= 10;
    *value = tsw_narrow(digits);
    return digits <= TSW_TIME_LIMIT;
}

tsw_status tsw_value_switch(const char *text, bool *on) {
    static const word words[] = {{"true|yes|on|1|", true}, {"false|no|off|0|", false}};
    const word *found = find_word(words, TSW_COUNT(words), text);
    if (!found)
        return TSW_FAIL(TSW_E_USAGE, "true or false");
    *on = found->value;
    return TSW_OK;
}

static tsw_status parse_whole(const char *text, int least, int most, int64_t *number) {
    int64_t value = 0;
    if (!take_whole(&text, most, &value) || *text || value < least)
        return TSW_FAIL(TSW_E_USAGE, "a whole number from %d to %d", least, most);
    *number = value;
    return TSW_OK;
}

tsw_status tsw_value_threads(const char *text, int *threads) {
    int64_t value = 0;
    TSW_TRY(parse_whole(text, 1, TSW_MAX_THREADS, &value));
    *threads = (int)value;
    return TSW_OK;
}

tsw_status tsw_value_items(const char *text, int64_t *items) {
    return parse_whole(text, TSW_LEAST_ITEMS, INT32_MAX, items);
}

tsw_status tsw_value_access(const char *text, tsw_access *access) {
    static const word words[] = {
        {"auto|", TSW_ACCESS_AUTO}, {"mmap|", TSW_ACCESS_MMAP}, {"read|", TSW_ACCESS_READ}};
    const word *found = find_word(words, TSW_COUNT(words), text);
    if (!found)
        return TSW_FAIL(TSW_E_USAGE, "auto, mmap or read");
    *access = (tsw_access)found->value;
    return TSW_OK;
}

tsw_status tsw_value_time(const char *text, int64_t *ns) {
    static const word units[] = {{"ns|", 1},
                                 {"|us|\xc2\xb5s|\xce\xbcs|", 1000},
                                 {"ms|", 1000000},
                                 {"s|sec|", 1000000000},
                                 {"min|", 60000000000},
                                 {"h|", 3600000000000}};
    int64_t value = 0;
    if (!parse_quantity(text, units, TSW_COUNT(units), &value))
        return TSW_FAIL(TSW_E_USAGE, "a time such as 1.5s or 200ms, in ns, us, ms, s, min or h");
    *ns = value;
    return TSW_OK;
}

tsw_status tsw_value_size(const char *text, size_t *bytes) {
    static const word units[] = {{"|b|", 1},
                                 {"k|kb|kib|", INT64_C(1) << 10},
                                 {"m|mb|mib|", INT64_C(1) << 20},
                                 {"g|gb|gib|", INT64_C(1) << 30},
                                 {"t|tb|tib|", INT64_C(1) << 40}};
    int64_t value = 0;
    if (!parse_quantity(text, units, TSW_COUNT(units), &value) || value < 1)
        return TSW_FAIL(TSW_E_USAGE, "a size above 0 such as 4G or 512M, in K, M, G or T");
    *bytes = (size_t)value;
    return TSW_OK;
}

tsw_status tsw_value_number(const char *text, int64_t *millionths) {
    static const word units[] = {{"|", 1000000}, {"%|", 10000}};
    if (!parse_quantity(text, units, TSW_COUNT(units), millionths))
        return TSW_FAIL(TSW_E_USAGE, "a number such as 12, 0.5 or 50%%");
    return TSW_OK;
}

static bool take_range(const char **at, tsw_node_range *range) {
    int64_t first = 0, last = 0;
    if (!take_whole(at, INT32_MAX, &first))
        return false;
    last = first;
    if (**at == '-') {
        ++*at;
        if (!take_whole(at, INT32_MAX, &last))
            return false;
    }
    *range = (tsw_node_range){(int32_t)first, (int32_t)last};
    return first <= last && (**at == ',' || **at == '\0');
}

tsw_status tsw_value_nodes(const char *text, tsw_node_range **ranges, size_t *count) {
    TSW_OWNED tsw_node_range *found = tsw_alloc(strlen(text) / 2 + 1, sizeof *found);
    if (!found)
        return TSW_E_MEMORY;
    size_t taken = 0;
    do {
        if (!take_range(&text, &found[taken++]))
            return TSW_FAIL(TSW_E_USAGE, "node numbers and rising ranges, such as 0-3,7");
    } while (*text++ == ',');
    *ranges = found;
    *count = taken;
    found = NULL;
    return TSW_OK;
}
