/* Writes one node's log as Legion 25.06 does: binary or ASCII, with the records grouped by type.
 * It shares no code with the reader that it tests. Any failure ends the program. */
#ifndef TSW_BENCH_LEGION_LOG_H
#define TSW_BENCH_LEGION_LOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* In file order. A wait is stored with its owner's type, since it has to follow its owner. */
typedef enum {
    MACHINE,
    ZERO_TIME,
    MAX_DIM,
    META_NAME,
    OPERATION_NAME,
    MAPPER_CALL_NAME,
    RUNTIME_CALL_NAME,
    PROCESSOR,
    MEMORY,
    AFFINITY,
    TASK_NAME,
    VARIANT_NAME,
    MAPPER_NAME,
    PROVENANCE,
    OPERATION,
    MULTI_TASK,
    SLICE_OWNER,
    TASK,
    TASK_WAIT,
    INSTANCE_USE,
    META,
    META_WAIT,
    MESSAGE,
    COPY,
    COPY_PART,
    INSTANCE,
    MAPPER_CALL,
    RUNTIME_CALL,
    MERGER,
    TRIGGER,
    ARRIVAL,
    RECORD_TYPES
} record_type;

typedef struct {
    char *data;
    size_t size;
    size_t capacity;
} buffer;

typedef struct {
    int node;
    bool ascii;
    int64_t clock_ahead_ns; /* added to every timestamp */
    int64_t records;
    buffer groups[RECORD_TYPES];
} node_log;

/* Call once, before any thread writes a record. */
void log_prepare(void);

/* `values` are the fields in declared order, without the one that `text` fills. */
void log_record(node_log *log, record_type type, const char *text, const uint64_t *values);
#define PUT(log, type, ...) log_record(log, type, NULL, (const uint64_t[]){__VA_ARGS__})
#define PUT_TEXT(log, type, text, ...) log_record(log, type, text, (const uint64_t[]){__VA_ARGS__})

/* Writes the file, plain at level 0, and frees the records. */
void log_save(node_log *log, const char *path, int gzip_level);

#endif
