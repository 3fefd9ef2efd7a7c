/* Which work really changed, and what each change did to the run time.
 *
 * The baseline's critical path, with the candidate's times, cannot be longer than the candidate's;
 * nor the reverse. So if some work takes r times as long, and had B on the old path and C on the
 * new, its effect lies between B (r - 1) and C (1 - 1/r). Work that did not change has none, even
 * when the path has moved onto it. One point between the bounds, the same for all parts, makes
 * the effects add up. What no change in the work can account for is a change in overlap. */
#include "engine/analysis/iterations/median.h"
#include "engine/compare/parts.h"

#include <math.h>
#include <string.h>

/* Medians differ if they are this many spreads apart, counting both. At 1 the middle halves of the
 * samples just touch, which equal runs on a busy machine can do. */
static const double spreads_apart = 1.5;
/* One or two slow iterations may be chance. Three in the same work on the same node are not. */
enum { RECURRING = 3 };

static double change_in(const tsw_amounts side[TSW_SIDES]) {
    return side[TSW_AFTER].time_ns - side[TSW_BEFORE].time_ns;
}

static double sign_of(double value) {
    return value < 0 ? -1 : 1;
}

static const tsw_model *candidate_of(const tsw_split *split) {
    return split->figures->runs[split->figures->baselines].model;
}

typedef struct {
    double low_ns, high_ns;
} bounds;

static bounds bound_effect(const tsw_split *split, const tsw_amounts side[TSW_SIDES]) {
    const tsw_amounts before = side[TSW_BEFORE], after = side[TSW_AFTER];
    /* On another number of processors, the same work puts another share of itself on the path. */
    if (split->sizes_differ)
        return (bounds){after.critical_ns - before.critical_ns,
                        after.critical_ns - before.critical_ns};
    bounds b = {0};
    if (before.time_ns > 0)
        b.low_ns = before.critical_ns * change_in(side) / before.time_ns;
    if (after.time_ns > 0)
        b.high_ns = after.critical_ns * change_in(side) / after.time_ns;
    /* Where the bounds cross, the calls on the path did not change as the others did. */
    if (b.low_ns > b.high_ns)
        b.low_ns = b.high_ns = fabs(b.low_ns) < fabs(b.high_ns) ? b.low_ns : b.high_ns;
    return b;
}

/* Gives what the phase's parts leave of its change on the path. */
static double weigh_phase(tsw_split *split, tsw_run_phase phase) {
    bounds all = {0};
    double change_ns = 0;
    for (int pass = 0; pass < 2; pass++) {
        const double range_ns = all.high_ns - all.low_ns;
        const double point =
            range_ns > 0 ? fmin(fmax((change_ns - all.low_ns) / range_ns, 0), 1) : 0;
        for (size_t i = 0; i < split->placed.count; i++) {
            const tsw_placed_part *place = &split->placed.items[i];
            tsw_part *part = &split->parts.items[place->part];
            if (part->phase != phase)
                continue;
            bounds b = bound_effect(split, place->side);
            const double on_path_ns =
                place->side[TSW_AFTER].critical_ns - place->side[TSW_BEFORE].critical_ns;
            if (part->category == TSW_NO_CATEGORY ||
                place->side[TSW_BEFORE].calls + place->side[TSW_AFTER].calls == 0 ||
                phase == TSW_PHASE_OUTLIERS)
                b = (bounds){on_path_ns, on_path_ns};
            if (pass == 0) {
                all = (bounds){all.low_ns + b.low_ns, all.high_ns + b.high_ns};
                change_ns += on_path_ns;
            } else {
                part->effect_ns += b.low_ns + point * (b.high_ns - b.low_ns);
            }
        }
    }
    return change_ns - fmin(fmax(change_ns, all.low_ns), all.high_ns);
}

/* Names the node on which a part changed most, if no other did by half as much. */
static void place_changes(tsw_split *split) {
    for (size_t i = 0; i < split->placed.count; i++) {
        const tsw_placed_part *place = &split->placed.items[i];
        tsw_part *part = &split->parts.items[place->part];
        const double sign = sign_of(part->effect_ns ? part->effect_ns : change_in(part->side));
        if (sign * change_in(place->side) > sign * change_in(part->on_node)) {
            memcpy(part->on_node, place->side, sizeof part->on_node);
            part->node = part->worst_node = place->node;
        }
    }
    const bool one_node = tsw_size_of(candidate_of(split)).nodes < 2;
    for (size_t i = 0; i < split->placed.count; i++) {
        const tsw_placed_part *place = &split->placed.items[i];
        tsw_part *part = &split->parts.items[place->part];
        const bool alike = change_in(place->side) / change_in(part->on_node) > 0.5;
        part->uneven |= !one_node && place->node >= 0 && !alike;
        if (one_node || (place->node != part->worst_node && alike))
            part->node = -1;
    }
}

static bool is_uneven(const tsw_split *split, int side) {
    return split->times[side].spread_ns >
           split->figures->floors.relative * split->times[side].step_ns;
}

static bool has_samples(const tsw_part *part) {
    return fmin(part->call[TSW_BEFORE].samples, part->call[TSW_AFTER].samples) >=
               TSW_ENOUGH_SAMPLES &&
           part->call[TSW_BEFORE].ns > 0;
}

typedef struct {
    size_t kinds;
    double lower, upper;
} quartiles;

/* Of the factors by which the typical call changed, in the application's or the runtime's kinds of
 * work that took at least `least_ns` of a step. `ratios` has room for each part. */
static quartiles ratio_quartiles(const tsw_split *split, bool application, double least_ns,
                                 int64_t *ratios) {
    static const double unit = 1e6;
    size_t count = 0;
    for (size_t i = 0; i < split->parts.count; i++) {
        const tsw_part *part = &split->parts.items[i];
        if (part->phase != TSW_PHASE_LOOP || !has_samples(part) ||
            (part->role == TSW_ROLE_APPLICATION) != application ||
            part->side[TSW_BEFORE].time_ns < least_ns)
            continue;
        const double ratio = part->call[TSW_AFTER].ns / part->call[TSW_BEFORE].ns;
        /* What spares some nodes is not common to the machine. */
        ratios[count++] = tsw_whole(unit * (application && part->uneven ? 1 : ratio));
    }
    if (count == 0)
        return (quartiles){0, 1, 1};
    const size_t quarter = (count - 1) / 4;
    const double lower = (double)tsw_nth_value(ratios, count, quarter) / unit;
    return (quartiles){count, lower,
                       (double)tsw_nth_value(ratios, count, count - 1 - quarter) / unit};
}

/* The machine is the factor that three quarters of the application's kinds of work, and of the
 * runtime's, have at least changed by. Sharing a processor with another job, though, stretches only
 * long calls, and makes the iterations uneven: then the application's long kinds speak alone. */
static tsw_status find_machine_factor(tsw_split *split) {
    TSW_OWNED int64_t *ratios = tsw_alloc(split->parts.count, sizeof *ratios);
    if (!ratios)
        return TSW_E_MEMORY;
    const quartiles own = ratio_quartiles(split, true, 0, ratios);
    const quartiles runtime = ratio_quartiles(split, false, 0, ratios);
    const double long_ns = split->figures->floors.relative * split->times[TSW_BEFORE].step_ns;
    const quartiles long_work = ratio_quartiles(split, true, long_ns, ratios);
    split->machine_slower = fmax(fmin(own.lower, runtime.lower), 1);
    split->machine_faster = fmin(fmax(own.upper, runtime.upper), 1);
    if (long_work.kinds > 1 && is_uneven(split, TSW_AFTER))
        split->machine_slower = fmax(split->machine_slower, long_work.lower);
    if (long_work.kinds > 1 && is_uneven(split, TSW_BEFORE))
        split->machine_faster = fmin(split->machine_faster, long_work.upper);
    return TSW_OK;
}

/* Whether a time changed in the direction of the part's effect, beyond the machine and the noise.
 */
static bool stands_out(const tsw_split *split, const tsw_part *part, double before_ns,
                       double after_ns, double noise_ns) {
    const double expected_ns =
        before_ns * (part->effect_ns < 0 ? split->machine_faster : split->machine_slower);
    return sign_of(part->effect_ns) * (after_ns - expected_ns) >
           fmax(noise_ns, split->figures->floors.relative * expected_ns);
}

static bool mean_changed(const tsw_split *split, const tsw_part *part,
                         const tsw_amounts side[TSW_SIDES]) {
    const tsw_amounts before = side[TSW_BEFORE], after = side[TSW_AFTER];
    return before.calls > 0 && after.calls > 0 &&
           stands_out(split, part, before.time_ns / before.calls, after.time_ns / after.calls, 0);
}

static bool median_changed(const tsw_split *split, const tsw_part *part) {
    const tsw_typical_call before = part->call[TSW_BEFORE], after = part->call[TSW_AFTER];
    if (before.runs == 0 || after.runs == 0)
        return false;
    const double within_ns = spreads_apart * (before.spread_ns + after.spread_ns);
    return stands_out(split, part, before.ns, after.ns,
                      fmax(within_ns, tsw_between_noise(before.squares, before.runs)));
}

/* Whether the work is what makes a rarer step long, on the side where it takes longer. */
static bool slows_rarer_step(const tsw_split *split, const tsw_part *part) {
    const tsw_model *model =
        part->effect_ns < 0 ? split->figures->runs[0].model : candidate_of(split);
    const tsw_iterations *all = &model->results.iterations;
    const char *name = tsw_model_text(split->figures->diff, part->name);
    size_t count = 0;
    for (size_t i = 0; i < all->rows && count < RECURRING; i++)
        count += all->periodic[i] && all->name[i] &&
                 strcmp(tsw_model_text(model, all->name[i]), name) == 0;
    return count >= RECURRING;
}

/* A median over all nodes hardly moves when one of many falls behind its peers. Where the nodes'
 * own figures are not known, only a whole node's slower calls count, and they name the node. */
static bool newly_straggles(const tsw_split *split, tsw_part *part) {
    const tsw_model *diff = split->figures->diff;
    const tsw_outliers *outliers = &diff->results.outliers;
    const bool by_node = split->method != TSW_BY_NAME;
    if (part->phase != TSW_PHASE_LOOP || part->effect_ns <= 0 ||
        (by_node && !mean_changed(split, part, part->on_node)))
        return false;
    size_t found = 0;
    for (size_t row = 0; row < outliers->rows; row++) {
        const bool whole_node = outliers->kind[row] == 0;
        const bool slower =
            strcmp(tsw_model_text(diff, outliers->reason[row]), "slower_calls") == 0;
        if (outliers->name[row] != part->name || outliers->category[row] != part->category ||
            outliers->in_baseline[row] || !(by_node ? whole_node || slower : whole_node && slower))
            continue;
        if (!by_node)
            part->node = found == 0 ? outliers->node[row] : -1;
        found++;
    }
    return found > 0;
}

/* Which calls fall within the loop varies a little, so the count over the whole run must have
 * changed too. The runtime's calls are chance events, but for those that the program makes. */
static bool calls_changed(const tsw_split *split, const tsw_part *part, double nodes) {
    const double before = part->side[TSW_BEFORE].calls, after = part->side[TSW_AFTER].calls;
    const double more = sign_of(part->effect_ns) * (after - before);
    if (part->role != TSW_ROLE_APPLICATION && part->category != TSW_REGION)
        return false;
    if (more <= split->figures->floors.relative * before)
        return false;
    const bool in_loop = part->phase == TSW_PHASE_LOOP && split->method == TSW_BY_ITERATION;
    if (in_loop && more * split->steps <= nodes) /* a rarer step, once more or less */
        return false;
    const tsw_contrast all = tsw_figures_contrast(
        split->figures, tsw_figures_find(split->figures, TSW_CALLS, part->category, part->name));
    return (part->line && before * after == 0) || fabs(all.candidate - all.baseline) > all.between;
}

static bool time_changed(const tsw_split *split, tsw_part *part, double nodes, double change_ns) {
    const tsw_amounts before = part->side[TSW_BEFORE], after = part->side[TSW_AFTER];
    const bool in_loop = part->phase == TSW_PHASE_LOOP && split->method == TSW_BY_ITERATION;
    /* Enclosing work has no samples but the iterations, so it must be most of their change. */
    const double steps_noise_ns =
        fmax(split->between_step_ns, spreads_apart * (split->times[TSW_BEFORE].spread_ns +
                                                      split->times[TSW_AFTER].spread_ns));
    if (before.calls + after.calls == 0)
        return part->role == TSW_ROLE_APPLICATION && part->phase == TSW_PHASE_LOOP &&
               part->effect_ns / change_ns > 0.5 &&
               stands_out(split, part, before.time_ns, after.time_ns, steps_noise_ns);
    if (newly_straggles(split, part))
        return true;
    if (!in_loop && fmax(before.calls, after.calls) < TSW_ENOUGH_SAMPLES * nodes)
        return mean_changed(split, part, part->side) &&
               (part->role == TSW_ROLE_APPLICATION || part->role == TSW_ROLE_TRANSFER);
    if (in_loop)
        return median_changed(split, part) ||
               (mean_changed(split, part, part->side) && slows_rarer_step(split, part));
    /* The median of single calls jumps where half are short and half long, so the mean must agree.
     */
    const tsw_contrast mean =
        tsw_figures_contrast(split->figures, tsw_figures_find(split->figures, TSW_TIME_PER_CALL,
                                                              part->category, part->name));
    return median_changed(split, part) && stands_out(split, part, mean.baseline, mean.candidate, 0);
}

/* Slow iterations recur if most of a run's are one work's, on one node. */
static bool recurs(const tsw_split *split, const tsw_part *part, const double outliers[TSW_SIDES]) {
    const int side = part->effect_ns < 0 ? TSW_BEFORE : TSW_AFTER;
    const double count = part->on_node[side].calls;
    return part->role == TSW_ROLE_APPLICATION && count >= RECURRING && 2 * count > outliers[side] &&
           stands_out(split, part, part->side[TSW_BEFORE].time_ns, part->side[TSW_AFTER].time_ns,
                      0);
}

static void find_changed_work(tsw_split *split, double change_ns) {
    const double nodes = fmax(tsw_size_of(candidate_of(split)).nodes, 1);
    double outliers[TSW_SIDES] = {0};
    for (size_t i = 0; i < split->parts.count; i++)
        for (int side = 0; side < TSW_SIDES && split->parts.items[i].phase == TSW_PHASE_OUTLIERS;
             side++)
            outliers[side] += split->parts.items[i].side[side].calls;
    for (size_t i = 0; i < split->parts.count; i++) {
        tsw_part *part = &split->parts.items[i];
        if (part->phase == TSW_PHASE_OUTLIERS) {
            part->time_changed = recurs(split, part, outliers);
            continue;
        }
        /* Work off the path has no effect yet, but may prove to have one. */
        const double effect_ns = part->effect_ns;
        if (effect_ns == 0)
            part->effect_ns = change_in(part->side);
        part->calls_changed = calls_changed(split, part, nodes);
        part->time_changed = time_changed(split, part, nodes, change_ns);
        part->effect_ns = effect_ns;
    }
}

/* Where only some calls of a kind changed, those on the path changed by more than the mean that the
 * bounds go by. Such work takes what is left over, as far as the path and its own time show. */
static double give_to_changed_work(tsw_split *split, double left_ns) {
    const double sign = sign_of(left_ns);
    for (size_t i = 0; i < split->parts.count; i++) {
        tsw_part *part = &split->parts.items[i];
        if (part->phase != TSW_PHASE_LOOP || part->role != TSW_ROLE_APPLICATION ||
            !part->time_changed)
            continue;
        const double on_path_ns =
            part->side[TSW_AFTER].critical_ns - part->side[TSW_BEFORE].critical_ns;
        const double room_ns =
            fmin(sign * on_path_ns, sign * change_in(part->side)) - sign * part->effect_ns;
        const double given_ns = sign * fmax(fmin(room_ns, fabs(left_ns)), 0);
        part->effect_ns += given_ns;
        left_ns -= given_ns;
    }
    return left_ns;
}

tsw_status tsw_weigh_parts(tsw_split *split) {
    const double change_ns = split->times[TSW_AFTER].step_ns - split->times[TSW_BEFORE].step_ns;
    (void)weigh_phase(split, TSW_PHASE_START_UP);
    (void)weigh_phase(split, TSW_PHASE_SHUTDOWN);
    (void)weigh_phase(split, TSW_PHASE_OUTLIERS);
    const double left_ns = weigh_phase(split, TSW_PHASE_LOOP);
    place_changes(split);
    TSW_TRY(find_machine_factor(split));
    find_changed_work(split, change_ns);
    const double overlap_ns = give_to_changed_work(split, left_ns);
    tsw_part *overlap;
    TSW_TRY(tsw_named_part(split, TSW_OVERLAP, &overlap));
    overlap->effect_ns = overlap_ns;
    /* Some of it is always left over, since the calls on the path are not all average ones. */
    overlap->time_changed = split->method == TSW_BY_ITERATION && overlap_ns / change_ns > 0.5;
    return tsw_clear_victims(split, change_ns);
}
