/* Writes an archive through libotf2, one location to a task. */
#ifndef TSW_IO_OTF2_EXPORT_WRITER_H
#define TSW_IO_OTF2_EXPORT_WRITER_H

#include "io/model/job.h"
#include "io/otf2/catalog.h"
#include "kernels/base/memory.h"

typedef struct {
    const tsw_model *definitions; /* only its otf2_properties and definitions are used */
    bool renumber;                /* the definitions, and all that refers to them */
    bool fit_clock;               /* to the events; otherwise its range is only ever widened */
    /* Hands a location's events to `write`, in order. Called from many threads. */
    tsw_status (*produce)(void *context, uint64_t location, tsw_otf2_visitor write, void *sink);
    void *context;
    const char *slice; /* if it is one, of what; set by tsw_otf2_save */
} tsw_otf2_content;

/* Writes FOLDER/NAME.otf2 and what goes with it. `shown` is the path for messages. */
tsw_status tsw_otf2_write(const tsw_otf2_content *content, const char *folder, const char *name,
                          const char *shown);

/* Writes the content where the user asked for it, whole or not at all. */
tsw_status tsw_otf2_save(tsw_job *job, tsw_otf2_content content, const char *path);

/* A paradigm may have one list of locations, and no communicator may name it. Where that is not so,
 * its lists become subsets of a new one. */
typedef struct {
    TSW_VEC(uint64_t) words; /* the new group's; empty if none is needed */
    tsw_map places;          /* of its members */
} tsw_otf2_list;

/* Gives each sort of definition the ids 0, 1, 2, ..., as strict readers want them. */
typedef struct {
    const tsw_otf2_catalog *catalog;
    uint32_t *ids;                      /* by definition */
    tsw_otf2_list lists[UINT8_MAX + 1]; /* by paradigm */
} tsw_otf2_numbering;

tsw_status tsw_otf2_numbering_build(tsw_otf2_numbering *numbering, const tsw_otf2_catalog *catalog);
void tsw_otf2_numbering_release(tsw_otf2_numbering *numbering);
/* These change a copy of a record's words. What refers to nothing becomes undefined. */
void tsw_otf2_renumber_event(const tsw_otf2_numbering *numbering, const tsw_otf2_event *event,
                             uint64_t *words);
void tsw_otf2_renumber_definition(const tsw_otf2_numbering *numbering, size_t row, uint64_t *words);

/* The exports of runs that were not read from OTF2. */
tsw_status tsw_otf2_export_spans(tsw_job *job, const char *path);
tsw_status tsw_otf2_export_heap(tsw_job *job, const char *path);

#endif
