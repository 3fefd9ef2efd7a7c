#include "engine/analysis/time/tallies.h"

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
    tsw_tallies *tallies;
} tally_job;

void tsw_tallies_release(tsw_tallies *tallies) {
    for (size_t i = 0; i < tallies->stretch_count; i++)
        tsw_free(tallies->stretches[i].batches.items);
    tsw_free(tallies->stretches);
    tsw_free(tallies->batches);
    tsw_free(tallies->durations);
    tsw_free(tallies->implicit);
    tsw_free(tallies->storage);
    *tallies = (tsw_tallies){0};
}

static tsw_status cut_stretches(tsw_tallies *tallies, const tsw_trace *trace) {
    const tsw_spans *spans = &trace->spans;
    tallies->stretches = tsw_alloc(trace->tracks.rows + spans->rows / STRETCH, sizeof(stretch));
    if (!tallies->stretches)
        return TSW_E_MEMORY;
    for (size_t begin = 0, end; begin < spans->rows; begin = end) {
        const size_t most = spans->rows - begin < STRETCH ? spans->rows - begin : STRETCH;
        end = begin + tsw_lower_bound32(spans->track + begin, most, spans->track[begin] + 1);
        tallies->stretches[tallies->stretch_count++].rows = (tsw_rows){begin, end};
    }
    return TSW_OK;
}

/* Opens a batch for each kind in the stretch, counts its spans, and notes each span's batch. */
static tsw_status open_batches(const tally_job *job, stretch *s, uint16_t *batch_of) {
    const tsw_trace *trace = &job->model->trace;
    const size_t count = s->rows.end - s->rows.begin;
    const size_t most_kinds = trace->kinds.rows < count ? trace->kinds.rows : count;
    const int bits = 66 - __builtin_clzll(most_kinds);
    TSW_OWNED struct {
        int32_t kind_plus_one;
        uint16_t batch;
    } *slots = tsw_alloc((size_t)1 << bits, sizeof *slots);
    if (!slots)
        return TSW_E_MEMORY;
    TSW_TRY(TSW_RESERVE(&s->batches, most_kinds < USUAL_KINDS ? most_kinds : USUAL_KINDS));
    const int32_t *kinds = trace->spans.kind + s->rows.begin;
    const uint8_t *flags = trace->launches.rows ? trace->launches.flags + s->rows.begin : NULL;
    for (size_t i = 0; i < count; i++) {
        if (flags && (flags[i] & TSW_FLAG_IMPLICIT))
            __atomic_store_n(&job->tallies->implicit[kinds[i]], 1, __ATOMIC_RELAXED);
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

static void fill_batches(const tally_job *job, stretch *s, const uint16_t *batch_of,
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

static tsw_status tally_stretch(void *context, size_t index) {
    const tally_job *job = context;
    stretch *s = &job->tallies->stretches[index];
    TSW_OWNED uint16_t *batch_of = tsw_realloc(NULL, s->rows.end - s->rows.begin, sizeof *batch_of);
    if (!batch_of)
        return TSW_E_MEMORY;
    TSW_TRY(open_batches(job, s, batch_of));

    TSW_OWNED int64_t **next = tsw_alloc(s->batches.count, sizeof *next);
    if (!next)
        return TSW_E_MEMORY;
    size_t longest = 0;
    int64_t *place = job->tallies->storage + s->rows.begin;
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
static tsw_status order_by_kind(tsw_tallies *tallies, size_t kinds) {
    TSW_OWNED size_t *first = tsw_alloc(kinds + 2, sizeof *first);
    if (!first)
        return TSW_E_MEMORY;
    for (size_t s = 0; s < tallies->stretch_count; s++)
        for (size_t i = 0; i < tallies->stretches[s].batches.count; i++)
            first[tallies->stretches[s].batches.items[i].kind + 2]++;
    for (size_t kind = 0; kind < kinds; kind++)
        first[kind + 2] += first[kind + 1];

    tallies->count = first[kinds + 1];
    tallies->batches = tsw_alloc(tallies->count, sizeof(tsw_batch *));
    tallies->durations = tsw_alloc(tallies->count, sizeof *tallies->durations);
    if (!tallies->batches || !tallies->durations)
        return TSW_E_MEMORY;
    for (size_t s = 0; s < tallies->stretch_count; s++)
        for (size_t i = 0; i < tallies->stretches[s].batches.count; i++) {
            const tsw_batch *batch = &tallies->stretches[s].batches.items[i];
            const size_t place = first[batch->kind + 1]++;
            tallies->batches[place] = batch;
            tallies->durations[place] = batch->durations;
        }
    return TSW_OK;
}

tsw_status tsw_tallies_make(tsw_tallies *tallies, const tsw_model *model) {
    const tsw_trace *trace = &model->trace;
    tallies->storage = tsw_realloc(NULL, trace->spans.rows, sizeof *tallies->storage);
    tallies->implicit = tsw_alloc(trace->kinds.rows, sizeof *tallies->implicit);
    if (!tallies->storage || !tallies->implicit)
        return TSW_E_MEMORY;
    TSW_TRY(cut_stretches(tallies, trace));
    tally_job job = {model, tallies};
    TSW_TRY(tsw_parallel_for(tallies->stretch_count, tally_stretch, &job));
    return order_by_kind(tallies, trace->kinds.rows);
}
