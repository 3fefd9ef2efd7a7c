/* The heap as text. It draws on /results alone, which may come from a file that is not trusted. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    LINE_WIDTH = 100,
    PLOT_WIDTH = 72,
    PLOT_HEIGHT = 12,
    PROCESS_ROWS = 20,
    LIST_ROWS = 10,
    TREE_ROWS = 40,
    TREE_INDENTS = 12
};

typedef struct {
    const tsw_model *model;
    bool verbose;
    tsw_bytes *out;
    tsw_heap_processes_row process;
} writer;

static const char *text_of(const writer *p, tsw_text id) {
    return tsw_model_text(p->model, id);
}

static tsw_shown show_bytes(int64_t bytes) {
    return tsw_show_bytes((double)bytes);
}

static tsw_rows rows_of(const writer *p, const int32_t *node_column, size_t rows) {
    return tsw_track_rows(node_column, rows, (size_t)tsw_max(p->process.node, 0));
}

/* Cuts the text to `room` columns, unless everything is asked for. */
static void put_text(const writer *p, tsw_text id, int64_t room) {
    const char *text = text_of(p, id);
    const size_t width = (size_t)tsw_max(room, 20);
    tsw_put_terminal(p->out, text, p->verbose || strlen(text) <= width ? 0 : width);
}

/* Ends the line that began at `line_start` with "function (file:line)", cutting the function. */
static void put_place(const writer *p, size_t line_start, tsw_text function, tsw_text file,
                      int32_t line) {
    const char *path = text_of(p, file);
    const char *slash = strrchr(path, '/');
    const char *name = slash && !p->verbose ? slash + 1 : path;
    char suffix[16] = "";
    if (line > 0)
        (void)snprintf(suffix, sizeof suffix, ":%" PRId32, line);
    const size_t place = file ? strlen(name) + strlen(suffix) + (line > 0 ? 3 : 6) : 0;
    put_text(p, function, LINE_WIDTH - (int64_t)(p->out->size - line_start + place));
    if (file) {
        tsw_bytes_puts(p->out, line > 0 ? " (" : " (in ");
        tsw_put_terminal(p->out, name, 0);
        tsw_bytes_printf(p->out, "%s)", suffix);
    }
    tsw_bytes_puts(p->out, "\n");
}

static const char *unit_name(const writer *p, tsw_text unit) {
    const char *text = text_of(p, unit);
    static const char *const names[][2] = {
        {"i", "instructions"}, {"ms", "ms"}, {"B", "bytes moved"}};
    for (size_t i = 0; i < TSW_COUNT(names); i++)
        if (strcmp(text, names[i][0]) == 0)
            return names[i][1];
    return "time units";
}

static void put_moment(const writer *p, int64_t bytes, int64_t snapshot, int64_t time) {
    tsw_bytes_printf(p->out, "%s (%s B) at %s %s, snapshot %" PRId64 "\n", show_bytes(bytes).text,
                     tsw_show_count(bytes).text, tsw_show_count(time).text,
                     unit_name(p, p->process.time_unit), snapshot);
}

static void put_peaks(const writer *p) {
    const tsw_heap_processes_row *row = &p->process;
    if (row->peak_snapshot >= 0) {
        tsw_bytes_puts(p->out, "  Peak              ");
        put_moment(p, row->peak_bytes, row->peak_snapshot, row->peak_time);
    }
    if (row->peak_snapshot < 0 || row->largest_bytes > row->peak_bytes) {
        tsw_bytes_puts(p->out, "  Largest snapshot  ");
        put_moment(p, row->largest_bytes, row->largest_snapshot, row->largest_time);
    }
    tsw_bytes_printf(p->out, "  Last snapshot     %s%s\n", show_bytes(row->final_bytes).text,
                     row->peak_snapshot < 0 ? "; no snapshot is marked as the peak" : "");
}

static void put_metrics(const writer *p) {
    const tsw_heap_snapshots *snapshots = &p->model->results.heap_snapshots;
    const tsw_rows rows = rows_of(p, snapshots->node, snapshots->rows);
    tsw_bytes_puts(p->out, "  An xtree report: its snapshots are metrics, not moments\n");
    for (size_t i = rows.begin; i < rows.end && i < rows.begin + LIST_ROWS; i++) {
        const char *metric = text_of(p, snapshots->metric[i]);
        tsw_bytes_printf(p->out, "  %18s %-6s  ", tsw_show_count(snapshots->heap_bytes[i]).text,
                         strstr(metric, "Bk") ? "blocks" : "bytes");
        tsw_put_terminal(p->out, metric, 0);
        tsw_bytes_puts(p->out, "\n");
    }
}

typedef struct {
    double bytes;
    char mark; /* 0 if no snapshot falls in this column */
} plot_column;

/* A column shows its largest snapshot, and an empty one the level that the last snapshot left. */
static void fill_columns(const tsw_heap_snapshots *snapshots, tsw_rows rows, int64_t end,
                         plot_column *columns) {
    double level = 0;
    int64_t filled = 0;
    for (size_t i = rows.begin; i < rows.end; i++) {
        const int64_t x = (int64_t)((tsw_wide)tsw_max(snapshots->time[i], 0) * (PLOT_WIDTH - 1) /
                                    tsw_max(end, 1));
        for (; filled < x; filled++)
            if (!columns[filled].mark)
                columns[filled] = (plot_column){level, ':'};
        level = (double)snapshots->heap_bytes[i] + (double)snapshots->extra_bytes[i] +
                (double)snapshots->stack_bytes[i];
        plot_column *column = &columns[x];
        column->bytes = fmax(column->bytes, level);
        if (snapshots->peak[i])
            column->mark = '#';
        else if (column->mark != '#' && column->mark != '@')
            column->mark = snapshots->detailed[i] ? '@' : ':';
    }
}

static void put_plot(const writer *p) {
    const tsw_heap_snapshots *snapshots = &p->model->results.heap_snapshots;
    const tsw_rows rows = rows_of(p, snapshots->node, snapshots->rows);
    const double top = (double)p->process.largest_bytes;
    if (top <= 0)
        return;
    int64_t end = 0;
    for (size_t i = rows.begin; i < rows.end; i++)
        end = tsw_max(end, snapshots->time[i]);
    plot_column columns[PLOT_WIDTH] = {0};
    fill_columns(snapshots, rows, end, columns);
    tsw_bytes_puts(p->out, "\n");
    for (int y = PLOT_HEIGHT; y > 0; y--) {
        char line[PLOT_WIDTH];
        int length = 0;
        for (int x = 0; x < PLOT_WIDTH; x++) {
            const bool reaches = columns[x].bytes * PLOT_HEIGHT >= top * (y - 0.5);
            line[x] = (char)(reaches ? columns[x].mark : ' ');
            length = reaches ? x + 1 : length;
        }
        tsw_bytes_printf(p->out, "  %11s |%.*s\n", y == PLOT_HEIGHT ? tsw_show_bytes(top).text : "",
                         length, line);
    }
    char axis[PLOT_WIDTH];
    memset(axis, '-', sizeof axis);
    const char *unit = unit_name(p, p->process.time_unit);
    tsw_bytes_printf(p->out, "  %11s +%.*s\n%15s0   # peak  @ detailed%*s %s\n", "0", PLOT_WIDTH,
                     axis, "", PLOT_WIDTH - 23 - (int)strlen(unit), tsw_show_count(end).text, unit);
}

static void put_site(const writer *p, size_t row, int64_t whole) {
    const tsw_heap_sites *sites = &p->model->results.heap_sites;
    const size_t start = p->out->size;
    const int32_t depth = sites->depth[row];
    tsw_bytes_printf(p->out, "  %6.2f%% %11s  %*s%s",
                     100.0 * (double)sites->bytes[row] / (double)tsw_max(whole, 1),
                     show_bytes(sites->bytes[row]).text,
                     2 * ((int)tsw_clamp(depth, 1, TREE_INDENTS) - 1), "", depth > 0 ? "->" : "");
    if (depth > TREE_INDENTS)
        tsw_bytes_printf(p->out, "[%" PRId32 "] ", depth);
    put_place(p, start, sites->function[row], sites->file[row], sites->line[row]);
}

/* A hundredth of the heap, as in ms_print. */
static bool is_significant(const tsw_heap_sites *sites, tsw_rows rows, size_t row) {
    return sites->bytes[row] > 0 && (tsw_wide)sites->bytes[row] * 100 >= sites->bytes[rows.begin];
}

/* The greatest depth down to which the significant sites fit in TREE_ROWS; at least 1. */
static int32_t depth_that_fits(const tsw_heap_sites *sites, tsw_rows rows) {
    size_t at_depth[TREE_INDENTS + 1] = {0};
    for (size_t i = rows.begin; i < rows.end; i++)
        if (sites->depth[i] >= 0 && sites->depth[i] <= TREE_INDENTS)
            at_depth[sites->depth[i]] += is_significant(sites, rows, i);
    int32_t depth = 1;
    for (size_t lines = at_depth[1];
         depth < TREE_INDENTS && lines + at_depth[depth + 1] <= TREE_ROWS;)
        lines += at_depth[++depth];
    return depth;
}

static void put_more(const writer *p, size_t hidden) {
    if (hidden > 0)
        tsw_bytes_printf(p->out, "  ... and %zu more (-v shows all)\n", hidden);
}

static void put_tree(const writer *p) {
    const tsw_heap_sites *sites = &p->model->results.heap_sites;
    const tsw_rows rows = rows_of(p, sites->node, sites->rows);
    if (rows.begin >= rows.end) {
        tsw_bytes_puts(p->out, "\n  No snapshot has a tree; record with --detailed-freq=1\n");
        return;
    }
    const tsw_heap_processes_row *process = &p->process;
    tsw_bytes_printf(p->out, "\nHeap tree of snapshot %" PRId64 "%s\n", process->sites_snapshot,
                     process->sites_snapshot == process->peak_snapshot ? ", the peak"
                                                                       : ", the largest with one");
    const int32_t deepest = depth_that_fits(sites, rows);
    size_t hidden = 0;
    for (size_t i = rows.begin; i < rows.end; i++) {
        if (p->verbose || i == rows.begin ||
            (sites->depth[i] <= deepest && is_significant(sites, rows, i)))
            put_site(p, i, sites->bytes[rows.begin]);
        else
            hidden++;
    }
    put_more(p, hidden);
}

typedef void (*row_writer)(const writer *p, size_t row);

/* Lists the rows whose figure is above `floor`, largest first, under a heading if there are any. */
typedef struct {
    const char *heading;
    const int64_t *figures;
    tsw_rows rows;
    size_t limit;
    row_writer put_row;
    int64_t floor;
} listing;

static tsw_status put_list(const writer *p, listing list) {
    TSW_LOCAL_VEC(int64_t, keys);
    TSW_LOCAL_VEC(uint32_t, order);
    for (size_t i = list.rows.begin; i < list.rows.end; i++) {
        if (list.figures[i] <= list.floor)
            continue;
        TSW_TRY(TSW_PUSH(&keys, -list.figures[i]));
        TSW_TRY(TSW_PUSH(&order, (uint32_t)i));
    }
    if (order.count == 0)
        return TSW_OK;
    TSW_TRY(tsw_sort_pairs(keys.items, order.items, order.count));
    tsw_bytes_puts(p->out, list.heading);
    const size_t shown = p->verbose || order.count < list.limit ? order.count : list.limit;
    for (size_t i = 0; i < shown; i++)
        list.put_row(p, order.items[i]);
    put_more(p, order.count - shown);
    return TSW_OK;
}

static void put_function(const writer *p, size_t row) {
    const tsw_heap_functions *functions = &p->model->results.heap_functions;
    const size_t start = p->out->size;
    tsw_bytes_printf(p->out, "  %11s %11s %11s  ", show_bytes(functions->peak_bytes[row]).text,
                     show_bytes(functions->peak_self_bytes[row]).text,
                     show_bytes(functions->max_bytes[row]).text);
    put_place(p, start, functions->function[row], 0, 0);
}

static void put_growth(const writer *p, size_t row) {
    const tsw_heap_growth *growth = &p->model->results.heap_growth;
    const size_t start = p->out->size;
    tsw_bytes_printf(p->out, "  %11s %11s %5" PRId64 " %5" PRId64 "  ",
                     show_bytes(growth->first_bytes[row]).text,
                     show_bytes(growth->final_bytes[row]).text, growth->rises[row],
                     growth->steps[row]);
    put_place(p, start, growth->function[row], growth->file[row], growth->line[row]);
}

static void put_held(const writer *p, size_t row) {
    const tsw_heap_lines *lines = &p->model->results.heap_lines;
    const size_t start = p->out->size;
    tsw_bytes_printf(p->out, "  %11s  ", show_bytes(lines->final_self_bytes[row]).text);
    put_place(p, start, lines->function[row], lines->file[row], lines->line[row]);
}

/* Ends the line that began at `line_start` with a row of memory_lines. */
static void put_owner_name(const writer *p, size_t line_start, size_t row) {
    enum { PLACE_WIDTH = 30, BRACKETS_AND_DOTS = 6 };
    const tsw_memory_lines *lines = &p->model->results.memory_lines;
    const char *place = text_of(p, lines->line[row]);
    if (!lines->name[row])
        tsw_bytes_puts(p->out, "(callers below Massif's threshold or depth)");
    put_text(p, lines->name[row],
             LINE_WIDTH - (int64_t)(p->out->size - line_start) -
                 tsw_min((int64_t)strlen(place), PLACE_WIDTH) - BRACKETS_AND_DOTS);
    if (*place) {
        tsw_bytes_puts(p->out, " (");
        tsw_put_tail(p->out, place, p->verbose ? 0 : PLACE_WIDTH);
        tsw_bytes_puts(p->out, ")");
    }
    tsw_bytes_puts(p->out, "\n");
}

static void put_owner(const writer *p, size_t row) {
    const tsw_memory_lines *lines = &p->model->results.memory_lines;
    const size_t start = p->out->size;
    tsw_bytes_printf(p->out, "  %11s %11s %5s  ", show_bytes(lines->peak_bytes[row]).text,
                     show_bytes(lines->final_bytes[row]).text, lines->growing[row] ? "yes" : "no");
    put_owner_name(p, start, row);
}

static tsw_status put_lists(const writer *p) {
    const tsw_heap_functions *functions = &p->model->results.heap_functions;
    const tsw_heap_growth *growth = &p->model->results.heap_growth;
    const tsw_heap_lines *lines = &p->model->results.heap_lines;
    const tsw_memory_lines *owners = &p->model->results.memory_lines;
    TSW_TRY(put_list(p, (listing){"\nHeap by the program's own line\n"
                                  "  In the tree   Last tree Grows  Site\n",
                                  owners->peak_bytes, rows_of(p, owners->node, owners->rows),
                                  LIST_ROWS, put_owner, .floor = -1}));
    TSW_TRY(
        put_list(p, (listing){"\nHeap by function, with its callees\n"
                              "  In the tree      Itself        Most  Function\n",
                              functions->peak_bytes, rows_of(p, functions->node, functions->rows),
                              LIST_ROWS, put_function}));
    TSW_TRY(put_list(p, (listing){"\nSites that grow steadily\n"
                                  "        First        Last Rises Steps  Site\n",
                                  growth->final_bytes, rows_of(p, growth->node, growth->rows),
                                  LIST_ROWS, put_growth}));
    char heading[80];
    (void)snprintf(heading, sizeof heading,
                   "\nStill held in snapshot %" PRId64 ", the last with a tree\n",
                   p->process.final_sites_snapshot);
    return put_list(p, (listing){heading, lines->final_self_bytes,
                                 rows_of(p, lines->node, lines->rows), LIST_ROWS, put_held});
}

static void put_field(const writer *p, const char *name, tsw_text value) {
    if (!value)
        return;
    tsw_bytes_printf(p->out, "  %-18s", name);
    put_text(p, value, LINE_WIDTH - 20);
    tsw_bytes_puts(p->out, "\n");
}

static void put_largest_site(const writer *p) {
    const tsw_memory_lines *lines = &p->model->results.memory_lines;
    const tsw_rows rows = rows_of(p, lines->node, lines->rows);
    size_t best = rows.end;
    for (size_t i = rows.begin; i < rows.end; i++)
        if (lines->name[i] && (best == rows.end || lines->peak_bytes[i] > lines->peak_bytes[best]))
            best = i;
    if (best == rows.end || lines->peak_bytes[best] <= 0)
        return;
    const size_t start = p->out->size;
    tsw_bytes_printf(p->out, "  Largest site      %s in ",
                     show_bytes(lines->peak_bytes[best]).text);
    put_owner_name(p, start, best);
}

static tsw_status put_process(writer *p, size_t row, tsw_detail detail) {
    p->process = tsw_heap_processes_get(&p->model->results.heap_processes, row);
    const bool xtree = p->process.measure == TSW_MEASURE_XTREE;
    tsw_bytes_puts(p->out,
                   p->process.measure == TSW_MEASURE_PAGES ? "\nMapped pages of " : "\nHeap of ");
    tsw_put_terminal(p->out, text_of(p, p->process.input), 0);
    tsw_bytes_puts(p->out, "\n");
    if (detail != TSW_DETAIL_SUMMARY) {
        put_field(p, "Command", p->process.command);
        put_field(p, "Massif options", p->process.options);
        put_field(p, "Folded", p->process.alloc_fns);
    }
    if (p->process.snapshots == 0) {
        tsw_bytes_puts(p->out, "  No snapshots\n");
        return TSW_OK;
    }
    if (xtree)
        put_metrics(p);
    else
        put_peaks(p);
    if (detail == TSW_DETAIL_SUMMARY) {
        put_largest_site(p);
        return TSW_OK;
    }
    if (!xtree)
        put_plot(p);
    put_tree(p);
    return put_lists(p);
}

static void put_process_row(const writer *p, size_t index) {
    const tsw_heap_processes_row row =
        tsw_heap_processes_get(&p->model->results.heap_processes, index);
    const bool xtree = row.measure == TSW_MEASURE_XTREE;
    tsw_bytes_printf(
        p->out, "  %5" PRId32 " %11s %18s %-12s %11s  ", row.node,
        show_bytes(row.largest_bytes).text, xtree ? "" : tsw_show_count(row.largest_time).text,
        xtree ? "(xtree)" : unit_name(p, row.time_unit), show_bytes(row.final_bytes).text);
    tsw_put_terminal(p->out, text_of(p, row.input), 0);
    tsw_bytes_puts(p->out, "\n");
}

/* Whether the process furthest from the median is more than a tenth away from it. */
static bool stands_out(const tsw_heap_spread_row *spread) {
    const double ratio = (double)spread->outlier_bytes / (double)tsw_max(spread->median_bytes, 1);
    return spread->outlier_node >= 0 && (ratio > 1.1 || ratio < 0.9);
}

static void put_spread(const writer *p, const tsw_heap_spread_row *spread) {
    const int64_t others =
        (int64_t)p->model->results.heap_processes.rows - tsw_max(spread->processes, 0);
    tsw_bytes_printf(p->out, "\n%s across %s processes\n",
                     spread->measure == TSW_MEASURE_PAGES ? "Mapped pages" : "Heap",
                     tsw_show_count(spread->processes).text);
    if (others > 0)
        tsw_bytes_printf(p->out, "  Left out          %s with another measure, or no snapshot\n",
                         tsw_show_count(others).text);
    tsw_bytes_printf(p->out, "  Peaks             smallest %s, median %s, largest %s\n",
                     show_bytes(spread->min_bytes).text, show_bytes(spread->median_bytes).text,
                     show_bytes(spread->max_bytes).text);
    if (!stands_out(spread)) {
        tsw_bytes_puts(p->out, "  Outlier           none: all are within 10% of the median\n");
        return;
    }
    tsw_bytes_puts(p->out, "  Outlier           ");
    tsw_put_terminal(p->out, text_of(p, spread->outlier_input), 0);
    tsw_bytes_printf(p->out, " (node %" PRId32 "), with %s\n", spread->outlier_node,
                     show_bytes(spread->outlier_bytes).text);
}

/* Files of different measures are not ranked against each other, so each has a list of its own. */
static tsw_status put_processes(const writer *p, tsw_heap_measure measure) {
    static const char *const titles[] = {"Processes by peak", "Processes by peak of mapped pages",
                                         "Xtree reports by bytes allocated"};
    const tsw_heap_processes *processes = &p->model->results.heap_processes;
    TSW_OWNED int64_t *peaks = tsw_alloc(processes->rows, sizeof *peaks);
    if (!peaks)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < processes->rows; i++)
        peaks[i] = processes->measure[i] == measure ? processes->largest_bytes[i] : -1;
    char heading[2 * LINE_WIDTH];
    (void)snprintf(heading, sizeof heading,
                   "\n%s (--nodes shows any one in full)\n"
                   "   Node        Peak                 At               At the end  Input\n",
                   titles[measure]);
    return put_list(
        p, (listing){
               heading, peaks, {0, processes->rows}, PROCESS_ROWS, put_process_row, .floor = -1});
}

/* The largest of those with this measure; the first if there are none. */
static size_t largest_process(const tsw_heap_processes *processes, tsw_heap_measure measure) {
    size_t best = 0;
    for (size_t i = 1; i < processes->rows; i++)
        if (processes->measure[i] == measure &&
            (processes->measure[best] != measure ||
             processes->largest_bytes[i] > processes->largest_bytes[best]))
            best = i;
    return best;
}

tsw_status tsw_render_heap(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_heap_processes *processes = &model->results.heap_processes;
    if (processes->rows == 0)
        return TSW_OK;
    writer p = {.model = model, .verbose = detail == TSW_DETAIL_VERBOSE, .out = out};
    const tsw_heap_spread_row spread =
        model->results.heap_spread.rows > 0
            ? tsw_heap_spread_get(&model->results.heap_spread, 0)
            : (tsw_heap_spread_row){.outlier_node = -1, .measure = TSW_MEASURE_XTREE};
    if (spread.processes > 1)
        put_spread(&p, &spread);
    const bool full = detail != TSW_DETAIL_SUMMARY;
    for (size_t measure = 0; full && processes->rows > 1 && tsw_heap_measure_labels[measure];
         measure++)
        TSW_TRY(put_processes(&p, (tsw_heap_measure)measure));
    const size_t largest = largest_process(processes, spread.measure);
    for (size_t i = 0; i < processes->rows; i++)
        if (p.verbose || i == largest ||
            (full && stands_out(&spread) && processes->node[i] == spread.outlier_node))
            TSW_TRY(put_process(&p, i, detail));
    return tsw_bytes_status(out);
}
