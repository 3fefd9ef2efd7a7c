/* Cells are kept as text, and laid out twice: to measure the columns, and to print them. */
#include "engine/present/text/grid.h"

#include "io/text/text.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"
#include "kernels/base/sort.h"

#include <string.h>

void tsw_grid_cell(tsw_grid *grid, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tsw_bytes_vprintf(&grid->cells, format, arguments);
    va_end(arguments);
    tsw_bytes_puts(&grid->cells, "\t");
}

void tsw_grid_text(tsw_grid *grid, const char *text, size_t most) {
    tsw_put_shortened(&grid->cells, text, most);
    tsw_bytes_puts(&grid->cells, "\t");
}

void tsw_put_tail(tsw_bytes *out, const char *text, size_t most) {
    const size_t count = tsw_text_characters(text, strlen(text));
    if (most > 0 && count > most) {
        tsw_bytes_puts(out, "...");
        text = tsw_text_skip(text, count - most);
    }
    tsw_put_terminal(out, text, 0);
}

void tsw_grid_tail(tsw_grid *grid, const char *text, size_t most) {
    tsw_put_tail(&grid->cells, text, most);
    tsw_bytes_puts(&grid->cells, "\t");
}

void tsw_put_paragraph(tsw_bytes *out, const char *text, int indent) {
    for (int margin = 0; *text; margin = indent) {
        const char *end = tsw_text_skip(text, TSW_SCREEN_COLUMNS - (size_t)margin);
        const char *space = *end ? memrchr(text, ' ', (size_t)(end - text) + 1) : NULL;
        /* A figure stays with its unit. */
        const char *word = space;
        while (word && word > text && strchr("0123456789.,", word[-1]))
            word--;
        if (word && word - 1 > text && word[-1] == ' ' && space[-1] != '.' && space[-1] != ',')
            space = word - 1;
        if (space && space > text)
            end = space;
        tsw_bytes_printf(out, "%*s%.*s\n", margin, "", (int)(end - text), text);
        text = end + strspn(end, " ");
    }
}

void tsw_grid_time(tsw_grid *grid, double ns) {
    tsw_grid_cell(grid, "%s", tsw_show_time(ns).text);
}

void tsw_grid_bytes(tsw_grid *grid, double bytes) {
    tsw_grid_cell(grid, "%s", tsw_show_bytes(bytes).text);
}

void tsw_grid_count(tsw_grid *grid, int64_t count) {
    tsw_grid_cell(grid, "%s", tsw_show_count(count).text);
}

void tsw_grid_share(tsw_grid *grid, double fraction) {
    tsw_grid_cell(grid, "%.1f%%", 100 * fraction);
}

typedef struct {
    size_t count;
    size_t width[TSW_GRID_COLUMNS];
    bool left[TSW_GRID_COLUMNS];
} columns;

/* Lays out cells that end with tabs; with no `out`, only widens the columns to fit them. */
static void lay_out(columns *c, const char *cell, tsw_bytes *out) {
    for (size_t at = 0; cell && *cell; at = (at + 1) % c->count) {
        const size_t size = strcspn(cell, "\t"), width = tsw_text_characters(cell, size);
        if (width > c->width[at])
            c->width[at] = width;
        if (out) {
            const int gap = (int)(c->width[at] - width);
            const bool last = at + 1 == c->count;
            tsw_bytes_printf(out, "  %*s%.*s%*s%s", c->left[at] ? 0 : gap, "", (int)size, cell,
                             c->left[at] && !last ? gap : 0, "", last ? "\n" : "");
        }
        cell += size + 1;
    }
}

tsw_status tsw_grid_put(const tsw_grid *grid, size_t left_out, tsw_bytes *out) {
    TSW_SCOPED(tsw_bytes) heads = {0};
    columns c = {0};
    const char *head = grid->heads;
    do {
        c.left[c.count] = *head == '<';
        head += c.left[c.count++];
        const size_t size = strcspn(head, "|");
        tsw_bytes_printf(&heads, "%.*s\t", (int)size, head);
        head += size;
    } while (*head++ && c.count < TSW_GRID_COLUMNS);
    TSW_TRY(tsw_bytes_status(&heads));
    TSW_TRY(tsw_bytes_status(&grid->cells));
    lay_out(&c, grid->cells.data, NULL);
    lay_out(&c, heads.data, out);
    lay_out(&c, grid->cells.data, out);
    if (left_out)
        tsw_bytes_printf(out, "  ... and %s more (-v shows all)\n",
                         tsw_show_count((int64_t)left_out).text);
    return tsw_bytes_status(out);
}

void tsw_grid_release(tsw_grid *grid) {
    tsw_bytes_release(&grid->cells);
}

size_t tsw_width_shown(size_t width, tsw_detail detail) {
    return detail == TSW_DETAIL_VERBOSE ? 0 : width;
}

size_t tsw_rows_shown(size_t rows, tsw_detail detail) {
    if (detail == TSW_DETAIL_VERBOSE)
        return rows;
    /* The summary's sections share one screen; in `stats` each has one to itself. */
    return (size_t)tsw_min((int64_t)rows, detail == TSW_DETAIL_SUMMARY ? 3 : 20);
}

uint32_t *tsw_rows_ranked(const int64_t *values, size_t rows) {
    TSW_OWNED int64_t *keys = tsw_alloc(rows, sizeof *keys);
    uint32_t *order = keys ? tsw_alloc(rows, sizeof *order) : NULL;
    if (!order)
        return NULL;
    for (size_t i = 0; i < rows; i++) {
        keys[i] = ~values[i];
        order[i] = (uint32_t)i;
    }
    if (tsw_sort_pairs(keys, order, rows) == TSW_OK)
        return order;
    tsw_free(order);
    return NULL;
}
