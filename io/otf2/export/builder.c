/* Makes up the definitions for the export of a run that was not read from OTF2. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/export/builder.h"

#include <otf2/otf2.h>
#include <stdarg.h>

static tsw_status add_string(tsw_otf2_builder *builder, const tsw_bytes *text, int64_t *id) {
    tsw_text ours;
    TSW_TRY(tsw_bytes_status(text));
    TSW_TRY(tsw_intern(builder->model.strings, text->data, text->size, &ours));
    TSW_TRY(tsw_map_number(&builder->strings, ours, id));
    if ((uint64_t)*id < builder->next[TSW_FIELD_String])
        return TSW_OK;
    const uint64_t fields[] = {builder->next[TSW_FIELD_String]++, 0};
    return tsw_otf2_define(&builder->model.trace, TSW_DEF_String, ours, fields, TSW_COUNT(fields));
}

uint64_t tsw_otf2_builder_string(tsw_otf2_builder *builder, const char *format, ...) {
    TSW_SCOPED(tsw_bytes) text = {0};
    va_list arguments;
    va_start(arguments, format);
    tsw_bytes_vprintf(&text, format, arguments);
    va_end(arguments);
    int64_t id = 0;
    if (builder->status == TSW_OK)
        builder->status = add_string(builder, &text, &id);
    return (uint64_t)id;
}

uint64_t tsw_otf2_builder_add(tsw_otf2_builder *builder, tsw_otf2_definition_kind kind,
                              uint64_t *fields, size_t count) {
    fields[0] = builder->next[tsw_otf2_definition_signatures[kind].fields[0]]++;
    if (builder->status == TSW_OK)
        builder->status = tsw_otf2_define(&builder->model.trace, kind, 0, fields, count);
    return fields[0];
}

tsw_status tsw_otf2_builder_start(tsw_otf2_builder *builder, const tsw_model *run,
                                  uint64_t ticks_per_second, const char *description) {
    const uint64_t clock[] = {ticks_per_second, 0, 0, OTF2_UNDEFINED_TIMESTAMP};
    TSW_TRY(tsw_model_init(&builder->model));
    TSW_TRY(tsw_otf2_set_property(&builder->model, "creator", "tracesweep " TSW_VERSION));
    TSW_TRY(tsw_otf2_set_property(&builder->model, "description", description));
    TSW_TRY(tsw_otf2_define(&builder->model.trace, TSW_DEF_ClockProperties, 0, clock,
                            TSW_COUNT(clock)));
    tsw_otf2_builder_string(builder, "%s", "");
    const uint64_t machine = tsw_otf2_builder_string(builder, "machine");
    const uint64_t sort = tsw_otf2_builder_string(builder, "node");
    const uint64_t root =
        TSW_OTF2_DEFINE(builder, SystemTreeNode, machine, machine, OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (size_t i = 0; i < run->trace.nodes.rows; i++) {
        const tsw_nodes_row node = tsw_nodes_get(&run->trace.nodes, i);
        const uint64_t process = tsw_otf2_builder_string(builder, "Node %d", node.node);
        const uint64_t name =
            node.name ? tsw_otf2_builder_string(builder, "%s", tsw_model_text(run, node.name))
                      : process;
        const uint64_t host = TSW_OTF2_DEFINE(builder, SystemTreeNode, name, sort, root);
        TSW_OTF2_DEFINE(builder, LocationGroup, process, OTF2_LOCATION_GROUP_TYPE_PROCESS, host,
                        OTF2_UNDEFINED_LOCATION_GROUP);
    }
    return builder->status;
}

void tsw_otf2_builder_release(tsw_otf2_builder *builder) {
    tsw_model_release(&builder->model);
    tsw_map_release(&builder->strings);
}

uint64_t tsw_otf2_builder_byte_metric(tsw_otf2_builder *builder, const char *name,
                                      const char *description) {
    const uint64_t name_id = tsw_otf2_builder_string(builder, "%s", name);
    const uint64_t description_id = tsw_otf2_builder_string(builder, "%s", description);
    const uint64_t unit = tsw_otf2_builder_string(builder, "bytes");
    return TSW_OTF2_DEFINE(builder, MetricMember, name_id, description_id, OTF2_METRIC_TYPE_OTHER,
                           OTF2_METRIC_ABSOLUTE_NEXT, OTF2_TYPE_UINT64, OTF2_BASE_DECIMAL, 0, unit);
}

void tsw_otf2_builder_metric_location(tsw_otf2_builder *builder, uint64_t name, uint64_t process) {
    const uint64_t recorder[] = {
        TSW_OTF2_METRIC_CLASS,
        TSW_OTF2_DEFINE(builder, Location, name, OTF2_LOCATION_TYPE_METRIC, 0, process)};
    if (builder->status == TSW_OK)
        builder->status = tsw_otf2_define(&builder->model.trace, TSW_DEF_MetricClassRecorder, 0,
                                          recorder, TSW_COUNT(recorder));
}

tsw_status tsw_otf2_builder_save(const tsw_otf2_builder *builder, tsw_job *job,
                                 tsw_otf2_content content, const char *path) {
    TSW_TRY(builder->status);
    if (builder->next[TSW_FIELD_Location] == 0)
        return TSW_FAIL(TSW_E_INPUT, "%s: the run has nothing to show over time", path);
    content.definitions = &builder->model;
    content.fit_clock = true;
    return tsw_otf2_save(job, content, path);
}
#endif
