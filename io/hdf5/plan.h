/* What a write will put in the file, column by column, and which rank packs which chunk. A chunk
 * belongs to the rank that holds its first row, so the file does not depend on the rank count. */
#ifndef TSW_IO_HDF5_PLAN_H
#define TSW_IO_HDF5_PLAN_H

#include "io/hdf5/layout.h"
#include "io/model/job.h"
#include "kernels/base/memory.h"

typedef enum {
    TSW_FORM_EMPTY,
    TSW_FORM_COMPACT, /* one small piece, kept unpacked in the dataset's header */
    TSW_FORM_CHUNKED,
    TSW_FORM_RAGGED /* text of variable length, which libhdf5 packs itself */
} tsw_form;

typedef struct {
    tsw_group group;
    const tsw_table *table;
    size_t index;       /* of the column in its table */
    size_t table_start; /* where the table's first column is in the plan */

    tsw_type type; /* in the file: a number type, or TEXT for the text itself */
    tsw_form form;
    size_t width; /* bytes in a cell */
    size_t chunk_rows;

    size_t rows;      /* over all ranks */
    size_t first_row; /* of this rank's */
    size_t own_rows;
    int64_t row_shift;  /* added to ROW cells */
    tsw_bytes received; /* later ranks' cells that fill this rank's last chunk */
} tsw_planned;

typedef struct {
    uint32_t column;
    uint32_t chunk;
} tsw_piece;

/* A zeroed one is safe to release. */
typedef struct {
    const tsw_model *model;
    bool with_trace;
    TSW_VEC(tsw_planned) columns; /* table by table; /trace is first, and alike on all ranks */
    TSW_VEC(tsw_piece) pieces;    /* this rank's */
    tsw_bytes empty_tables[TSW_GROUP_COUNT]; /* for the attribute TSW_EMPTY_TABLES */
    tsw_dictionary dictionary;
    int32_t *row_of_text; /* in the dictionary, by id */
} tsw_plan;

/* Collective. */
tsw_status tsw_plan_make(tsw_plan *plan, tsw_job *job);
void tsw_plan_release(tsw_plan *plan);

static inline const tsw_column_info *tsw_planned_info(const tsw_planned *column) {
    return &column->table->info->columns[column->index];
}

/* One of this rank's chunks as the file holds it, padded to chunk_rows; NULL if memory fails. It is
 * in the table itself or in `scratch`. *digest is the part that its cells add to the column's. */
const void *tsw_plan_chunk(const tsw_plan *plan, tsw_piece piece, tsw_bytes *scratch,
                           uint64_t *digest);

#endif
