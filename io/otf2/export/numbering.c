/* Gives the definitions of a slice dense ids, and each paradigm one list of locations. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/export/writer.h"
#include "io/otf2/metrics.h"

#include <otf2/otf2.h>

static bool is_list(const uint64_t *group) {
    return group && group[TSW_GROUP_TYPE] == OTF2_GROUP_TYPE_COMM_LOCATIONS;
}

static tsw_status extend_list(tsw_otf2_list *list, const uint64_t *group) {
    if (list->words.count == 0)
        for (size_t i = 0; i < TSW_GROUP_MEMBERS; i++)
            TSW_TRY(TSW_PUSH(&list->words, group[i]));
    for (uint64_t i = 0; i < group[TSW_GROUP_SIZE]; i++) {
        int64_t place;
        TSW_TRY(tsw_map_number(&list->places, group[TSW_GROUP_MEMBERS + i], &place));
        if ((size_t)place + TSW_GROUP_MEMBERS == list->words.count)
            TSW_TRY(TSW_PUSH(&list->words, group[TSW_GROUP_MEMBERS + i]));
    }
    list->words.items[TSW_GROUP_SIZE] = list->places.count;
    return TSW_OK;
}

/* A merged list starts with the first one, in which the paradigm's other groups count. */
static tsw_status merge_lists(tsw_otf2_numbering *numbering, size_t row) {
    const tsw_otf2_catalog *catalog = numbering->catalog;
    const uint8_t kind = catalog->model->trace.otf2_definitions.kind[row];
    const uint64_t *fields = tsw_otf2_fields(catalog, row);
    const uint64_t *group = kind == TSW_DEF_Group ? fields : NULL;
    if (kind == TSW_DEF_Comm)
        group = tsw_otf2_find(catalog, TSW_FIELD_Group, fields[TSW_COMM_GROUP]);
    if (!is_list(group))
        return TSW_OK;
    const uint8_t paradigm = (uint8_t)group[TSW_GROUP_PARADIGM];
    if (catalog->ranks[paradigm] == fields)
        return TSW_OK;
    if (numbering->lists[paradigm].words.count == 0)
        TSW_TRY(extend_list(&numbering->lists[paradigm], catalog->ranks[paradigm]));
    return extend_list(&numbering->lists[paradigm], group);
}

/* Locations name their files, and may have any id. */
static void renumber(const tsw_otf2_numbering *numbering, uint64_t sort, uint64_t *id) {
    if (sort >= TSW_REFERENCE_SORTS || sort == TSW_FIELD_Location)
        return;
    const int64_t row = tsw_map_get(&numbering->catalog->rows[sort], *id);
    *id = row < 0 ? UINT32_MAX : numbering->ids[row];
}

tsw_status tsw_otf2_numbering_build(tsw_otf2_numbering *numbering,
                                    const tsw_otf2_catalog *catalog) {
    const tsw_otf2_definitions *definitions = &catalog->model->trace.otf2_definitions;
    uint32_t next[TSW_REFERENCE_SORTS] = {0};
    numbering->catalog = catalog;
    numbering->ids = tsw_alloc(definitions->rows, sizeof *numbering->ids);
    if (!numbering->ids)
        return TSW_E_MEMORY;
    for (size_t row = 0; row < definitions->rows; row++)
        TSW_TRY(merge_lists(numbering, row));
    for (size_t paradigm = 0; paradigm <= UINT8_MAX; paradigm++)
        if (numbering->lists[paradigm].words.count > 0)
            numbering->lists[paradigm].words.items[0] = next[TSW_FIELD_Group]++;
    for (size_t row = 0; row < definitions->rows; row++) {
        const tsw_otf2_signature *signature =
            &tsw_otf2_definition_signatures[definitions->kind[row]];
        if (signature->code)
            numbering->ids[row] = next[signature->fields[0]]++;
    }
    for (size_t paradigm = 0; paradigm <= UINT8_MAX; paradigm++)
        if (numbering->lists[paradigm].words.count > 0)
            renumber(numbering, TSW_FIELD_String, numbering->lists[paradigm].words.items + 1);
    return TSW_OK;
}

void tsw_otf2_numbering_release(tsw_otf2_numbering *numbering) {
    tsw_free(numbering->ids);
    for (size_t paradigm = 0; paradigm <= UINT8_MAX; paradigm++) {
        tsw_free(numbering->lists[paradigm].words.items);
        tsw_map_release(&numbering->lists[paradigm].places);
    }
    *numbering = (tsw_otf2_numbering){0};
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

static void renumber_members(const tsw_otf2_numbering *numbering, uint64_t *group) {
    const tsw_otf2_list *list = &numbering->lists[(uint8_t)group[TSW_GROUP_PARADIGM]];
    const bool merged = is_list(group) && list->words.count > 0;
    uint64_t *members = group + TSW_GROUP_MEMBERS;
    for (uint64_t i = 0; i < group[TSW_GROUP_SIZE]; i++)
        if (merged)
            members[i] = (uint64_t)tsw_map_get(&list->places, members[i]);
        else if (group[TSW_GROUP_TYPE] == OTF2_GROUP_TYPE_REGIONS)
            renumber(numbering, TSW_FIELD_Region, members + i);
        else if (group[TSW_GROUP_TYPE] == OTF2_GROUP_TYPE_METRIC)
            renumber(numbering, TSW_FIELD_Metric, members + i);
    if (merged)
        group[TSW_GROUP_TYPE] = OTF2_GROUP_TYPE_COMM_GROUP;
}

void tsw_otf2_renumber_definition(const tsw_otf2_numbering *numbering, size_t row,
                                  uint64_t *words) {
    enum { SCOPE_SORT = 3, SCOPE };
    const tsw_otf2_definitions_row definition =
        tsw_otf2_definitions_get(&numbering->catalog->model->trace.otf2_definitions, row);
    const tsw_otf2_signature *signature = &tsw_otf2_definition_signatures[definition.kind];
    renumber_fields(numbering, signature, words, (size_t)definition.words);
    if (signature->code && definition.kind != TSW_DEF_Location)
        words[0] = numbering->ids[row];
    if (definition.kind == TSW_DEF_MetricInstance)
        renumber(numbering, tsw_otf2_scope_sort(words[SCOPE_SORT]), words + SCOPE);
    if (definition.kind == TSW_DEF_Group)
        renumber_members(numbering, words);
}
#endif
