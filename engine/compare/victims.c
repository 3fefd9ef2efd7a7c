/* Time often shows in other work than that which changed: in the call that waited, or that carried
 * a larger message. This moves the effect from such victims to its cause. */
#include "engine/compare/parts.h"

#include <math.h>

typedef bool (*victim_test)(const tsw_split *split, const tsw_part *part);

/* A call to MPI, whose time may be a wait that the log does not show. */
static bool is_runtime_region(const tsw_split *split, const tsw_part *part) {
    (void)split;
    return part->category == TSW_REGION && part->role == TSW_ROLE_META;
}

static bool may_have_waited(const tsw_split *split, const tsw_part *part) {
    return is_runtime_region(split, part) || tsw_part_is(split, part, TSW_UNEXPLAINED);
}

/* What a blocking read puts on the path: launching and the runtime's work, which ran ahead before.
 */
static bool ran_ahead(const tsw_split *split, const tsw_part *part) {
    return part->category != TSW_TASK && part->category != TSW_GPU_KERNEL &&
           !(part->category == TSW_APPLICATION_CALL && tsw_part_changed(part) && part->line) &&
           !tsw_part_is(split, part, TSW_MEASUREMENT) &&
           !tsw_part_is(split, part, TSW_BLOCKING_READ);
}

/* Takes up to `wanted_ns`, which has a sign, from the victims' effects, and gives what it took. */
static double take_from(tsw_split *split, victim_test is_victim, double wanted_ns) {
    double held_ns = 0;
    for (int pass = 0; pass < 2; pass++) {
        const double share = held_ns == 0 ? 0 : fmin(wanted_ns / held_ns, 1);
        for (size_t i = 0; i < split->parts.count; i++) {
            tsw_part *part = &split->parts.items[i];
            if (part->phase != TSW_PHASE_LOOP || part->effect_ns * wanted_ns <= 0 ||
                !is_victim(split, part))
                continue;
            if (pass == 0)
                held_ns += part->effect_ns;
            part->effect_ns -= share * part->effect_ns;
        }
    }
    return fabs(held_ns) < fabs(wanted_ns) ? held_ns : wanted_ns;
}

/* The work that changed most on one processor, beyond what the path shows of it, is taken to have
 * kept the others waiting. */
static void blame_late_work(tsw_split *split, double change_ns) {
    const tsw_figures *figures = split->figures;
    const tsw_run_size size = tsw_size_of(figures->runs[figures->baselines].model);
    const double sign = change_ns < 0 ? -1 : 1;
    const double processors =
        fmax(size.processors, 1) / (split->method == TSW_BY_NAME ? 1 : fmax(size.nodes, 1));
    tsw_part *latest = NULL;
    double most_ns = 0;
    for (size_t i = 0; i < split->parts.count && !split->sizes_differ; i++) {
        tsw_part *part = &split->parts.items[i];
        const double calls = fmax(part->on_node[TSW_BEFORE].calls, part->on_node[TSW_AFTER].calls);
        const double own_ns =
            (part->on_node[TSW_AFTER].time_ns - part->on_node[TSW_BEFORE].time_ns) /
            fmax(fmin(processors, calls), 1);
        if (part->phase == TSW_PHASE_LOOP && part->role == TSW_ROLE_APPLICATION &&
            tsw_part_changed(part) && sign * (own_ns - part->effect_ns) > most_ns) {
            most_ns = sign * (own_ns - part->effect_ns);
            latest = part;
        }
    }
    if (latest)
        latest->effect_ns += take_from(split, may_have_waited, sign * most_ns);
}

void tsw_message_sizes(const tsw_figures *figures, double bytes[TSW_SIDES]) {
    const tsw_contrast count = tsw_figures_contrast(
        figures, tsw_figures_find(figures, TSW_MESSAGE_COUNT, TSW_NO_CATEGORY, 0));
    const tsw_contrast sent = tsw_figures_contrast(
        figures, tsw_figures_find(figures, TSW_MESSAGE_BYTES_SENT, TSW_NO_CATEGORY, 0));
    bytes[TSW_BEFORE] = sent.baseline / fmax(count.baseline, 1);
    bytes[TSW_AFTER] = sent.candidate / fmax(count.candidate, 1);
}

/* Messages that are k times as large can have made their calls take up to k times as long. */
static tsw_status blame_message_size(tsw_split *split, double change_ns) {
    double bytes[TSW_SIDES], calls_ns = 0;
    tsw_message_sizes(split->figures, bytes);
    const double more = bytes[TSW_AFTER] - bytes[TSW_BEFORE];
    if (bytes[TSW_BEFORE] <= 0 || more * change_ns <= 0 ||
        fabs(more) <= split->figures->floors.relative * bytes[TSW_BEFORE])
        return TSW_OK;
    const int larger = more > 0 ? TSW_AFTER : TSW_BEFORE;
    for (size_t i = 0; i < split->parts.count; i++)
        if (split->parts.items[i].phase == TSW_PHASE_LOOP &&
            is_runtime_region(split, &split->parts.items[i]))
            calls_ns += split->parts.items[i].side[larger].critical_ns;
    tsw_part *messages;
    TSW_TRY(tsw_named_part(split, TSW_MESSAGES, &messages));
    messages->effect_ns += take_from(split, is_runtime_region, calls_ns * more / bytes[larger]);
    messages->time_changed = true;
    return TSW_OK;
}

/* Adds a run's blocking reads for one step to the part, and gives it the line of the dearest. */
static tsw_status add_blocking_reads(tsw_split *split, size_t run, tsw_part *reads) {
    tsw_figures *figures = split->figures;
    const tsw_model *model = figures->runs[run].model;
    const tsw_blocking_waits *waits = &model->results.blocking_waits;
    const bool candidate = run == figures->baselines;
    tsw_amounts *sum = &reads->on_node[candidate ? TSW_AFTER : TSW_BEFORE];
    const double steps =
        (double)tsw_iterations_of(model) * (candidate ? 1 : (double)figures->baselines);
    size_t dearest = 0;
    for (size_t row = 0; row < waits->rows; row++) {
        sum->calls += (double)waits->count[row] / steps;
        sum->time_ns += (double)waits->restart_ns[row] / steps;
        if (waits->restart_ns[row] > waits->restart_ns[dearest])
            dearest = row;
    }
    return waits->rows ? tsw_figures_line(figures, run, waits->line[dearest], &reads->line)
                       : TSW_OK;
}

/* A read in most iterations is the program's doing; a few may be chance. */
static tsw_status blame_blocking_reads(tsw_split *split, double change_ns) {
    tsw_part *reads;
    TSW_TRY(tsw_named_part(split, TSW_BLOCKING_READ, &reads));
    for (size_t run = 0; run <= split->figures->baselines; run++)
        TSW_TRY(add_blocking_reads(split, run, reads));
    const tsw_amounts before = reads->on_node[TSW_BEFORE], after = reads->on_node[TSW_AFTER];
    if ((after.calls - before.calls) * (change_ns < 0 ? -1 : 1) < 0.5)
        return TSW_OK;
    const double lost_ns = after.time_ns - before.time_ns;
    reads->effect_ns =
        take_from(split, ran_ahead, fabs(lost_ns) < fabs(change_ns) ? lost_ns : change_ns);
    reads->calls_changed = true;
    return TSW_OK;
}

tsw_status tsw_clear_victims(tsw_split *split, double change_ns) {
    blame_late_work(split, change_ns);
    TSW_TRY(blame_message_size(split, change_ns));
    return split->method == TSW_BY_ITERATION ? blame_blocking_reads(split, change_ns) : TSW_OK;
}
