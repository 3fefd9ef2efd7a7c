/* Rank 0's part of a write: the groups, datasets and attributes. */
#ifndef TSW_IO_HDF5_BUILDER_H
#define TSW_IO_HDF5_BUILDER_H

#include "io/hdf5/library.h"
#include "io/hdf5/plan.h"

typedef struct {
    tsw_h5 id;
    uint64_t digest; /* so far */
} tsw_built;

/* A zeroed one is safe to release. */
typedef struct {
    const tsw_plan *plan;
    tsw_h5_file file;
    tsw_built groups[TSW_GROUP_COUNT];
    tsw_built *columns;
    tsw_built *tables; /* each at the index of its first column */
    tsw_h5 text_type, scalar, group_creation;
    int64_t locked_ns; /* spent in libhdf5, where only one thread can be */
} tsw_builder;

/* Creates everything that the plan names, in the file `fd`. */
tsw_status tsw_builder_start(tsw_builder *builder, const tsw_plan *plan, const char *path, int fd);
/* Stores a piece: packed if its column is chunked. Pieces may come in any order, and from several
 * threads at once. */
tsw_status tsw_builder_put(tsw_builder *builder, tsw_piece piece, const void *data, size_t size,
                           uint64_t digest);
/* Adds the digests, and closes the file. */
tsw_status tsw_builder_finish(tsw_builder *builder);
void tsw_builder_release(tsw_builder *builder);

#endif
