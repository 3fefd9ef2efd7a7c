/* Text tables whose columns are as wide as their widest cell. Fill one cell after another, row by
 * row; failure is sticky, and tsw_grid_put reports it. Hold it in a TSW_SCOPED(tsw_grid). */
#ifndef TSW_ENGINE_PRESENT_TEXT_GRID_H
#define TSW_ENGINE_PRESENT_TEXT_GRID_H

#include "engine/present/text/detail.h"

enum { TSW_GRID_COLUMNS = 16, TSW_SCREEN_COLUMNS = 100, TSW_SCREEN_LINES = 40 };

typedef struct {
    const char *heads; /* "Count|<Name": right-aligned, unless the head starts with < */
    tsw_bytes cells;   /* each ends with a tab */
} tsw_grid;

void tsw_grid_cell(tsw_grid *grid, const char *format, ...) TSW_PRINTF(2);
/* Text from a log, cut to `most` characters unless that is 0. */
void tsw_grid_text(tsw_grid *grid, const char *text, size_t most);
/* The same for a source line or call path, whose end says more than its start. */
void tsw_grid_tail(tsw_grid *grid, const char *text, size_t most);
void tsw_grid_time(tsw_grid *grid, double ns);
void tsw_grid_bytes(tsw_grid *grid, double bytes);
void tsw_grid_count(tsw_grid *grid, int64_t count);
void tsw_grid_share(tsw_grid *grid, double fraction);

/* `left_out` rows did not fit, and a last line says so. */
tsw_status tsw_grid_put(const tsw_grid *grid, size_t left_out, tsw_bytes *out);
void tsw_grid_release(tsw_grid *grid);

/* The cut of tsw_grid_tail, within a line. */
void tsw_put_tail(tsw_bytes *out, const char *text, size_t most);
/* Breaks text that is safe for a terminal at its spaces, and indents all lines but the first. */
void tsw_put_paragraph(tsw_bytes *out, const char *text, int indent);

/* The width to cut a name to; 0 where all is asked for. */
size_t tsw_width_shown(size_t width, tsw_detail detail);
/* How many of a list's rows to show. */
size_t tsw_rows_shown(size_t rows, tsw_detail detail);
/* The rows by falling value, and else in their order; NULL if memory ran out. Free it with
 * tsw_free. */
uint32_t *tsw_rows_ranked(const int64_t *values, size_t rows);

#endif
