/* The keys that flags, --config files and tsw_options_set share. */
#include "engine/api/handles.h"
#include "engine/api/totals.h"
#include "engine/whatif/scale.h"
#include "io/file/ini.h"
#include "io/text/values.h"

#include <string.h>
#include <strings.h>

typedef enum {
    SWITCH,
    THREADS,
    ITEMS,
    SIZE,
    ACCESS,
    TIME,
    NODES,
    LABEL,
    ALLOC_FN,
    SCALE,
    IDEAL,
    TEXT
} value_kind;

typedef struct {
    const char *name;
    value_kind kind;
    size_t offset; /* of its member of tsw_settings */
} option;

#define MEMBER(name) offsetof(tsw_settings, name)

static const option known[] = {
    {"threads", THREADS, MEMBER(threads)},
    {"memory-limit", SIZE, MEMBER(memory_bytes)},
    {"io", ACCESS, MEMBER(access)},
    {"force", SWITCH, MEMBER(force)},
    {"results-only", SWITCH, MEMBER(results_only)},
    {"strict", SWITCH, MEMBER(strict)},
    {"no-clock-correction", SWITCH, MEMBER(keep_clocks)},
    {"verbose", SWITCH, MEMBER(verbose)},
    {"call-threshold", TIME, MEMBER(call_threshold_ns)},
    {"start-trim", TIME, MEMBER(start_trim_ns)},
    {"stop-trim", TIME, MEMBER(stop_trim_ns)},
    {"nodes", NODES, MEMBER(nodes)},
    {"alloc-fn", ALLOC_FN, MEMBER(alloc_fns)},
    {"label", LABEL, MEMBER(labels)},
    {"table", TEXT, MEMBER(table)},
    {"rules", TEXT, MEMBER(rules)},
    {"max-items", ITEMS, MEMBER(max_items)},
    {"scale", SCALE, MEMBER(scales)},
    {"ideal", IDEAL, MEMBER(ideal_network)},
    {"iteration", TEXT, MEMBER(iteration)},
    {"per-iteration", SWITCH, MEMBER(per_iteration)},
};
_Static_assert(TSW_COUNT(known) <= TSW_OPTION_SLOTS, "each option keeps its last value");

/* Case, leading dashes, and _ for - make no difference. */
static const option *find_option(const char *key) {
    char name[32] = {0};
    key += strspn(key, "-");
    if (strlen(key) >= sizeof name)
        return NULL;
    for (size_t i = 0; key[i]; i++)
        name[i] = (char)(key[i] == '_' ? '-' : key[i]);
    for (size_t i = 0; i < TSW_COUNT(known); i++)
        if (strcasecmp(known[i].name, name) == 0)
            return &known[i];
    return NULL;
}

static tsw_status refuse_key(const char *key) {
    TSW_SCOPED(tsw_bytes) names = {0};
    for (size_t i = 0; i < TSW_COUNT(known); i++)
        tsw_bytes_printf(&names, "%s%s", i ? ", " : "", known[i].name);
    TSW_TRY(tsw_bytes_status(&names));
    return TSW_FAIL(TSW_E_USAGE, "unknown key '%.80s'; the keys are %s", key, names.data);
}

static char *copy_string(const char *text) {
    const size_t size = strlen(text) + 1;
    char *copy = tsw_alloc(size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

static tsw_status list_add(tsw_string_list *list, const char *text) {
    TSW_OWNED char *copy = copy_string(text);
    if (!copy)
        return TSW_E_MEMORY;
    TSW_TRY(TSW_PUSH(list, copy));
    copy = NULL;
    return TSW_OK;
}

/* Adds a copy of `text`, in place of any entry that shares its first `key_size` bytes. */
static tsw_status list_put(tsw_string_list *list, const char *text, size_t key_size) {
    TSW_OWNED char *copy = copy_string(text);
    if (!copy)
        return TSW_E_MEMORY;
    size_t at = 0;
    while (at < list->count && strncmp(list->items[at], text, key_size) != 0)
        at++;
    if (at == list->count)
        TSW_TRY(TSW_PUSH(list, NULL));
    tsw_free(list->items[at]);
    list->items[at] = copy;
    copy = NULL;
    return TSW_OK;
}

static void list_release(tsw_string_list *list) {
    for (size_t i = 0; i < list->count; i++)
        tsw_free(list->items[i]);
    tsw_free(list->items);
}

static tsw_status set_nodes(tsw_options *options, const char *value) {
    tsw_node_range *old = options->nodes;
    TSW_TRY(tsw_value_nodes(value, &options->nodes, &options->settings.node_range_count));
    options->settings.nodes = options->nodes;
    tsw_free(old);
    return TSW_OK;
}

static tsw_status set_ideal(tsw_settings *settings, const char *value) {
    if (strcasecmp(value, "network") == 0)
        settings->ideal_network = true;
    else if (strcasecmp(value, "runtime") == 0)
        settings->ideal_runtime = true;
    else
        return TSW_FAIL(TSW_E_USAGE, "network or runtime");
    return TSW_OK;
}

/* `value` outlives the setting. A failure changes nothing. */
static tsw_status apply(tsw_options *options, const option *which, const char *value) {
    tsw_settings *settings = &options->settings;
    void *member = (char *)settings + which->offset;
    switch (which->kind) {
    case SWITCH:
        return tsw_value_switch(value, member);
    case THREADS:
        return tsw_value_threads(value, member);
    case ITEMS:
        return tsw_value_items(value, member);
    case SIZE:
        return tsw_value_size(value, member);
    case ACCESS:
        return tsw_value_access(value, member);
    case TIME:
        TSW_TRY(tsw_value_time(value, member));
        settings->has_start_trim |= member == &settings->start_trim_ns;
        settings->has_stop_trim |= member == &settings->stop_trim_ns;
        return TSW_OK;
    case NODES:
        return set_nodes(options, value);
    case LABEL:
        if (value[0] == '=' || !strchr(value, '='))
            return TSW_FAIL(TSW_E_USAGE, "KEY=VALUE");
        TSW_TRY(list_put(&options->labels, value, strcspn(value, "=") + 1));
        settings->labels = (const char *const *)options->labels.items;
        settings->label_count = options->labels.count;
        return TSW_OK;
    case ALLOC_FN:
        if (!value[0])
            return TSW_FAIL(TSW_E_USAGE, "a function's name or a pattern");
        TSW_TRY(list_put(&options->alloc_fns, value, strlen(value) + 1));
        settings->alloc_fns = (const char *const *)options->alloc_fns.items;
        settings->alloc_fn_count = options->alloc_fns.count;
        return TSW_OK;
    case SCALE:
        TSW_TRY(list_add(&options->scales, value));
        settings->scales = (const char *const *)options->scales.items;
        settings->scale_count = options->scales.count;
        return TSW_OK;
    case IDEAL:
        return set_ideal(settings, value);
    case TEXT:
        if (!value[0])
            return TSW_FAIL(TSW_E_USAGE, "a name");
        *(const char **)member = value;
    }
    return TSW_OK;
}

static tsw_status set_option(tsw_options *options, const char *key, const char *value) {
    const option *which = find_option(key);
    if (!which)
        return refuse_key(key);
    if (which->kind == SCALE)
        TSW_TRY(tsw_scale_check(value)); /* now, and not after the logs have been read */
    TSW_OWNED char *copy = copy_string(value);
    if (!copy)
        return TSW_E_MEMORY;
    const tsw_status status = apply(options, which, copy);
    if (status == TSW_E_USAGE)
        return TSW_FAIL(status, "%s: expected %s, not '%.80s'", which->name, tsw_message(), value);
    TSW_TRY(status);
    char **slot = &options->values[which - known];
    tsw_free(*slot);
    *slot = copy;
    copy = NULL;
    return TSW_OK;
}

tsw_options *tsw_options_new(void) {
    return tsw_alloc(1, sizeof(tsw_options));
}

void tsw_options_free(tsw_options *options) {
    if (!options)
        return;
    for (size_t i = 0; i < TSW_COUNT(known); i++)
        tsw_free(options->values[i]);
    tsw_free(options->nodes);
    list_release(&options->labels);
    list_release(&options->alloc_fns);
    list_release(&options->scales);
    tsw_free(options);
}

tsw_code tsw_options_set(tsw_options *options, const char *key, const char *value) {
    TSW_REQUIRE(options && key && value);
    return tsw_code_of(set_option(options, key, value));
}

const char *tsw_options_get(const tsw_options *options, const char *key) {
    const option *which = options && key ? find_option(key) : NULL;
    if (!which)
        return NULL;
    if (which->kind == SWITCH)
        return *(const bool *)((const char *)&options->settings + which->offset) ? "true" : NULL;
    return options->values[which - known];
}

static tsw_status set_entry(void *options, const tsw_ini_entry *entry) {
    if (entry->key)
        return set_option(options, entry->key, entry->value);
    if (strcasecmp(entry->section, "tracesweep") == 0 || strcasecmp(entry->section, "analyze") == 0)
        return TSW_OK;
    return TSW_FAIL(TSW_E_USAGE, "unknown section [%.80s]; these settings need none",
                    entry->section);
}

tsw_code tsw_options_load(tsw_options *options, const char *path) {
    TSW_REQUIRE(options && path);
    return tsw_code_of(tsw_ini_read(path, set_entry, options));
}

void tsw_options_totals_only(tsw_options *options) {
    options->settings.totals_only = true;
}

void tsw_options_watch(tsw_options *options, tsw_progress_callback progress,
                       tsw_cancel_callback cancel, void *context) {
    if (!options)
        return;
    options->progress = progress;
    options->cancel = cancel;
    options->context = context;
}
