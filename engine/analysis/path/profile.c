/* The critical path summed three ways: by name, by line, and by what ran while it was queued. All
 * come from /results/critical_path alone, which rank 0 holds. */
#include "engine/analysis/path/critical_path.h"
#include "engine/analysis/path/path.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/table/range_tables.h"

/* A piece of at least 1% of the run has a row of its own in critical_queues: it may be a stall. */
enum { LONG_PIECES_PER_RUN = 100 };

// clang-format off
#define PATH_SUMS(C)                                                                           \
    C(TEXT, line, KEY, "", "As in critical_path")                                              \
    C(ENUM, category, KEY, "", "As in critical_profile", TSW_LABELS(tsw_category_labels))      \
    C(TEXT, name, KEY, "", "As in critical_profile")                                           \
    C(I64, time_ns, SUM, "ns", "Time on the path")                                             \
    C(I64, inferred_ns, SUM, "ns", "The part reached by a guess")                              \
    C(I64, queued_pieces, SUM, "", "Segments in a queue, but for long ones")                   \
    C(I64, queued_ns, SUM, "ns", "Their time")                                                 \
    C(I64, longest_queued_ns, MAX, "ns", "The longest of them")
// clang-format on
TSW_PRIVATE_TABLE(path_sums, PATH_SUMS)

const char *tsw_path_idle_name(const tsw_critical_path *path, size_t row) {
    static const char *const names[] = {
        [TSW_PATH_RUNNING] = "(running)",   [TSW_PATH_COPYING] = "(copying)",
        [TSW_PATH_QUEUED] = "(queued)",     [TSW_PATH_MESSAGE] = "(message)",
        [TSW_PATH_RUNTIME] = "(runtime)",   [TSW_PATH_UNEXPLAINED] = "(unexplained)",
        [TSW_PATH_START_UP] = "(start-up)", [TSW_PATH_SHUTDOWN] = "(shutdown)"};
    /* The runtime's work in start-up would otherwise pass for the cost of running the program. */
    const bool outside_work =
        path->cause[row] == TSW_PATH_START_UP || path->cause[row] == TSW_PATH_SHUTDOWN;
    if (path->worked[row] && !outside_work)
        return NULL;
    return names[path->cause[row]];
}

static int64_t length_ns(const tsw_critical_path *path, size_t row) {
    return tsw_narrow((tsw_wide)path->stop_ns[row] - path->start_ns[row]);
}

/* Start-up has its queues too, but they say nothing of the program. */
static bool is_queued(const tsw_critical_path *path, size_t row) {
    return path->in_queue[row] && path->cause[row] != TSW_PATH_START_UP;
}

static bool is_long(const tsw_model *model, int64_t ns) {
    return ns > (model->stop_ns - model->start_ns) / LONG_PIECES_PER_RUN;
}

static tsw_status sum_range(const void *context, size_t begin, size_t end, void *part) {
    const tsw_model *model = context;
    const tsw_critical_path *path = &model->results.critical_path;
    tsw_path_sums *sums = part;
    TSW_SCOPED(tsw_numbering) names = {0};
    TSW_SCOPED(tsw_numbering) rows = {0};
    for (size_t i = begin; i < end; i++) {
        const char *idle = tsw_path_idle_name(path, i);
        const uint64_t name_key =
            idle ? path->cause[i] : (uint64_t)(path->category[i] + 1) << 32 | path->name[i];
        uint32_t name, at;
        TSW_TRY(tsw_number(&names, name_key, &name));
        TSW_TRY(tsw_number(&rows, (uint64_t)path->line[i] << 32 | name, &at));
        if (at == sums->rows) {
            tsw_path_sums_row row = {path->line[i], path->category[i], path->name[i]};
            if (idle) {
                row.category = TSW_NO_CATEGORY;
                TSW_TRY(tsw_intern_string(model->strings, idle, &row.name));
            }
            TSW_TRY(tsw_path_sums_push(sums, row));
        }
        const int64_t ns = length_ns(path, i);
        sums->time_ns[at] = tsw_add(sums->time_ns[at], ns);
        if (path->inferred[i])
            sums->inferred_ns[at] = tsw_add(sums->inferred_ns[at], ns);
        if (is_queued(path, i) && !is_long(model, ns)) {
            sums->queued_pieces[at]++;
            sums->queued_ns[at] = tsw_add(sums->queued_ns[at], ns);
            sums->longest_queued_ns[at] = tsw_max(sums->longest_queued_ns[at], ns);
        }
    }
    return TSW_OK;
}

static void fill_shares(const int64_t *time_ns, size_t rows, double *shares) {
    int64_t total_ns = 0;
    for (size_t i = 0; i < rows; i++)
        total_ns = tsw_add(total_ns, time_ns[i]);
    for (size_t i = 0; i < rows && total_ns > 0; i++)
        shares[i] = (double)time_ns[i] / (double)total_ns;
}

static tsw_status sum_by_name(tsw_model *model, const tsw_path_sums *sums) {
    tsw_critical_profile *profile = &model->results.critical_profile;
    for (size_t i = 0; i < sums->rows; i++)
        TSW_TRY(tsw_critical_profile_push(
            profile, (tsw_critical_profile_row){sums->category[i], sums->name[i], sums->time_ns[i],
                                                .inferred_ns = sums->inferred_ns[i]}));
    TSW_TRY(tsw_table_reduce(&profile->table, model->strings, NULL));
    fill_shares(profile->time_ns, profile->rows, profile->share);
    return TSW_OK;
}

/* The sums are sorted by line, those without one first. */
static tsw_status sum_by_line(tsw_model *model, const tsw_path_sums *sums) {
    tsw_critical_lines *lines = &model->results.critical_lines;
    if (sums->rows == 0 || !sums->line[sums->rows - 1])
        return TSW_OK;
    for (size_t i = 0, end; i < sums->rows; i = end) {
        tsw_critical_lines_row row = {sums->line[i] ? sums->line[i] : sums->name[i],
                                      sums->time_ns[i]};
        size_t largest = i;
        for (end = i + 1; end < sums->rows && sums->line[i] && sums->line[end] == row.line; end++) {
            row.time_ns = tsw_add(row.time_ns, sums->time_ns[end]);
            if (sums->time_ns[end] > sums->time_ns[largest])
                largest = end;
        }
        row.name = sums->name[largest];
        TSW_TRY(tsw_critical_lines_push(lines, row));
    }
    TSW_TRY(tsw_table_reduce(&lines->table, model->strings, NULL));
    fill_shares(lines->time_ns, lines->rows, lines->share);
    return TSW_OK;
}

static tsw_status sum_queues(tsw_model *model, const tsw_path_sums *sums) {
    const tsw_critical_path *path = &model->results.critical_path;
    tsw_critical_queues *queues = &model->results.critical_queues;
    for (size_t i = 0; i < sums->rows; i++) {
        const tsw_text name = sums->category[i] == TSW_NO_CATEGORY ? 0 : sums->name[i];
        if (sums->queued_pieces[i] > 0)
            TSW_TRY(tsw_critical_queues_push(
                queues,
                (tsw_critical_queues_row){sums->category[i], name, -1, sums->queued_pieces[i],
                                          sums->queued_ns[i], sums->longest_queued_ns[i]}));
    }
    for (size_t i = 0; i < path->rows; i++) {
        if (!is_queued(path, i) || !is_long(model, length_ns(path, i)))
            continue;
        tsw_critical_queues_row row = {
            TSW_NO_CATEGORY, 0, path->start_ns[i], 1, length_ns(path, i), length_ns(path, i)};
        if (path->worked[i]) {
            row.category = path->category[i];
            row.name = path->name[i];
        }
        TSW_TRY(tsw_critical_queues_push(queues, row));
    }
    return tsw_table_reduce(&queues->table, model->strings, NULL);
}

tsw_status tsw_profile_critical_path(tsw_job *job) {
    tsw_model *model = job->model;
    TSW_LOCAL_TABLE(path_sums, sums);
    TSW_TRY(
        tsw_table_fill_ranges(&sums.table, model->results.critical_path.rows, sum_range, model));
    TSW_TRY(tsw_table_reduce(&sums.table, model->strings, NULL));
    TSW_TRY(sum_by_name(model, &sums));
    TSW_TRY(sum_by_line(model, &sums));
    return sum_queues(model, &sums);
}
