/* The rules about memory. They weigh in bytes, and have no cost in time. */
#include "kernels/base/memory.h"
#include "engine/analysis/findings/rules/rules.h"
#include "io/text/text.h"
#include "kernels/base/sort.h"

#include <string.h>

static const char *phrase_site(tsw_diagnosis *d, tsw_memory_lines_row site) {
    if (site.name && site.line)
        return tsw_phrase(d, "%s (%s)", tsw_phrase_name(d, site.name),
                          tsw_phrase_name(d, site.line));
    if (site.name || site.line)
        return tsw_phrase_name(d, site.name ? site.name : site.line);
    return "code with no source line in the log";
}

static int64_t peak_of_node(const tsw_memory_lines *lines, int32_t node) {
    const tsw_rows rows = tsw_track_rows(lines->node, lines->rows, (size_t)node);
    int64_t bytes = 0;
    for (size_t row = rows.begin; row < rows.end; row++)
        bytes = tsw_add(bytes, lines->peak_bytes[row]);
    return bytes;
}

static bool same_site(const tsw_memory_lines *lines, size_t row, tsw_memory_lines_row site) {
    return lines->line[row] == site.line && lines->name[row] == site.name;
}

static const char *phrase_other_nodes(tsw_diagnosis *d, tsw_memory_lines_row site) {
    const tsw_memory_lines *lines = &d->model->results.memory_lines;
    const int64_t others = (int64_t)d->model->trace.nodes.rows - 1;
    int64_t growing = -1;
    for (size_t row = 0; row < lines->rows; row++)
        growing += same_site(lines, row, site) && lines->growing[row];
    if (others < 1)
        return "";
    return tsw_phrase(d, " It grows on %s of the other %s.",
                      growing ? tsw_show_count(growing).text : "none", tsw_show_count(others).text);
}

static tsw_status report_growth(tsw_diagnosis *d, tsw_memory_lines_row site) {
    const tsw_findings *findings = &d->model->results.findings;
    for (size_t row = 0; row < findings->rows; row++)
        if (findings->kind[row] == TSW_MEMORY_GROWTH && findings->line[row] == site.line &&
            findings->name[row] == site.name)
            return TSW_OK;
    const char *when = d->model->results.iterations.rows > 0 ? " during the loop" : "";
    tsw_finding found = {TSW_MEMORY_GROWTH, site.name, site.line, site.node, 0, d->period};
    found.evidence = tsw_phrase(
        d, "Memory allocated by %s grows steadily%s, by %s%s, and %s is still held at the end.%s",
        phrase_site(d, site), tsw_phrase_on(d, site.node),
        tsw_show_bytes((double)site.growth_bytes).text, when,
        tsw_show_bytes((double)site.final_bytes).text, phrase_other_nodes(d, site));
    found.advice = "Unless the program means to keep it, free it or drop the references to it.";
    return tsw_report_fact(d, found);
}

tsw_status tsw_rule_memory_growth(tsw_diagnosis *d) {
    /* Below a hundredth of the peak, it would take a run a hundred times as long to matter. */
    enum { MOST_SITES = 3, LEAST_PART = 100 };
    const tsw_memory_lines *lines = &d->model->results.memory_lines;
    const tsw_findings *findings = &d->model->results.findings;
    TSW_LOCAL_VEC(int64_t, keys);
    TSW_LOCAL_VEC(uint32_t, order);
    int64_t peak_bytes = 0;
    for (size_t row = 0; row < lines->rows; row++) {
        if (row == 0 || lines->node[row] != lines->node[row - 1])
            peak_bytes = peak_of_node(lines, lines->node[row]);
        if (!lines->growing[row] || lines->growth_bytes[row] < peak_bytes / LEAST_PART)
            continue;
        TSW_TRY(TSW_PUSH(&keys, -lines->growth_bytes[row]));
        TSW_TRY(TSW_PUSH(&order, (uint32_t)row));
    }
    TSW_TRY(tsw_sort_pairs(keys.items, order.items, order.count));
    const size_t before = findings->rows;
    for (size_t i = 0; i < order.count && findings->rows < before + MOST_SITES; i++)
        TSW_TRY(report_growth(d, tsw_memory_lines_get(lines, order.items[i])));
    return TSW_OK;
}

/* The site that the node holds most of at its peak, beyond the mean of the other nodes. */
static tsw_status find_heaviest_site(const tsw_memory_lines *lines, int32_t node, int64_t others,
                                     tsw_memory_lines_row *site) {
    TSW_SCOPED(tsw_map) elsewhere = {0};
    for (size_t row = 0; row < lines->rows; row++) {
        const uint64_t key = (uint64_t)lines->line[row] << 32 | lines->name[row];
        if (lines->node[row] != node)
            TSW_TRY(tsw_map_set(
                &elsewhere, key,
                tsw_add(tsw_max(tsw_map_get(&elsewhere, key), 0), lines->peak_bytes[row])));
    }
    const tsw_rows rows = tsw_track_rows(lines->node, lines->rows, (size_t)node);
    int64_t most_bytes = 0;
    for (size_t row = rows.begin; row < rows.end; row++) {
        const int64_t sum =
            tsw_map_get(&elsewhere, (uint64_t)lines->line[row] << 32 | lines->name[row]);
        const int64_t above = lines->peak_bytes[row] - tsw_max(sum, 0) / others;
        if (above > most_bytes && lines->name[row]) {
            most_bytes = above;
            *site = tsw_memory_lines_get(lines, row);
        }
    }
    return TSW_OK;
}

static bool is_one_program(const tsw_model *model) {
    const tsw_heap_processes *processes = &model->results.heap_processes;
    const char *first = tsw_model_text(model, processes->command[0]);
    const size_t size = strcspn(first, " ");
    for (size_t row = 1; row < processes->rows; row++) {
        const char *command = tsw_model_text(model, processes->command[row]);
        if (strcspn(command, " ") != size || strncmp(command, first, size) != 0)
            return false;
    }
    return true;
}

/* The process with the largest heap decides what a job must ask for. */
tsw_status tsw_rule_memory_imbalance(tsw_diagnosis *d) {
    const tsw_results *results = &d->model->results;
    if (results->heap_spread.rows == 0 || !is_one_program(d->model))
        return TSW_OK;
    const tsw_heap_spread_row spread = tsw_heap_spread_get(&results->heap_spread, 0);
    /* Ranks that do the same differ by a few percent, in MPI's buffers. */
    if (spread.outlier_bytes <= spread.median_bytes + spread.median_bytes / 10)
        return TSW_OK;
    tsw_memory_lines_row site = {0};
    TSW_TRY(find_heaviest_site(&results->memory_lines, spread.outlier_node,
                               tsw_max(spread.processes - 1, 1), &site));
    tsw_finding found = {TSW_IMBALANCE, site.name, site.line, spread.outlier_node, 0, d->period};
    found.evidence = tsw_phrase(
        d, "The peak of %s (%s) is %s, against a median of %s%s%s.",
        tsw_phrase_node(d, spread.outlier_node), tsw_phrase_name(d, spread.outlier_input),
        tsw_show_bytes((double)spread.outlier_bytes).text,
        tsw_show_bytes((double)spread.median_bytes).text, site.name ? "; it differs most in " : "",
        site.name ? phrase_site(d, site) : "");
    found.advice =
        "Spread that data over the processes, since the largest decides what the job needs.";
    return tsw_report_fact(d, found);
}
