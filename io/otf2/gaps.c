/* Names the time that no region covers. */
#include "io/otf2/gaps.h"

#include "kernels/base/bytes.h"

static const struct {
    tsw_category category;
    const char *name;
    tsw_role role;
} fixed_kinds[] = {
    [TSW_GAP_FLUSH] = {TSW_REGION, "(trace buffer flush)", TSW_ROLE_MEASUREMENT},
    [TSW_GAP_MEASUREMENT_OFF] = {TSW_REGION, "(measurement off)", TSW_ROLE_MEASUREMENT},
    [TSW_GAP_LOST] = {TSW_REGION, "(events lost)", TSW_ROLE_MEASUREMENT},
    [TSW_GAP_IDLE] = {TSW_COMPUTATION, "(idle OpenMP thread)", TSW_ROLE_IDLE}};

static void name_computation(const tsw_kinds *kinds, const tsw_strings *strings, uint64_t key,
                             tsw_bytes *name) {
    const int64_t before = (int64_t)(key >> 32) - 2, after = (int64_t)(uint32_t)key - 1;
    if (before >= 0 && after >= 0)
        tsw_bytes_printf(name, "between %s and %s", tsw_string(strings, kinds->name[before]),
                         tsw_string(strings, kinds->name[after]));
    else if (before >= 0)
        tsw_bytes_printf(name, "after %s", tsw_string(strings, kinds->name[before]));
    else if (after >= 0)
        tsw_bytes_printf(name, "before %s", tsw_string(strings, kinds->name[after]));
    else
        tsw_bytes_puts(name, "outside regions");
}

tsw_status tsw_otf2_add_gap_kind(tsw_kinds *kinds, tsw_strings *strings, uint64_t key) {
    TSW_SCOPED(tsw_bytes) name = {0};
    tsw_kinds_row kind = {.category = TSW_COMPUTATION, .role = TSW_ROLE_APPLICATION};
    if (key < TSW_COUNT(fixed_kinds)) {
        kind.category = fixed_kinds[key].category;
        kind.role = fixed_kinds[key].role;
        tsw_bytes_puts(&name, fixed_kinds[key].name);
    } else {
        name_computation(kinds, strings, key, &name);
    }
    TSW_TRY(tsw_bytes_status(&name));
    TSW_TRY(tsw_intern(strings, name.data, name.size, &kind.name));
    return tsw_kinds_push(kinds, kind);
}
