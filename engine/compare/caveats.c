/* The ways in which runs differ that a change in their figures must not be mistaken for. */
#include "engine/compare/steps.h"
#include "engine/compare/words.h"

#include <string.h>

typedef struct {
    const tsw_figures *figures;
    tsw_bytes words;
} notes;

static void notes_release(notes *n) {
    tsw_bytes_release(&n->words);
}

static void put_run(notes *n, size_t run) {
    if (run == n->figures->baselines)
        tsw_bytes_puts(&n->words, "the candidate");
    else if (n->figures->baselines == 1)
        tsw_bytes_puts(&n->words, "the baseline");
    else
        tsw_bytes_printf(&n->words, "baseline %zu", run + 1);
}

tsw_status tsw_add_caveat(tsw_model *diff, const char *kind, bool blocking, tsw_bytes *words) {
    tsw_caveats_row row = {.blocking = blocking};
    TSW_TRY(tsw_intern_string(diff->strings, kind, &row.kind));
    TSW_TRY(tsw_keep_words(diff, words, &row.text));
    return tsw_caveats_push(&diff->results.caveats, row);
}

static tsw_status add_caveat(notes *n, const char *kind, bool blocking) {
    return tsw_add_caveat(n->figures->diff, kind, blocking, &n->words);
}

/* Each trait puts a run's value into words; runs differ in it when the words do. */

static void put_format(const tsw_model *model, tsw_bytes *out) {
    tsw_bytes_puts(out, tsw_format_labels[model->format]);
}

static bool has_fault(const tsw_model *model, const char *kind) {
    for (size_t row = 0; row < model->results.faults.rows; row++)
        if (strcmp(tsw_model_text(model, model->results.faults.kind[row]), kind) == 0)
            return true;
    return false;
}

static bool is_slow_build(const tsw_model *model) {
    return has_fault(model, "debug_build") || has_fault(model, "checking_build");
}

static void put_build(const tsw_model *model, tsw_bytes *out) {
    tsw_bytes_puts(out, is_slow_build(model) ? "a debug or checking build" : "a release build");
}

static void put_time_unit(const tsw_model *model, tsw_bytes *out) {
    const char *unit = tsw_model_text(model, tsw_compared_process(model).time_unit);
    tsw_bytes_puts(out, *unit ? unit : "not known");
}

static bool changes_figures(const char *option) {
    static const char *const harmless[] = {"--massif-out-file=", "--xtree-memory",
                                           "--time-unit=", "(none)"};
    for (size_t i = 0; i < TSW_COUNT(harmless); i++)
        if (strncmp(option, harmless[i], strlen(harmless[i])) == 0)
            return false;
    return true;
}

/* Massif's options as a set: in sorted order, and without those that only name the output. */
static void put_options(const tsw_model *model, tsw_bytes *out) {
    enum { MOST_OPTIONS = 256 };
    const tsw_heap_processes_row process = tsw_compared_process(model);
    TSW_SCOPED(tsw_bytes) copy = {0};
    tsw_bytes_puts(&copy, tsw_model_text(model, process.options));
    out->failed |= copy.failed;
    const char *options[MOST_OPTIONS];
    size_t count = 0;
    char *rest = copy.failed ? NULL : copy.data;
    for (const char *option; count < MOST_OPTIONS && (option = strsep(&rest, " \n"));) {
        if (!*option || !changes_figures(option))
            continue;
        size_t at = count++;
        for (; at > 0 && strcmp(options[at - 1], option) > 0; at--)
            options[at] = options[at - 1];
        options[at] = option;
    }
    tsw_bytes_puts(out, process.measure == TSW_MEASURE_XTREE ? "an xtree file with " : "");
    tsw_bytes_puts(out, process.measure == TSW_MEASURE_PAGES ? "pages, not the heap, with " : "");
    tsw_bytes_puts(out, count ? "" : "the defaults");
    for (size_t i = 0; i < count; i++)
        tsw_bytes_printf(out, "%s%s", i ? " " : "", options[i]);
    if (process.alloc_fns != 0)
        tsw_bytes_printf(out, ", folded by %s", tsw_model_text(model, process.alloc_fns));
}

typedef struct {
    const char *kind, *what;
    void (*put)(const tsw_model *model, tsw_bytes *out);
    bool blocking;
} trait;

/* Names the first baseline that differs from the candidate. */
static tsw_status check_trait(notes *n, const trait *t) {
    TSW_SCOPED(tsw_bytes) own = {0}, other = {0};
    t->put(n->figures->runs[n->figures->baselines].model, &own);
    TSW_TRY(tsw_bytes_status(&own));
    for (size_t run = 0; run < n->figures->baselines; run++) {
        other.size = 0;
        t->put(n->figures->runs[run].model, &other);
        TSW_TRY(tsw_bytes_status(&other));
        if (strcmp(own.data, other.data) == 0)
            continue;
        tsw_bytes_printf(&n->words, "%s: %s in ", t->what, other.data);
        put_run(n, run);
        tsw_bytes_printf(&n->words, ", %s in the candidate", own.data);
        return add_caveat(n, t->kind, t->blocking);
    }
    return TSW_OK;
}

/* Start-up is no evidence, so guesses in it do not count. */
static double inferred_share(const tsw_model *model) {
    const tsw_critical_path *path = &model->results.critical_path;
    const int64_t from_ns =
        model->results.loop.rows ? model->results.loop.start_ns[0] : model->start_ns;
    double inferred_ns = 0, all_ns = 0;
    for (size_t row = 0; row < path->rows; row++) {
        const double ns = path->stop_ns[row] > from_ns
                              ? (double)path->stop_ns[row] - (double)path->start_ns[row]
                              : 0;
        inferred_ns += path->inferred[row] ? ns : 0;
        all_ns += ns;
    }
    return all_ns > 0 ? inferred_ns / all_ns : 0;
}

static tsw_status check_each_run(notes *n, tsw_basis basis) {
    static const double noted_share = 0.1;
    bool all_slow = true, inferred = false;
    for (size_t run = 0; run <= n->figures->baselines; run++) {
        const tsw_model *model = n->figures->runs[run].model;
        all_slow &= is_slow_build(model);
        inferred |= basis == TSW_BASIS_PATH && inferred_share(model) >= noted_share;
        const char *slice = tsw_model_fact_text(model, "slice");
        if (slice) {
            put_run(n, run);
            tsw_bytes_printf(&n->words, " is a slice: %s", slice);
            TSW_TRY(add_caveat(n, "slice", false));
        }
        if (model->complete)
            continue;
        put_run(n, run);
        tsw_bytes_puts(&n->words, " is incomplete: its log is cut, damaged or partly missing");
        TSW_TRY(add_caveat(n, "incomplete_run", true));
    }
    if (all_slow) {
        tsw_bytes_puts(&n->words, "all runs come from debug or checking builds");
        TSW_TRY(add_caveat(n, "debug_build", false));
    }
    if (inferred) {
        tsw_bytes_puts(&n->words, "steps of the critical path are inferred, not logged");
        TSW_TRY(add_caveat(n, "inferred_path", false));
    }
    if (basis != TSW_BASIS_RUNNING)
        return TSW_OK;
    tsw_bytes_puts(
        &n->words,
        "a run has no critical path that explains it, so the causes come from running time");
    return add_caveat(n, "no_critical_path", false);
}

static tsw_status check_size(notes *n) {
    const tsw_model *baseline = n->figures->runs[0].model;
    const tsw_model *candidate = n->figures->runs[n->figures->baselines].model;
    tsw_bytes_puts(&n->words, "the runs differ in size: ");
    tsw_put_size(&n->words, baseline);
    tsw_bytes_printf(&n->words, " in the baseline%s, ", n->figures->baselines > 1 ? "s" : "");
    tsw_put_size(&n->words, candidate);
    tsw_bytes_puts(&n->words, " in the candidate");
    const bool nodes_differ = tsw_size_of(baseline).nodes != tsw_size_of(candidate).nodes;
    return add_caveat(n, nodes_differ ? "node_count" : "processor_count", false);
}

static tsw_status check_method(notes *n, tsw_method method) {
    if (n->figures->has_old_run) {
        tsw_bytes_puts(&n->words,
                       "a run was stored by release 1.0 without its trace, so the runs are "
                       "compared whole; analyse its logs again to compare iterations");
        return add_caveat(n, "old_results", false);
    }
    if (method == TSW_BY_ITERATION)
        return TSW_OK;
    tsw_bytes_puts(&n->words, method == TSW_BY_LINE ? "nothing repeats in the runs"
                                                    : "the runs do not repeat the same step");
    tsw_bytes_puts(
        &n->words,
        ", so they are compared whole; --iteration NAME can say what begins an iteration");
    return add_caveat(n, "no_iterations", false);
}

tsw_status tsw_find_caveats(const tsw_split *split, tsw_basis basis) {
    const tsw_figures *figures = split->figures;
    static const trait formats = {"different_format", "the formats differ", put_format, true};
    static const trait traits[] = {
        {"debug_build", "the builds differ", put_build, true},
        {"massif_options", "Massif's options differ", put_options, true},
        {"time_unit", "Massif's time units differ", put_time_unit, true},

    };
    TSW_SCOPED(notes) n = {figures};
    TSW_TRY(check_trait(&n, &formats));
    for (size_t i = 0; i < TSW_COUNT(traits) && basis != TSW_BASIS_NONE; i++)
        TSW_TRY(check_trait(&n, &traits[i]));
    if (split->sizes_differ && basis != TSW_BASIS_NONE)
        TSW_TRY(check_size(&n));
    if (basis == TSW_BASIS_PATH || basis == TSW_BASIS_RUNNING)
        TSW_TRY(check_method(&n, split->method));
    TSW_TRY(check_each_run(&n, basis));
    return tsw_table_sort(&figures->diff->results.caveats.table, figures->diff->strings);
}
