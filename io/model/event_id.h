/* What the bits of a Realm id say. */
#ifndef TSW_IO_MODEL_EVENT_ID_H
#define TSW_IO_MODEL_EVENT_ID_H

#include <stdbool.h>
#include <stdint.h>

enum { TSW_MAX_NODES = 1 << 16, TSW_GENERATION_MASK = (1 << 20) - 1 };

/* The top bits give the sort of thing: 1 for an event, 2 for a barrier (7 up to 20.06), 0x1c for a
 * group of processors and 0x1d for a processor. */
static inline bool tsw_is_event(uint64_t id) {
    return id >> 63;
}

static inline bool tsw_is_barrier(uint64_t id) {
    return id >> 60 == 2 || id >> 60 == 7;
}

static inline bool tsw_is_processor_group(uint64_t id) {
    return id >> 56 == 0x1c;
}

static inline bool tsw_is_processor(uint64_t id) {
    return id >> 56 == 0x1d;
}

/* The node that owns an event or a barrier. */
static inline uint16_t tsw_event_node(uint64_t event) {
    return (uint16_t)(event >> (tsw_is_event(event) ? 47 : 44));
}

/* The node of a processor or a memory. */
static inline uint16_t tsw_resource_node(uint64_t id) {
    return (uint16_t)(id >> 40);
}

/* Its number on that node. */
static inline unsigned tsw_resource_index(uint64_t id) {
    return id & 0xfff;
}

#endif
