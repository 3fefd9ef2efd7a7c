/* Checks the stored definitions, and indexes them by id. */
#ifdef TSW_HAVE_OTF2
#include "io/otf2/catalog.h"

#include "kernels/base/memory.h"

#include <otf2/otf2.h>
#include <string.h>

static bool lists_ranks(const uint64_t *group) {
    return group[TSW_GROUP_TYPE] == OTF2_GROUP_TYPE_COMM_LOCATIONS ||
           group[TSW_GROUP_TYPE] == TSW_GROUP_OF_PROCESSES;
}

static tsw_status index_definition(tsw_otf2_catalog *catalog, size_t row) {
    const tsw_otf2_definition_kind kind = catalog->model->trace.otf2_definitions.kind[row];
    const tsw_otf2_signature *signature = &tsw_otf2_definition_signatures[kind];
    const uint64_t *fields = tsw_otf2_fields(catalog, row);
    if (kind == TSW_DEF_ClockProperties && !catalog->clock && fields[TSW_CLOCK_RESOLUTION] > 0)
        catalog->clock = fields;
    if (kind == TSW_DEF_Group && lists_ranks(fields) &&
        !catalog->ranks[(uint8_t)fields[TSW_GROUP_PARADIGM]])
        catalog->ranks[(uint8_t)fields[TSW_GROUP_PARADIGM]] = fields;
    if (!signature->code)
        return TSW_OK;
    const uint64_t *earlier = tsw_otf2_find(catalog, signature->fields[0], fields[0]);
    catalog->duplicates += earlier != NULL;
    /* EZTrace gives the list of ranks and the world's group one id; references mean the latter. */
    if (earlier &&
        !(kind == TSW_DEF_Group && earlier[TSW_GROUP_TYPE] == OTF2_GROUP_TYPE_COMM_LOCATIONS &&
          fields[TSW_GROUP_TYPE] == OTF2_GROUP_TYPE_COMM_GROUP))
        return TSW_OK;
    return tsw_map_set(&catalog->rows[signature->fields[0]], fields[0], (int64_t)row);
}

tsw_status tsw_otf2_catalog_build(tsw_otf2_catalog *catalog, const tsw_model *model) {
    const tsw_otf2_definitions *definitions = &model->trace.otf2_definitions;
    catalog->model = model;
    catalog->first_word = tsw_alloc(definitions->rows, sizeof *catalog->first_word);
    if (!catalog->first_word)
        return TSW_E_MEMORY;
    size_t word = 0;
    for (size_t row = 0; row < definitions->rows; row++) {
        const size_t words = (size_t)definitions->words[row];
        catalog->first_word[row] = word;
        if (words == 0 || words > model->trace.otf2_definition_words.rows - word ||
            definitions->kind[row] >= TSW_DEF_COUNT ||
            tsw_otf2_measure(&tsw_otf2_definition_signatures[definitions->kind[row]],
                             tsw_otf2_fields(catalog, row), words) != words)
            return tsw_otf2_inconsistent();
        TSW_TRY(index_definition(catalog, row));
        word += words;
    }
    const uint64_t rate = catalog->clock ? catalog->clock[TSW_CLOCK_RESOLUTION] : TSW_NS_PER_SECOND;
    catalog->ticks_per_second = rate;
    catalog->whole_ns = TSW_NS_PER_SECOND / rate;
    catalog->fraction_ns = (uint64_t)(((unsigned __int128)(TSW_NS_PER_SECOND % rate) << 64) / rate);
    return TSW_OK;
}

void tsw_otf2_catalog_release(tsw_otf2_catalog *catalog) {
    tsw_free(catalog->first_word);
    for (size_t sort = 0; sort < TSW_REFERENCE_SORTS; sort++)
        tsw_map_release(&catalog->rows[sort]);
    *catalog = (tsw_otf2_catalog){0};
}

tsw_text tsw_otf2_text(const tsw_otf2_catalog *catalog, uint64_t string) {
    const int64_t row = tsw_map_get(&catalog->rows[TSW_FIELD_String], string);
    return row < 0 ? 0 : catalog->model->trace.otf2_definitions.text[row];
}

tsw_text tsw_otf2_name(const tsw_otf2_catalog *catalog, tsw_otf2_field sort, uint64_t id) {
    const uint64_t *fields = tsw_otf2_find(catalog, sort, id);
    return fields ? tsw_otf2_text(catalog, fields[1]) : 0;
}

static size_t property_row(const tsw_model *model, const char *name) {
    const tsw_otf2_properties *properties = &model->trace.otf2_properties;
    size_t row = 0;
    while (row < properties->rows &&
           strcmp(tsw_model_text(model, properties->name[row]), name) != 0)
        row++;
    return row;
}

const char *tsw_otf2_property(const tsw_model *model, const char *name) {
    const tsw_otf2_properties *properties = &model->trace.otf2_properties;
    const size_t row = property_row(model, name);
    return row < properties->rows ? tsw_model_text(model, properties->value[row]) : "";
}

bool tsw_otf2_created_by(const tsw_model *model, const char *tracer) {
    return strncmp(tsw_otf2_property(model, "creator"), tracer, strlen(tracer)) == 0;
}

tsw_status tsw_otf2_set_property(tsw_model *model, const char *name, const char *value) {
    tsw_otf2_properties *properties = &model->trace.otf2_properties;
    const size_t row = property_row(model, name);
    if (row == properties->rows)
        TSW_TRY(tsw_table_resize(&properties->table, row + 1));
    TSW_TRY(tsw_intern_string(model->strings, name, &properties->name[row]));
    return tsw_intern_string(model->strings, value, &properties->value[row]);
}
#endif
