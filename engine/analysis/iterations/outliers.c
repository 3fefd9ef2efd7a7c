/* The typical time of an iteration, and those that take far longer: by a rhythm, or once. */
#include "engine/analysis/iterations/median.h"
#include "engine/analysis/iterations/steps.h"
#include "kernels/base/sort.h"

#include <math.h>

/* Iglewicz and Hoaglin's bound for an outlier, in standard deviations. */
static const double outlier_sigmas = 3.5;
/* A rhythm is looked for among this many long iterations, and followed this many beats, each way.
 */
enum { REACH = 4 };
/* Work is named for this many of the longest, which bounds the sums that must be kept. */
enum { MOST_EXAMINED = 256 };

typedef struct {
    tsw_iterations *iterations;
    int64_t typical_ns;
    int64_t limit_ns; /* the least excess of an outlier */
} timing;

static int64_t duration_ns(const tsw_iterations *iterations, size_t i) {
    return iterations->stop_ns[i] - iterations->start_ns[i];
}

/* Time that a neighbour is short of only moved across their boundary. */
static int64_t excess_ns(const timing *t, size_t i) {
    const int64_t own_ns = duration_ns(t->iterations, i) - t->typical_ns;
    int64_t moved_ns = 0;
    if (own_ns > 0 && i > 0)
        moved_ns = tsw_max(moved_ns, t->typical_ns - duration_ns(t->iterations, i - 1));
    if (own_ns > 0 && i + 1 < t->iterations->rows)
        moved_ns = tsw_max(moved_ns, t->typical_ns - duration_ns(t->iterations, i + 1));
    return own_ns - moved_ns;
}

/* Half the limit, so that a rarer step near the limit counts every time or never. */
static bool is_long(const timing *t, size_t i) {
    return duration_ns(t->iterations, i) - t->typical_ns > t->limit_ns / 2;
}

/* If iterations `period` apart from this one are long too, the time that they take; else 0. The
 * first iteration is left out, since nothing is due in it yet. */
static int64_t time_in_rhythm(const timing *t, size_t i, size_t period) {
    int64_t times[2 * REACH];
    size_t beats = 0, long_beats = 0;
    for (int64_t beat = -REACH; beat <= REACH; beat++) {
        const int64_t other = (int64_t)i + beat * (int64_t)period;
        if (beat == 0 || other <= 0 || other >= (int64_t)t->iterations->rows)
            continue;
        beats++;
        if (is_long(t, (size_t)other))
            times[long_beats++] = duration_ns(t->iterations, (size_t)other);
    }
    if (long_beats == 0 || 4 * long_beats < 3 * beats)
        return 0;
    const int64_t usual_ns = tsw_median(times, long_beats);
    const int64_t apart_ns = usual_ns - duration_ns(t->iterations, i);
    /* Any two long iterations have a period, but by chance they are not equally long. */
    return long_beats > 1 || tsw_max(apart_ns, -apart_ns) <= t->limit_ns ? usual_ns : 0;
}

static int64_t find_rhythm(const timing *t, const uint32_t *longs, size_t count, size_t at) {
    const size_t i = longs[at];
    if (i == 0)
        return 0;
    if (at > 0 && at + 1 < count && longs[at - 1] + 1 == i && longs[at + 1] == i + 1)
        return 0; /* within a stretch of long ones */
    for (size_t step = 1; step <= REACH; step++) {
        int64_t usual_ns = 0;
        if (at + step < count && longs[at + step] - i > step)
            usual_ns = time_in_rhythm(t, i, longs[at + step] - i);
        if (usual_ns == 0 && at >= step && i - longs[at - step] > step)
            usual_ns = time_in_rhythm(t, i, i - longs[at - step]);
        if (usual_ns > 0)
            return usual_ns;
    }
    return 0;
}

static tsw_status mark_long(const timing *t) {
    tsw_iterations *iterations = t->iterations;
    TSW_LOCAL_VEC(uint32_t, longs);
    for (uint32_t i = 0; i < iterations->rows; i++)
        if (is_long(t, i))
            TSW_TRY(TSW_PUSH(&longs, i));
    for (size_t at = 0; at < longs.count; at++) {
        const size_t i = longs.items[at];
        const int64_t usual_ns = find_rhythm(t, longs.items, longs.count, at);
        const int64_t lost_ns = usual_ns ? duration_ns(iterations, i) - usual_ns : excess_ns(t, i);
        iterations->periodic[i] = usual_ns - t->typical_ns > t->limit_ns;
        iterations->outlier[i] = lost_ns > tsw_max(t->limit_ns, usual_ns / 2);
        iterations->excess_ns[i] = iterations->outlier[i] ? lost_ns : 0;
    }
    return TSW_OK;
}

/* Caches fill, memory is mapped and code is compiled in the first iteration or two of most runs. A
 * longer slow beginning is the program's own. */
static void mark_warm_up(tsw_iterations *iterations) {
    enum { MOST_WARM_UP = 2 };
    size_t count = 0;
    while (count < iterations->rows && iterations->outlier[count])
        count++;
    for (size_t i = 0; i < count && count <= MOST_WARM_UP; i++) {
        iterations->warm_up[i] = true;
        iterations->outlier[i] = false;
    }
}

static int64_t median_time(const tsw_iterations *iterations, size_t begin, size_t count,
                           int64_t *times) {
    for (size_t i = 0; i < count; i++)
        times[i] = duration_ns(iterations, begin + i);
    return tsw_median(times, count);
}

tsw_status tsw_judge_iterations(tsw_loop *loop, tsw_iterations *iterations) {
    const size_t count = iterations->rows, third = count / 3;
    TSW_OWNED int64_t *times = tsw_realloc(NULL, count, sizeof *times);
    if (!times)
        return TSW_E_MEMORY;
    const int64_t early_ns = median_time(iterations, 0, third, times);
    const int64_t late_ns = median_time(iterations, count - third, third, times);
    const int64_t typical_ns = median_time(iterations, 0, count, times);
    loop->typical_ns[0] = typical_ns;
    loop->spread_ns[0] = tsw_median_deviation(times, count, typical_ns);
    /* Iterations whose work all ended before an earlier one's have no length, and show no drift. */
    if (typical_ns > 0 && early_ns > 0 && late_ns > 0 && third >= TSW_LEAST_ITERATIONS)
        loop->drift[0] = (double)(late_ns - early_ns) / (double)typical_ns;
    /* Steps as even as a clock have almost no spread, so an outlier must be half as long again.
     * Among very many short ones, it must also cost a thousandth of the loop to be of interest. */
    const double noise_ns = outlier_sigmas * TSW_DEVIATIONS_PER_SIGMA * (double)loop->spread_ns[0];
    const int64_t least_ns = tsw_max(typical_ns / 2, (loop->stop_ns[0] - loop->start_ns[0]) / 1000);
    const int64_t limit_ns = tsw_max((int64_t)fmin(noise_ns, (double)TSW_TIME_LIMIT), least_ns);
    TSW_TRY(mark_long(&(timing){iterations, typical_ns, limit_ns}));
    mark_warm_up(iterations);
    return TSW_OK;
}

tsw_status tsw_choose_examined(const tsw_iterations *iterations, bool *examined) {
    TSW_LOCAL_VEC(int64_t, keys);
    TSW_LOCAL_VEC(uint32_t, rows);
    for (uint32_t i = 0; i < iterations->rows; i++) {
        if (iterations->excess_ns[i] == 0 && !iterations->periodic[i])
            continue;
        TSW_TRY(TSW_PUSH(&keys, -duration_ns(iterations, i)));
        TSW_TRY(TSW_PUSH(&rows, i));
    }
    TSW_TRY(tsw_sort_pairs(keys.items, rows.items, rows.count));
    for (size_t i = 0; i < rows.count && i < MOST_EXAMINED; i++)
        examined[rows.items[i]] = true;
    return TSW_OK;
}
