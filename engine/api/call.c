/* The frame around each public call: its settings, its budget and its result. */
#include "engine/api/handles.h"
#include "engine/api/ranks.h"
#include "engine/pipeline/allowance.h"

#include <string.h>

#define SAME_CODE(public, internal) _Static_assert((int)(public) == (int)(internal), #public)
SAME_CODE(TSW_SUCCESS, TSW_OK);
SAME_CODE(TSW_ERROR_USAGE, TSW_E_USAGE);
SAME_CODE(TSW_ERROR_EXISTS, TSW_E_EXISTS);
SAME_CODE(TSW_ERROR_INPUT, TSW_E_INPUT);
SAME_CODE(TSW_ERROR_IO, TSW_E_IO);
SAME_CODE(TSW_ERROR_MEMORY, TSW_E_MEMORY);
SAME_CODE(TSW_ERROR_CANCELLED, TSW_E_CANCELLED);

const char *tsw_last_error(void) {
    return tsw_message();
}

const char *tsw_version(void) {
    return TSW_VERSION;
}

void tsw_call_begin(tsw_call *call, const tsw_options *options, tsw_model *model) {
    static const tsw_options defaults;
    if (!options)
        options = &defaults;
    *call = (tsw_call){.settings = options->settings,
                       .budget = {.cancelled = options->cancel, .context = options->context},
                       .alone.size = 1};
    call->job = (tsw_job){.model = model,
                          .settings = &call->settings,
                          .comm = options->comm ? options->comm : &call->alone,
                          .progress = options->progress,
                          .progress_context = options->context};
    tsw_allowance_find(&call->settings, &call->budget);
    call->outer = tsw_budget_bind(&call->budget);
    /* Logs and outputs have a decimal point, whatever locale the host program has set. */
    call->budget.locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    call->budget.callers_locale = uselocale(call->budget.locale);
}

tsw_code tsw_call_end(tsw_call *call, tsw_status status) {
    status = tsw_comm_agree(call->job.comm, status);
    if (status == TSW_E_MEMORY && !strstr(tsw_message(), "--memory-limit"))
        tsw_message_set("%s; raise --memory-limit or the job's --mem, or analyse less with --nodes "
                        "or --results-only",
                        tsw_message());
    tsw_budget_bind(call->outer);
    uselocale(call->budget.callers_locale);
    if (call->budget.locale)
        freelocale(call->budget.locale);
    return tsw_code_of(status);
}

tsw_code tsw_options_join(tsw_options *options, tsw_comm *comm, tsw_code code) {
    if (options)
        options->comm = comm;
    return tsw_code_of(tsw_comm_agree(comm, (tsw_status)code));
}
