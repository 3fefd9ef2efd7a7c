/* What Legion Spy logs say, from their parser to the code that adds it to the trace. */
#ifndef TSW_IO_LEGION_SPY_H
#define TSW_IO_LEGION_SPY_H

#include "io/legion/text_grammar.h"
#include "io/model/job.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"

typedef struct {
    uint64_t verb; /* a tsw_spy_verb, which gives the rest their meaning */
    uint64_t a, b, c;
} tsw_spy_fact;

typedef struct tsw_spy {
    tsw_bytes facts; /* tsw_spy_fact, in file order */
} tsw_spy;

/* The facts of every file, the same on every rank. The maps lead from an operation to a fact. */
typedef struct {
    const tsw_spy_fact *facts;
    size_t count;
    tsw_map child; /* the TSW_SPY_CHILD that launches it */
    tsw_map part;  /* the TSW_SPY_PART that makes it a slice or a point */
    tsw_map alias; /* the TSW_SPY_ALIAS that names it, on either side */
} tsw_spy_index;

/* The fact that `map` holds for the operation under either of its ids, or NULL. */
const tsw_spy_fact *tsw_spy_find(const tsw_spy_index *spy, const tsw_map *map, uint64_t op_id);
/* The index launch that a slice or a point belongs to, or 0. */
uint64_t tsw_spy_launch_of(const tsw_spy_index *spy, uint64_t op_id);
/* The task that launched an operation, or 0. */
uint64_t tsw_spy_parent_of(const tsw_spy_index *spy, uint64_t op_id);

/* Collective. Builds the event graph from a detailed log, unless the profile has its own. */
tsw_status tsw_spy_build_graph(tsw_job *job, const tsw_spy_index *spy);

#endif
