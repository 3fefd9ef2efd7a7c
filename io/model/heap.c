/* Checks the heap tables of a stored run, which is not trusted. */
#include "io/model/heap.h"

TSW_DEFINE_ENUM(heap_measure, TSW_HEAP_MEASURES)
TSW_DEFINE_ENUM(frame_kind, TSW_FRAME_KINDS)

static bool in_range(int64_t value) {
    return value >= 0 && value <= TSW_HEAP_MAX_VALUE;
}

static tsw_status broken(const char *table, size_t row) {
    return TSW_FAIL(TSW_E_INPUT, "row %zu of /trace/%s is out of order or out of range", row,
                    table);
}

/* Checks the sample's tree, which starts at *row, and moves past it. */
static tsw_status check_tree(const tsw_heap_entries *entries, size_t sample, size_t *row) {
    const size_t root = *row;
    size_t i = root;
    for (; i < entries->rows && entries->sample[i] == (int32_t)sample; i++) {
        const int depth = entries->depth[i];
        const bool nested =
            i == root ? depth == 0 : depth > 0 && depth <= entries->depth[i - 1] + 1;
        if (!nested || depth > TSW_HEAP_MAX_DEPTH || entries->frame[i] < 0 ||
            !in_range(entries->bytes[i]))
            return broken("heap_entries", i);
    }
    *row = i;
    return i > root ? TSW_OK : broken("heap_samples", sample);
}

tsw_status tsw_heap_check(const tsw_model *model) {
    const tsw_heap_inputs *inputs = &model->trace.heap_inputs;
    for (size_t i = 0; i < inputs->rows; i++)
        if (inputs->node[i] <= (i ? inputs->node[i - 1] : -1))
            return broken("heap_inputs", i);

    const tsw_heap_samples *samples = &model->trace.heap_samples;
    size_t entry = 0;
    for (size_t i = 0; i < samples->rows; i++) {
        if (samples->input[i] < (i ? samples->input[i - 1] : 0) || !in_range(samples->time[i]) ||
            !in_range(samples->snapshot[i]) || !in_range(samples->heap_bytes[i]) ||
            !in_range(samples->extra_bytes[i]) || !in_range(samples->stack_bytes[i]))
            return broken("heap_samples", i);
        if (samples->detailed[i])
            TSW_TRY(check_tree(&model->trace.heap_entries, i, &entry));
    }
    return entry == model->trace.heap_entries.rows ? TSW_OK : broken("heap_entries", entry);
}
