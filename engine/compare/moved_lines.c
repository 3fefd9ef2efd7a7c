/* Aligns the two runs' lines in source order, as diff aligns files (Needleman and Wunsch). */
#include "engine/compare/moved_lines.h"

#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The alignment takes the product of the two counts. With more, lines are matched by number. */
enum { MOST_LINES = 2048 };

typedef struct {
    tsw_text id;
    const char *text;
    size_t file_size;
    long number;
    uint64_t names; /* a bit for each kind of work, by its hash */
    double calls, time_ns;
} source_line;

typedef struct {
    TSW_VEC(source_line) lines;
    uint32_t *order; /* by file and number */
} line_list;

static void line_list_release(line_list *list) {
    tsw_free(list->lines.items);
    tsw_free(list->order);
}

/* The number of FILE:LINE, or -1 if the text has another form. */
static long line_number(const char *line) {
    const char *colon = strrchr(line, ':');
    const size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;
    return digits > 0 && digits < 10 && !colon[1 + digits] ? strtol(colon + 1, NULL, 10) : -1;
}

static int compare_files(const source_line *a, const source_line *b) {
    const int order =
        strncmp(a->text, b->text, a->file_size < b->file_size ? a->file_size : b->file_size);
    return order ? order : TSW_ORDER(a->file_size, b->file_size);
}

static int compare_places(const void *context, uint32_t a, uint32_t b) {
    const source_line *lines = context;
    const int order = compare_files(&lines[a], &lines[b]);
    return order ? order : TSW_ORDER(lines[a].number, lines[b].number);
}

static tsw_status list_lines(const tsw_model *model, line_list *list) {
    const tsw_phase_work *work = &model->results.phase_work;
    TSW_SCOPED(tsw_map) index = {0};
    for (size_t row = 0; row < work->rows; row++) {
        const char *text = tsw_model_text(model, work->line[row]);
        const bool call_path =
            work->category[row] == TSW_REGION || work->category[row] == TSW_COMPUTATION;
        if (call_path || line_number(text) < 0)
            continue;
        int64_t at;
        TSW_TRY(TSW_RESERVE(&list->lines, 1));
        TSW_TRY(tsw_map_number(&index, work->line[row], &at));
        if ((size_t)at == list->lines.count)
            list->lines.items[list->lines.count++] = (source_line){
                work->line[row], text, (size_t)(strrchr(text, ':') - text), line_number(text)};
        source_line *line = &list->lines.items[at];
        const char *name = tsw_model_text(model, work->name[row]);
        line->names |= UINT64_C(1) << tsw_hash(name, strlen(name), 0) % 64;
        line->calls += (double)work->calls[row] / fmax((double)model->results.iterations.rows, 1);
        line->time_ns +=
            (double)work->time_ns[row] / fmax((double)model->results.iterations.rows, 1);
    }
    list->order = tsw_alloc(list->lines.count, sizeof *list->order);
    if (!list->order)
        return TSW_E_MEMORY;
    for (uint32_t i = 0; i < list->lines.count; i++)
        list->order[i] = i;
    return tsw_sort_order(list->order, list->lines.count, compare_places, list->lines.items);
}

static double nearness(double a, double b) {
    return a > 0 && b > 0 ? fmin(a, b) / fmax(a, b) : 0;
}

/* The work launched counts most, then how much of it, and the place and the noisy time only break
 * ties. A line that stayed in place still matches when all its work has changed. */
static float likeness(const source_line *a, const source_line *b) {
    const double shared = (double)__builtin_popcountll(a->names & b->names) /
                          (double)__builtin_popcountll(a->names | b->names);
    const bool same_file = compare_files(a, b) == 0;
    double score = same_file && a->number == b->number ? 1 : 0;
    if (shared > 0)
        score += 4 * shared + 2 * nearness(a->calls, b->calls) + nearness(a->time_ns, b->time_ns) +
                 same_file;
    return (float)score;
}

static const source_line *line_at(const line_list *list, size_t place) {
    return &list->lines.items[list->order[place]];
}

tsw_status tsw_match_lines(const tsw_model *baseline, const tsw_model *candidate, tsw_map *moved) {
    TSW_SCOPED(line_list) old = {0}, new = {0};
    TSW_TRY(list_lines(baseline, &old));
    TSW_TRY(list_lines(candidate, &new));
    const size_t rows = old.lines.count, columns = new.lines.count, width = columns + 1;
    if (rows > MOST_LINES || columns > MOST_LINES)
        return TSW_OK;
    /* best[i * width + j] is the best score for the lines from i and j on. */
    TSW_OWNED float *best = tsw_alloc((rows + 1) * width, sizeof *best);
    if (!best)
        return TSW_E_MEMORY;
    for (size_t i = rows; i-- > 0;) {
        for (size_t j = columns; j-- > 0;) {
            float *cell = &best[i * width + j];
            *cell = fmaxf(fmaxf(cell[1], cell[width]),
                          cell[width + 1] + likeness(line_at(&old, i), line_at(&new, j)));
        }
    }
    for (size_t i = 0, j = 0; i < rows; i++) {
        while (j < columns && best[i * width + j] <= best[i * width + j + 1])
            j++;
        const bool matched = j < columns && best[i * width + j] > best[(i + 1) * width + j];
        TSW_TRY(tsw_map_set(moved, line_at(&old, i)->id, matched ? line_at(&new, j++)->id : 0));
    }
    return TSW_OK;
}
