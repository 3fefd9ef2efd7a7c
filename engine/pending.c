/* Weak placeholders for parts that are not written yet. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "engine/allowance.h"
#include "engine/products.h"
#include "engine/stages.h"
#include "io/export/export.h"
#include "io/hdf5/store.h"
#include "io/legion/legion.h"
#include "io/legion/text_log.h"
#include "io/massif/massif.h"
#include "io/otf2/otf2.h"
#include "kernels/skew.h"

#define WEAK __attribute__((weak))
static bool never(const char *head, size_t size) {
    return false;
}
WEAK void tsw_allowance_find(const tsw_settings *settings, tsw_budget *budget) {
    budget->threads = settings->threads ? settings->threads : 2;
}
WEAK tsw_status tsw_allowance_record(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_render_launches(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    return TSW_OK;
}
WEAK tsw_status tsw_render_regions(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    return TSW_OK;
}
WEAK tsw_status tsw_render_heap(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    return TSW_OK;
}
WEAK tsw_status tsw_render_outliers(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    return TSW_OK;
}
WEAK tsw_status tsw_render_legacy_statistics(const tsw_model *model, bool verbose, tsw_bytes *out) {
    return TSW_OK;
}
WEAK tsw_status tsw_render_copy_matrix(const tsw_model *model, tsw_bytes *out) {
    return TSW_OK;
}
WEAK tsw_status tsw_compare_models(tsw_job *job, const tsw_model *const *baselines, size_t count,
                                   const tsw_model *candidate) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_compare_models is not written yet");
}
WEAK bool tsw_diff_fails_gate(const tsw_model *diff) {
    return false;
}
WEAK tsw_status tsw_render_diff(const tsw_model *diff, tsw_detail detail, tsw_bytes *out) {
    return TSW_OK;
}
WEAK tsw_status tsw_render_diff_json(const tsw_model *diff, tsw_bytes *out) {
    return TSW_OK;
}
WEAK tsw_status tsw_render_diff_junit(const tsw_model *diff, tsw_bytes *out) {
    return TSW_OK;
}
WEAK tsw_status tsw_report_write(tsw_job *job, const char *path) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_report_write is not written yet");
}
WEAK tsw_status tsw_find_event_causes(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_infer_causes(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_find_wait_states(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_find_critical_path(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_trim(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_measure_spans(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_sweep_tracks(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_summarise_kinds(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_profile_critical_path(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_summarise_launches(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_summarise_regions(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_summarise_heap(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_find_outliers(tsw_job *job) {
    return TSW_OK;
}
WEAK tsw_status tsw_export_csv(tsw_job *job, const char *path) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_export_csv is not written yet");
}
WEAK tsw_status tsw_export_json(tsw_job *job, const char *path) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_export_json is not written yet");
}
WEAK tsw_status tsw_export_perfetto(tsw_job *job, const char *path) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_export_perfetto is not written yet");
}
WEAK void tsw_put_table_json(tsw_bytes *out, const tsw_model *model, const tsw_table *table) {}
WEAK tsw_status tsw_put_results_json(tsw_bytes *out, const tsw_model *model) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_put_results_json is not written yet");
}
WEAK bool tsw_store_recognise(const char *path) {
    return false;
}
WEAK tsw_status tsw_store_write(tsw_job *job, const char *path) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_store_write is not written yet");
}
WEAK tsw_status tsw_store_read(tsw_job *job, const char *path) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_store_read is not written yet");
}
WEAK tsw_status tsw_store_verify(tsw_job *job, const char *path) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_store_verify is not written yet");
}
WEAK bool tsw_text_log_recognise(const char *head, size_t size) {
    return false;
}
WEAK tsw_status tsw_text_log_read(tsw_job *job, const tsw_input *input, tsw_text_log *log) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_text_log_read is not written yet");
}
WEAK void tsw_text_log_release(tsw_text_log *log) {}
WEAK tsw_status tsw_spy_apply(tsw_job *job, const tsw_text_log *logs, size_t count) {
    return TSW_OK;
}
WEAK tsw_status tsw_export_massif_json(tsw_job *job, const char *path) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_export_massif_json is not written yet");
}
WEAK tsw_status tsw_export_otf2(tsw_job *job, const char *path) {
    return TSW_FAIL(TSW_E_USAGE, "tsw_export_otf2 is not written yet");
}
WEAK tsw_status tsw_skew_estimate(const tsw_skew_bound *bounds, size_t count, size_t clocks,
                                  int64_t *offset_ns, size_t *unresolved) {
    return TSW_OK;
}
WEAK const tsw_reader tsw_legion_reader = {TSW_FORMAT_LEGION, never, NULL};
WEAK const tsw_reader tsw_otf2_reader = {TSW_FORMAT_OTF2, never, NULL};
WEAK const tsw_reader tsw_massif_reader = {TSW_FORMAT_MASSIF, never, NULL};
