/* The critical path summed by the name of its work. */
#include "engine/analysis/path/critical_path.h"
#include "engine/analysis/path/path.h"
#include "kernels/base/map.h"
#include "kernels/base/numbers.h"
#include "kernels/table/range_tables.h"

const char *tsw_path_idle_name(const tsw_critical_path *path, size_t row) {
    static const char *const names[] = {"(running)", "(copying)", "(queued)",
                                        "(message)", "(runtime)", "(unexplained)"};
    return path->worked[row] ? NULL : names[path->cause[row]];
}

static tsw_status profile_range(const void *context, size_t begin, size_t end, void *part) {
    const tsw_model *model = context;
    const tsw_critical_path *path = &model->results.critical_path;
    tsw_critical_profile *profile = part;
    TSW_SCOPED(tsw_numbering) rows = {0};
    for (size_t i = begin; i < end; i++) {
        const char *idle = tsw_path_idle_name(path, i);
        const uint64_t key =
            idle ? path->cause[i] : (uint64_t)(path->category[i] + 1) << 32 | path->name[i];
        uint32_t at;
        TSW_TRY(tsw_number(&rows, key, &at));
        if (at == profile->rows) {
            tsw_critical_profile_row row = {idle ? TSW_NO_CATEGORY : path->category[i],
                                            path->name[i]};
            if (idle)
                TSW_TRY(tsw_intern_string(model->strings, idle, &row.name));
            TSW_TRY(tsw_critical_profile_push(profile, row));
        }
        const int64_t ns = path->stop_ns[i] - path->start_ns[i];
        profile->time_ns[at] = tsw_add(profile->time_ns[at], ns);
        profile->inferred_ns[at] = tsw_add(profile->inferred_ns[at], path->inferred[i] ? ns : 0);
    }
    return TSW_OK;
}

tsw_status tsw_profile_critical_path(tsw_job *job) {
    tsw_model *model = job->model;
    tsw_critical_profile *profile = &model->results.critical_profile;
    TSW_TRY(tsw_table_fill_ranges(&profile->table, model->results.critical_path.rows, profile_range,
                                  model));
    TSW_TRY(tsw_table_reduce(&profile->table, model->strings, NULL));
    int64_t total_ns = 0;
    for (size_t i = 0; i < profile->rows; i++)
        total_ns = tsw_add(total_ns, profile->time_ns[i]);
    for (size_t i = 0; i < profile->rows; i++)
        profile->share[i] = total_ns > 0 ? (double)profile->time_ns[i] / (double)total_ns : 0;
    return TSW_OK;
}
