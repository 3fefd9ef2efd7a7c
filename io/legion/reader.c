/* Reads this rank's files side by side, then links their shards. */
#include "io/legion/legion.h"

#include "io/legion/decoder.h"
#include "io/legion/link.h"
#include "io/legion/text_log.h"
#include "kernels/base/parallel.h"
#include "kernels/base/sort.h"

typedef struct {
    tsw_link link;
    const tsw_input *inputs; /* this rank's */
    size_t first_input, count;
    uint32_t *largest_first;
    tsw_shards *shards_of_input;
    tsw_text_log *text_logs;
} reading;

static void reading_release(reading *all) {
    for (size_t i = 0; all->shards_of_input && all->text_logs && i < all->count; i++) {
        tsw_shards_release(&all->shards_of_input[i]);
        tsw_text_log_release(&all->text_logs[i]);
    }
    tsw_names_release(&all->link.names);
    tsw_shards_release(&all->link.shards);
    void *arrays[] = {all->largest_first,  all->shards_of_input, all->text_logs,
                      all->link.offset_ns, all->link.has_log,    all->link.rank_of_node};
    for (size_t i = 0; i < TSW_COUNT(arrays); i++)
        tsw_free(arrays[i]);
}

/* A log may be cut even within its first line. */
static bool is_binary(const char *head, size_t size) {
    const size_t magic = sizeof TSW_BINARY_MAGIC - 1;
    return size >= sizeof "FileType: B" - 1 &&
           memcmp(head, TSW_BINARY_MAGIC, size < magic ? size : magic) == 0;
}

static bool recognise(const char *head, size_t size) {
    return is_binary(head, size) || tsw_text_log_recognise(head, size);
}

static tsw_status read_binary(tsw_decoder *decoder) {
    tsw_source_report report;
    TSW_TRY(tsw_source_stream(decoder->job, decoder->input, decoder->has_spare_threads,
                              tsw_decoder_take, decoder, &report));
    if (decoder->loader.unwanted && decoder->shards->count == 0)
        return TSW_OK;
    TSW_TRY(tsw_decoder_end(decoder, report.cut || report.corrupt, report.members == 0));
    if (decoder->stopped && decoder->records == 0)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: has no sound record in the 64 MiB after byte %lld; the file is "
                        "damaged, so leave it out",
                        decoder->input->path, (long long)decoder->lost_at);
    return tsw_source_account(decoder->job, decoder->input, &report, decoder->records);
}

static tsw_status read_text(tsw_decoder *decoder, tsw_text_log *log) {
    TSW_TRY(tsw_text_log_read(decoder->job, decoder->input, log));
    for (size_t i = 0; i < log->transcripts.count; i++) {
        tsw_transcript *transcript = &log->transcripts.items[i];
        const bool last = i + 1 == log->transcripts.count || transcript[1].node != transcript->node;
        tsw_bytes *binary = &transcript->binary;
        const size_t size = binary->size;
        size_t used;
        if (!tsw_bytes_extend(binary, TSW_SOURCE_SLACK))
            return TSW_E_MEMORY;
        decoder->text_node_plus_one = transcript->node + 1;
        TSW_TRY(tsw_decoder_take(decoder, binary->data, size, true, &used));
        tsw_bytes_release(binary);
        if (last) {
            TSW_TRY(tsw_decoder_end(decoder, log->damaged, false));
            decoder->position = 0;
        }
    }
    return TSW_OK;
}

/* At the peak, a row takes about this much with all that is built on it. Without an event graph,
 * guessing the causes takes more for each span. These are measured peaks, raised by a fifth so that
 * the limit that they suggest is enough. */
static void forecast_memory(tsw_job *job, const tsw_input *input, const tsw_shards *shards) {
    enum { SPAN_BYTES = 200, GUESSED_SPAN_BYTES = 300, EVENT_BYTES = 70, OTHER_ROW_BYTES = 120 };
    for (size_t s = 0; s < shards->count; s++) {
        const tsw_shard *shard = &shards->items[s];
        const size_t spans = shard->work.count + shard->transfers.count;
        const size_t events = shard->own_events.rows.count;
        const size_t others = shard->waits.count + shard->operations.count + shard->instances.count;
        job->forecast.memory_bytes += (int64_t)(spans * (events ? SPAN_BYTES : GUESSED_SPAN_BYTES) +
                                                events * EVENT_BYTES + others * OTHER_ROW_BYTES);
    }
    job->forecast.input_bytes += input->bytes;
}

/* Threads fall idle beside the last logs to begin, and beside the largest. */
static bool has_spare_threads(const reading *all, size_t turn) {
    const size_t threads = (size_t)tsw_threads();
    return threads > 1 && (turn == 0 || turn >= all->count / threads * threads);
}

static tsw_status read_input(void *context, size_t turn) {
    reading *all = context;
    const size_t index = all->largest_first[turn];
    const tsw_input *input = &all->inputs[index];
    tsw_shards *shards = &all->shards_of_input[index];
    TSW_SCOPED(tsw_decoder) decoder = {all->link.job, &all->link.names,
                                       input,         all->first_input + index,
                                       shards,        has_spare_threads(all, turn)};
    TSW_SCOPED(tsw_bytes) head = {0};
    TSW_TRY(tsw_source_peek(input->path, sizeof TSW_BINARY_MAGIC, &head));
    TSW_TRY(is_binary(head.data, head.size) ? read_binary(&decoder)
                                            : read_text(&decoder, &all->text_logs[index]));
    for (size_t s = 0; s < shards->count; s++)
        TSW_TRY(tsw_fault_counts_report(all->link.job, &shards->items[s].faults, input->name,
                                        !shards->items[s].from_text));
    forecast_memory(all->link.job, input, shards);
    return TSW_OK;
}

static tsw_status take_share(reading *all, const tsw_input *inputs, size_t count) {
    TSW_OWNED int64_t *sizes = tsw_alloc(count, sizeof *sizes);
    if (!sizes)
        return TSW_E_MEMORY;
    for (size_t i = 0; i < count; i++)
        sizes[i] = inputs[i].bytes;
    const tsw_rows share = tsw_share(all->link.job->comm, sizes, count);
    all->inputs = inputs + share.begin;
    all->first_input = share.begin;
    all->count = share.end - share.begin;
    all->largest_first = tsw_alloc(all->count, sizeof *all->largest_first);
    all->shards_of_input = tsw_alloc(all->count, sizeof *all->shards_of_input);
    all->text_logs = tsw_alloc(all->count, sizeof *all->text_logs);
    if (!all->largest_first || !all->shards_of_input || !all->text_logs)
        return TSW_E_MEMORY;
    int64_t total = 0;
    for (size_t i = 0; i < all->count; i++) {
        all->largest_first[i] = (uint32_t)i;
        sizes[i] = -all->inputs[i].bytes;
        total += all->inputs[i].bytes;
    }
    TSW_TRY(tsw_sort_pairs(sizes, all->largest_first, all->count));
    all->link.job->forecast.all_input_bytes = total;
    return tsw_job_phase(all->link.job, "read", total);
}

/* With several ranks these run in order, as the exchange needs. */
static tsw_status (*const link_steps[])(tsw_link *link) = {
    tsw_link_kinds, tsw_link_operations, tsw_link_allocations, tsw_link_exchange, tsw_link_events};

static tsw_status take_link_step(void *link, size_t index) {
    return link_steps[index](link);
}

static tsw_status load(tsw_job *job, const tsw_input *inputs, size_t count) {
    TSW_SCOPED(reading) all = {{job, TSW_NO_NAMES}};
    tsw_link *link = &all.link;
    TSW_TRY(take_share(&all, inputs, count));
    TSW_TRY(tsw_parallel_for(all.count, read_input, &all));
    for (size_t i = 0; i < all.count; i++)
        TSW_TRY(tsw_shards_move(&link->shards, &all.shards_of_input[i]));
    TSW_TRY(tsw_job_phase(job, "link", 0));
    TSW_TRY(tsw_names_merge(&link->names, job));
    TSW_TRY(tsw_link_nodes(link));
    TSW_TRY(tsw_link_tracks(link));
    TSW_TRY(tsw_job_overlap(job, TSW_COUNT(link_steps), take_link_step, link));
    TSW_TRY(tsw_job_phase(job, "sort", 0));
    TSW_TRY(tsw_link_spans(link));
    tsw_names_release(&link->names);
    tsw_shards_release(&link->shards);
    return tsw_spy_apply(job, all.text_logs, all.count);
}

const tsw_reader tsw_legion_reader = {TSW_FORMAT_LEGION, recognise, load};
