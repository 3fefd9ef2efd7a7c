/* Packs /results and /run for the overview. Any table that the model gains appears in the page. */
#include "engine/present/report/parts.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    TABLE_ROWS = 5000,        /* more than anyone reads, and few enough to sort at a click */
    MATRIX_SIDE = 128,        /* leaves each cell a few pixels in a card of half the page's width */
    ITEMS_PER_ITERATION = 20, /* iterations get a twentieth of --max-items */
    ITEMS_PER_BIN = 3         /* the bins of utilisation get a third of --max-items */
};

/* A long table keeps the rows with the largest figures in one column. That is its first summed time
 * or size, unless it is named here; a table without any keeps its first rows. */
static const struct {
    const char *table;
    const char *column; /* NULL: another part of the report packs the table */
} rankings[] = {{"kinds", "running_ns"},
                {"memories", "peak_bytes"},
                {"call_paths", "inclusive_ns"},
                {"faults", "severity"},
                {"changes", "trend"},
                {"heap_processes", "largest_bytes"},
                {"heap_functions", "max_bytes"},
                {"heap_lines", "max_bytes"},
                {"heap_growth", "final_bytes"},
                {"delays", "direct_ns"},
                {"phase_work", "critical_ns"},
                {"iterations", NULL},
                {"compared_iterations", NULL},
                {"utilization", NULL},
                {"critical_path", NULL},
                {"heap_snapshots", NULL},
                {"heap_sites", NULL}};

enum { FIRST_ROWS = -1, PACKED_ELSEWHERE = -2 };

static int ranking_column(const tsw_table_info *info) {
    for (size_t i = 0; i < TSW_COUNT(rankings); i++) {
        if (strcmp(rankings[i].table, info->name) != 0)
            continue;
        if (!rankings[i].column)
            return PACKED_ELSEWHERE;
        return tsw_table_find(info, rankings[i].column);
    }
    for (size_t i = 0; i < info->column_count; i++)
        if (info->columns[i].rule == TSW_RULE_SUM && info->columns[i].unit[0])
            return (int)i;
    return FIRST_ROWS;
}

static tsw_status pack_largest(tsw_pack *pack, tsw_group group, const tsw_table *table) {
    int column = ranking_column(table->info);
    if (column == PACKED_ELSEWHERE)
        return TSW_OK;
    char name[96];
    (void)snprintf(name, sizeof name, "%s/%s", tsw_group_names[group], table->info->name);
    if (table->rows <= TABLE_ROWS || column == FIRST_ROWS)
        return tsw_pack_rows(pack, name, table, NULL, tsw_min((int64_t)table->rows, TABLE_ROWS));

    TSW_OWNED int64_t *keys = tsw_alloc(table->rows, sizeof *keys);
    TSW_OWNED uint32_t *rows = tsw_alloc(table->rows, sizeof *rows);
    if (!keys || !rows)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < table->rows; i++) {
        keys[i] = ~tsw_table_integer(table, (size_t)column, i); /* largest first */
        rows[i] = (uint32_t)i;
    }
    TSW_TRY(tsw_sort_pairs(keys, rows, table->rows));
    return tsw_pack_rows(pack, name, table, rows, TABLE_ROWS);
}

// clang-format off
#define USE_BINS(C)                                                                            \
    C(TEXT, group, ANY, "", "A kind of processor, memory or channel")                          \
    C(ENUM, type, ANY, "", "What the group consists of", TSW_LABELS(tsw_track_type_labels))    \
    C(I32, node, ANY, "", "Node; -1 for all nodes together")                                   \
    C(I64, start_ns, ANY, "ns", "Start of the bin")                                            \
    C(I64, length_ns, ANY, "ns", "Its length")                                                 \
    C(I64, parts, ANY, "", "Mean use, in parts per hundred million")                           \
    C(I64, application_parts, ANY, "", "Those in application code")
TSW_PRIVATE_TABLE(use_bins, USE_BINS)

#define MATRIX_CELLS(C)                                                                        \
    C(I32, source, ANY, "", "First node of the sending block")                                 \
    C(I32, target, ANY, "", "First node of the receiving block")                               \
    C(I32, block, ANY, "", "Nodes in a block")                                                 \
    C(I64, count, ANY, "", "Copies or messages")                                               \
    C(I64, bytes, ANY, "bytes", "What they moved")
TSW_PRIVATE_TABLE(matrix_cells, MATRIX_CELLS)
// clang-format on

static bool same_curve(const tsw_utilization *bins, size_t a, size_t b) {
    return bins->group[a] == bins->group[b] && bins->node[a] == bins->node[b] &&
           bins->type[a] == bins->type[b];
}

/* A whole number packs into half the bytes of a fraction. fmax turns NaN into 0. */
static int64_t whole(double value) {
    return (int64_t)fmin(fmax(round(value), 0), (double)TSW_TIME_LIMIT);
}

/* The curves of single nodes get wider bins when there are many. */
static tsw_status pack_utilization(tsw_report *report) {
    const tsw_utilization *bins = &report->model->results.utilization;
    size_t joined = bins->rows / (report->max_items / ITEMS_PER_BIN) + 1;
    TSW_LOCAL_TABLE(use_bins, out);
    for (size_t begin = 0, end = 0; begin < bins->rows; begin = end) {
        size_t most = bins->node[begin] < 0 ? 1 : joined;
        double used_ns = 0, application_ns = 0, known_ns = 0;
        for (; end < bins->rows && end - begin < most && same_curve(bins, begin, end); end++) {
            double length_ns = (double)bins->stop_ns[end] - (double)bins->start_ns[end];
            used_ns += bins->value[end] * length_ns;
            application_ns += bins->application[end] * length_ns;
            known_ns += length_ns;
        }

        TSW_TRY(tsw_use_bins_push(
            &out, (tsw_use_bins_row){bins->group[begin], bins->type[begin], bins->node[begin],
                                     bins->start_ns[begin], whole(known_ns),
                                     whole(used_ns / known_ns * 1e8),
                                     whole(application_ns / known_ns * 1e8)}));
    }
    return tsw_pack_table(&report->pack, &out.table);
}

typedef struct {
    size_t rows;
    const int32_t *source;
    const int32_t *target;
    const int64_t *count;
    const int64_t *bytes;
} traffic;

/* Node by node, or in square blocks of nodes if there are too many to see. */
static tsw_status pack_matrix(tsw_pack *pack, const char *name, traffic pairs) {
    int64_t first = INT32_MAX, last = 0;
    for (size_t i = 0; i < pairs.rows; i++) {
        if (pairs.source[i] < 0 || pairs.target[i] < 0)
            continue;
        first = tsw_min(first, tsw_min(pairs.source[i], pairs.target[i]));
        last = tsw_max(last, tsw_max(pairs.source[i], pairs.target[i]));
    }
    int32_t block = (int32_t)(tsw_max(last - first, 0) / MATRIX_SIDE + 1);
    TSW_LOCAL_TABLE(matrix_cells, cells);
    TSW_OWNED uint32_t *used = tsw_alloc((size_t)MATRIX_SIDE * MATRIX_SIDE, sizeof *used);
    if (!used)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < pairs.rows; i++) {
        if (pairs.source[i] < 0 || pairs.target[i] < 0)
            continue;
        int64_t from = (pairs.source[i] - first) / block, to = (pairs.target[i] - first) / block;
        uint32_t *place = &used[from * MATRIX_SIDE + to];
        if (!*place) {
            TSW_TRY(tsw_matrix_cells_push(
                &cells, (tsw_matrix_cells_row){(int32_t)(first + from * block),
                                               (int32_t)(first + to * block), block}));
            *place = (uint32_t)cells.rows;
        }
        cells.count[*place - 1] = tsw_add(cells.count[*place - 1], pairs.count[i]);
        cells.bytes[*place - 1] = tsw_add(cells.bytes[*place - 1], pairs.bytes[i]);
    }
    return tsw_pack_rows(pack, name, &cells.table, NULL, cells.rows);
}

/* Of each few iterations of a run, keeps the longest, so that no outlier is lost. */
static tsw_status pack_iterations(tsw_report *report, const char *name, const tsw_table *table,
                                  const int64_t *index, const int64_t *start_ns,
                                  const int64_t *stop_ns) {
    const size_t joined = table->rows / (report->max_items / ITEMS_PER_ITERATION) + 1;
    TSW_LOCAL_VEC(uint32_t, kept);
    double longest_ns = 0;
    for (size_t i = 0; i < table->rows; i++) {
        const double length_ns = (double)stop_ns[i] - (double)start_ns[i];
        const bool starts_group = i % joined == 0 || index[i] == 0;
        if (starts_group)
            TSW_TRY(TSW_PUSH(&kept, 0));
        if (starts_group || length_ns > longest_ns) {
            kept.items[kept.count - 1] = (uint32_t)i;
            longest_ns = length_ns;
        }
    }
    return tsw_pack_rows(&report->pack, name, table, kept.items, kept.count);
}

static tsw_status pack_group(tsw_report *report, tsw_group group) {
    const tsw_table *table;
    for (size_t i = 0; (table = tsw_model_table(report->model, group, i)); i++)
        TSW_TRY(pack_largest(&report->pack, group, table));
    return TSW_OK;
}

tsw_status tsw_report_summary(tsw_report *report) {
    const tsw_iterations *own = &report->model->results.iterations;
    const tsw_compared_iterations *compared = &report->model->results.compared_iterations;
    const tsw_channels *copies = &report->model->results.channels;
    const tsw_message_stats *messages = &report->model->results.messages;
    TSW_TRY(pack_group(report, TSW_GROUP_RESULTS));
    TSW_TRY(pack_group(report, TSW_GROUP_RUN));
    TSW_TRY(pack_iterations(report, "results/iterations", &own->table, own->index, own->start_ns,
                            own->stop_ns));
    TSW_TRY(pack_iterations(report, "results/compared_iterations", &compared->table,
                            compared->index, compared->start_ns, compared->stop_ns));
    TSW_TRY(pack_utilization(report));
    TSW_TRY(pack_matrix(
        &report->pack, "copy_matrix",
        (traffic){copies->rows, copies->source_node, copies->node, copies->count, copies->bytes}));
    return pack_matrix(&report->pack, "message_matrix",
                       (traffic){messages->rows, messages->source, messages->target,
                                 messages->count, messages->bytes});
}
