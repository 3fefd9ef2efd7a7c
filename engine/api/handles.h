/* What is behind the public header's handles, and the frame around each of its calls. */
#ifndef TSW_ENGINE_API_HANDLES_H
#define TSW_ENGINE_API_HANDLES_H

#include "engine/tracesweep.h"
#include "io/model/job.h"
#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"

enum { TSW_OPTION_SLOTS = 24 };

typedef TSW_VEC(char *) tsw_string_list;

struct tsw_options {
    tsw_settings settings; /* borrows from the members below */
    char *values[TSW_OPTION_SLOTS];
    tsw_node_range *nodes;
    tsw_string_list labels, alloc_fns, scales;

    tsw_progress_callback progress;
    tsw_cancel_callback cancel;
    void *context;
    tsw_comm *comm; /* NULL: one process */
};

struct tsw_run {
    tsw_model model;
    tsw_bytes sources; /* the paths of all that it was made from, each with its NUL */
    tsw_bytes path;    /* as the caller named it, if that was one path */
    tsw_bytes text;
};

/* One public call: its settings, its budget, bound to this thread, and its job. */
typedef struct {
    tsw_settings settings;
    tsw_budget budget;
    tsw_budget *outer;
    tsw_comm alone;
    tsw_job job;
} tsw_call;

void tsw_call_begin(tsw_call *call, const tsw_options *options, tsw_model *model);
/* Collective: every rank returns the same code, with the same message. */
tsw_code tsw_call_end(tsw_call *call, tsw_status status);

/* For a call that makes a run. Start gives the call's job a new, empty model. Finish ends the call,
 * and after a failure frees the run and leaves *run NULL. */
tsw_status tsw_run_start(tsw_call *call, tsw_run **run);
tsw_code tsw_run_finish(tsw_call *call, tsw_status status, tsw_run **run);

static inline tsw_code tsw_code_of(tsw_status status) {
    return (tsw_code)status;
}

/* Refuses a NULL argument; `present` is the conjunction of the pointers. */
#define TSW_REQUIRE(present)                                                       \
    do {                                                                           \
        if (!(present))                                                            \
            return TSW_FAIL(TSW_ERROR_USAGE, "%s: an argument is NULL", __func__); \
    } while (0)

#endif
