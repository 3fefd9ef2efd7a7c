/* Loads one stored table, or some of its rows. Any thread may call. */
#ifndef TSW_IO_HDF5_LOAD_H
#define TSW_IO_HDF5_LOAD_H

#include "io/hdf5/row_set.h"
#include "io/hdf5/stored.h"

/* A stored table, opened by the descriptor of the table that it is to fill. A zeroed one is safe to
 * release. */
typedef struct {
    tsw_table *table;
    tsw_stored group;    /* its id is 0 if the file lacks the table */
    tsw_stored *columns; /* in the descriptor's order; likewise */
    size_t rows;
} tsw_stored_table;

/* Opens a group or a column. It may be absent because the file is older than it, but not because it
 * was removed. */
tsw_status tsw_stored_member(const tsw_stored *group, const char *name, bool is_group,
                             tsw_stored *member);

/* `spelled`: its text is the text itself, and not rows of /trace/strings. */
tsw_status tsw_stored_table_open(tsw_stored_table *stored, const tsw_stored *parent,
                                 tsw_table *table, bool spelled);
void tsw_stored_table_release(tsw_stored_table *stored);

/* The number column of this name; NULL if there is none. */
const tsw_stored *tsw_stored_table_column(const tsw_stored_table *stored, const char *name);

typedef struct {
    int64_t cells[TSW_BLOCK_ROWS];
    int32_t narrow[TSW_BLOCK_ROWS]; /* scratch */
} tsw_integer_block;

/* Reads one block of an integer column of any width. */
tsw_status tsw_stored_integers(const tsw_stored *column, size_t block, tsw_integer_block *out,
                               tsw_bytes *scratch);

typedef struct {
    tsw_strings *strings;
    const tsw_dictionary *dictionary; /* NULL where text is spelled out */
    const tsw_row_set *rows;          /* those to load */
    const tsw_row_set *spans; /* those that were loaded; a reference to another becomes -1 */
} tsw_load_options;

/* Fills the table. Blocks that hold none of the rows are not read. */
tsw_status tsw_stored_table_load(const tsw_stored_table *stored, const tsw_load_options *options);

/* Sets *label to the index of the text among `labels`, or refuses `source`. */
tsw_status tsw_stored_find_label(const tsw_stored *source, const char *const *labels,
                                 const char *text, size_t size, uint32_t *label);

#endif
