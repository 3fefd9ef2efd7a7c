/* Means and variances of calls, from the moments that /results/kinds_by_processor holds. */
#include "engine/analysis/findings/call_time.h"

#include <math.h>

tsw_call_time tsw_call_time_of(int64_t count, int64_t running_ns, int64_t max_ns,
                               double stddev_ns) {
    if (count <= 0)
        return (tsw_call_time){0};
    const double calls = (double)count, mean_ns = (double)running_ns / calls;
    const double squares = isfinite(stddev_ns) ? stddev_ns * stddev_ns * (calls - 1) : 0;
    if (count < TSW_USUAL_CALLS)
        return (tsw_call_time){calls, calls, mean_ns, squares};
    const double kept = calls - 1, above = (double)max_ns - mean_ns;
    return (tsw_call_time){calls, kept, ((double)running_ns - (double)max_ns) / kept,
                           fmax(squares - above * above * calls / kept, 0)};
}

tsw_call_time tsw_call_time_of_row(const tsw_processor_kinds *table, size_t row) {
    return tsw_call_time_of(table->count[row], table->running_ns[row], table->running_max_ns[row],
                            table->running_stddev_ns[row]);
}

void tsw_call_time_merge(tsw_call_time *sum, const tsw_call_time *other) {
    if (other->calls == 0)
        return;
    const double gap = other->mean_ns - sum->mean_ns, kept = sum->kept + other->kept;
    sum->squares += other->squares + gap * gap * sum->kept * other->kept / kept;
    sum->calls += other->calls;
    sum->mean_ns += gap * (other->calls / sum->calls);
    sum->kept = kept;
}

double tsw_call_time_variance(const tsw_call_time *time) {
    return time->kept > 1 ? time->squares / (time->kept - 1) : 0;
}
