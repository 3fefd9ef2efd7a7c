/* Each stretch of a track is batched by one thread, in two passes: one counts the spans of each
 * kind, and the next sums them and lays their durations side by side. */
#include "engine/analysis/time/batches.h"

#include "kernels/base/memory.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

/* A stretch's durations stay in cache while they are sorted, and its batches number in 16 bits. */
enum { STRETCH = UINT16_MAX, SKIPPED = UINT16_MAX, USUAL_KINDS = 32 };

typedef struct tsw_stretch {
    tsw_rows rows;
    TSW_VEC(tsw_batch) batches;
} stretch;

typedef struct {
    const tsw_model *model;
    tsw_batches *batches;
} batching;

void tsw_batches_release(tsw_batches *batches) {
    for (size_t i = 0; i < batches->stretch_count; i++)
        tsw_free(batches->stretches[i].batches.items);
    tsw_free(batches->stretches);
    tsw_free(batches->items);
    tsw_free(batches->durations);
    tsw_free(batches->implicit);
    tsw_free(batches->storage);
    *batches = (tsw_batches){0};
}

static tsw_status cut_stretches(tsw_batches *batches, const tsw_trace *trace) {
    const tsw_spans *spans = &trace->spans;
    batches->stretches = tsw_alloc(trace->tracks.rows + spans->rows / STRETCH, sizeof(stretch));
    if (!batches->stretches)
        return TSW_E_MEMORY;
    for (size_t begin = 0, end; begin < spans->rows; begin = end) {
        const size_t most = (size_t)tsw_min((int64_t)(spans->rows - begin), STRETCH);
        end = begin + tsw_lower_bound32(spans->track + begin, most, spans->track[begin] + 1);
        batches->stretches[batches->stretch_count++].rows = (tsw_rows){begin, end};
    }
    return TSW_OK;
}

/* Opens a batch for each kind in the stretch, counts its spans, and notes each span's batch. */
static tsw_status open_batches(const batching *job, stretch *s, uint16_t *batch_of) {
    const tsw_trace *trace = &job->model->trace;
    const size_t count = s->rows.end - s->rows.begin;
    const size_t most_kinds = (size_t)tsw_min((int64_t)trace->kinds.rows, (int64_t)count);
    /* An open-addressed table from kind to batch, at most a quarter full. */
    const int bits = 66 - __builtin_clzll(most_kinds);
    TSW_OWNED struct {
        int32_t kind_plus_one;
        uint16_t batch;
    } *slots = tsw_alloc((size_t)1 << bits, sizeof *slots);
    if (!slots)
        return TSW_E_MEMORY;
    TSW_TRY(TSW_RESERVE(&s->batches, (size_t)tsw_min((int64_t)most_kinds, USUAL_KINDS)));
    const int32_t *kinds = trace->spans.kind + s->rows.begin;
    const uint8_t *flags = trace->launches.rows ? trace->launches.flags + s->rows.begin : NULL;
    for (size_t i = 0; i < count; i++) {
        if (flags && (flags[i] & TSW_FLAG_IMPLICIT))
            __atomic_store_n(&job->batches->implicit[kinds[i]], 1, __ATOMIC_RELAXED);
        if (flags && (flags[i] & TSW_FLAG_REPEAT)) {
            batch_of[i] = SKIPPED;
            continue;
        }
        uint32_t slot = (uint32_t)kinds[i] * UINT32_C(0x9e3779b1) >> (32 - bits);
        while (slots[slot].kind_plus_one != kinds[i] + 1) {
            if (slots[slot].kind_plus_one != 0) {
                slot = (slot + 1) & ((UINT32_C(1) << bits) - 1);
                continue;
            }
            slots[slot].kind_plus_one = kinds[i] + 1;
            slots[slot].batch = (uint16_t)s->batches.count;
            const tsw_batch opened = {.first_ns = trace->spans.start_ns[s->rows.begin + i],
                                      .kind = kinds[i],
                                      .track = trace->spans.track[s->rows.begin]};
            TSW_TRY(TSW_PUSH(&s->batches, opened));
        }
        batch_of[i] = slots[slot].batch;
        s->batches.items[batch_of[i]].durations.count++;
    }
    return TSW_OK;
}

static void fill_batches(const batching *job, stretch *s, const uint16_t *batch_of,
                         int64_t **next) {
    const tsw_trace *trace = &job->model->trace;
    const int64_t *start_ns = trace->spans.start_ns, *stop_ns = trace->spans.stop_ns;
    const int64_t *running_ns = trace->spans.running_ns;
    const int64_t *ready_ns = trace->launches.rows ? trace->launches.ready_ns : start_ns;
    const int64_t window_ns = job->model->start_ns;
    const tsw_rows rows = s->rows;
    for (size_t i = rows.begin; i < rows.end; i++) {
        const uint16_t index = batch_of[i - rows.begin];
        if (index == SKIPPED)
            continue;
        tsw_batch *batch = &s->batches.items[index];
        const int64_t duration_ns = stop_ns[i] - start_ns[i];
        const int64_t delay_ns = tsw_max(start_ns[i] - tsw_max(ready_ns[i], window_ns), 0);
        tsw_moments_add(&batch->duration, duration_ns);
        tsw_moments_add(&batch->running, running_ns[i]);
        batch->delay_ns = tsw_add(batch->delay_ns, delay_ns);
        *next[index]++ = duration_ns;
    }
}

static tsw_status batch_stretch(void *context, size_t index) {
    const batching *job = context;
    stretch *s = &job->batches->stretches[index];
    TSW_OWNED uint16_t *batch_of = tsw_realloc(NULL, s->rows.end - s->rows.begin, sizeof *batch_of);
    if (!batch_of)
        return TSW_E_MEMORY;
    TSW_TRY(open_batches(job, s, batch_of));

    TSW_OWNED int64_t **next = tsw_alloc(s->batches.count, sizeof *next);
    if (!next)
        return TSW_E_MEMORY;
    size_t longest = 0;
    int64_t *place = job->batches->storage + s->rows.begin;
    for (size_t i = 0; i < s->batches.count; i++) {
        s->batches.items[i].durations.values = next[i] = place;
        place += s->batches.items[i].durations.count;
        if (s->batches.items[i].durations.count > longest)
            longest = s->batches.items[i].durations.count;
    }
    TSW_OWNED int64_t *spare = tsw_realloc(NULL, longest, sizeof *spare);
    if (!spare)
        return TSW_E_MEMORY;
    fill_batches(job, s, batch_of, next);
    for (size_t i = 0; i < s->batches.count; i++) {
        const size_t count = s->batches.items[i].durations.count;
        TSW_TRY(tsw_sort_values(next[i] - count, spare, count));
    }
    return TSW_OK;
}

/* A counting sort; the stretches are in order of track already. */
static tsw_status order_by_kind(tsw_batches *batches, size_t kinds) {
    TSW_OWNED size_t *first = tsw_alloc(kinds + 2, sizeof *first);
    if (!first)
        return TSW_E_MEMORY;
    for (size_t s = 0; s < batches->stretch_count; s++)
        for (size_t i = 0; i < batches->stretches[s].batches.count; i++)
            first[batches->stretches[s].batches.items[i].kind + 2]++;
    for (size_t kind = 0; kind < kinds; kind++)
        first[kind + 2] += first[kind + 1];

    batches->count = first[kinds + 1];
    batches->items = tsw_alloc(batches->count, sizeof(tsw_batch *));
    batches->durations = tsw_alloc(batches->count, sizeof *batches->durations);
    if (!batches->items || !batches->durations)
        return TSW_E_MEMORY;
    for (size_t s = 0; s < batches->stretch_count; s++)
        for (size_t i = 0; i < batches->stretches[s].batches.count; i++) {
            const tsw_batch *batch = &batches->stretches[s].batches.items[i];
            const size_t place = first[batch->kind + 1]++;
            batches->items[place] = batch;
            batches->durations[place] = batch->durations;
        }
    return TSW_OK;
}

tsw_status tsw_batches_make(tsw_batches *batches, const tsw_model *model) {
    const tsw_trace *trace = &model->trace;
    batches->storage = tsw_realloc(NULL, trace->spans.rows, sizeof *batches->storage);
    batches->implicit = tsw_alloc(trace->kinds.rows, sizeof *batches->implicit);
    if (!batches->storage || !batches->implicit)
        return TSW_E_MEMORY;
    TSW_TRY(cut_stretches(batches, trace));
    batching job = {model, batches};
    TSW_TRY(tsw_parallel_for(batches->stretch_count, batch_stretch, &job));
    return order_by_kind(batches, trace->kinds.rows);
}
