/* Look-ups into an archive's stored definitions. Read-only once built, so threads share one. It
 * borrows from the model, whose definitions must not change meanwhile. */
#ifndef TSW_IO_OTF2_CATALOG_H
#define TSW_IO_OTF2_CATALOG_H

#include "io/otf2/records.h"
#include "kernels/base/map.h"
#include "kernels/base/numbers.h"

typedef struct {
    const tsw_model *model;
    size_t *first_word;                   /* of each definition */
    tsw_map rows[TSW_REFERENCE_SORTS];    /* id to definition; of two with one id, the first */
    const uint64_t *ranks[UINT8_MAX + 1]; /* by paradigm, the group that lists its ranks */
    const uint64_t *clock;                /* NULL if there is no usable one */
    uint64_t ticks_per_second;
    uint64_t whole_ns, fraction_ns; /* a tick, in 64.64 fixed point */
    int64_t duplicates;
} tsw_otf2_catalog;

enum { TSW_NS_PER_SECOND = 1000000000 };

/* The places of the fields that several files need. */
enum { TSW_CLOCK_RESOLUTION, TSW_CLOCK_OFFSET, TSW_CLOCK_LENGTH, TSW_CLOCK_DATE };
enum { TSW_LOCATION_TYPE = 2, TSW_LOCATION_EVENTS, TSW_LOCATION_GROUP };
enum { TSW_COMM_GROUP = 2, TSW_COMM_OTHER_GROUP };
enum { TSW_CONTEXT_REGION = 1, TSW_CONTEXT_PARENT = 3 };
enum { TSW_GROUP_TYPE = 2, TSW_GROUP_PARADIGM, TSW_GROUP_FLAGS, TSW_GROUP_SIZE, TSW_GROUP_MEMBERS };

/* The type of a group that lists a paradigm's ranks as processes. It is newer than libotf2 3.0. */
enum { TSW_GROUP_OF_PROCESSES = 7 };

tsw_status tsw_otf2_catalog_build(tsw_otf2_catalog *catalog, const tsw_model *model);
void tsw_otf2_catalog_release(tsw_otf2_catalog *catalog);

static inline const uint64_t *tsw_otf2_fields(const tsw_otf2_catalog *catalog, size_t row) {
    return catalog->model->trace.otf2_definition_words.word + catalog->first_word[row];
}

/* The fields of the definition with this id, or NULL. */
static inline const uint64_t *tsw_otf2_find(const tsw_otf2_catalog *catalog, tsw_otf2_field sort,
                                            uint64_t id) {
    const int64_t row = tsw_map_get(&catalog->rows[sort], id);
    return row < 0 ? NULL : tsw_otf2_fields(catalog, (size_t)row);
}

/* Empty if the string, or the definition to be named, is not defined. */
tsw_text tsw_otf2_text(const tsw_otf2_catalog *catalog, uint64_t string);
tsw_text tsw_otf2_name(const tsw_otf2_catalog *catalog, tsw_otf2_field sort, uint64_t id);

#define TSW_OTF2_TRIMMED "TRACESWEEP::TRIMMED" /* a property that marks a slice */

/* The value of a property of the archive, or "". */
const char *tsw_otf2_property(const tsw_model *model, const char *name);
/* Whether the name of the archive's creator begins so. */
bool tsw_otf2_created_by(const tsw_model *model, const char *tracer);
tsw_status tsw_otf2_set_property(tsw_model *model, const char *name, const char *value);

/* Rounds to the nearest nanosecond, within TSW_TIME_LIMIT / 2, which leaves room for an offset. */
static inline int64_t tsw_otf2_ns(const tsw_otf2_catalog *catalog, uint64_t origin,
                                  uint64_t timestamp) {
    /* Most tracers count nanoseconds. */
    if (catalog->ticks_per_second == TSW_NS_PER_SECOND && timestamp >= origin &&
        timestamp - origin < TSW_TIME_LIMIT / 2)
        return (int64_t)(timestamp - origin);
    const uint64_t ticks = timestamp >= origin ? timestamp - origin : origin - timestamp;
    const unsigned __int128 ns =
        (unsigned __int128)ticks * catalog->whole_ns +
        (((unsigned __int128)ticks * catalog->fraction_ns + (UINT64_C(1) << 63)) >> 64);
    const int64_t size = ns < TSW_TIME_LIMIT / 2 ? (int64_t)ns : TSW_TIME_LIMIT / 2;
    return timestamp >= origin ? size : -size;
}

#endif
