/* Reports the counters as rows of /results/faults. */
#include "io/legion/faults.h"

#define AS_KIND(name, severity, description) {#name, TSW_##severity, description},
static const tsw_fault_kind kinds[] = {TSW_LEGION_FAULTS(AS_KIND)};

void tsw_fault_counts_move(tsw_fault_counts *to, tsw_fault_counts *from) {
    for (size_t i = 0; i < TSW_COUNT(kinds); i++) {
        if (from->count[i] && (!to->count[i] || from->first_offset[i] < to->first_offset[i]))
            to->first_offset[i] = from->first_offset[i];
        to->count[i] += from->count[i];
        from->count[i] = 0;
    }
}

tsw_status tsw_fault_counts_report(tsw_job *job, const tsw_fault_counts *counts, const char *input,
                                   bool with_offsets) {
    for (size_t i = 0; i < TSW_COUNT(kinds); i++)
        TSW_TRY(tsw_job_fault(job, &kinds[i], input, counts->count[i],
                              with_offsets ? counts->first_offset[i] : -1));
    return TSW_OK;
}

tsw_status tsw_legion_fault_report(tsw_job *job, tsw_legion_fault fault, const char *input,
                                   int64_t count) {
    return tsw_job_fault(job, &kinds[fault], input, count, -1);
}

tsw_status tsw_legion_fault_effect(tsw_job *job, tsw_legion_fault fault, const char *input,
                                   int64_t count, int64_t effect_ns) {
    return tsw_job_fault_effect(job, &kinds[fault], input, count, -1, effect_ns);
}
