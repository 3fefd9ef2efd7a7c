/* What the bits of a Realm id say. */
#ifndef TSW_IO_MODEL_EVENT_ID_H
#define TSW_IO_MODEL_EVENT_ID_H

#include <stdbool.h>
#include <stdint.h>

enum { TSW_MAX_NODES = 1 << 16, TSW_GENERATION_MASK = (1 << 20) - 1 };

static inline bool tsw_is_barrier(uint64_t event) {
    return event >> 60 == 2 || event >> 60 == 7;
}

/* The node that owns an event or a barrier. */
static inline uint16_t tsw_event_node(uint64_t event) {
    return (uint16_t)(event >> (event >> 63 ? 47 : 44));
}

/* The node of a processor or a memory. */
static inline uint16_t tsw_resource_node(uint64_t id) {
    return (uint16_t)(id >> 40);
}

#endif
