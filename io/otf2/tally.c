#ifdef TSW_HAVE_OTF2
#include "io/otf2/tally.h"

#include <math.h>
#include <otf2/otf2.h>
#include <string.h>

enum { CLASS_SIZE = 3, CLASS_MEMBERS };
enum { MEMBER_MODE = 4, MEMBER_BASE = 6, MEMBER_EXPONENT, MEMBER_UNIT };
enum { HANDLE_FILE = 2 };

/* The first three are OTF2's modes of operation. */
typedef enum { READ, WRITE, FLUSH, OPEN, CLOSE, SEEK, DELETE } operation;
static const char *const operation_names[] = {"read",  "write", "flush", "open",
                                              "close", "seek",  "delete"};

typedef struct tsw_otf2_metric_sum {
    uint64_t member;
    int64_t samples;
    double first, last, least, most, sum;
} metric_sum;

void tsw_otf2_tally_start(tsw_otf2_tally *tally, const tsw_otf2_layout *layout, int32_t node,
                          uint64_t location) {
    *tally = (tsw_otf2_tally){.view = {layout, node},
                              .location = location,
                              .messages = TSW_EMPTY_TABLE(message_stats),
                              .io = TSW_EMPTY_TABLE(io_stats)};
}

static int64_t as_bytes(uint64_t bytes) {
    return bytes <= INT64_MAX ? (int64_t)bytes : 0; /* a failed call returns -1 */
}

tsw_status tsw_otf2_tally_message(tsw_otf2_tally *tally, int32_t target, uint64_t bytes) {
    tsw_message_stats *messages = &tally->messages;
    int64_t row;
    if (target < 0)
        return TSW_OK;
    TSW_TRY(tsw_map_number(&tally->message_rows, (uint64_t)target, &row));
    if ((size_t)row == messages->rows)
        TSW_TRY(
            tsw_message_stats_push(messages, (tsw_message_stats_row){tally->view.node, target}));
    messages->count[row]++;
    messages->bytes[row] = tsw_add(messages->bytes[row], as_bytes(bytes));
    return TSW_OK;
}

static tsw_status add_sample(tsw_otf2_tally *tally, uint64_t member, uint64_t type, uint64_t bits) {
    double value = type == OTF2_TYPE_INT64 ? (double)(int64_t)bits : (double)bits;
    if (type == OTF2_TYPE_DOUBLE)
        memcpy(&value, &bits, sizeof value);
    if (!isfinite(value))
        return TSW_OK;
    int64_t number;
    TSW_TRY(tsw_map_number(&tally->metric_numbers, member, &number));
    if ((size_t)number == tally->sums.count)
        TSW_TRY(TSW_PUSH(&tally->sums, (metric_sum){member, 0, value, value, value, value, 0}));
    metric_sum *sum = &tally->sums.items[number];
    sum->samples++;
    sum->last = value;
    sum->least = value < sum->least ? value : sum->least;
    sum->most = value > sum->most ? value : sum->most;
    sum->sum += value;
    return TSW_OK;
}

static tsw_status add_metric(tsw_otf2_tally *tally, const uint64_t *fields) {
    const tsw_otf2_catalog *catalog = &tally->view.layout->catalog;
    const uint8_t *kinds = catalog->model->trace.otf2_definitions.kind;
    int64_t row = tsw_map_get(&catalog->rows[TSW_FIELD_Metric], fields[0]);
    if (row >= 0 && kinds[row] == TSW_DEF_MetricInstance)
        row = tsw_map_get(&catalog->rows[TSW_FIELD_Metric], tsw_otf2_fields(catalog, row)[1]);
    if (row < 0 || kinds[row] != TSW_DEF_MetricClass) {
        tally->undefined++;
        return TSW_OK;
    }
    const uint64_t *class = tsw_otf2_fields(catalog, (size_t)row);
    for (size_t i = 0; i < fields[1] && i < class[CLASS_SIZE]; i++)
        TSW_TRY(add_sample(tally, class[CLASS_MEMBERS + i], fields[2 + 2 * i], fields[3 + 2 * i]));
    return TSW_OK;
}

static tsw_text file_of(const tsw_otf2_catalog *catalog, uint64_t handle) {
    const uint64_t *fields = tsw_otf2_find(catalog, TSW_FIELD_IoHandle, handle);
    const tsw_text file =
        fields ? tsw_otf2_name(catalog, TSW_FIELD_IoFile, fields[HANDLE_FILE]) : 0;
    return file ? file : tsw_otf2_name(catalog, TSW_FIELD_IoHandle, handle);
}

static tsw_status io_row(tsw_otf2_tally *tally, tsw_text file, operation what, int64_t *row) {
    TSW_TRY(tsw_map_number(&tally->io_rows, (uint64_t)file << 8 | what, row));
    if ((size_t)*row < tally->io.rows)
        return TSW_OK;
    tsw_io_stats_row cells = {.file = file, .node = tally->view.node};
    TSW_TRY(tsw_intern_string(tally->view.layout->catalog.model->strings, operation_names[what],
                              &cells.operation));
    return tsw_io_stats_push(&tally->io, cells);
}

static tsw_status count_io(tsw_otf2_tally *tally, tsw_text file, operation what) {
    int64_t row;
    TSW_TRY(io_row(tally, file, what, &row));
    tally->io.count[row]++;
    return TSW_OK;
}

static uint64_t request_key(uint64_t handle, uint64_t id) {
    return tsw_hash(&id, sizeof id, handle);
}

static tsw_status begin_io(tsw_otf2_tally *tally, tsw_text file, const uint64_t *fields,
                           int64_t ns) {
    int64_t row, number;
    if (fields[1] > FLUSH)
        return TSW_OK;
    TSW_TRY(io_row(tally, file, (operation)fields[1], &row));
    tally->io.count[row]++;
    TSW_TRY(TSW_RESERVE(&tally->requests, 1));
    TSW_TRY(tsw_map_number(&tally->request_numbers, request_key(fields[0], fields[4]), &number));
    tally->requests.count = tally->request_numbers.count;
    tally->requests.items[number] = (tsw_otf2_io_request){ns, (int32_t)row};
    return TSW_OK;
}

static void complete_io(tsw_otf2_tally *tally, const uint64_t *fields, int64_t ns) {
    const int64_t number = tsw_map_get(&tally->request_numbers, request_key(fields[0], fields[2]));
    if (number < 0 || tally->requests.items[number].row < 0)
        return;
    const tsw_otf2_io_request request = tally->requests.items[number];
    tsw_io_stats *io = &tally->io;
    io->bytes[request.row] = tsw_add(io->bytes[request.row], as_bytes(fields[1]));
    io->time_ns[request.row] = tsw_add(io->time_ns[request.row], tsw_max(ns - request.start_ns, 0));
    tally->requests.items[number].row = -1;
    /* Ids are seldom used again, so forget those that have ended. */
    if (tally->requests.count == 1) {
        tsw_map_release(&tally->request_numbers);
        tally->requests.count = 0;
    }
}

bool tsw_otf2_tallied(tsw_otf2_event_kind kind) {
    return kind == TSW_ON_MpiSend || kind == TSW_ON_MpiIsend || kind == TSW_ON_Metric ||
           (kind >= TSW_ON_IoCreateHandle && kind <= TSW_ON_IoOperationComplete);
}

tsw_status tsw_otf2_tally_event(tsw_otf2_tally *tally, const tsw_otf2_event *event, int64_t ns) {
    const tsw_otf2_catalog *catalog = &tally->view.layout->catalog;
    const uint64_t *fields = event->fields;
    int32_t target;
    switch (event->kind) {
    case TSW_ON_MpiSend:
    case TSW_ON_MpiIsend:
        TSW_TRY(tsw_otf2_peer(&tally->view, fields[1], fields[0], &target));
        return tsw_otf2_tally_message(tally, target, fields[3]);
    case TSW_ON_Metric:
        return add_metric(tally, fields);
    case TSW_ON_IoCreateHandle:
        return count_io(tally, file_of(catalog, fields[0]), OPEN);
    case TSW_ON_IoDestroyHandle:
        return count_io(tally, file_of(catalog, fields[0]), CLOSE);
    case TSW_ON_IoSeek:
        return count_io(tally, file_of(catalog, fields[0]), SEEK);
    case TSW_ON_IoDeleteFile:
        return count_io(tally, tsw_otf2_name(catalog, TSW_FIELD_IoFile, fields[1]), DELETE);
    case TSW_ON_IoOperationBegin:
        return begin_io(tally, file_of(catalog, fields[0]), fields, ns);
    case TSW_ON_IoOperationComplete:
        complete_io(tally, fields, ns);
        return TSW_OK;
    default:
        return TSW_OK;
    }
}

/* Dividing by a power of ten is exact more often than multiplying by its inverse. */
static double scaled(const uint64_t *member, double value) {
    const int64_t exponent = tsw_clamp((int64_t)member[MEMBER_EXPONENT], -100, 100);
    const double scale =
        pow(member[MEMBER_BASE] == OTF2_BASE_BINARY ? 2 : 10, fabs((double)exponent));
    return exponent < 0 ? value / scale : value * scale;
}

static tsw_status report_metric(const tsw_otf2_tally *tally, const metric_sum *sum,
                                tsw_metric_stats *metrics) {
    const tsw_otf2_catalog *catalog = &tally->view.layout->catalog;
    const uint64_t *member = tsw_otf2_find(catalog, TSW_FIELD_MetricMember, sum->member);
    if (!member)
        return TSW_OK;
    const tsw_metric_mode mode =
        member[MEMBER_MODE] == OTF2_METRIC_ACCUMULATED_START ||
                member[MEMBER_MODE] == OTF2_METRIC_ACCUMULATED_POINT
            ? TSW_METRIC_COUNTER
        : (member[MEMBER_MODE] & OTF2_METRIC_VALUE_MASK) == OTF2_METRIC_VALUE_ABSOLUTE
            ? TSW_METRIC_LEVEL
            : TSW_METRIC_INCREMENT;
    const double total = mode == TSW_METRIC_INCREMENT ? sum->sum : sum->last - sum->first;
    return tsw_metric_stats_push(
        metrics, (tsw_metric_stats_row){
                     tsw_otf2_text(catalog, member[1]), tally->view.node, tally->location,
                     tsw_otf2_text(catalog, member[MEMBER_UNIT]), mode, sum->samples,
                     scaled(member, sum->least), scaled(member, sum->most),
                     scaled(member, sum->sum / (double)sum->samples), scaled(member, total)});
}

tsw_status tsw_otf2_tally_report(const tsw_otf2_tally *tally, tsw_results *results) {
    for (size_t i = 0; i < tally->sums.count; i++)
        TSW_TRY(report_metric(tally, &tally->sums.items[i], &results->metrics));
    TSW_TRY(tsw_table_append(&results->messages.table, &tally->messages.table));
    return tsw_table_append(&results->io.table, &tally->io.table);
}

void tsw_otf2_tally_release(tsw_otf2_tally *tally) {
    tsw_otf2_viewpoint_release(&tally->view);
    tsw_table_release(&tally->messages.table);
    tsw_table_release(&tally->io.table);
    tsw_map_release(&tally->message_rows);
    tsw_map_release(&tally->metric_numbers);
    tsw_map_release(&tally->io_rows);
    tsw_map_release(&tally->request_numbers);
    tsw_free(tally->sums.items);
    tsw_free(tally->requests.items);
    *tally = (tsw_otf2_tally){0};
}
#endif
