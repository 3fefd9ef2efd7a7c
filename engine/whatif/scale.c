/* Parses --scale, and matches its name against the kinds and lines of a run. */
#include "engine/whatif/scale.h"

#include "io/text/text.h"
#include "io/text/values.h"
#include "kernels/base/sort.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

typedef struct {
    tsw_bytes name;
    double factor;
    tsw_node_range *nodes; /* none means all */
    size_t node_range_count;
} scale;

static void scale_release(scale *s) {
    tsw_bytes_release(&s->name);
    tsw_free(s->nodes);
}

static void append_trimmed(tsw_bytes *out, const char *begin, const char *end) {
    while (begin < end && *begin == ' ')
        begin++;
    while (end > begin && end[-1] == ' ')
        end--;
    tsw_bytes_append(out, begin, (size_t)(end - begin));
}

/* A name may hold `=` and `@` itself, as operator= does, so the last `=` ends it. */
static tsw_status parse(const char *text, scale *s) {
    const char *equals = strrchr(text, '=');
    if (equals)
        append_trimmed(&s->name, text, equals);
    TSW_TRY(tsw_bytes_status(&s->name));
    if (!equals || s->name.size == 0)
        return TSW_FAIL(TSW_E_USAGE,
                        "--scale '%.200s': expected NAME=FACTOR or NAME=FACTOR@NODES, such as "
                        "solve=0.5 for twice as fast",
                        text);
    const char *at = equals + strcspn(equals, "@");
    TSW_SCOPED(tsw_bytes) factor = {0};
    append_trimmed(&factor, equals + 1, at);
    TSW_TRY(tsw_bytes_status(&factor));
    int64_t millionths;
    if (factor.size == 0 || tsw_value_number(factor.data, &millionths) != TSW_OK)
        return TSW_FAIL(TSW_E_USAGE,
                        "--scale '%.200s': expected a factor of 0 or more after '=', such as 0.5 "
                        "for twice as fast, or 2 for twice as slow",
                        text);
    s->factor = (double)millionths / 1e6;
    if (*at == '\0')
        return TSW_OK;
    const tsw_status status = tsw_value_nodes(at + 1, &s->nodes, &s->node_range_count);
    if (status == TSW_E_USAGE)
        tsw_message_set("--scale '%.200s': after '@', expected %s", text, tsw_message());
    return status;
}

tsw_status tsw_scale_check(const char *text) {
    TSW_SCOPED(scale) s = {0};
    return parse(text, &s);
}

/* Names hold brackets and stars themselves, so they are first taken as they are. */
static bool matches(const char *pattern, const char *text) {
    return text[0] && (strcmp(pattern, text) == 0 || fnmatch(pattern, text, 0) == 0);
}

/* Summaries show a task's variant after its name. */
static bool matches_variant(const char *pattern, const char *name, const char *variant) {
    const size_t name_size = strlen(name), variant_size = strlen(variant);
    if (strncmp(pattern, name, name_size) != 0 || strncmp(pattern + name_size, " [", 2) != 0)
        return false;
    const char *rest = pattern + name_size + 2;
    return strncmp(rest, variant, variant_size) == 0 && strcmp(rest + variant_size, "]") == 0;
}

/* Whether `part` is what is left of `whole` without some of its leading folders or callers. */
static bool is_tail(const char *whole, const char *part) {
    const size_t whole_size = strlen(whole), part_size = strlen(part);
    return part_size > 0 && whole_size > part_size && whole[whole_size - part_size - 1] == '/' &&
           strcmp(whole + whole_size - part_size, part) == 0;
}

static bool names_class(const tsw_run_graph *graph, const char *name, const tsw_work_class *work) {
    const tsw_model *model = graph->model;
    const char *kind = tsw_model_text(model, model->trace.kinds.name[work->kind]);
    const char *line = tsw_model_text(model, work->line);
    /* The line of a region without callers is its name, and has no folders to leave out. */
    const bool has_folders = strcmp(line, kind) != 0 && is_tail(name, line);
    return matches(name, kind) || matches(name, line) || has_folders || is_tail(line, name) ||
           matches_variant(name, kind,
                           tsw_model_text(model, model->trace.kinds.variant[work->kind]));
}

/* A kind whose time all goes to nested work has no class, and yet its name is no mistake. */
static bool names_kind(const tsw_model *model, const char *name) {
    for (size_t kind = 0; kind < model->trace.kinds.rows; kind++)
        if (matches(name, tsw_model_text(model, model->trace.kinds.name[kind])))
            return true;
    return false;
}

enum { NAMES_OFFERED = 3, MOST_COMPARED = 128 };

/* The fewest edits that make `typed` a part of `name`, whatever the case (Sellers' algorithm). */
static int64_t count_edits(const char *typed, const char *name) {
    const size_t size = strnlen(typed, MOST_COMPARED);
    int64_t edits[MOST_COMPARED + 1];
    for (size_t i = 0; i <= size; i++)
        edits[i] = (int64_t)i;
    int64_t fewest = edits[size];
    for (; *name; name++) {
        int64_t diagonal = 0;
        for (size_t i = 1; i <= size; i++) {
            const bool differs =
                tolower((unsigned char)typed[i - 1]) != tolower((unsigned char)*name);
            const int64_t best = tsw_min(diagonal + differs, tsw_min(edits[i], edits[i - 1]) + 1);
            diagonal = edits[i];
            edits[i] = best;
        }
        fewest = tsw_min(fewest, edits[size]);
    }
    return fewest;
}

#define KNOWN_NAMES(C)                \
    C(TEXT, name, KEY, "", "")        \
    C(I64, running_ns, SUM, "ns", "") \
    C(I64, edits, ANY, "", "From what was typed")
TSW_PRIVATE_TABLE(known_names, KNOWN_NAMES)

static tsw_status list_names(const tsw_run_graph *graph, tsw_known_names *known) {
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++) {
        const tsw_work_class *work = &graph->classes.items[c];
        const tsw_text names[] = {graph->model->trace.kinds.name[work->kind], work->line};
        for (size_t i = 0; i < TSW_COUNT(names); i++)
            if (names[i])
                TSW_TRY(
                    tsw_known_names_push(known, (tsw_known_names_row){names[i], work->running_ns}));
    }
    return tsw_table_reduce(&known->table, graph->model->strings, NULL);
}

/* Of names that are equally near, the one with more work is more likely meant. */
static int compare_nearness(const void *context, uint32_t a, uint32_t b) {
    const tsw_known_names *known = context;
    if (known->edits[a] != known->edits[b])
        return TSW_ORDER(known->edits[a], known->edits[b]);
    return TSW_ORDER(known->running_ns[b], known->running_ns[a]);
}

static tsw_status refuse_name(const tsw_run_graph *graph, const char *text, const char *name) {
    TSW_LOCAL_TABLE(known_names, known);
    TSW_TRY(list_names(graph, &known));
    TSW_OWNED uint32_t *order = tsw_alloc(known.rows, sizeof *order);
    if (!order)
        return TSW_E_MEMORY;
    for (uint32_t row = 0; row < known.rows; row++) {
        known.edits[row] = count_edits(name, tsw_model_text(graph->model, known.name[row]));
        order[row] = row;
    }
    TSW_TRY(tsw_sort_order(order, known.rows, compare_nearness, &known));
    TSW_SCOPED(tsw_bytes) offer = {0};
    tsw_bytes_puts(&offer, "");
    for (size_t i = 0; i < known.rows && i < NAMES_OFFERED; i++) {
        tsw_bytes_puts(&offer, i ? ", '" : "; the nearest names are '");
        tsw_put_shortened(&offer, tsw_model_text(graph->model, known.name[order[i]]),
                          MOST_COMPARED);
        tsw_bytes_puts(&offer, "'");
    }
    TSW_TRY(tsw_bytes_status(&offer));
    return TSW_FAIL(TSW_E_USAGE, "--scale '%.200s': no kind of work or line matches '%.200s'%s",
                    text, name, offer.data);
}

tsw_status tsw_scale_apply(const tsw_run_graph *graph, const char *text, double *factors,
                           bool *is_scaled) {
    TSW_SCOPED(scale) s = {0};
    TSW_TRY(parse(text, &s));
    const tsw_settings selection = {.nodes = s.nodes, .node_range_count = s.node_range_count};
    int32_t lowest_node = INT32_MAX, highest_node = INT32_MIN;
    bool scaled_any = false;
    for (size_t c = TSW_FIRST_WORK_CLASS; c < graph->classes.count; c++) {
        const tsw_work_class *work = &graph->classes.items[c];
        const int32_t node = graph->model->trace.tracks.node[work->track];
        is_scaled[c] = false;
        if (!names_class(graph, s.name.data, work))
            continue;
        lowest_node = (int32_t)tsw_min(lowest_node, node);
        highest_node = (int32_t)tsw_max(highest_node, node);
        if (tsw_node_selected(&selection, node)) {
            factors[c] *= s.factor;
            scaled_any = is_scaled[c] = true;
        }
    }
    if (lowest_node > highest_node)
        return names_kind(graph->model, s.name.data) ? TSW_OK
                                                     : refuse_name(graph, text, s.name.data);
    if (!scaled_any)
        return TSW_FAIL(TSW_E_USAGE,
                        "--scale '%.200s': that work does not run on those nodes; the first that "
                        "runs it is node %d, and the last node %d",
                        text, (int)lowest_node, (int)highest_node);
    return TSW_OK;
}
