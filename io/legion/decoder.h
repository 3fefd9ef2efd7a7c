/* Finds the records in the bytes of a binary log. They have no lengths and no marks between them,
 * so this goes in order; each run of records of one layout goes to its handler in one call. */
#ifndef TSW_IO_LEGION_DECODER_H
#define TSW_IO_LEGION_DECODER_H

#include "io/legion/blocks.h"

/* Set the first six members and zero the rest. */
typedef struct {
    tsw_job *job;
    tsw_names *names;
    const tsw_input *input;
    size_t input_index; /* among the inputs of all ranks */
    tsw_shards *shards; /* receives one for each log */
    bool has_spare_threads;

    int32_t text_node_plus_one; /* set for a text log's transcript */
    int64_t records;            /* in the logs that have ended */
    bool stopped;               /* --nodes leaves the rest out, or it is beyond saving */

    tsw_preamble preamble;
    tsw_loader loader;
    tsw_blocks blocks;
    bool in_blocks; /* the current buffer is large enough for them */
    enum { TSW_BETWEEN_LOGS, TSW_IN_RECORDS, TSW_IN_DAMAGE } state;
    int64_t position, lost_at;
} tsw_decoder;

/* A tsw_consumer. */
tsw_status tsw_decoder_take(void *decoder, const char *data, size_t size, bool last, size_t *used);
/* Ends the current log, and moves its shard to `shards`. A `plain` file has no trailer of its own
 * to show that it is whole. */
tsw_status tsw_decoder_end(tsw_decoder *decoder, bool damaged, bool plain);
void tsw_decoder_release(tsw_decoder *decoder);

#endif
