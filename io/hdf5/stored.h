/* Reads the parts of a file that is not trusted. Nothing here follows a link, opens another file,
 * loads a filter, or believes a size that the file is too small to hold. Any thread may call. */
#ifndef TSW_IO_HDF5_STORED_H
#define TSW_IO_HDF5_STORED_H

#include "io/hdf5/layout.h"
#include "io/hdf5/library.h"
#include "kernels/base/bytes.h"

enum {
    TSW_BLOCKS_PER_TASK = 8, /* they share their scratch memory */
    TSW_DEFLATE_RATIO = 1032 /* the most that deflate can achieve */
};

/* A zeroed one is safe to release. */
typedef struct {
    tsw_h5_file h5;
    bool open;
} tsw_stored_file;

/* An open group or dataset. A zeroed one is safe to release. */
typedef struct {
    tsw_h5_file *file;
    char path[160];
    tsw_h5 id; /* 0 if there is no such member */
    bool is_group;

    /* For a dataset. */
    size_t rows;
    tsw_type type;     /* a number type or TEXT; I64 or F64 for numbers of any other size */
    size_t text_width; /* or H5T_VARIABLE */
    size_t chunk_rows; /* 0 unless it is chunked as we write it */
} tsw_stored;

/* Opens the file and its root, and refuses another program's file or a newer format. */
tsw_status tsw_stored_file_open(tsw_stored_file *file, const char *path, tsw_stored *root);
void tsw_stored_file_release(tsw_stored_file *file);

tsw_status tsw_stored_open(const tsw_stored *group, const char *name, tsw_stored *member);
void tsw_stored_release(tsw_stored *object);

/* TSW_E_INPUT, with the place and the way out around `problem`. */
tsw_status tsw_stored_refuse(const tsw_stored *object, const char *problem);
/* TSW_OK if the last calls to libhdf5 worked, or else a refusal with its reason. */
tsw_status tsw_stored_outcome(const tsw_stored *object, bool worked);

typedef tsw_status (*tsw_text_visitor)(void *context, size_t row, const char *text, size_t size);

bool tsw_stored_has(const tsw_stored *object, const char *attribute);
/* Reads an attribute of one integer as I64 or U64. */
tsw_status tsw_stored_integer(const tsw_stored *object, const char *attribute, tsw_type type,
                              void *value);
/* Visits each text of an attribute. */
tsw_status tsw_stored_labels(const tsw_stored *object, const char *attribute,
                             tsw_text_visitor visit, void *context);

/* Both read the rows of one block of TSW_BLOCK_ROWS. `cells` is where the block's first one goes.
 */
tsw_status tsw_stored_numbers(const tsw_stored *column, size_t block, tsw_type type, void *cells,
                              tsw_bytes *scratch);
tsw_status tsw_stored_texts(const tsw_stored *column, size_t block, tsw_text_visitor visit,
                            void *context);

static inline size_t tsw_stored_block_rows(const tsw_stored *column, size_t block) {
    const size_t left = column->rows - block * TSW_BLOCK_ROWS;
    return left < TSW_BLOCK_ROWS ? left : TSW_BLOCK_ROWS;
}

#endif
