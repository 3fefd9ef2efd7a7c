/* The verdict. A run is a regression only if it is slower beyond noise and the program shows why:
 * more iterations, or work that really changed. A slower run that does not is inconclusive. */
#include "engine/compare/verdict.h"

#include <math.h>

bool tsw_is_evidence(const tsw_split *split, const tsw_part *part) {
    if (!tsw_part_changed(part))
        return false;
    if (part->phase == TSW_PHASE_LOOP || part->phase == TSW_PHASE_OUTLIERS)
        return true;
    /* Outside the loop, only a second loop of the application's has samples. */
    const double nodes = tsw_size_of(split->figures->runs[split->figures->baselines].model).nodes;
    return part->role == TSW_ROLE_APPLICATION && part->time_changed &&
           fmin(part->side[TSW_BEFORE].calls, part->side[TSW_AFTER].calls) >=
               TSW_ENOUGH_SAMPLES * nodes;
}

/* The effects of the changed work that go one way: on a step, and on the rest of the run. */
typedef struct {
    double step_ns, outside_ns;
} evidence;

static evidence sum_evidence(const tsw_split *split, double sign) {
    evidence sum = {0};
    for (size_t i = 0; i < split->parts.count; i++) {
        const tsw_part *part = &split->parts.items[i];
        const double effect_ns = sign * part->effect_ns;
        if (effect_ns <= 0 || !tsw_is_evidence(split, part))
            continue;
        if (part->phase == TSW_PHASE_LOOP)
            sum.step_ns += effect_ns;
        else if (part->phase == TSW_PHASE_OUTLIERS)
            sum.step_ns += effect_ns / split->steps;
        else
            sum.outside_ns += effect_ns;
    }
    return sum;
}

/* Sets the time of a step, and gives the change that measurement made to the run. */
static double time_steps(const tsw_split *split, tsw_judgement *j) {
    double measurement_ns = 0;
    for (int side = 0; side < TSW_SIDES; side++)
        j->step_ns[side] = split->times[side].step_ns;
    for (size_t i = 0; i < split->parts.count; i++) {
        const tsw_part *part = &split->parts.items[i];
        const bool measurement = part->role == TSW_ROLE_MEASUREMENT;
        if (measurement)
            measurement_ns += part->effect_ns * (part->phase == TSW_PHASE_LOOP ? split->steps : 1);
        for (int side = 0; side < TSW_SIDES; side++) {
            if (part->phase == TSW_PHASE_OUTLIERS && tsw_part_changed(part))
                j->step_ns[side] += part->side[side].critical_ns / split->times[side].steps;
            else if (part->phase == TSW_PHASE_LOOP && measurement)
                j->step_ns[side] -= part->side[side].critical_ns;
        }
    }
    return measurement_ns;
}

/* Whether the run changed in the direction of `sign`, for a reason that the program shows. */
static bool has_changed(const tsw_split *split, const tsw_judgement *j, double sign) {
    const tsw_run_times *before = &split->times[TSW_BEFORE], *after = &split->times[TSW_AFTER];
    const evidence shown = sum_evidence(split, sign);
    const bool run_moved = sign * (after->run_ns - before->run_ns) > 0;
    /* Noise may add to a real change, so the changed work need not account for all of it. */
    if (sign * (j->step_ns[TSW_AFTER] - j->step_ns[TSW_BEFORE]) > j->threshold_ns &&
        shown.step_ns > j->threshold_ns / 2)
        return split->method == TSW_BY_ITERATION || run_moved;
    if (j->per_iteration)
        return false;
    const double loop_ns =
        after->steps * j->step_ns[TSW_AFTER] - before->steps * j->step_ns[TSW_BEFORE];
    const double count_ns =
        (after->steps - before->steps) * fmin(j->step_ns[TSW_BEFORE], j->step_ns[TSW_AFTER]);
    const double noise_ns = j->threshold_ns * split->steps;
    if (j->count_changed && sign * count_ns > noise_ns && sign * loop_ns > noise_ns)
        return true;
    const double outside_ns =
        after->start_up_ns + after->shutdown_ns - before->start_up_ns - before->shutdown_ns;
    return run_moved && fmin(shown.outside_ns, sign * outside_ns) >
                            split->figures->floors.relative * before->run_ns;
}

static tsw_doubt largest_doubt(const tsw_split *split, const tsw_judgement *j,
                               double measurement_ns) {
    const tsw_run_times *before = &split->times[TSW_BEFORE], *after = &split->times[TSW_AFTER];
    tsw_doubt of_steps = TSW_DOUBT_NO_CAUSE;
    if (split->sizes_differ)
        of_steps = TSW_DOUBT_SIZE;
    else if (split->machine_slower > 1 + split->figures->floors.relative)
        of_steps = TSW_DOUBT_MACHINE;
    const struct {
        tsw_doubt doubt;
        double ns;
    } changes[] = {
        {of_steps, (j->step_ns[TSW_AFTER] - j->step_ns[TSW_BEFORE]) * split->steps},
        {TSW_DOUBT_MEASUREMENT, measurement_ns},
        {TSW_DOUBT_OUTLIERS, after->outliers_ns - before->outliers_ns - fmax(measurement_ns, 0)},
        {TSW_DOUBT_START_UP, after->start_up_ns - before->start_up_ns},
        {TSW_DOUBT_SHUTDOWN, after->shutdown_ns - before->shutdown_ns},
        {TSW_DOUBT_COUNT, (after->steps - before->steps) * j->step_ns[TSW_AFTER]}};
    size_t largest = 0;
    for (size_t i = 1;
         i < TSW_COUNT(changes) && !(j->per_iteration && changes[i].doubt == TSW_DOUBT_START_UP);
         i++)
        if (changes[i].ns > changes[largest].ns)
            largest = i;
    return changes[largest].doubt;
}

/* Whether a run that is no regression is too much slower to be called the same. */
static bool is_slower(const tsw_split *split, const tsw_judgement *j) {
    const tsw_run_times *before = &split->times[TSW_BEFORE], *after = &split->times[TSW_AFTER];
    const double step_ns = j->step_ns[TSW_AFTER] - j->step_ns[TSW_BEFORE];
    const double run_ns = after->run_ns - before->run_ns;
    if (step_ns > fmax(j->threshold_ns, split->between_step_ns) &&
        (split->method == TSW_BY_ITERATION || run_ns > 0))
        return true;
    if (j->per_iteration)
        return after->step_ns + after->outliers_ns / after->steps >
               (1 + TSW_NEVER_THE_SAME) * (before->step_ns + before->outliers_ns / before->steps);
    const double floor_ns = split->figures->floors.relative * before->run_ns;
    return run_ns > TSW_NEVER_THE_SAME * before->run_ns ||
           (run_ns > floor_ns && after->outliers_ns - before->outliers_ns > floor_ns);
}

tsw_judgement tsw_judge(const tsw_split *split, bool per_iteration) {
    const tsw_run_times *before = &split->times[TSW_BEFORE], *after = &split->times[TSW_AFTER];
    const tsw_floors *floors = &split->figures->floors;
    tsw_judgement j = {TSW_NO_REGRESSION,
                       .per_iteration = per_iteration && split->method == TSW_BY_ITERATION};
    const double measurement_ns = time_steps(split, &j);
    j.threshold_ns = fmax(fmax(floors->relative * before->step_ns, floors->time_ns / split->steps),
                          TSW_STANDARD_ERRORS * sqrt(before->variance + after->variance));
    j.step_changed = fabs(j.step_ns[TSW_AFTER] - j.step_ns[TSW_BEFORE]) > j.threshold_ns;
    j.count_changed = fabs(after->steps - before->steps) > split->between_steps;
    if (has_changed(split, &j, 1)) {
        j.verdict = TSW_REGRESSION;
    } else if (is_slower(split, &j)) {
        j.verdict = TSW_INCONCLUSIVE;
        j.doubt = largest_doubt(split, &j, measurement_ns);
    } else if (has_changed(split, &j, -1)) {
        j.verdict = TSW_IMPROVEMENT;
    }
    return j;
}
