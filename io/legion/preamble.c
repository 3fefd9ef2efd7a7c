/* Parses lines such as "TaskInfo {id:7, op_id:UniqueID:8, ...}" into record layouts. */
#include "io/legion/preamble.h"

#include <stdlib.h>

#define AS_TEXT(name) #name,
static const char *const record_names[] = {"", "", TSW_RECORD_NAMES(AS_TEXT)};
static const char *const field_names[] = {TSW_FIELD_NAMES(AS_TEXT)};

/* Known, but of no use to any analysis. */
static const char ignored_records[] =
    " MapperName ProcMDesc IndexSpacePointDesc IndexSpaceRectDesc IndexSpaceEmptyDesc"
    " FieldSpaceDesc PartDesc IndexSpaceDesc IndexSubSpaceDesc IndexPartitionDesc"
    " IndexSpaceSizeDesc PhysicalInstDimOrderDesc PhysicalInstanceUsage PhysicalInstanceSpaces"
    " PartitionInstInfo PartInstInfo BacktraceDesc ";
static const char ignored_fields[] =
    " version host_id process_id calibration_err resilient uuid_size cuda_device_uuid ordered_vc"
    " mapper_id mapper_proc collective reduction copy_expr fill_expr request_type"
    " num_requests num_hops dst_fid fid src_expr dst_expr has_align eqk align_desc"
    " reservation previous next space inst_event backtrace_id ";

/* Fields that some releases, or PRealm, call by another name. */
static const struct {
    const char *name;
    tsw_field field;
} other_names[] = {{"finish_event", TSW_F_fevent},
                   {"external", TSW_F_result},
                   {"created", TSW_F_performed},
                   {"triggered", TSW_F_trigger},
                   {"prov", TSW_F_name}};

enum { MAX_FIELD_BYTES = 1 << 16 }; /* keeps the sum of a record's fields from wrapping */

static bool is_listed(const char *list, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = list; length && (at = strstr(at + 1, name));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

static tsw_record_type record_named(const char *name) {
    for (size_t i = TSW_R_IGNORED + 1; i < TSW_RECORD_COUNT; i++)
        if (strcmp(record_names[i], name) == 0)
            return (tsw_record_type)i;
    return is_listed(ignored_records, name) ? TSW_R_IGNORED : TSW_R_UNKNOWN;
}

static tsw_field field_named(const char *name) {
    for (size_t i = 0; i < TSW_FIELD_COUNT; i++)
        if (field_names[i][0] == name[0] && strcmp(field_names[i], name) == 0)
            return (tsw_field)i;
    for (size_t i = 0; i < TSW_COUNT(other_names); i++)
        if (strcmp(other_names[i].name, name) == 0)
            return other_names[i].field;
    return TSW_FIELD_COUNT;
}

/* Some fields are declared with the size of one value, yet are written several times, or never. */
static tsw_width width_of(const char *record, const char *name, const char *type, long bytes) {
    if (bytes < 0)
        return TSW_WIDTH_STRING;
    if (strcmp(type, "point") == 0)
        return TSW_WIDTH_POINT;
    if (strcmp(type, "array") == 0)
        return TSW_WIDTH_RECTANGLE;
    if (strcmp(type, "uuid") == 0)
        return TSW_WIDTH_COUNTED;
    if (strcmp(name, "redop") == 0 && strcmp(record, "PhysicalInstanceUsage") == 0)
        return TSW_WIDTH_IF_REDUCING;
    return TSW_WIDTH_FIXED;
}

/* "name:type:bytes", or "name:bytes" in builds with LEGION_PROF_PROVENANCE. Cuts `text` up. */
static tsw_status add_field(tsw_record_layout *layout, const char *record, char *text,
                            bool *valid) {
    char *name = text + strspn(text, " "), *type = strchr(name, ':'), *end;
    char *size = strrchr(name, ':');
    *valid = size != NULL;
    if (!size || !type)
        return TSW_OK;
    const bool typed = type != size;
    *type = *size = '\0';
    const long bytes = strtol(size + 1, &end, 10);
    *valid = end != size + 1 && bytes >= -1 && bytes <= MAX_FIELD_BYTES;
    tsw_field_layout declared = {width_of(record, name, typed ? type + 1 : "", bytes),
                                 bytes > 0 ? (uint32_t)bytes : 0, field_named(name)};
    /* In those builds, "provenance" is the finish event of the launcher. */
    if (declared.field == TSW_F_provenance && !typed)
        declared.field = TSW_F_creator;
    if (declared.field == TSW_FIELD_COUNT && layout->type > TSW_R_IGNORED)
        layout->has_unknown_field |= !is_listed(ignored_fields, name);
    return TSW_PUSH(&layout->fields, declared);
}

static void place_fields(tsw_record_layout *layout) {
    size_t bytes = sizeof(uint32_t);
    bool fixed = true;
    for (size_t i = 0; i < layout->fields.count; i++) {
        fixed &= layout->fields.items[i].width == TSW_WIDTH_FIXED;
        bytes += layout->fields.items[i].bytes;
    }
    fixed &= bytes <= TSW_MAX_RECORD_BYTES;
    layout->fixed_bytes = fixed ? (uint32_t)bytes : 0;
    uint32_t offset = sizeof(uint32_t);
    for (size_t i = 0; i < layout->fields.count; offset += layout->fields.items[i++].bytes) {
        const tsw_field_layout declared = layout->fields.items[i];
        if (declared.field == TSW_FIELD_COUNT)
            continue;
        layout->offset[declared.field] =
            fixed ? offset : declared.field * (uint32_t)sizeof(uint64_t);
        layout->is_string[declared.field] = declared.width == TSW_WIDTH_STRING;
        layout->mask[declared.field] =
            declared.width == TSW_WIDTH_FIXED ? tsw_byte_mask(declared.bytes) : 0;
    }
}

static void free_layout(tsw_record_layout *layout) {
    if (layout)
        tsw_free(layout->fields.items);
    tsw_free(layout);
}

/* "Name {id:N, field, ...}". Cuts `line` up. */
static tsw_status declare(tsw_preamble *preamble, char *line) {
    char *open = strstr(line, " {id:"), *close = strrchr(line, '}'), *fields;
    if (!open || !close || close < open)
        return TSW_OK;
    *open = *close = '\0';
    const long id = strtol(open + 5, &fields, 10);
    if (fields == open + 5 || id < 0 || id > TSW_MAX_RECORD_ID || preamble->by_id[id])
        return TSW_OK;
    tsw_record_layout *layout = preamble->by_id[id] = tsw_alloc(1, sizeof *layout);
    if (!layout)
        return TSW_E_MEMORY;
    if ((size_t)id >= preamble->ids)
        preamble->ids = (size_t)id + 1;
    layout->type = record_named(line);
    bool valid = true;
    for (char *rest, *field = strtok_r(fields, ",", &rest); field && valid;
         field = strtok_r(NULL, ",", &rest))
        if (field[strspn(field, " ")])
            TSW_TRY(add_field(layout, line, field, &valid));
    if (!valid) {
        free_layout(layout);
        preamble->by_id[id] = NULL;
        return TSW_OK;
    }
    place_fields(layout);
    preamble->declares[layout->type] = true;
    if (layout->type == TSW_R_TaskInfo && !layout->mask[TSW_F_task_id])
        preamble->tasks_lack_task_id = true;
    return TSW_OK;
}

tsw_status tsw_preamble_compile(tsw_preamble *preamble, const char *text, size_t size) {
    tsw_preamble_release(preamble);
    TSW_OWNED char *copy = tsw_alloc(size + 1, 1);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an array of pointers
    preamble->by_id = tsw_alloc(TSW_MAX_RECORD_ID + 1, sizeof *preamble->by_id);
    if (!copy || !preamble->by_id)
        return TSW_E_MEMORY;
    memcpy(copy, text, size);
    for (char *rest, *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        TSW_TRY(declare(preamble, line));
    return TSW_OK;
}

void tsw_preamble_release(tsw_preamble *preamble) {
    for (size_t id = 0; id < preamble->ids; id++)
        free_layout(preamble->by_id[id]);
    tsw_free(preamble->by_id);
    *preamble = (tsw_preamble){0};
}
