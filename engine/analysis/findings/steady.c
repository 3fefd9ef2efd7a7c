#include "engine/analysis/findings/steady.h"

#include <math.h>

tsw_steady tsw_steady_calls(int64_t count, int64_t running_ns, int64_t max_ns, double stddev_ns) {
    if (count <= 0)
        return (tsw_steady){0};
    const double calls = (double)count, mean_ns = (double)running_ns / calls;
    const double squares = isfinite(stddev_ns) ? stddev_ns * stddev_ns * (calls - 1) : 0;
    if (count < TSW_STEADY_CALLS)
        return (tsw_steady){calls, calls, mean_ns, squares};
    const double kept = calls - 1, above = (double)max_ns - mean_ns;
    return (tsw_steady){calls, kept, ((double)running_ns - (double)max_ns) / kept,
                        fmax(squares - above * above * calls / kept, 0)};
}

tsw_steady tsw_steady_row(const tsw_processor_kinds *table, size_t row) {
    return tsw_steady_calls(table->count[row], table->running_ns[row], table->running_max_ns[row],
                            table->running_stddev_ns[row]);
}

void tsw_steady_merge(tsw_steady *steady, const tsw_steady *other) {
    if (other->calls == 0)
        return;
    const double gap = other->mean_ns - steady->mean_ns, kept = steady->kept + other->kept;
    steady->squares += other->squares + gap * gap * steady->kept * other->kept / kept;
    steady->calls += other->calls;
    steady->mean_ns += gap * (other->calls / steady->calls);
    steady->kept = kept;
}

double tsw_steady_variance(const tsw_steady *steady) {
    return steady->kept > 1 ? steady->squares / (steady->kept - 1) : 0;
}
