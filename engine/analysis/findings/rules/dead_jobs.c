/* The rule for a job that hung, was killed or ran out of memory. */
#include "engine/analysis/findings/rules/rules.h"
#include "io/text/text.h"

#include <string.h>

/* Of launched tasks, the kind whose calls are longest is the likeliest to have been running. */
static int64_t usual_time(const tsw_model *model, tsw_unfinished_row work) {
    const tsw_kind_stats *kinds = &model->results.kinds;
    for (size_t row = 0; row < kinds->rows && work.state == TSW_LAUNCHED; row++)
        if (kinds->name[row] == work.name)
            return kinds->p50_ns[row];
    return 0;
}

/* The row that most likely holds up the rest: one that is running, else one that waits, else one
 * that was launched; and of those the oldest. A row with a name says more than one without. */
static size_t most_telling(const tsw_model *model) {
    const tsw_unfinished *open = &model->results.unfinished;
    size_t best = 0;
    int64_t best_keys[4] = {INT64_MAX};
    for (size_t row = 0; row < open->rows; row++) {
        const tsw_unfinished_row work = tsw_unfinished_get(open, row);
        const int64_t keys[] = {!work.name, work.state, -usual_time(model, work), work.since_ns};
        size_t i = 0;
        while (i + 1 < TSW_COUNT(keys) && keys[i] == best_keys[i])
            i++;
        if (keys[i] < best_keys[i]) {
            best = row;
            memcpy(best_keys, keys, sizeof keys);
        }
    }
    return best;
}

static const char *phrase_end(tsw_diagnosis *d, int64_t stopped_nodes) {
    const tsw_model *model = d->model;
    const int64_t nodes = (int64_t)model->trace.nodes.rows,
                  iterations = (int64_t)model->results.iterations.rows;
    if (stopped_nodes < nodes)
        return tsw_phrase(d, "The log stops early for %s of %s %ss.",
                          tsw_show_count(stopped_nodes).text, tsw_show_count(nodes).text,
                          tsw_node_word(model->format));
    const char *reached = "";
    if (iterations > 0)
        reached =
            tsw_phrase(d, ", in iteration %s (counting from 0)", tsw_show_count(iterations).text);
    return tsw_phrase(d, "The job did not end: its log stops at %s%s.",
                      tsw_phrase_time(d, (double)model->stop_ns), reached);
}

static const char *phrase_open_work(tsw_diagnosis *d, tsw_unfinished_row first) {
    const tsw_unfinished *open = &d->model->results.unfinished;
    int64_t counts[TSW_LAUNCHED + 1] = {0}, waiting_for_it = 0;
    for (size_t row = 0; row < open->rows; row++) {
        counts[open->state[row]] += open->count[row];
        waiting_for_it += open->waits_for[row] == first.node;
    }
    const char *work =
        tsw_phrase(d, "%s%s", tsw_phrase_name(d, first.name), tsw_phrase_on(d, first.node));
    if (first.state == TSW_LAUNCHED)
        return tsw_phrase(
            d, " %s launched tasks never ended%s%s.", tsw_show_count(counts[TSW_LAUNCHED]).text,
            first.name ? "; the longest kind among them is " : "", first.name ? work : "");
    const char *since = tsw_phrase_time(d, (double)first.since_ns);
    if (first.state == TSW_WAITING && first.waits_for >= 0)
        return tsw_phrase(
            d, " %s has been waiting for %s since %s, and no unfinished %s is computing.", work,
            tsw_phrase_node(d, first.waits_for), since, tsw_node_word(d->model->format));
    const char *waiters = "";
    if (waiting_for_it > 0)
        waiters = tsw_phrase(d, "; %s waiting for it",
                             waiting_for_it == 1 ? "one other is"
                                                 : tsw_phrase(d, "%s others are",
                                                              tsw_show_count(waiting_for_it).text));
    return tsw_phrase(d, " %s began at %s and never ended%s.", work, since, waiters);
}

tsw_status tsw_rule_unfinished(tsw_diagnosis *d) {
    const tsw_model *model = d->model;
    const tsw_unfinished *open = &model->results.unfinished;
    const tsw_last_work *last = &model->results.last_work;
    int64_t stopped_nodes = 0;
    for (size_t row = 0; row < last->rows; row++)
        stopped_nodes += !last->complete[row];
    /* One lost log among whole ones is a fault of the copy, and has its warning. */
    if (stopped_nodes == 0 || (open->rows == 0 && stopped_nodes < (int64_t)last->rows))
        return TSW_OK;
    tsw_finding found = {TSW_UNFINISHED,
                         .node = -1,
                         .cost_ns = model->stop_ns - model->start_ns,
                         .when = {model->start_ns, model->stop_ns},
                         .outside_period = true,
                         .evidence = phrase_end(d, stopped_nodes)};
    found.advice =
        "Start from what finished last, since the log lacks whatever was still in its buffers.";
    if (open->rows > 0) {
        const tsw_unfinished_row first = tsw_unfinished_get(open, most_telling(model));
        found.name = first.name;
        found.line = first.name ? first.line : 0;
        found.node = first.node;
        found.when.start_ns = tsw_clamp(first.since_ns, model->start_ns, model->stop_ns);
        found.evidence = tsw_phrase(d, "%s%s", found.evidence, phrase_open_work(d, first));
    }
    if (found.name) {
        found.advice =
            "Start with that work, but mind that the log lacks whatever was still in its buffers.";
    }
    return tsw_report_fact(d, found);
}
