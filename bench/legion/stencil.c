/* The usual shape: a stencil code on a ring of nodes, with about the mix of records of a real one.
 *
 * In each step `main` launches the work and waits on a barrier. Meta tasks map it. A `flux` on each
 * CPU feeds a halo copy to the right; each `update` needs its own flux and the halo from the left;
 * the `norm` tasks follow all updates. A message to the right then arrives at the barrier. Beside
 * this the runtime chatters, and is done long before it could delay anything. No task ever queues
 * behind another, so the critical path has one right answer. */
#include "bench/legion/run.h"

#include <err.h>
#include <stdlib.h>

enum { MAPPINGS = 2 * CPUS + 1, CHORES = 32, CHATS = 2 * CHORES, TRIGGERS_PER_CHAT = 3 };
enum { RECORDS_PER_STEP = 441, FIELD_BYTES = 64 << 20, SCRATCH_NS = 100000 };
static const int64_t usual_ns[] = {
    [FLUX] = 4000000, [UPDATE] = 2000000, [NORM] = 400000, [FINISH] = 1000000};

enum { MAP_TASK, CLOSE_STEP, FIRST_CHORE, ARRIVE = FIRST_CHORE + 3, FIRST_CHAT, META_KINDS = 9 };
static const char *const meta_names[META_KINDS] = {
    "Trigger Task Mapping", "Deferred Completion",   "Scheduler",
    "Trigger Ready",        "Deferred Commit",       "Send Barrier Arrival",
    "Send Equivalence Set", "Send Remote Reference", "Send Collective Result"};

/* The events, and the operations, of one step. Those of the whole run take the place of step -1. */
enum {
    E_MAP,
    E_FLUX = E_MAP + MAPPINGS,
    E_UPDATE = E_FLUX + CPUS,
    E_NORM = E_UPDATE + CPUS,
    E_COPY = E_NORM + MOST_NORMS,
    E_SLICE = E_COPY + CPUS,
    E_LAUNCH = E_SLICE + MAPPINGS,
    OPERATION_SLOTS = E_LAUNCH + 3,
    E_HALO = OPERATION_SLOTS,
    E_INPUTS = E_HALO + CPUS,
    E_UPDATED = E_INPUTS + CPUS,
    E_SCRATCH,
    E_CLOSE,
    E_ARRIVE,
    E_CHORE,
    E_CHORE_INPUTS = E_CHORE + CHORES,
    E_CHAT = E_CHORE_INPUTS + CHORES,
    E_CHAT_TRIGGER = E_CHAT + CHATS
};
enum { WHOLE_RUN = -1, E_MAIN = 0, E_FINISH, E_FIELD };

typedef struct {
    int node;
    int64_t step;
    uint64_t dice;
    int64_t woken_ns, resumed_ns, blocked_ns; /* main */
    timeline map[MAPPINGS], flux[CPUS], copy[CPUS], chore[CHORES];

    /* What also depends on the left neighbour. */
    timeline update[CPUS], norm[MOST_NORMS], close;
    int last_cpu;
    int64_t done_ns;
    timeline arrive; /* on the right neighbour */
} step_times;

static int left_of(const run_plan *run, int node) {
    return (node + run->nodes - 1) % run->nodes;
}

static int right_of(const run_plan *run, int node) {
    return (node + 1) % run->nodes;
}

static uint64_t event_at(int node, int64_t step, int slot) {
    return event_id(node, (step + 1) * EVENT_SLOTS + slot);
}

static uint64_t event_of(const step_times *times, int slot) {
    return event_at(times->node, times->step, slot);
}

static uint64_t operation_at(const run_plan *run, int node, int64_t step, int slot) {
    return operation_id(run, node, (step + 1) * OPERATION_SLOTS + slot);
}

static int64_t later(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Work that is created at one time, and may start once its inputs and its processor are there. */
static timeline schedule(uint64_t *dice, int64_t create, int64_t inputs_ns, int64_t free_ns,
                         int64_t duration) {
    const int64_t ready = later(create, inputs_ns) + roll(dice, 250, 700);
    const int64_t start = later(ready, free_ns) + roll(dice, 500, 2000);
    return (timeline){create, ready, start, start + duration};
}

static int64_t task_duration(const run_plan *run, step_times *times, int task) {
    const double draw = (double)roll(&times->dice, -1000000, 1000001) / 1e6;
    double duration = (double)usual_ns[task] * run->scale[task] * (1 + run->noise * draw);
    if (task == FLUX && times->node == run->straggler)
        duration *= run->straggler_scale;
    if (task == FLUX && times->node == 0 && times->step == run->steps / 2)
        duration += (double)run->stall_ns;
    return (int64_t)duration;
}

static void time_first_half(const run_plan *run, int node, int64_t step, step_times *t) {
    t->node = node;
    t->step = step;
    t->dice = dice_for(run, node, step);
    t->woken_ns = run->step_start_ns[step] + roll(&t->dice, 5000, 20000);
    t->resumed_ns = t->woken_ns + roll(&t->dice, 1000, 4000);
    int64_t now = t->resumed_ns, free_ns = 0;
    for (int i = 0; i < MAPPINGS; i++) {
        now += roll(&t->dice, 2000, 6000);
        t->map[i] = schedule(&t->dice, now, 0, free_ns, roll(&t->dice, 12000, 24000));
        free_ns = t->map[i].stop;
    }
    t->blocked_ns = now + 2000;
    for (int cpu = 0; cpu < CPUS; cpu++) {
        const int64_t mapped = t->map[cpu].stop, duration = task_duration(run, t, FLUX);
        t->flux[cpu] = schedule(&t->dice, mapped - 900, 0, 0, duration);
        t->copy[cpu] =
            schedule(&t->dice, mapped - 400, t->flux[cpu].stop, 0, roll(&t->dice, 40000, 90000));
    }
    now = t->map[MAPPINGS - 1].start;
    for (int i = 0; i < CHORES; i++) {
        now += roll(&t->dice, 100, 300);
        t->chore[i] = schedule(&t->dice, now, i < 2 ? 0 : t->chore[i - 1].stop, free_ns,
                               roll(&t->dice, 2000, 6000));
        free_ns = t->chore[i].stop;
    }
}

static int64_t sent_ns(const timeline *sender) {
    return sender->stop - 500;
}

static void time_second_half(const run_plan *run, const step_times *left, step_times *t) {
    t->last_cpu = 0;
    for (int cpu = 0; cpu < CPUS; cpu++) {
        const int64_t duration = task_duration(run, t, UPDATE);
        t->update[cpu] = schedule(&t->dice, t->map[CPUS + cpu].stop - 900,
                                  later(t->flux[cpu].stop, left->copy[cpu].stop), 0, duration);
        if (t->update[cpu].stop > t->update[t->last_cpu].stop)
            t->last_cpu = cpu;
    }
    t->done_ns = t->update[t->last_cpu].stop;
    for (int i = 0; i < run->norms; i++) {
        const int64_t duration = task_duration(run, t, NORM);
        t->norm[i] = schedule(&t->dice, t->map[MAPPINGS - 1].stop - 900, t->done_ns, 0, duration);
        t->done_ns = t->norm[i].stop;
    }
    const int64_t chores_done = t->chore[CHORES - 1].stop;
    t->close = schedule(&t->dice, chores_done - 700, 0, chores_done, 0);
    t->close.stop = t->done_ns + roll(&t->dice, 6000, 9000);
    const int64_t received = sent_ns(&t->close) + roll(&t->dice, 8000, 30000);
    t->arrive = schedule(&t->dice, received, 0, 0, roll(&t->dice, 2000, 4000));
}

static int64_t span_ns(const timeline *time) {
    return time->stop - time->start;
}

static void time_step(const run_plan *run, int node, int64_t step, step_times *left,
                      step_times *self) {
    time_first_half(run, left_of(run, node), step, left);
    time_first_half(run, node, step, self);
    time_second_half(run, left, self);
}

static void add_critical_tasks(run_plan *run, const step_times *left, const step_times *self) {
    const int cpu = self->last_cpu;
    const step_times *source = left->copy[cpu].stop > self->flux[cpu].stop ? left : self;
    run->critical_ns[FLUX] += span_ns(&source->flux[cpu]);
    run->critical_ns[UPDATE] += span_ns(&self->update[cpu]);
    for (int i = 0; i < run->norms; i++)
        run->critical_ns[NORM] += span_ns(&self->norm[i]);
}

static void plan_stencil(run_plan *run) {
    if (!run->steps)
        run->steps =
            later(1, (run->records / run->nodes + RECORDS_PER_STEP / 2) / RECORDS_PER_STEP);
    run->step_start_ns = calloc((size_t)run->steps + 1, sizeof *run->step_start_ns);
    if (!run->step_start_ns)
        err(1, "planning the steps");
    run->step_start_ns[0] = START_NS;
    for (int64_t step = 0; step < run->steps; step++) {
        step_times left, self;
        int last_node = 0;
        for (int node = 0; node < run->nodes; node++) {
            time_step(run, node, step, &left, &self);
            if (sent_ns(&self.arrive) > run->step_start_ns[step + 1]) {
                run->step_start_ns[step + 1] = sent_ns(&self.arrive);
                last_node = node;
            }
        }
        time_step(run, last_node, step, &left, &self);
        add_critical_tasks(run, &left, &self);
    }
    run->critical_ns[FINISH] = usual_ns[FINISH];
}

static void put_meta(node_state *node, int kind, const work *item) {
    const timeline *time = &item->time;
    PUT(&node->log, META, item->op_id, kind, processor_id(node->log.node, item->processor),
        time->create, time->ready, time->start, time->stop, item->creator, item->precondition,
        item->event);
    node->busy_ns[item->processor] += span_ns(time);
}

/* With one node there is nobody to write to, and the same work is a meta task. */
static void put_message(const run_plan *run, node_state *node, int kind, const step_times *sender,
                        int64_t spawn_ns, const work *item) {
    if (run->nodes == 1) {
        work local = *item;
        local.time.create = spawn_ns;
        put_meta(node, kind, &local);
        return;
    }
    const timeline *time = &item->time;
    spawn_ns += clock_ahead_ns(run, sender->node) - node->log.clock_ahead_ns;
    PUT(&node->log, MESSAGE, item->op_id, kind, processor_id(node->log.node, item->processor),
        spawn_ns, time->create, time->ready, time->start, time->stop, item->creator, 0,
        item->event);
    node->busy_ns[item->processor] += span_ns(time);
    node->messages++;
}

static void put_mapping(const run_plan *run, node_state *node, step_times *t, int index) {
    node_log *log = &node->log;
    const int task = FLUX + index / CPUS;
    const uint64_t launch = operation_at(run, t->node, t->step, E_LAUNCH + index / CPUS);
    const uint64_t slice = operation_at(run, t->node, t->step, E_SLICE + index);
    const uint64_t processor = processor_id(t->node, MAPPING_PROCESSOR);
    const uint64_t event = event_of(t, E_MAP + index);
    if (index % CPUS == 0) {
        PUT(log, OPERATION, launch, operation_at(run, t->node, WHOLE_RUN, E_MAIN), 0, task);
        PUT(log, MULTI_TASK, launch, task);
    }
    PUT(log, SLICE_OWNER, launch, slice);
    put_meta(node, MAP_TASK,
             &(work){slice, MAPPING_PROCESSOR, t->map[index], event_at(t->node, WHOLE_RUN, E_MAIN),
                     0, event});
    int64_t now = t->map[index].start;
    for (int call = 0; call < 2; call++) {
        const int64_t start = now + roll(&t->dice, 300, 900);
        now = start + roll(&t->dice, 2000, 4000);
        PUT(log, MAPPER_CALL, 0, processor_id(t->node, FIRST_CPU), call, slice, start, now,
            processor, event);
        if (call == 1 || index % 2)
            PUT(log, RUNTIME_CALL, 0, start + roll(&t->dice, 200, 900),
                now - roll(&t->dice, 200, 900), processor, event);
    }
}

/* The task in event slot `slot`, mapped by mapping number `mapping`. */
static void put_point(const run_plan *run, node_state *node, const step_times *t, int slot,
                      int mapping, const timeline *time, uint64_t precondition) {
    const int task = FLUX + mapping / CPUS;
    const uint64_t op_id = operation_at(run, t->node, t->step, slot);
    PUT(&node->log, OPERATION, op_id, operation_at(run, t->node, WHOLE_RUN, E_MAIN), 0, task);
    PUT(&node->log, SLICE_OWNER, operation_at(run, t->node, t->step, E_SLICE + mapping), op_id);
    for (int field = 0; field < 2; field++)
        PUT(&node->log, INSTANCE_USE, event_at(t->node, WHOLE_RUN, E_FIELD + field), op_id, field,
            field + 1);
    put_task(node, task,
             &(work){op_id, FIRST_CPU + mapping % CPUS, *time, event_of(t, E_MAP + mapping),
                     precondition, event_of(t, slot)});
}

static void put_halo(const run_plan *run, node_state *node, step_times *t, int cpu) {
    const int target = right_of(run, t->node);
    const timeline *time = &t->copy[cpu];
    const int64_t bytes = 4096 * roll(&t->dice, 16, 64);
    const uint64_t event = event_of(t, E_COPY + cpu), mapper = event_of(t, E_MAP + cpu);
    PUT(&node->log, COPY, operation_at(run, t->node, t->step, E_FLUX + cpu), bytes, time->create,
        time->ready, time->start, time->stop, mapper, event_of(t, E_FLUX + cpu), event, 0);
    PUT(&node->log, COPY_PART, memory_id(t->node), memory_id(target), 1, 2,
        event_at(t->node, WHOLE_RUN, E_FIELD), event_at(target, WHOLE_RUN, E_FIELD + 1), event, 1,
        0);
    PUT(&node->log, TRIGGER, event_of(t, E_HALO + cpu), mapper, event, time->create + 100);
    node->copies++;
    node->copied_bytes += bytes;
}

static void put_instance(node_state *node, uint64_t event, int64_t bytes, const work *owner) {
    const int at = node->log.node;
    const uint64_t id =
        UINT64_C(1) << 62 | (uint64_t)at << 46 | (uint64_t)at << 30 | (event >> 20) % EVENT_SLOTS;
    PUT(&node->log, INSTANCE, event, id, memory_id(at), bytes, owner->op_id, owner->time.create,
        owner->time.ready, owner->time.stop, owner->creator);
}

static void put_scratch(const run_plan *run, node_state *node, step_times *t) {
    const int64_t bytes = 4096 * roll(&t->dice, 1, 4096), create = t->flux[0].create;
    put_instance(node, event_of(t, E_SCRATCH), bytes,
                 &(work){.op_id = operation_at(run, t->node, t->step, E_FLUX),
                         .time = {create, create + 100, 0, t->flux[0].stop + SCRATCH_NS},
                         .creator = event_of(t, E_MAP)});
    node->memory_peak_bytes = later(node->memory_peak_bytes, INT64_C(2) * FIELD_BYTES + bytes);
}

/* Returns the event that marks the end of the step's tasks. */
static uint64_t put_tasks(const run_plan *run, node_state *node, const step_times *left,
                          step_times *t) {
    for (int i = 0; i < MAPPINGS; i++)
        put_mapping(run, node, t, i);
    for (int cpu = 0; cpu < CPUS; cpu++) {
        put_point(run, node, t, E_FLUX + cpu, cpu, &t->flux[cpu], 0);
        put_halo(run, node, t, cpu);
        PUT(&node->log, MERGER, event_of(t, E_INPUTS + cpu), event_of(t, E_MAP + CPUS + cpu),
            t->update[cpu].create - 200, event_of(t, E_FLUX + cpu), event_of(left, E_HALO + cpu), 0,
            0);
        put_point(run, node, t, E_UPDATE + cpu, CPUS + cpu, &t->update[cpu],
                  event_of(t, E_INPUTS + cpu));
    }
    uint64_t done = event_of(t, E_UPDATED);
    PUT(&node->log, MERGER, done, event_of(t, E_MAP + MAPPINGS - 1),
        t->map[MAPPINGS - 1].stop - 1100, event_of(t, E_UPDATE), event_of(t, E_UPDATE + 1),
        event_of(t, E_UPDATE + 2), event_of(t, E_UPDATE + 3));
    for (int i = 0; i < run->norms; i++) {
        put_point(run, node, t, E_NORM + i, MAPPINGS - 1, &t->norm[i], done);
        done = event_of(t, E_NORM + i);
    }
    return done;
}

static void put_chores(const run_plan *run, node_state *node, step_times *t, uint64_t done) {
    const uint64_t creator = event_of(t, E_MAP + MAPPINGS - 1);
    for (int i = 0; i < CHORES; i++) {
        const uint64_t inputs = i < 2 ? 0 : event_of(t, E_CHORE_INPUTS + i);
        if (inputs)
            PUT(&node->log, MERGER, inputs, creator, t->chore[i].create - 50,
                event_of(t, E_CHORE + i - 1), event_of(t, E_CHORE + i - 2), 0, 0);
        put_meta(node, FIRST_CHORE + (int)roll(&t->dice, 0, ARRIVE - FIRST_CHORE),
                 &(work){operation_at(run, t->node, t->step, E_FLUX + i % (2 * CPUS)),
                         MAPPING_PROCESSOR, t->chore[i], creator, inputs,
                         event_of(t, E_CHORE + i)});
    }
    const uint64_t op_id = operation_at(run, t->node, t->step, E_LAUNCH);
    const int64_t blocked = t->close.start + 1000, resumed = t->done_ns + 3000;
    put_meta(node, CLOSE_STEP,
             &(work){op_id, MAPPING_PROCESSOR, t->close, event_of(t, E_CHORE + CHORES - 1), 0,
                     event_of(t, E_CLOSE)});
    PUT(&node->log, META_WAIT, op_id, CLOSE_STEP, blocked, t->done_ns + 500, resumed, done);
    node->busy_ns[MAPPING_PROCESSOR] -= resumed - blocked;
}

/* Each chore writes to both neighbours, and each handler triggers a few events. */
static void put_chats(const run_plan *run, node_state *node, const step_times *const senders[2],
                      step_times *t) {
    int64_t free_ns = 0;
    for (int i = 0; i < CHATS; i++) {
        const step_times *sender = senders[i % 2];
        const int64_t spawn = sent_ns(&sender->chore[i / 2]);
        const int64_t received = spawn + roll(&t->dice, 8000, 30000);
        const timeline time = schedule(&t->dice, received, 0, free_ns, roll(&t->dice, 1500, 4000));
        const uint64_t event = event_of(t, E_CHAT + i);
        put_message(
            run, node, FIRST_CHAT + (int)roll(&t->dice, 0, META_KINDS - FIRST_CHAT), sender, spawn,
            &(work){0, MESSAGE_PROCESSOR, time, event_of(sender, E_CHORE + i / 2), 0, event});
        free_ns = time.stop;
        uint64_t input = i % 4 ? 0 : event_of(sender, E_FLUX + i / 4 % CPUS);
        for (int k = 0; k < TRIGGERS_PER_CHAT; k++) {
            const uint64_t result = event_of(t, E_CHAT_TRIGGER + i * TRIGGERS_PER_CHAT + k);
            PUT(&node->log, TRIGGER, result, event, input,
                time.start + INT64_C(400) * k + roll(&t->dice, 50, 400));
            input = k ? 0 : result;
        }
    }
}

static void put_step(const run_plan *run, node_state *node, int64_t step) {
    step_times far_left, left, self, right;
    const int at = node->log.node;
    time_step(run, at, step, &left, &self);
    time_first_half(run, left_of(run, left.node), step, &far_left);
    time_second_half(run, &far_left, &left);
    time_first_half(run, right_of(run, at), step, &right);

    put_chores(run, node, &self, put_tasks(run, node, &left, &self));
    put_scratch(run, node, &self);
    put_chats(run, node, (const step_times *[]){&left, &right}, &self);
    const uint64_t handler = event_of(&self, E_ARRIVE);
    put_message(run, node, ARRIVE, &left, sent_ns(&left.close),
                &(work){0, MESSAGE_PROCESSOR, left.arrive, event_of(&left, E_CLOSE), 0, handler});
    PUT(&node->log, ARRIVAL, barrier_id(step), handler, 0, sent_ns(&left.arrive));
}

static void put_main(const run_plan *run, node_state *node) {
    const int at = node->log.node;
    step_times before, after;
    time_first_half(run, at, run->steps, &after);
    const int64_t stop = after.blocked_ns;
    const work top = {operation_at(run, at, WHOLE_RUN, E_MAIN),
                      MAIN_PROCESSOR,
                      {START_NS / 2, START_NS / 2, START_NS / 2, stop},
                      .event = event_at(at, WHOLE_RUN, E_MAIN)};
    PUT(&node->log, OPERATION, top.op_id, UINT64_MAX, 0, 0);
    put_task(node, MAIN, &top);
    time_first_half(run, at, 0, &before);
    for (int64_t step = 0; step < run->steps; step++, before = after) {
        time_first_half(run, at, step + 1, &after);
        PUT(&node->log, TASK_WAIT, top.op_id, MAIN, 1, before.blocked_ns, after.woken_ns,
            after.resumed_ns, barrier_id(step));
        node->busy_ns[MAIN_PROCESSOR] -= after.resumed_ns - before.blocked_ns;
    }
    for (int field = 0; field < 2; field++)
        put_instance(node, event_at(at, WHOLE_RUN, E_FIELD + field), FIELD_BYTES,
                     &(work){top.op_id, .time = {START_NS - 200, START_NS, 0, stop + SCRATCH_NS},
                             .creator = top.event});
    if (at == 0) {
        const uint64_t op_id = operation_at(run, at, WHOLE_RUN, E_FINISH);
        PUT(&node->log, OPERATION, op_id, top.op_id, 0, 0);
        put_task(node, FINISH,
                 &(work){op_id, FIRST_CPU,
                         schedule(&after.dice, stop - 900, 0, 0, usual_ns[FINISH]), top.event, 0,
                         event_at(at, WHOLE_RUN, E_FINISH)});
    }
}

static void write_stencil(const run_plan *run, node_state *node) {
    node_log *log = &node->log;
    for (int kind = 0; kind < META_KINDS; kind++)
        PUT_TEXT(log, META_NAME, meta_names[kind], kind, kind >= ARRIVE && run->nodes > 1, 0);
    PUT_TEXT(log, MAPPER_CALL_NAME, "select_task_options", 0);
    PUT_TEXT(log, MAPPER_CALL_NAME, "map_task", 1);
    PUT_TEXT(log, RUNTIME_CALL_NAME, "MapperRuntime::acquire_instances", 0);
    PUT_TEXT(log, MAPPER_NAME, "Stencil Mapper", 0, processor_id(log->node, FIRST_CPU));
    PUT_TEXT(log, PROVENANCE, "heat.py:41", FLUX);
    PUT_TEXT(log, PROVENANCE, "heat.py:42", UPDATE);
    PUT_TEXT(log, PROVENANCE, "heat.py:45", NORM);
    put_main(run, node);
    for (int64_t step = 0; step < run->steps; step++)
        put_step(run, node, step);
}

const run_shape stencil_shape = {"stencil", plan_stencil, write_stencil};
