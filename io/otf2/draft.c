#ifdef TSW_HAVE_OTF2
#include "io/otf2/draft.h"

#include <otf2/otf2.h>
#include <stdarg.h>

uint64_t tsw_otf2_draft_string(tsw_otf2_draft *draft, const char *format, ...) {
    TSW_SCOPED(tsw_bytes) text = {0};
    va_list arguments;
    va_start(arguments, format);
    tsw_bytes_vprintf(&text, format, arguments);
    va_end(arguments);
    tsw_text ours = 0;
    int64_t id = 0;
    tsw_status status = draft->status ? draft->status : tsw_bytes_status(&text);
    status = status ? status : tsw_intern(draft->model.strings, text.data, text.size, &ours);
    status = status ? status : tsw_map_number(&draft->strings, ours, &id);
    if (status == TSW_OK && (uint64_t)id == draft->next[TSW_FIELD_String]) {
        const uint64_t fields[] = {draft->next[TSW_FIELD_String]++, 0};
        status = tsw_otf2_define(&draft->model.trace, TSW_DEF_String, ours, fields, 2);
    }
    draft->status = status;
    return (uint64_t)id;
}

uint64_t tsw_otf2_draft_add(tsw_otf2_draft *draft, tsw_otf2_definition_kind kind, uint64_t *fields,
                            size_t count) {
    fields[0] = draft->next[tsw_otf2_definition_signatures[kind].fields[0]]++;
    if (draft->status == TSW_OK)
        draft->status = tsw_otf2_define(&draft->model.trace, kind, 0, fields, count);
    return fields[0];
}

tsw_status tsw_otf2_draft_start(tsw_otf2_draft *draft, const tsw_model *run,
                                uint64_t ticks_per_second, const char *description) {
    const uint64_t clock[] = {ticks_per_second, 0, 0, OTF2_UNDEFINED_TIMESTAMP};
    TSW_TRY(tsw_model_init(&draft->model));
    TSW_TRY(tsw_otf2_set_property(&draft->model, "creator", "tracesweep " TSW_VERSION));
    TSW_TRY(tsw_otf2_set_property(&draft->model, "description", description));
    TSW_TRY(
        tsw_otf2_define(&draft->model.trace, TSW_DEF_ClockProperties, 0, clock, TSW_COUNT(clock)));
    tsw_otf2_draft_string(draft, "%s", "");
    const uint64_t machine = tsw_otf2_draft_string(draft, "machine");
    const uint64_t sort = tsw_otf2_draft_string(draft, "node");
    const uint64_t root =
        TSW_DRAFT(draft, SystemTreeNode, machine, machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (size_t i = 0; i < run->trace.nodes.rows; i++) {
        const tsw_nodes_row node = tsw_nodes_get(&run->trace.nodes, i);
        const uint64_t process = tsw_otf2_draft_string(draft, "Node %d", node.node);
        const uint64_t name =
            node.name ? tsw_otf2_draft_string(draft, "%s", tsw_model_text(run, node.name))
                      : process;
        const uint64_t host = TSW_DRAFT(draft, SystemTreeNode, name, sort, root);
        TSW_DRAFT(draft, LocationGroup, process, OTF2_LOCATION_GROUP_TYPE_PROCESS, host,
                  OTF2_UNDEFINED_LOCATION_GROUP);
    }
    return draft->status;
}

void tsw_otf2_draft_release(tsw_otf2_draft *draft) {
    tsw_model_release(&draft->model);
    tsw_map_release(&draft->strings);
}

uint64_t tsw_otf2_draft_bytes(tsw_otf2_draft *draft, const char *name, const char *description) {
    const uint64_t name_id = tsw_otf2_draft_string(draft, "%s", name);
    const uint64_t description_id = tsw_otf2_draft_string(draft, "%s", description);
    const uint64_t unit = tsw_otf2_draft_string(draft, "bytes");
    return TSW_DRAFT(draft, MetricMember, name_id, description_id, OTF2_METRIC_TYPE_OTHER,
                     OTF2_METRIC_ABSOLUTE_NEXT, OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, unit);
}

uint64_t tsw_otf2_draft_meter(tsw_otf2_draft *draft, uint64_t name, uint64_t process,
                              uint64_t metric_class) {
    const uint64_t location =
        TSW_DRAFT(draft, Location, name, OTF2_LOCATION_TYPE_METRIC, 0, process);
    return TSW_DRAFT(draft, MetricInstance, metric_class, location, OTF2_SCOPE_LOCATION_GROUP,
                     process);
}

tsw_status tsw_otf2_draft_publish(const tsw_otf2_draft *draft, tsw_job *job,
                                  tsw_otf2_content content, const char *path) {
    TSW_TRY(draft->status);
    if (draft->next[TSW_FIELD_Location] == 0)
        return TSW_FAIL(TSW_E_INPUT, "%s: the run has nothing to show over time", path);
    content.definitions = &draft->model;
    content.fit_clock = true;
    return tsw_otf2_publish(job, &content, path);
}
#endif
