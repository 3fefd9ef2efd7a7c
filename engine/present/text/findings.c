/* The findings in words, and the tables of evidence behind them. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <inttypes.h>
#include <string.h>

enum { NAME_WIDTH = 40 };

static void put_place(const tsw_model *model, tsw_findings_row finding, tsw_bytes *out) {
    enum { LINE_WIDTH = 60 };
    const char *line = tsw_model_text(model, finding.line);
    if (finding.line && !strstr(tsw_model_text(model, finding.text), line)) {
        tsw_bytes_puts(out, " At ");
        tsw_put_tail(out, line, LINE_WIDTH);
        tsw_bytes_puts(out, ".");
    }
    /* Work that only begins in the second iteration, or the like, still concerns them all. */
    const int64_t iterations = (int64_t)finding.last_iteration - finding.first_iteration + 1;
    const int64_t all = (int64_t)model->results.iterations.rows;
    if (finding.first_iteration < 0 || finding.kind == TSW_SLOW_ITERATION || iterations > all / 2)
        return;
    if (iterations == 1)
        tsw_bytes_printf(out, " In iteration %" PRId32 ".", finding.first_iteration);
    else
        tsw_bytes_printf(out, " In iterations %" PRId32 " to %" PRId32 ".", finding.first_iteration,
                         finding.last_iteration);
}

static tsw_status put_finding(const tsw_model *model, size_t row, tsw_bytes *out) {
    const tsw_findings_row finding = tsw_findings_get(&model->results.findings, row);
    TSW_SCOPED(tsw_bytes) words = {0};
    tsw_bytes_printf(&words, "%zu. ", row + 1);
    const int indent = (int)words.size;
    tsw_put_terminal(&words, tsw_model_text(model, finding.text), 0);
    put_place(model, finding, &words);
    tsw_bytes_puts(&words, " ");
    tsw_put_terminal(&words, tsw_model_text(model, finding.advice), 0);
    TSW_TRY(tsw_bytes_status(&words));
    tsw_put_paragraph(out, words.data, indent);
    return TSW_OK;
}

static double unexplained_share(const tsw_model *model) {
    const tsw_critical_profile *profile = &model->results.critical_profile;
    for (size_t row = 0; row < profile->rows; row++)
        if (strcmp(tsw_model_text(model, profile->name[row]), "(unexplained)") == 0)
            return profile->share[row];
    return 0;
}

/* What to say of a run in which nothing was found but the program's own work; NULL for no words,
 * as for a file from before there were findings. */
static const char *verdict_without_problems(const tsw_model *model) {
    const tsw_results *results = &model->results;
    if (results->heap_processes.rows > 0 && results->memory_lines.rows > 0 && model->complete)
        return "No problem found: no site grows steadily, and no process needs far more than the "
               "rest.";
    if (results->efficiency.rows == 0)
        return NULL;
    if (tsw_model_fact_text(model, "slice"))
        return "No problem found within this slice.";
    if (!model->complete || unexplained_share(model) > 0.2)
        return "No problem found, but the log leaves too much unexplained to call the run healthy.";
    const double parallel = results->iteration_efficiency.rows
                                ? results->iteration_efficiency.value[0]
                                : results->efficiency.value[0];
    /* The POP centre takes 80% as the mark of good use. */
    if (parallel < 0.8)
        return "No single problem stands out, though the processors are not fully used.";
    return "The run looks healthy: its time goes to the program's own work.";
}

tsw_status tsw_render_findings(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_findings *findings = &model->results.findings;
    bool problems = false;
    for (size_t row = 0; row < findings->rows; row++)
        problems |= findings->kind[row] != TSW_HOT_WORK;
    const char *verdict = problems ? NULL : verdict_without_problems(model);
    if (verdict)
        tsw_bytes_printf(out, "\n%s\n", verdict);
    else if (findings->rows > 0)
        tsw_bytes_puts(out, "\n");
    for (size_t row = 0;
         row < findings->rows && (row < TSW_LEADING_FINDINGS || detail != TSW_DETAIL_SUMMARY);
         row++)
        TSW_TRY(put_finding(model, row, out));
    return tsw_bytes_status(out);
}

/* The rows are parallel, load_balance, communication, serialisation and transfer. */
static void put_efficiency(const char *title, const double *values, size_t rows, tsw_bytes *out) {
    if (rows == 5)
        tsw_bytes_printf(
            out, "%-22s%4.0f%% = load balance %3.0f%% x serialisation %3.0f%% x transfer %3.0f%%\n",
            title, 100 * values[0], 100 * values[1], 100 * values[3], 100 * values[4]);
}

tsw_status tsw_render_efficiency(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    (void)detail;
    const tsw_results *results = &model->results;
    if (results->efficiency.rows > 0)
        tsw_bytes_puts(out, "\n");
    put_efficiency("Parallel efficiency", results->efficiency.value, results->efficiency.rows, out);
    put_efficiency("  of the iterations", results->iteration_efficiency.value,
                   results->iteration_efficiency.rows, out);
    return tsw_bytes_status(out);
}

static void put_node(tsw_grid *grid, int32_t node) {
    if (node < 0)
        tsw_grid_cell(grid, "-");
    else
        tsw_grid_cell(grid, "%" PRId32, node);
}

static void put_name(tsw_grid *grid, const tsw_model *model, tsw_text name, tsw_detail detail) {
    tsw_grid_text(grid, name ? tsw_model_text(model, name) : "-",
                  tsw_width_shown(NAME_WIDTH, detail));
}

static void put_line(tsw_grid *grid, const tsw_model *model, tsw_text line, tsw_detail detail) {
    enum { LINE_WIDTH = 20 };
    tsw_grid_tail(grid, line ? tsw_model_text(model, line) : "-",
                  tsw_width_shown(detail == TSW_DETAIL_SUMMARY ? LINE_WIDTH : NAME_WIDTH, detail));
}

tsw_status tsw_render_delays(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_delay_costs *delays = &model->results.delays;
    if (delays->rows == 0)
        return TSW_OK;
    TSW_OWNED int64_t *total_ns = tsw_alloc(delays->rows, sizeof *total_ns);
    for (size_t row = 0; total_ns && row < delays->rows; row++)
        total_ns[row] = tsw_add(delays->direct_ns[row], delays->indirect_ns[row]);
    TSW_OWNED uint32_t *order = total_ns ? tsw_rows_ranked(total_ns, delays->rows) : NULL;
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_grid) grid = {"Waiting|Direct|Indirect|Node|<Caused by"};
    const size_t shown = tsw_rows_shown(delays->rows, detail);
    for (size_t i = 0; i < shown; i++) {
        const tsw_delay_costs_row delay = tsw_delay_costs_get(delays, order[i]);
        tsw_grid_time(&grid, (double)total_ns[order[i]]);
        tsw_grid_time(&grid, (double)delay.direct_ns);
        tsw_grid_time(&grid, (double)delay.indirect_ns);
        put_node(&grid, delay.node);
        put_name(&grid, model, delay.name, detail);
    }
    tsw_bytes_puts(out, "\nWho caused the waiting\n");
    return tsw_grid_put(&grid, delays->rows - shown, out);
}

tsw_status tsw_render_memory_lines(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_memory_lines *lines = &model->results.memory_lines;
    /* A heap profile shows them with each process. */
    if (lines->rows == 0 || model->results.heap_processes.rows > 0 || detail == TSW_DETAIL_SUMMARY)
        return TSW_OK;
    TSW_OWNED uint32_t *order = tsw_rows_ranked(lines->peak_bytes, lines->rows);
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_grid) grid = {"Node|At the peak|At the end|<Grows|<Allocated at"};
    const size_t shown = tsw_rows_shown(lines->rows, detail);
    for (size_t i = 0; i < shown; i++) {
        const tsw_memory_lines_row line = tsw_memory_lines_get(lines, order[i]);
        put_node(&grid, line.node);
        tsw_grid_bytes(&grid, (double)line.peak_bytes);
        tsw_grid_bytes(&grid, (double)line.final_bytes);
        tsw_grid_cell(&grid, "%s", line.growing ? "yes" : "no");
        put_line(&grid, model, line.line, detail);
    }
    tsw_bytes_puts(out, "\nMemory by source line\n");
    return tsw_grid_put(&grid, lines->rows - shown, out);
}

/* The node that stopped first is the likeliest cause, so the earliest come first. */
static uint32_t *earliest_first(const int64_t *times_ns, size_t rows) {
    TSW_OWNED int64_t *keys = tsw_alloc(rows, sizeof *keys);
    for (size_t row = 0; keys && row < rows; row++)
        keys[row] = ~times_ns[row];
    return keys ? tsw_rows_ranked(keys, rows) : NULL;
}

static tsw_status put_last_work(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_last_work *last = &model->results.last_work;
    TSW_OWNED uint32_t *order = earliest_first(last->stop_ns, last->rows);
    if (!order)
        return TSW_E_MEMORY;
    TSW_SCOPED(tsw_grid) grid = {"Node|At|<Finished last|<Line"};
    const size_t shown = tsw_rows_shown(last->rows, detail);
    for (size_t i = 0; i < shown; i++) {
        const tsw_last_work_row work = tsw_last_work_get(last, order[i]);
        put_node(&grid, work.node);
        tsw_grid_cell(&grid, "%s", work.name ? tsw_show_time((double)work.stop_ns).text : "-");
        put_name(&grid, model, work.name, detail);
        put_line(&grid, model, work.line, detail);
    }
    tsw_bytes_puts(out, "\nWhere the log stops\n");
    return tsw_grid_put(&grid, last->rows - shown, out);
}

static tsw_status put_open_work(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_unfinished *open = &model->results.unfinished;
    TSW_OWNED uint32_t *order = earliest_first(open->since_ns, open->rows);
    if (!order)
        return TSW_E_MEMORY;
    /* The work that the finding names comes first. */
    const tsw_findings *findings = &model->results.findings;
    for (size_t i = 0; i < open->rows && findings->rows > 0; i++) {
        const uint32_t row = order[i];
        if (open->name[row] == findings->name[0] && open->node[row] == findings->node[0]) {
            memmove(order + 1, order, i * sizeof *order);
            order[0] = row;
            break;
        }
    }
    TSW_SCOPED(tsw_grid) grid = {"Node|Since|Count|<State|<Never ended|<Line"};
    const size_t shown = tsw_rows_shown(open->rows, detail);
    for (size_t i = 0; i < shown; i++) {
        const tsw_unfinished_row work = tsw_unfinished_get(open, order[i]);
        put_node(&grid, work.node);
        tsw_grid_time(&grid, (double)work.since_ns);
        tsw_grid_count(&grid, work.count);
        if (work.waits_for >= 0)
            tsw_grid_cell(&grid, "waits for %" PRId32, work.waits_for);
        else
            tsw_grid_cell(&grid, "%s", tsw_unfinished_state_labels[work.state]);
        put_name(&grid, model, work.name, detail);
        put_line(&grid, model, work.line, detail);
    }
    return tsw_grid_put(&grid, open->rows - shown, out);
}

static void put_memory_of_dead_job(const tsw_memories *memories, tsw_bytes *out) {
    double peak_bytes = 0;
    bool partial = false;
    for (size_t row = 0; row < memories->rows; row++) {
        peak_bytes += (double)memories->peak_bytes[row];
        partial |= memories->partial[row];
    }
    if (partial && peak_bytes > 0)
        tsw_bytes_printf(out,
                         "  Memory: peaks of at least %s in all; the log lacks the instances that "
                         "were still live\n",
                         tsw_show_bytes(peak_bytes).text);
    else if (partial)
        tsw_bytes_puts(
            out,
            "  Memory: the log cannot tell, since an instance is logged only when it is freed\n");
}

tsw_status tsw_render_dead_job(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    if (model->results.last_work.rows == 0)
        return TSW_OK;
    TSW_TRY(put_last_work(model, detail, out));
    if (model->results.unfinished.rows > 0)
        TSW_TRY(put_open_work(model, detail, out));
    put_memory_of_dead_job(&model->results.memories, out);
    return tsw_bytes_status(out);
}
