/* Adds the relations between operations that Spy logs state. Any node's log may speak of any
 * operation, so every rank gets all the facts. */
#include "io/legion/spy.h"

#include "io/legion/text_log.h"

/* Slices nest a few deep. The limit ends a cycle in a damaged log. */
enum { MAX_SLICE_DEPTH = 64 };

static void tsw_spy_index_release(tsw_spy_index *spy) {
    tsw_map_release(&spy->child);
    tsw_map_release(&spy->part);
    tsw_map_release(&spy->alias);
}

static tsw_status gather_facts(tsw_comm *comm, const tsw_text_log *logs, size_t count,
                               tsw_bytes *facts) {
    for (size_t i = 0; i < count; i++)
        if (logs[i].spy)
            tsw_bytes_append(facts, logs[i].spy->facts.data, logs[i].spy->facts.size);
    TSW_TRY(tsw_bytes_status(facts));
    TSW_SCOPED(tsw_mail) mail = {0};
    TSW_TRY(tsw_comm_allgather(comm, facts, &mail));
    tsw_bytes_release(facts);
    for (int rank = 0; rank < mail.count; rank++)
        if (mail.of[rank].size)
            tsw_bytes_append(facts, mail.of[rank].data, mail.of[rank].size);
    return tsw_bytes_status(facts);
}

static tsw_status index_facts(tsw_spy_index *spy) {
    for (size_t i = 0; i < spy->count; i++) {
        const tsw_spy_fact *fact = &spy->facts[i];
        if (fact->verb == TSW_SPY_CHILD)
            TSW_TRY(tsw_map_set(&spy->child, fact->b, (int64_t)i));
        if (fact->verb == TSW_SPY_PART)
            TSW_TRY(tsw_map_set(&spy->part, fact->b, (int64_t)i));
        if (fact->verb == TSW_SPY_ALIAS) {
            TSW_TRY(tsw_map_set(&spy->alias, fact->a, (int64_t)i));
            TSW_TRY(tsw_map_set(&spy->alias, fact->b, (int64_t)i));
        }
    }
    return TSW_OK;
}

const tsw_spy_fact *tsw_spy_find(const tsw_spy_index *spy, const tsw_map *map, uint64_t op_id) {
    int64_t found = tsw_map_get(map, op_id);
    const int64_t alias = found < 0 ? tsw_map_get(&spy->alias, op_id) : -1;
    if (alias >= 0)
        found = tsw_map_get(map, spy->facts[alias].a ^ spy->facts[alias].b ^ op_id);
    return found < 0 ? NULL : &spy->facts[found];
}

uint64_t tsw_spy_launch_of(const tsw_spy_index *spy, uint64_t op_id) {
    uint64_t launch = 0;
    const tsw_spy_fact *part = tsw_spy_find(spy, &spy->part, op_id);
    for (int depth = 0; part && depth < MAX_SLICE_DEPTH; depth++) {
        launch = part->a;
        part = tsw_spy_find(spy, &spy->part, launch);
    }
    return launch;
}

uint64_t tsw_spy_parent_of(const tsw_spy_index *spy, uint64_t op_id) {
    const uint64_t launch = tsw_spy_launch_of(spy, op_id);
    const tsw_spy_fact *child = tsw_spy_find(spy, &spy->child, launch ? launch : op_id);
    /* The context of the top-level task has an id, but is no operation. */
    const bool real = child && (tsw_spy_find(spy, &spy->child, child->a) ||
                                tsw_spy_find(spy, &spy->part, child->a));
    return real ? child->a : 0;
}

static void complete_operations(tsw_operations *operations, const tsw_spy_index *spy) {
    for (size_t row = 0; row < operations->rows; row++) {
        const uint64_t launch = tsw_spy_launch_of(spy, operations->op_id[row]);
        if (launch)
            operations->owner_id[row] = launch;
        if (!operations->parent_id[row])
            operations->parent_id[row] = tsw_spy_parent_of(spy, operations->op_id[row]);
    }
}

/* Leaves the target 0 if the fact is no dependence. */
static tsw_dependences_row dependence_of(const tsw_spy_index *spy, const tsw_map *producers,
                                         const tsw_spy_fact *fact) {
    if (fact->verb == TSW_SPY_DEPENDS && fact->c - 1 <= TSW_DEPENDENCE_SIMULTANEOUS)
        return (tsw_dependences_row){fact->b, fact->a, (uint8_t)(fact->c - 1)};
    if (fact->verb == TSW_SPY_ARRIVES)
        return (tsw_dependences_row){fact->b, fact->a, TSW_DEPENDENCE_ARRIVAL};
    if (fact->verb == TSW_SPY_AWAITS)
        return (tsw_dependences_row){fact->a, fact->b, TSW_DEPENDENCE_BARRIER};
    const int64_t producer = fact->verb == TSW_SPY_CONSUMES ? tsw_map_get(producers, fact->b) : -1;
    if (producer >= 0)
        return (tsw_dependences_row){fact->a, spy->facts[producer].a, TSW_DEPENDENCE_FUTURE};
    return (tsw_dependences_row){0};
}

static tsw_status store_dependences(tsw_model *model, const tsw_spy_index *spy) {
    TSW_SCOPED(tsw_map) producers = {0};
    for (size_t i = 0; i < spy->count; i++)
        if (spy->facts[i].verb == TSW_SPY_PRODUCES)
            TSW_TRY(tsw_map_set(&producers, spy->facts[i].b, (int64_t)i));
    for (size_t i = 0; i < spy->count; i++) {
        const tsw_dependences_row edge = dependence_of(spy, &producers, &spy->facts[i]);
        if (edge.target && edge.source && edge.target != edge.source)
            TSW_TRY(tsw_dependences_push(&model->trace.dependences, edge));
    }
    return tsw_table_reduce(&model->trace.dependences.table, model->strings, NULL);
}

tsw_status tsw_spy_apply(tsw_job *job, const tsw_text_log *logs, size_t count) {
    TSW_SCOPED(tsw_bytes) facts = {0};
    TSW_TRY(gather_facts(job->comm, logs, count, &facts));
    if (facts.size == 0)
        return TSW_OK;
    TSW_SCOPED(tsw_spy_index)
    spy = {.facts = (const void *)facts.data, .count = facts.size / sizeof(tsw_spy_fact)};
    TSW_TRY(index_facts(&spy));
    complete_operations(&job->model->trace.operations, &spy);
    TSW_TRY(store_dependences(job->model, &spy));
    return tsw_spy_build_graph(job, &spy);
}
