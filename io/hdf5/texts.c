/* Turns text ids and labels into the padded cells of /results and /run. */
#include "io/hdf5/texts.h"

#include "kernels/base/numbers.h"
#include "kernels/base/parallel.h"

enum {
    BATCH = 64,  /* texts that are prefetched at once */
    RECENT = 256 /* most columns repeat a few texts, whose lengths are remembered */
};

/* A column's cells as ids: those of texts, or of labels. */
typedef struct {
    const tsw_strings *strings;
    const char *const *labels;
    const void *cells;
} id_column;

static id_column ids_of(const tsw_plan *plan, const tsw_planned *column) {
    const tsw_column_info *info = tsw_planned_info(column);
    return (id_column){plan->model->strings, info->type == TSW_TYPE_ENUM ? info->labels : NULL,
                       tsw_table_column(column->table, column->index)};
}

static inline uint32_t id_at(id_column ids, size_t row) {
    return ids.labels ? ((const uint8_t *)ids.cells)[row] : ((const tsw_text *)ids.cells)[row];
}

static inline const char *text_of(id_column ids, uint32_t id) {
    return ids.labels ? ids.labels[id] : tsw_string(ids.strings, id);
}

/* Rows in order of their keys are all over the string pool, so texts are fetched a batch ahead. */
static size_t fetch_texts(id_column ids, size_t begin, size_t end, const char *texts[BATCH]) {
    const size_t count = (size_t)tsw_min((int64_t)(end - begin), BATCH);
    for (size_t i = 0; i < count; i++) {
        texts[i] = text_of(ids, id_at(ids, begin + i));
        __builtin_prefetch(texts[i]);
    }
    return count;
}

typedef struct {
    id_column ids;
    atomic_size_t longest, bytes;
} sizes;

static tsw_status measure_range(void *context, size_t begin, size_t end) {
    sizes *all = context;
    const id_column ids = all->ids;
    struct {
        uint32_t id_plus_one, length;
    } recent[RECENT] = {{0}};
    size_t longest = 0, bytes = 0;
    for (size_t row = begin; row < end; row++) {
        const uint32_t id = id_at(ids, row);
        if (recent[id % RECENT].id_plus_one != id + 1) {
            if (row + BATCH < end)
                __builtin_prefetch(text_of(ids, id_at(ids, row + BATCH)));
            const size_t length = strlen(text_of(ids, id));
            longest = length > longest ? length : longest;
            recent[id % RECENT].id_plus_one = id + 1;
            recent[id % RECENT].length = (uint32_t)tsw_min((int64_t)length, UINT32_MAX);
        }
        bytes += recent[id % RECENT].length;
    }
    atomic_fetch_add(&all->bytes, bytes);
    size_t seen = all->longest;
    while (longest > seen && !atomic_compare_exchange_weak(&all->longest, &seen, longest))
        ;
    return TSW_OK;
}

tsw_status tsw_texts_measure(const tsw_plan *plan, const tsw_planned *column, size_t *longest,
                             size_t *bytes) {
    sizes all = {ids_of(plan, column), .longest = 1};
    TSW_TRY(tsw_parallel_ranges(column->rows, TSW_GRAIN, measure_range, &all));
    *longest = all.longest;
    *bytes = all.bytes;
    return TSW_OK;
}

uint64_t tsw_texts_spell(const tsw_plan *plan, const tsw_planned *column, size_t begin, size_t rows,
                         char *out) {
    uint64_t digest = 0;
    memset(out, 0, column->chunk_rows * column->width);
    for (size_t row = begin; row < begin + rows;) {
        const char *texts[BATCH];
        const size_t count = fetch_texts(ids_of(plan, column), row, begin + rows, texts);
        for (size_t i = 0; i < count; i++, row++, out += column->width) {
            const size_t length = strlen(texts[i]);
            memcpy(out, texts[i], length);
            digest += tsw_hash(texts[i], length, row);
        }
    }
    return digest;
}
