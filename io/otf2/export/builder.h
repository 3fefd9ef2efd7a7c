/* The definitions of an archive that is derived from another format. Failure is sticky: define
 * freely, and tsw_otf2_builder_save reports it. Ids count from 0 within each sort. */
#ifndef TSW_IO_OTF2_EXPORT_BUILDER_H
#define TSW_IO_OTF2_EXPORT_BUILDER_H

#include "io/otf2/export/writer.h"

typedef struct {
    tsw_model model;
    tsw_map strings; /* our text to its id */
    uint64_t next[TSW_REFERENCE_SORTS];
    tsw_status status;
} tsw_otf2_builder;

/* Defines the clock, the machine, and for each of the run's nodes a process whose id is its row. */
tsw_status tsw_otf2_builder_start(tsw_otf2_builder *builder, const tsw_model *run,
                                  uint64_t ticks_per_second, const char *description);
void tsw_otf2_builder_release(tsw_otf2_builder *builder);

uint64_t tsw_otf2_builder_string(tsw_otf2_builder *builder, const char *format, ...) TSW_PRINTF(2);

/* Adds a definition whose first field is its id, which this sets and returns. */
uint64_t tsw_otf2_builder_add(tsw_otf2_builder *builder, tsw_otf2_definition_kind kind,
                              uint64_t *fields, size_t count);
#define TSW_OTF2_DEFINE(builder, name, ...)                                     \
    tsw_otf2_builder_add(builder, TSW_DEF_##name, (uint64_t[]){0, __VA_ARGS__}, \
                         sizeof((uint64_t[]){0, __VA_ARGS__}) / sizeof(uint64_t))

/* A metric member that is a number of bytes until the next sample. */
uint64_t tsw_otf2_builder_byte_metric(tsw_otf2_builder *builder, const char *name,
                                      const char *description);
enum { TSW_OTF2_METRIC_CLASS = 0 }; /* an export defines only one */
/* Adds a location that records that class for a process. Its events name the class itself: an
 * instance would say no more, and ViTE crashes on one. */
void tsw_otf2_builder_metric_location(tsw_otf2_builder *builder, uint64_t name, uint64_t process);

/* Fills in the content's definitions, and writes it. */
tsw_status tsw_otf2_builder_save(const tsw_otf2_builder *builder, tsw_job *job,
                                 tsw_otf2_content content, const char *path);

#define TSW_EMIT(write, sink, name, timestamp, ...)                                      \
    (write)(sink, &(tsw_otf2_event){TSW_ON_##name, timestamp, (uint64_t[]){__VA_ARGS__}, \
                                    sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t)})

#endif
