/* A simulated run, and the answers that follow from how it was built. Every time is a pure function
 * of the seed, the node and the step, so that each node's log can be written on its own. */
#ifndef TSW_BENCH_LEGION_RUN_H
#define TSW_BENCH_LEGION_RUN_H

#include "bench/legion/log.h"

enum { CPUS = 4, MOST_NORMS = 16, START_NS = 1000000 };

/* A node's processors: two for the runtime, one for the top-level task, and CPUS for its work. */
enum { MAPPING_PROCESSOR, MESSAGE_PROCESSOR, MAIN_PROCESSOR, FIRST_CPU };
enum { PROCESSORS = FIRST_CPU + CPUS };

/* Task ids. In the "names" shape every id from KERNEL on is a kind of its own. */
enum { MAIN, FLUX, UPDATE, NORM, FINISH, KERNEL, TASK_KINDS };
extern const char *const task_names[TASK_KINDS];

typedef struct {
    int nodes;
    int64_t records; /* wanted, over all nodes */
    int64_t steps;   /* of the stencil; 0: as many as `records` asks for */
    uint64_t seed;
    double noise; /* a task's duration varies by up to this fraction either way */
    double scale[TASK_KINDS];
    int norms; /* in each step */
    int straggler;
    double straggler_scale;
    int64_t stall_ns;
    int64_t skew_ns;

    int64_t *step_start_ns;          /* steps + 1 entries */
    int64_t critical_ns[TASK_KINDS]; /* 0 where the shape does not settle it */
} run_plan;

typedef struct {
    int64_t count, total_ns, min_ns, max_ns;
} tally;

typedef struct {
    node_log log;
    tally tasks[TASK_KINDS];
    int64_t busy_ns[PROCESSORS];
    int64_t memory_peak_bytes;
    int64_t messages, copies, copied_bytes;
} node_state;

typedef struct {
    const char *name;
    void (*plan)(run_plan *run);
    void (*write)(const run_plan *run, node_state *node);
} run_shape;

extern const run_shape stencil_shape, chain_shape, event_chain_shape, barrier_shape,
    one_processor_shape, names_shape;

typedef struct {
    int64_t create, ready, start, stop;
} timeline;

typedef struct {
    uint64_t op_id;
    int processor;
    timeline time;
    uint64_t creator, precondition, event;
} work;

/* SplitMix64's output function. */
static inline uint64_t mix(uint64_t value) {
    value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
    return value ^ (value >> 31);
}

static inline uint64_t dice_for(const run_plan *run, int node, int64_t step) {
    return mix(mix(mix(run->seed + 1) + (uint64_t)node) + (uint64_t)step);
}

/* From low up to, but not including, high. */
static inline int64_t roll(uint64_t *dice, int64_t low, int64_t high) {
    *dice += UINT64_C(0x9e3779b97f4a7c15);
    return low + (int64_t)(((unsigned __int128)mix(*dice) * (uint64_t)(high - low)) >> 64);
}

static inline uint64_t processor_id(int node, int index) {
    return UINT64_C(0x1d) << 56 | (uint64_t)node << 40 | (uint64_t)index;
}

static inline uint64_t memory_id(int node) {
    return UINT64_C(0x1e) << 56 | (uint64_t)node << 40;
}

/* As in Realm, a few event slots are used again and again with a rising generation. */
enum { EVENT_SLOTS = 1024 };
static inline uint64_t event_id(int node, int64_t serial) {
    const uint64_t round = (uint64_t)serial / EVENT_SLOTS, order = mix(round);
    const uint64_t slot = ((uint64_t)serial * (order | 1) + (order >> 32)) % EVENT_SLOTS;
    const uint64_t index = slot + EVENT_SLOTS * (round >> 19);
    return UINT64_C(1) << 63 | (uint64_t)node << 47 | index << 20 | (round % (1 << 19) + 1);
}

static inline uint64_t barrier_id(int64_t step) {
    return UINT64_C(2) << 60 | (uint64_t)(step >> 19) << 20 | (uint64_t)(step % (1 << 19) + 1);
}

static inline uint64_t operation_id(const run_plan *run, int node, int64_t serial) {
    return (uint64_t)((serial + 1) * run->nodes + node);
}

int64_t clock_ahead_ns(const run_plan *run, int node);

/* Write the record, and enter it in the answers. A task id above KERNEL counts as KERNEL. */
void put_task_name(node_state *node, uint32_t task, const char *name);
void put_task(node_state *node, uint32_t task, const work *item);

#endif
