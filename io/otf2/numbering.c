#ifdef TSW_HAVE_OTF2
#include "io/otf2/writer.h"
#include "kernels/memory.h"

#include <otf2/otf2.h>

tsw_status tsw_otf2_numbering_build(tsw_otf2_numbering *numbering,
                                    const tsw_otf2_catalog *catalog) {
    const tsw_otf2_definitions *definitions = &catalog->model->trace.otf2_definitions;
    uint32_t next[TSW_REFERENCE_SORTS] = {0};
    numbering->catalog = catalog;
    numbering->ids = tsw_alloc(definitions->rows, sizeof *numbering->ids);
    if (!numbering->ids)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < definitions->rows; row++) {
        const tsw_otf2_signature *signature =
            &tsw_otf2_definition_signatures[definitions->kind[row]];
        if (signature->code)
            numbering->ids[row] = next[signature->fields[0]]++;
    }
    return TSW_OK;
}

void tsw_otf2_numbering_release(tsw_otf2_numbering *numbering) {
    tsw_free(numbering->ids);
    numbering->ids = NULL;
}

/* Locations name their files, and may have any id. */
static void renumber(const tsw_otf2_numbering *numbering, uint64_t sort, uint64_t *id) {
    if (sort >= TSW_REFERENCE_SORTS || sort == TSW_FIELD_Location)
        return;
    const int64_t row = tsw_map_get(&numbering->catalog->rows[sort], *id);
    *id = row < 0 ? UINT32_MAX : numbering->ids[row];
}

static void renumber_value(const tsw_otf2_numbering *numbering, uint64_t *value) {
    if (value[-1] >= OTF2_TYPE_STRING && value[-1] <= OTF2_TYPE_LOCATION_GROUP)
        renumber(numbering, value[-1] - OTF2_TYPE_STRING, value);
}

static void renumber_fields(const tsw_otf2_numbering *numbering,
                            const tsw_otf2_signature *signature, uint64_t *words, size_t count) {
    const uint8_t *field = signature->fields, *element = NULL;
    for (size_t i = 0; i < count; i++, field++) {
        if (*field == TSW_FIELD_Each)
            element = field + 1;
        if (*field >= TSW_FIELD_Each && element)
            field = element;
        if (*field == TSW_FIELD_Value)
            renumber_value(numbering, words + i);
        else
            renumber(numbering, *field, words + i);
    }
}

void tsw_otf2_renumber_event(const tsw_otf2_numbering *numbering, const tsw_otf2_event *event,
                             uint64_t *words) {
    renumber_fields(numbering, &tsw_otf2_event_signatures[event->kind], words, event->field_count);
    words += event->field_count;
    for (size_t i = 0; i < event->attribute_count; i++, words += TSW_OTF2_ATTRIBUTE_WORDS) {
        renumber(numbering, TSW_FIELD_Attribute, words);
        renumber_value(numbering, words + 2);
    }
}

/* A paradigm has one list of locations. EZTrace writes one for each team, which become subsets of
 * the first where they can. */
static tsw_status make_subset(const uint64_t *all, uint64_t *group) {
    TSW_SCOPED(tsw_map) places = {0};
    for (uint64_t i = 0; i < all[TSW_GROUP_SIZE]; i++)
        TSW_TRY(tsw_map_set(&places, all[TSW_GROUP_MEMBERS + i], (int64_t)i));
    uint64_t *members = group + TSW_GROUP_MEMBERS;
    for (uint64_t i = 0; i < group[TSW_GROUP_SIZE]; i++)
        if (tsw_map_get(&places, members[i]) < 0)
            return TSW_OK;
    for (uint64_t i = 0; i < group[TSW_GROUP_SIZE]; i++)
        members[i] = (uint64_t)tsw_map_get(&places, members[i]);
    group[TSW_GROUP_TYPE] = OTF2_GROUP_TYPE_COMM_GROUP;
    return TSW_OK;
}

static tsw_status renumber_members(const tsw_otf2_numbering *numbering, size_t row,
                                   uint64_t *group) {
    const uint64_t type = group[TSW_GROUP_TYPE];
    const uint64_t *all = numbering->catalog->ranks[(uint8_t)group[TSW_GROUP_PARADIGM]];
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS && all != tsw_otf2_fields(numbering->catalog, row))
        return make_subset(all, group);
    if (type == OTF2_GROUP_TYPE_REGIONS || type == OTF2_GROUP_TYPE_METRIC)
        for (uint64_t i = 0; i < group[TSW_GROUP_SIZE]; i++)
            renumber(numbering,
                     type == OTF2_GROUP_TYPE_REGIONS ? TSW_FIELD_Region : TSW_FIELD_Metric,
                     group + TSW_GROUP_MEMBERS + i);
    return TSW_OK;
}

tsw_status tsw_otf2_renumber_definition(const tsw_otf2_numbering *numbering, size_t row,
                                        uint64_t *words) {
    enum { SCOPE_SORT = 3, SCOPE };
    static const uint8_t scopes[] = {[OTF2_SCOPE_LOCATION] = TSW_FIELD_Location,
                                     [OTF2_SCOPE_LOCATION_GROUP] = TSW_FIELD_LocationGroup,
                                     [OTF2_SCOPE_SYSTEM_TREE_NODE] = TSW_FIELD_SystemTreeNode,
                                     [OTF2_SCOPE_GROUP] = TSW_FIELD_Group};
    const tsw_otf2_definitions_row definition =
        tsw_otf2_definitions_get(&numbering->catalog->model->trace.otf2_definitions, row);
    const tsw_otf2_signature *signature = &tsw_otf2_definition_signatures[definition.kind];
    renumber_fields(numbering, signature, words, (size_t)definition.words);
    if (signature->code && definition.kind != TSW_DEF_Location)
        words[0] = numbering->ids[row];
    if (definition.kind == TSW_DEF_MetricInstance && words[SCOPE_SORT] < TSW_COUNT(scopes))
        renumber(numbering, scopes[words[SCOPE_SORT]], words + SCOPE);
    return definition.kind == TSW_DEF_Group ? renumber_members(numbering, row, words) : TSW_OK;
}
#endif
