/* What all readers share. */
#include "io/file/reader.h"

#include "kernels/base/numbers.h"

const tsw_fault_kind tsw_duplicate_input = {"duplicate_input", TSW_REPAIRED,
                                            "The same log was given again; it counts once"};

/* A shard goes to the rank in whose share of the bytes its middle lies. */
tsw_rows tsw_share(const tsw_comm *comm, const int64_t *sizes, size_t count) {
    tsw_wide total = 0, before = 0;
    for (size_t i = 0; i < count; i++)
        total += (tsw_wide)sizes[i] + 1;
    tsw_rows share = {0, 0};
    for (size_t i = 0; i < count; i++) {
        const tsw_wide size = (tsw_wide)sizes[i] + 1;
        const tsw_wide rank = (2 * before + size) * comm->size / (2 * total);
        share.begin += rank < comm->rank;
        share.end += rank <= comm->rank;
        before += size;
    }
    return share;
}
