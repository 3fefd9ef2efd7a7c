/* Finds the speed curves and the slack, and puts them into the form that the page reads. */
#include "engine/present/report/predictions.h"

#include "io/text/text.h"

#include <inttypes.h>

/* Replays are most of the time that a report takes, and each kind costs one for each factor. */
enum { CURVE_KINDS = 4 };
/* Of the work's time. The page adds the point for 1, which is the run as it was. */
static const double factors[] = {0, 0.25, 0.5, 2};

// clang-format off
#define ITEM_SLACK(C)                                                                          \
    C(I32, code, ANY, "", "100 times a power of ten, plus two digits to multiply by it; or -1")
TSW_PRIVATE_TABLE(item_slack, ITEM_SLACK)
// clang-format on

tsw_status tsw_report_predictions_find(tsw_report_predictions *predictions, const tsw_job *job) {
    const tsw_status status =
        tsw_speed_curves_find(&predictions->curves, job, factors, TSW_COUNT(factors), CURVE_KINDS);
    if (status == TSW_OK || status == TSW_E_CANCELLED)
        return status;
    /* The graph may need more memory than all the rest, which is worth having without it. */
    tsw_speed_curves_release(&predictions->curves);
    tsw_bytes_puts(&predictions->failure, tsw_message());
    return tsw_bytes_status(&predictions->failure);
}

static void put_curves(tsw_bytes *out, const tsw_model *model, const tsw_speed_curves *curves) {
    const size_t count = TSW_COUNT(factors);
    tsw_bytes_puts(out, ",\"speedCurves\":[");
    for (size_t i = 0; i < curves->count * count; i++) {
        tsw_bytes_printf(out, "%s{\"name\":", i ? "," : "");
        tsw_put_json(out, tsw_model_text(model, curves->name[i / count]));
        tsw_bytes_puts(out, ",\"factor\":");
        tsw_put_double(out, factors[i % count]);
        tsw_bytes_printf(out, ",\"predicted_ns\":%" PRId64 "}", curves->predicted_ns[i]);
    }
    tsw_bytes_puts(out, "]");
}

/* Rounds down to two digits, which say all that a reader needs in a third of the bytes. */
static int32_t slack_code(int64_t slack_ns) {
    int32_t power = 0;
    for (; slack_ns >= 100; slack_ns /= 10)
        power++;
    return 100 * power + (int32_t)slack_ns;
}

tsw_status tsw_report_predictions_pack(const tsw_report_predictions *predictions,
                                       tsw_report *report, const int32_t *item_of_span,
                                       size_t item_count) {
    const int64_t *slack_ns = predictions->curves.slack_ns;
    put_curves(&report->facts, report->model, &predictions->curves);
    if (predictions->failure.size) {
        tsw_bytes_puts(&report->facts, ",\"whyNoPredictions\":");
        tsw_put_json(&report->facts, predictions->failure.data);
    }
    if (!slack_ns)
        return TSW_OK;
    TSW_LOCAL_TABLE(item_slack, slack);
    TSW_TRY(tsw_table_resize(&slack.table, item_count));
    for (size_t item = 0; item < item_count; item++)
        slack.code[item] = -1;
    for (size_t span = 0; span < report->model->trace.spans.rows; span++) {
        const int32_t item = item_of_span[span];
        if (item < 0 || slack_ns[span] < 0 || slack_ns[span] == INT64_MAX)
            continue;
        const int32_t code = slack_code(slack_ns[span]);
        if (slack.code[item] < 0 || code < slack.code[item]) /* a merged item has the least */
            slack.code[item] = code;
    }
    return tsw_pack_table(&report->pack, &slack.table);
}

void tsw_report_predictions_release(tsw_report_predictions *predictions) {
    tsw_speed_curves_release(&predictions->curves);
    tsw_bytes_release(&predictions->failure);
}
