/* Awkward shapes, each of which strains one part of an analysis. Link number i of a run is on node
 * i modulo the node count, so with several nodes a chain changes node at every link. Each shape
 * ends in a `finish` task on node 0. */
#include "bench/legion/run.h"

#include <inttypes.h>
#include <stdio.h>

enum { PERIOD_NS = 20000, FINISH_NS = 1000000, FIRST_LINK = 2 };

static int node_of(const run_plan *run, int64_t link) {
    return (int)(link % run->nodes);
}

static uint64_t link_event(const run_plan *run, int64_t link) {
    return link < 0 ? 0 : event_id(node_of(run, link), FIRST_LINK + link / run->nodes);
}

static uint64_t main_event(void) {
    return event_id(0, 0);
}

/* Every link is launched by `main`, one each nanosecond, before the first one runs. */
static int64_t launched_ns(int64_t link) {
    return START_NS + link;
}

static int64_t slot_ns(const run_plan *run, int64_t link) {
    return launched_ns(run->steps) + PERIOD_NS * (link + 1);
}

/* Links never overlap in time. */
static work link_task(const run_plan *run, int64_t link) {
    uint64_t dice = dice_for(run, 0, link);
    const int64_t ready = slot_ns(run, link), start = ready + roll(&dice, 200, 1000);
    return (work){operation_id(run, node_of(run, link), FIRST_LINK + link / run->nodes),
                  FIRST_CPU + (int)(link / run->nodes % CPUS),
                  {launched_ns(link), ready, start, ready + PERIOD_NS - roll(&dice, 200, 1000)},
                  main_event(),
                  .event = link_event(run, link)};
}

static void put_ends(const run_plan *run, node_state *node, int64_t slots, uint64_t last_event) {
    if (node->log.node != 0)
        return;
    const int64_t launched = launched_ns(run->steps), start = slot_ns(run, slots);
    put_task(node, MAIN,
             &(work){operation_id(run, 0, 0),
                     MAIN_PROCESSOR,
                     {0, 0, 0, launched + 1},
                     .event = main_event()});
    put_task(node, FINISH,
             &(work){operation_id(run, 0, 1),
                     FIRST_CPU,
                     {launched, start, start, start + FINISH_NS},
                     main_event(),
                     last_event,
                     event_id(0, 1)});
}

static void plan_links(run_plan *run, int records_per_link, int64_t critical_links) {
    run->steps = (run->records + records_per_link - 1) / records_per_link;
    run->critical_ns[FINISH] = FINISH_NS;
    for (int64_t link = 0; link < critical_links; link++) {
        const timeline time = link_task(run, link).time;
        run->critical_ns[KERNEL] += time.stop - time.start;
    }
}

/* Each task waits for the one before it. */
static void plan_chain(run_plan *run) {
    plan_links(run, 1, run->records);
}

static void write_chain(const run_plan *run, node_state *node) {
    for (int64_t link = node->log.node; link < run->steps; link += run->nodes) {
        work task = link_task(run, link);
        task.precondition = link_event(run, link - 1);
        put_task(node, KERNEL, &task);
    }
    put_ends(run, node, run->steps, link_event(run, run->steps - 1));
}

/* One task, whose end passes through a chain of triggers. */
static void plan_event_chain(run_plan *run) {
    plan_links(run, 1, 1);
}

static void write_event_chain(const run_plan *run, node_state *node) {
    for (int64_t link = node->log.node; link < run->steps; link += run->nodes) {
        const work task = link_task(run, link);
        if (link == 0)
            put_task(node, KERNEL, &task);
        else
            PUT(&node->log, TRIGGER, task.event, main_event(), link_event(run, link - 1),
                task.time.create);
    }
    put_ends(run, node, 1, link_event(run, run->steps - 1));
}

/* Every task arrives at one barrier. */
static void plan_barrier(run_plan *run) {
    plan_links(run, 2, 0);
}

static void write_barrier(const run_plan *run, node_state *node) {
    for (int64_t link = node->log.node; link < run->steps; link += run->nodes) {
        const work task = link_task(run, link);
        put_task(node, KERNEL, &task);
        PUT(&node->log, ARRIVAL, barrier_id(0), main_event(), task.event, task.time.create);
    }
    put_ends(run, node, run->steps, barrier_id(0));
}

/* Every task is ready at once, and queues for its node's first CPU. */
static void plan_one_processor(run_plan *run) {
    plan_links(run, 1, 0);
}

static void write_one_processor(const run_plan *run, node_state *node) {
    for (int64_t link = node->log.node; link < run->steps; link += run->nodes) {
        work task = link_task(run, link);
        task.processor = FIRST_CPU;
        task.time.ready = task.time.create;
        put_task(node, KERNEL, &task);
    }
    put_ends(run, node, run->steps, link_event(run, run->steps - 1));
}

/* Every task has a name of its own. */
static void plan_names(run_plan *run) {
    plan_links(run, 3, 0);
}

static void write_names(const run_plan *run, node_state *node) {
    for (int64_t link = node->log.node; link < run->steps; link += run->nodes) {
        const work task = link_task(run, link);
        const uint32_t id = (uint32_t)(KERNEL + 1 + link);
        char name[32];
        snprintf(name, sizeof name, "%s#%016" PRIx64, task_names[KERNEL], mix(id));
        put_task_name(node, id, name);
        put_task(node, id, &task);
    }
    put_ends(run, node, run->steps, link_event(run, run->steps - 1));
}

const run_shape chain_shape = {"chain", plan_chain, write_chain};
const run_shape event_chain_shape = {"event-chain", plan_event_chain, write_event_chain};
const run_shape barrier_shape = {"barrier", plan_barrier, write_barrier};
const run_shape one_processor_shape = {"one-processor", plan_one_processor, write_one_processor};
const run_shape names_shape = {"names", plan_names, write_names};
