/* Puts the nodes' times on one clock. Messages are the best evidence, since none arrives before it
 * is sent. Failing that, the nodes of a run start together and shut down together. */
#include "io/legion/link.h"

#include "kernels/base/numbers.h"
#include "kernels/table/exchange.h"

// clang-format off
#define DELAYS(C) C(I32, source, KEY, "", "") C(I32, target, KEY, "", "") C(I64, ns, MIN, "", "")
TSW_PRIVATE_TABLE(node_delays, DELAYS)
// clang-format on

enum {
    /* Realm's clocks differ by a few milliseconds in healthy runs. A correction of that size leaves
     * time 0 where it is, so that times still agree with those of other tools. */
    USUAL_SKEW_NS = 20 * 1000 * 1000,
    /* The first work of the nodes of a healthy run can be a tenth of a second apart. */
    USUAL_START_SPREAD_NS = 500 * 1000 * 1000
};

static tsw_status gather_delays(const tsw_link *link, tsw_node_delays *delays) {
    for (size_t s = 0; s < link->shards.count; s++) {
        const tsw_shard *shard = &link->shards.items[s];
        for (size_t i = 0; i < shard->delays.count; i++) {
            const tsw_skew_bound bound = shard->delays.items[i];
            if (link->has_log[bound.source])
                TSW_TRY(
                    tsw_node_delays_push(delays, (tsw_node_delays_row){bound.source, shard->node,
                                                                       bound.least_delay_ns}));
        }
    }
    return tsw_table_allgather(&delays->table, link->job->model->strings, link->job->comm);
}

/* Sets offsets of 0 or more: every clock is moved up to the one that is furthest ahead. */
static tsw_status follow_messages(tsw_link *link, const tsw_node_delays *delays) {
    TSW_OWNED tsw_skew_bound *bounds = tsw_alloc(delays->rows, sizeof *bounds);
    if (!bounds)
        return TSW_E_MEMORY;
    int64_t clocks = 0, least_ns = 0;
    for (size_t i = 0; i < delays->rows; i++) {
        bounds[i] = (tsw_skew_bound){delays->source[i], delays->target[i], delays->ns[i]};
        clocks = tsw_max(clocks, tsw_max(delays->source[i], delays->target[i]) + 1);
        least_ns = tsw_min(least_ns, delays->ns[i]);
    }
    if (least_ns == 0)
        return TSW_OK;
    size_t unresolved;
    TSW_TRY(tsw_skew_estimate(bounds, delays->rows, (size_t)clocks, link->offset_ns, &unresolved));
    for (int64_t node = 0; node < clocks; node++)
        link->offset_ns[node] = tsw_clamp(link->offset_ns[node], 0, TSW_TIME_LIMIT / 4);
    return TSW_OK;
}

static bool has_work(const tsw_logs *logs, size_t log) {
    return logs->node[log] >= 0 && logs->first_ns[log] != INT64_MAX;
}

/* Moving all clocks up to one that is ahead would add its lead to the run. So the log that starts
 * earliest keeps its own clock, as far as that makes no time negative. */
static void keep_origin(tsw_link *link, const tsw_logs *logs) {
    int64_t earliest_ns = INT64_MAX, lead_ns = 0, room_ns = INT64_MAX;
    for (size_t i = 0; i < logs->rows; i++) {
        if (!has_work(logs, i))
            continue;
        const int64_t offset_ns = link->offset_ns[logs->node[i]];
        room_ns = tsw_min(room_ns, logs->first_ns[i] + offset_ns);
        if (logs->first_ns[i] < earliest_ns ||
            (logs->first_ns[i] == earliest_ns && offset_ns > lead_ns)) {
            earliest_ns = logs->first_ns[i];
            lead_ns = offset_ns;
        }
    }
    for (size_t i = 0; lead_ns > USUAL_SKEW_NS && i < logs->rows; i++)
        if (has_work(logs, i))
            link->offset_ns[logs->node[i]] -= tsw_min(lead_ns, room_ns);
}

static tsw_status report_skew(const tsw_link *link, const tsw_logs *logs,
                              const tsw_node_delays *delays) {
    int64_t shifted = 0, most_shift_ns = 0, early = 0, most_early_ns = 0;
    for (size_t i = 0; i < logs->rows; i++) {
        const int64_t offset_ns = logs->node[i] < 0 ? 0 : link->offset_ns[logs->node[i]];
        shifted += offset_ns != 0;
        most_shift_ns = tsw_max(most_shift_ns, tsw_max(offset_ns, -offset_ns));
    }
    for (size_t i = 0; i < delays->rows; i++) {
        const int64_t delay_ns =
            delays->ns[i] + link->offset_ns[delays->target[i]] - link->offset_ns[delays->source[i]];
        early += delay_ns < 0;
        most_early_ns = tsw_max(most_early_ns, -delay_ns);
    }
    TSW_TRY(tsw_legion_fault_effect(link->job, TSW_FAULT_clock_skew, "", shifted, most_shift_ns));
    return tsw_legion_fault_effect(link->job, TSW_FAULT_clock_skew_kept, "", early, most_early_ns);
}

/* A node may get its first work late, or run out of work early. But if its whole log both starts
 * and ends well after that of the node that started first, its clock is ahead. Shutting down is the
 * closer match of the two, so the ends are aligned. A cut log has no true end. */
static void align_ends(const tsw_link *link, const tsw_logs *logs) {
    int64_t first_ns = INT64_MAX, last_ns = 0;
    for (size_t i = 0; i < logs->rows; i++) {
        if (!has_work(logs, i) || logs->damaged[i])
            continue;
        const int64_t offset_ns = link->offset_ns[logs->node[i]];
        const int64_t own_first_ns = logs->first_ns[i] + offset_ns,
                      own_last_ns = logs->last_ns[i] + offset_ns;
        if (own_first_ns < first_ns || (own_first_ns == first_ns && own_last_ns > last_ns)) {
            first_ns = own_first_ns;
            last_ns = own_last_ns;
        }
    }
    for (size_t i = 0; i < logs->rows; i++) {
        if (!has_work(logs, i) || logs->damaged[i])
            continue;
        const int64_t offset_ns = link->offset_ns[logs->node[i]];
        const int64_t own_first_ns = logs->first_ns[i] + offset_ns;
        const int64_t lead_ns = logs->last_ns[i] + offset_ns - last_ns;
        /* If it lasts longer than the other by more than start-up, it really did end later. */
        if (lead_ns > USUAL_START_SPREAD_NS &&
            own_first_ns - first_ns >
                tsw_max(lead_ns - USUAL_START_SPREAD_NS, USUAL_START_SPREAD_NS))
            logs->shift_ns[i] = -tsw_min(lead_ns, own_first_ns);
    }
}

/* Messages did not show this lead, so the times at which they were sent have it too. */
static tsw_status shift_logs(tsw_link *link, const tsw_logs *logs) {
    for (size_t i = 0, shard = 0; i < logs->rows; i++) {
        if (logs->node[i] < 0 || logs->rank[i] != link->job->comm->rank)
            continue;
        tsw_shard *own = &link->shards.items[shard++];
        if (logs->shift_ns[i] == 0)
            continue;
        tsw_shard_shift(own, logs->shift_ns[i]);
        TSW_TRY(tsw_legion_fault_effect(link->job, TSW_FAULT_clock_ahead, own->input->name, 1,
                                        -logs->shift_ns[i]));
    }
    return TSW_OK;
}

tsw_status tsw_link_clocks(tsw_link *link, const tsw_logs *logs) {
    TSW_LOCAL_TABLE(node_delays, delays);
    TSW_TRY(gather_delays(link, &delays));
    if (!link->job->settings->keep_clocks) {
        TSW_TRY(follow_messages(link, &delays));
        keep_origin(link, logs);
        align_ends(link, logs);
        TSW_TRY(shift_logs(link, logs));
    }
    return link->job->comm->rank == 0 ? report_skew(link, logs, &delays) : TSW_OK;
}
