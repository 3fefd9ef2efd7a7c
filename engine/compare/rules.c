/* Reads a rules file, and says of each mistake what was expected in its place. */
#include "engine/compare/rules.h"

#include "io/file/ini.h"
#include "io/text/values.h"
#include "kernels/base/bytes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

/* Equal runs on a quiet machine differ by a few percent, and timers and allocators by these. */
static const tsw_floors default_floors = {.relative = 0.05, .time_ns = 1e6, .bytes = 1024};

enum {
    CATEGORY = TSW_LIMITS,
    BEYOND_NOISE,
    OPTIONAL,
    ALLOW,
    RELATIVE_FLOOR,
    TIME_FLOOR,
    BYTES_FLOOR
};
const char *const tsw_rule_keys[] = {
    "max",      "min",   "max_increase",   "max_decrease", "category",   "beyond_noise",
    "optional", "allow", "relative_floor", "time_floor",   "bytes_floor"};
static const struct {
    int first, last;
    const char *example;
} keys_of[] = {[TSW_LIMITS_RULE] = {TSW_MAX, OPTIONAL, "max_increase = 10%"},
               [TSW_VANISHED_RULE] = {ALLOW, ALLOW, "allow = yes"},
               [TSW_NOISE_RULE] = {RELATIVE_FLOOR, BYTES_FLOOR, "relative_floor = 5%"}};

typedef struct {
    tsw_rules *rules;
    tsw_strings *strings;
} reader;

void tsw_rules_release(tsw_rules *rules) {
    tsw_free(rules->list.items);
    *rules = (tsw_rules){0};
}

/* Case, and - for _, make no difference. */
static bool is_word(const char *text, size_t size, const char *word) {
    for (size_t i = 0; i < size; i++)
        if ((text[i] == '-' ? '_' : tolower((unsigned char)text[i])) != word[i])
            return false;
    return word[size] == '\0';
}

static tsw_status fail_with_choices(const char *what, const char *given, tsw_bytes *choices) {
    TSW_TRY(tsw_bytes_status(choices));
    return TSW_FAIL(TSW_E_USAGE, "unknown %s '%.80s'; expected one of %s", what, given,
                    choices->data + strlen(", "));
}

static tsw_status find_kind(tsw_gate_rule *rule, const char *section, size_t size) {
    TSW_SCOPED(tsw_bytes) choices = {0};
    for (rule->metric = 0; rule->metric < TSW_METRIC_COUNT; rule->metric++) {
        if (is_word(section, size, tsw_metrics[rule->metric].name))
            return TSW_OK;
        tsw_bytes_printf(&choices, ", %s", tsw_metrics[rule->metric].name);
    }
    rule->kind = is_word(section, size, "noise") ? TSW_NOISE_RULE : TSW_VANISHED_RULE;
    if (rule->kind == TSW_NOISE_RULE || is_word(section, size, "vanished"))
        return TSW_OK;
    tsw_bytes_puts(&choices, ", vanished, noise");
    return fail_with_choices("section", section, &choices);
}

static tsw_status begin_rule(const reader *r, const tsw_ini_entry *entry) {
    tsw_gate_rule rule = {.line = entry->line};
    const size_t word = strcspn(entry->section, " \t:");
    TSW_TRY(find_kind(&rule, entry->section, word));
    const char *pattern = entry->section + word + strspn(entry->section + word, " \t:");
    size_t size = strlen(pattern);
    if (size >= 2 && strchr("\"'", pattern[0]) && pattern[size - 1] == pattern[0])
        pattern++, size -= 2;
    if (size > 0 && rule.kind == TSW_NOISE_RULE)
        return TSW_FAIL(TSW_E_USAGE, "[noise] holds for every name; remove '%.80s'", pattern);
    TSW_TRY(tsw_intern(r->strings, pattern, size, &rule.pattern));
    TSW_TRY(tsw_intern_printf(r->strings, &rule.title, "[%s]", entry->section));
    return TSW_PUSH(&r->rules->list, rule);
}

static tsw_status parse_number(const char *text, double *value) {
    int64_t millionths;
    TSW_TRY(tsw_value_number(text, &millionths));
    *value = (double)millionths / 1e6;
    return TSW_OK;
}

static tsw_status parse_bytes(const char *text, bool per_second, double *value) {
    char size[TSW_INI_LINE_BYTES + 1];
    const size_t length = (size_t)snprintf(size, sizeof size, "%s", text);
    if (per_second && length > 2 && length < sizeof size && !strcasecmp(size + length - 2, "/s"))
        size[length - 2] = '\0';
    size_t bytes = 0;
    TSW_TRY(tsw_value_size(size, &bytes));
    *value = (double)bytes;
    return TSW_OK;
}

/* A bare "10" could be meant as percent, seconds or microseconds, so only 0 may go without a unit
 * where there is a choice. */
static tsw_status parse_amount(const char *text, tsw_unit unit, bool may_be_share, double *value) {
    const bool bare = !strchr(text, '%') && parse_number(text, value) == TSW_OK;
    if (bare && (*value == 0 || unit == TSW_UNIT_COUNT))
        return TSW_OK;
    if (bare && unit == TSW_UNIT_NS)
        return TSW_FAIL(TSW_E_USAGE, "a unit, as in %s200ms", may_be_share ? "10% or " : "");
    if (bare && may_be_share)
        return TSW_FAIL(TSW_E_USAGE, "a unit, as in 10%%%s",
                        unit == TSW_UNIT_BYTES ? " or 4M" : "");
    if (unit == TSW_UNIT_BYTES || unit == TSW_UNIT_BANDWIDTH)
        return parse_bytes(text, unit == TSW_UNIT_BANDWIDTH, value);
    if (unit == TSW_UNIT_COUNT)
        return TSW_FAIL(TSW_E_USAGE, "a number such as 100%s",
                        may_be_share ? ", or a share such as 10%" : "");
    if (unit == TSW_UNIT_FRACTION && parse_number(text, value) == TSW_OK && *value <= 1)
        return TSW_OK;
    if (unit == TSW_UNIT_FRACTION)
        return TSW_FAIL(TSW_E_USAGE, "a share such as 60%% or 0.6");
    int64_t ns;
    TSW_TRY(tsw_value_time(text, &ns));
    *value = (double)ns;
    return TSW_OK;
}

static tsw_status parse_limit(tsw_gate_rule *rule, tsw_limit_kind kind, const char *text) {
    const bool of_change = kind == TSW_MAX_INCREASE || kind == TSW_MAX_DECREASE;
    tsw_limit *limit = &rule->limits[kind];
    text += *text == '+' && kind == TSW_MAX_INCREASE;
    *limit = (tsw_limit){.set = true, .relative = of_change && strchr(text, '%')};
    if (limit->relative)
        return parse_number(text, &limit->value);
    return parse_amount(text, tsw_metrics[rule->metric].unit, of_change, &limit->value);
}

static tsw_status parse_category(tsw_gate_rule *rule, const char *text) {
    rule->has_category = true;
    for (rule->category = 0; tsw_category_labels[rule->category]; rule->category++)
        if (is_word(text, strlen(text), tsw_category_labels[rule->category]))
            return TSW_OK;
    return TSW_FAIL(TSW_E_USAGE, "a category such as task, gpu_kernel, meta_task, copy or region");
}

/* A failure says what was expected. */
static tsw_status set_value(tsw_rules *rules, tsw_gate_rule *rule, int key, const char *text) {
    switch (key) {
    case CATEGORY:
        return parse_category(rule, text);
    case BEYOND_NOISE:
        return tsw_value_switch(text, &rule->beyond_noise);
    case OPTIONAL:
        return tsw_value_switch(text, &rule->optional);
    case ALLOW:
        return tsw_value_switch(text, &rule->allow);
    case RELATIVE_FLOOR:
        return parse_amount(text, TSW_UNIT_FRACTION, true, &rules->floors.relative);
    case TIME_FLOOR:
        return parse_amount(text, TSW_UNIT_NS, false, &rules->floors.time_ns);
    case BYTES_FLOOR:
        return parse_amount(text, TSW_UNIT_BYTES, false, &rules->floors.bytes);
    default:
        return parse_limit(rule, (tsw_limit_kind)key, text);
    }
}

static tsw_status take_entry(void *context, const tsw_ini_entry *entry) {
    const reader *r = context;
    if (!entry->key)
        return begin_rule(r, entry);
    if (r->rules->list.count == 0)
        return TSW_FAIL(TSW_E_USAGE,
                        "'%.80s' is outside any rule; put a line such as [run_time] above it",
                        entry->key);
    tsw_gate_rule *rule = &r->rules->list.items[r->rules->list.count - 1];
    TSW_SCOPED(tsw_bytes) choices = {0};
    for (int key = keys_of[rule->kind].first; key <= keys_of[rule->kind].last; key++) {
        tsw_bytes_printf(&choices, ", %s", tsw_rule_keys[key]);
        if (!is_word(entry->key, strlen(entry->key), tsw_rule_keys[key]))
            continue;
        if (rule->keys_seen & 1U << key)
            return TSW_FAIL(TSW_E_USAGE, "%s is set twice in this rule; keep one",
                            tsw_rule_keys[key]);
        rule->keys_seen |= 1U << key;
        if (set_value(r->rules, rule, key, entry->value) == TSW_OK)
            return TSW_OK;
        return TSW_FAIL(TSW_E_USAGE, "%s cannot be '%.80s'; expected %s", tsw_rule_keys[key],
                        entry->value, tsw_message());
    }
    return fail_with_choices("key", entry->key, &choices);
}

tsw_status tsw_rules_read(tsw_rules *rules, const char *path, tsw_strings *strings) {
    rules->floors = default_floors;
    if (!path)
        return TSW_OK;
    TSW_TRY(tsw_ini_read(path, take_entry, &(reader){rules, strings}));
    if (rules->list.count == 0)
        return TSW_FAIL(
            TSW_E_USAGE,
            "%s: holds no rule; add one such as [run_time] with max_increase = 10%%, or use --gate",
            path);
    for (size_t i = 0; i < rules->list.count; i++) {
        const tsw_gate_rule *rule = &rules->list.items[i];
        const unsigned needed = rule->kind == TSW_LIMITS_RULE ? (1U << TSW_LIMITS) - 1 : ~0U;
        if (!(rule->keys_seen & needed))
            return TSW_FAIL(TSW_E_USAGE, "%s:%d: %.80s sets nothing; add a line such as %s", path,
                            rule->line, tsw_string(strings, rule->title),
                            keys_of[rule->kind].example);
    }
    return TSW_OK;
}

bool tsw_rule_matches(const tsw_gate_rule *rule, const tsw_strings *strings,
                      const tsw_subject *subject) {
    if (rule->has_category && rule->category != subject->category)
        return false;
    if (rule->pattern == subject->name)
        return true;
    return !subject->covers_run &&
           (rule->pattern == 0 ||
            !fnmatch(tsw_string(strings, rule->pattern), tsw_string(strings, subject->name), 0));
}
