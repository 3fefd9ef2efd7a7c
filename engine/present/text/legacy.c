/* The layouts of legion_prof.py, which scripts scrape. Its headings and labels are kept to the
 * letter; docs/legion-prof.md lists where the figures differ. */
#include "engine/present/text/grid.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

#include <inttypes.h>
#include <string.h>

/* With more memories than this, the copy matrix leaves out the pairs that had no copy. */
enum { DENSE_MATRIX_MEMORIES = 256 };

typedef struct {
    const tsw_model *model;
    bool verbose;
    tsw_bytes *out;
    tsw_map memory_row; /* by id */
} writer;

static void writer_release(writer *p) {
    tsw_map_release(&p->memory_row);
}

static tsw_status index_memories(writer *p) {
    const tsw_memories *memories = &p->model->results.memories;
    for (size_t row = 0; row < memories->rows; row++)
        TSW_TRY(tsw_map_set(&p->memory_row, memories->id[row], (int64_t)row));
    return TSW_OK;
}

static double microseconds(int64_t ns) {
    return (double)ns / 1e3;
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : 0;
}

/* printf's %f follows the host program's locale, and these are read by scripts. */
static void put_fixed(tsw_bytes *out, const char *before, double value, int decimals,
                      const char *after) {
    tsw_bytes_puts(out, before);
    const size_t start = out->size;
    tsw_bytes_printf(out, "%.*f", decimals, value);
    char *comma = out->failed ? NULL : strchr(out->data + start, ',');
    if (comma)
        *comma = '.';
    tsw_bytes_puts(out, after);
}

static void put_banner(const writer *p, const char *title) {
    static const char stars[] = "****************************************************";
    tsw_bytes_printf(p->out, "%s\n   %s STATS\n%s\n", stars, title, stars);
}

static void put_place(const writer *p, tsw_text kind, const char *noun, uint64_t id) {
    tsw_put_terminal(p->out, kind ? tsw_model_text(p->model, kind) : "Unknown", 0);
    tsw_bytes_printf(p->out, " %s 0x%" PRIx64, noun, id);
}

static void put_memory(const writer *p, uint64_t id) {
    const int64_t row = tsw_map_get(&p->memory_row, id);
    put_place(p, row < 0 ? 0 : p->model->results.memories.kind[row], "Memory", id);
}

static void put_processor_time(const writer *p, const char *label, int64_t ns, int64_t total_ns) {
    tsw_bytes_printf(p->out, "    %s time: %.0f us", label, microseconds(ns));
    put_fixed(p->out, " (", 100 * ratio((double)ns, (double)total_ns), 3, "%)\n");
}

static void put_processors(const writer *p) {
    const tsw_processors *processors = &p->model->results.processors;
    put_banner(p, "PROCESSOR");
    for (size_t i = 0; i < processors->rows; i++) {
        const tsw_processors_row row = tsw_processors_get(processors, i);
        if (row.busy_ns == 0 && !p->verbose)
            continue;
        put_place(p, row.kind, "Processor", row.id);
        tsw_bytes_printf(p->out, "\n    Total time: %.0f us\n", microseconds(row.known_ns));
        put_processor_time(p, "Active", row.busy_ns, row.known_ns);
        put_processor_time(p, "Application", row.application_ns, row.known_ns);
        put_processor_time(p, "Meta", row.meta_ns, row.known_ns);
        put_processor_time(p, "Mapper", row.mapper_ns, row.known_ns);
        tsw_bytes_puts(p->out, "\n");
    }
}

static void put_memories(const writer *p) {
    const tsw_memories *memories = &p->model->results.memories;
    put_banner(p, "MEMORY");
    for (size_t i = 0; i < memories->rows; i++) {
        const tsw_memories_row row = tsw_memories_get(memories, i);
        if (row.peak_bytes == 0 && !p->verbose)
            continue;
        const double capacity = (double)(row.capacity_bytes ? row.capacity_bytes : row.peak_bytes);
        put_memory(p, row.id);
        tsw_bytes_printf(p->out, "\n    Total Instances: %" PRId64 "\n", row.instances);
        put_fixed(p->out,
                  "    Maximum Utilization: ", 100 * ratio((double)row.peak_bytes, capacity), 3,
                  "%\n");
        put_fixed(p->out, "    Average Utilization: ", 100 * ratio(row.mean_bytes, capacity), 3,
                  "%\n\n");
    }
}

static void put_channel_name(const writer *p, const tsw_channels_row *channel) {
    static const char *const prefixes[][2] = {{"fill", "Fill "},
                                              {"gather", "Gather "},
                                              {"scatter", "Scatter "},
                                              {"gather_scatter", "Gather-Scatter "},
                                              {"partition", "Dependent Partition "}};
    for (size_t i = 0; i < TSW_COUNT(prefixes); i++)
        if (strcmp(tsw_model_text(p->model, channel->kind), prefixes[i][0]) == 0)
            tsw_bytes_puts(p->out, prefixes[i][1]);
    if (channel->source)
        put_memory(p, channel->source);
    if (channel->source && channel->target)
        tsw_bytes_puts(p->out, " to ");
    if (channel->target)
        put_memory(p, channel->target);
    if (!channel->source && !channel->target)
        tsw_bytes_printf(p->out, "Node %d", channel->node);
    tsw_bytes_puts(p->out, " Channel\n");
}

/* Those with a source come first. */
static void put_channels(const writer *p, bool with_source) {
    const tsw_channels *channels = &p->model->results.channels;
    const double run_ns = (double)p->model->stop_ns - (double)p->model->start_ns;
    for (size_t i = 0; i < channels->rows; i++) {
        const tsw_channels_row row = tsw_channels_get(channels, i);
        if ((row.source != 0) != with_source || (row.count == 0 && !p->verbose))
            continue;
        put_channel_name(p, &row);
        tsw_bytes_printf(p->out,
                         "    Total Transfers: %" PRId64 "\n"
                         "    Maximum Executing Transfers: %" PRId64 "\n",
                         row.count, row.peak_concurrent);
        put_fixed(p->out, "    Average Utilization: ", 100 * ratio((double)row.busy_ns, run_ns), 3,
                  "%\n\n");
    }
}

typedef struct {
    int64_t count, total_ns, min_ns, max_ns;
    double mean_ns, stddev_ns;
} durations;

#define DURATIONS(table, row)                                                       \
    ((durations){(table)->count[row], (table)->total_ns[row], (table)->min_ns[row], \
                 (table)->max_ns[row], (table)->mean_ns[row], (table)->stddev_ns[row]})

static void put_extreme(const writer *p, const char *label, int64_t ns, durations all) {
    tsw_bytes_printf(p->out, "       %s Time: %.0f us", label, microseconds(ns));
    put_fixed(p->out, " (", ratio((double)ns - all.mean_ns, all.stddev_ns), 3, " sig)\n");
}

static void put_durations(const writer *p, durations all) {
    tsw_bytes_printf(p->out,
                     "\n       Total Invocations: %" PRId64 "\n       Total Time: %.0f us\n",
                     all.count, microseconds(all.total_ns));
    put_fixed(p->out, "       Average Time: ", all.mean_ns / 1e3, 2, " us\n");
    put_extreme(p, "Maximum", all.max_ns, all);
    put_extreme(p, "Minimum", all.min_ns, all);
    tsw_bytes_puts(p->out, "\n");
}

static bool same_kind(const tsw_results *results, size_t kind, size_t row) {
    const tsw_processor_kinds *places = &results->kinds_by_processor;
    return row < places->rows && places->category[row] == results->kinds.category[kind] &&
           places->name[row] == results->kinds.name[kind] &&
           places->variant[row] == results->kinds.variant[kind];
}

/* Both tables are sorted by kind, so each kind's rows by processor are one stretch. */
static void find_places(const tsw_results *results, size_t *first_place) {
    size_t row = 0;
    for (size_t kind = 0; kind < results->kinds.rows; kind++) {
        first_place[kind] = row;
        while (same_kind(results, kind, row))
            row++;
    }
    first_place[results->kinds.rows] = row;
}

static void put_kind(const writer *p, size_t kind, const size_t *first_place) {
    const tsw_kind_stats *kinds = &p->model->results.kinds;
    const tsw_processor_kinds *places = &p->model->results.kinds_by_processor;
    tsw_bytes_puts(p->out, "  ");
    tsw_put_terminal(p->out, tsw_model_text(p->model, kinds->name[kind]), 0);
    if (kinds->variant[kind] && kinds->variant[kind] != kinds->name[kind]) {
        tsw_bytes_puts(p->out, " [");
        tsw_put_terminal(p->out, tsw_model_text(p->model, kinds->variant[kind]), 0);
        tsw_bytes_puts(p->out, "]");
    }
    put_durations(p, DURATIONS(kinds, kind));
    if (!p->verbose || first_place[kind + 1] - first_place[kind] < 2)
        return;
    for (size_t row = first_place[kind]; row < first_place[kind + 1]; row++) {
        tsw_bytes_puts(p->out, "    On ");
        put_place(p, places->kind[row], "Processor", places->id[row]);
        put_durations(p, DURATIONS(places, row));
    }
}

static tsw_status put_kinds(const writer *p) {
    static const struct {
        const char *title;
        tsw_category category;
        bool always;
    } sections[] = {{"Task", TSW_TASK, true},          {"Meta-Task", TSW_META_TASK, true},
                    {"Mapper", TSW_MAPPER_CALL, true}, {"Message", TSW_MESSAGE, true},
                    {"Runtime", TSW_RUNTIME_CALL},     {"Application Call", TSW_APPLICATION_CALL},
                    {"GPU Kernel", TSW_GPU_KERNEL},    {"Region", TSW_REGION}};
    static const char rule[] = "  -------------------------";
    const tsw_kind_stats *kinds = &p->model->results.kinds;
    TSW_OWNED uint32_t *order = tsw_rows_ranked(kinds->total_ns, kinds->rows);
    TSW_OWNED size_t *first_place = tsw_alloc(kinds->rows + 1, sizeof *first_place);
    if (!order || !first_place)
        return TSW_E_MEMORY;
    find_places(&p->model->results, first_place);
    put_banner(p, "TASK");
    for (size_t s = 0; s < TSW_COUNT(sections); s++) {
        if (sections[s].always ||
            (kinds->rows && memchr(kinds->category, (int)sections[s].category, kinds->rows)))
            tsw_bytes_printf(p->out, "%s\n  %s Statistics\n%s\n", rule, sections[s].title, rule);
        for (size_t i = 0; i < kinds->rows; i++)
            if (kinds->category[order[i]] == sections[s].category)
                put_kind(p, order[i], first_place);
    }
    return TSW_OK;
}

tsw_status tsw_render_legacy_statistics(const tsw_model *model, bool verbose, tsw_bytes *out) {
    TSW_SCOPED(writer) p = {model, verbose, out};
    TSW_TRY(index_memories(&p));
    put_processors(&p);
    put_memories(&p);
    put_banner(&p, "CHANNEL");
    put_channels(&p, true);
    put_channels(&p, false);
    TSW_TRY(put_kinds(&p));
    return tsw_bytes_status(out);
}

/* Seconds, milliseconds and bytes per microsecond. */
static void put_pair(tsw_bytes *out, int64_t source, int64_t target, tsw_copy_matrix_row pair) {
    tsw_bytes_printf(out, "%" PRId64 "\t%" PRId64 "\t%d", source, target, pair.remote);
    put_fixed(out, "\t", (double)pair.time_ns / 1e9, 6, "");
    tsw_bytes_printf(out, "\t%" PRId64, pair.count);
    put_fixed(out, "\t", ratio((double)pair.time_ns / 1e6, (double)pair.count), 6, "");
    put_fixed(out, "\t", pair.bandwidth / 1e6, 6, "\n");
}

static tsw_status put_all_pairs(const writer *p) {
    const tsw_memories *memories = &p->model->results.memories;
    const tsw_copy_matrix *matrix = &p->model->results.copy_matrix;
    const size_t count = memories->rows;
    TSW_OWNED size_t *row_after = tsw_alloc(count * count, sizeof *row_after);
    if (!row_after)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < matrix->rows; row++) {
        const int64_t source = tsw_map_get(&p->memory_row, matrix->source[row]);
        const int64_t target = tsw_map_get(&p->memory_row, matrix->target[row]);
        if (source >= 0 && target >= 0)
            row_after[(size_t)source * count + (size_t)target] = row + 1;
    }
    for (size_t source = 0; source < count; source++)
        for (size_t target = 0; target < count; target++) {
            const size_t after = row_after[source * count + target];
            const tsw_copy_matrix_row idle = {.remote =
                                                  memories->node[source] != memories->node[target]};
            put_pair(p->out, (int64_t)source, (int64_t)target,
                     after ? tsw_copy_matrix_get(matrix, after - 1) : idle);
        }
    return TSW_OK;
}

tsw_status tsw_render_copy_matrix(const tsw_model *model, tsw_bytes *out) {
    const tsw_copy_matrix *matrix = &model->results.copy_matrix;
    const bool dense = model->results.memories.rows <= DENSE_MATRIX_MEMORIES;
    TSW_SCOPED(writer) p = {.model = model, .out = out};
    TSW_TRY(index_memories(&p));
    tsw_bytes_puts(out, "source\ttarget\tremote\ttotal\tcount\taverage\tbandwidth\n");
    if (dense)
        TSW_TRY(put_all_pairs(&p));
    /* A memory that was not read, as under --nodes, has the number -1. */
    for (size_t row = 0; row < matrix->rows; row++) {
        const int64_t source = tsw_map_get(&p.memory_row, matrix->source[row]);
        const int64_t target = tsw_map_get(&p.memory_row, matrix->target[row]);
        if (!dense || source < 0 || target < 0)
            put_pair(out, source, target, tsw_copy_matrix_get(matrix, row));
    }
    return tsw_bytes_status(out);
}
