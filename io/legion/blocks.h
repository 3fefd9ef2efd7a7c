/* Decodes one log on many threads. The decoder frames a large buffer in order, and passes the
 * records of work, waits, events and operations here. They are cut into blocks; each block is
 * decoded as a task, into a loader of its own; and those rows are then appended to the log's. The
 * shard is the same as if one thread had decoded it, but for the order of its tracks and kinds. */
#ifndef TSW_IO_LEGION_BLOCKS_H
#define TSW_IO_LEGION_BLOCKS_H

#include "io/legion/loader.h"

/* A block and its rows fit in the L2 cache, so copying the rows once more costs little. */
enum { TSW_BLOCK_BYTES = 256 << 10 };

/* Records that lie end to end, and their handler. */
typedef struct {
    tsw_handler handler;
    tsw_record first;
    size_t count;
    int64_t offset;
} tsw_record_run;

/* For one log. A zeroed one is empty. */
typedef struct {
    bool takes[TSW_RECORD_COUNT]; /* the types that need nothing of what the decoder takes itself */
    TSW_VEC(tsw_record_run) runs;
    TSW_VEC(struct tsw_block) blocks; /* kept from one buffer to the next, with their memory */
    size_t used;                      /* blocks that have runs */
    int64_t last_offset;              /* in the log, of the last of those */
} tsw_blocks;

/* Sets `takes`. */
void tsw_blocks_choose_types(tsw_blocks *blocks, const tsw_preamble *preamble);
/* The log's node must be known, since it decides which events are foreign. */
tsw_status tsw_blocks_add(tsw_blocks *blocks, const tsw_loader *log, tsw_record_run run);
/* Decodes all that was added. Call it while their bytes are still there. */
tsw_status tsw_blocks_decode(tsw_blocks *blocks, tsw_loader *log);
void tsw_blocks_release(tsw_blocks *blocks);

#endif
