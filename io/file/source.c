/* Hands a file to its reader in blocks. Two buffers alternate, so that one can be filled while the
 * other is consumed. */
#include "io/file/source.h"

#include "io/file/file.h"
#include "kernels/base/map.h"
#include "kernels/base/memory.h"
#include "kernels/base/numbers.h"

#include <string.h>
#include <sys/mman.h>

/* Inflated blocks stay in the cache until they are decoded. HEADROOM takes what the consumer left
 * of the block before. */
enum { GZIP_BLOCK = 256 << 10, MAPPED_BLOCK = 1 << 20, PLAIN_BLOCK = 4 << 20, HEADROOM = 4 << 10 };
enum { PLAIN_BYTES_PER_THREAD = 2 << 20, LARGEST_PLAIN_BLOCK = 64 << 20 };
/* Alone, a thread first consumes the block that is still in its cache. */
enum { CONSUME, FETCH };

static const tsw_fault_kind gzip_cut = {
    "gzip_cut", TSW_LOST,
    "The gzip stream ends early, as when a job is killed; its start was read"};
static const tsw_fault_kind gzip_corrupt = {
    "gzip_corrupt", TSW_LOST,
    "The gzip stream is invalid or fails its checksum; what could be inflated was read"};
static const tsw_fault_kind gzip_members = {
    "gzip_members", TSW_REPAIRED, "Further gzip members follow the first; they were read as one"};

typedef struct {
    tsw_job *job;
    tsw_file file;
    tsw_consumer consume;
    void *context;

    size_t block_bytes;
    tsw_bytes filling; /* HEADROOM, a block, and slack */
    size_t filled;
    tsw_bytes full; /* its bytes from `begin` to `end` are for the consumer */
    size_t begin, end;
    bool last, stopped;
} stream;

static void stream_release(stream *s) {
    tsw_file_release(&s->file);
    tsw_bytes_release(&s->filling);
    tsw_bytes_release(&s->full);
}

static tsw_status fill_block(stream *s) {
    const size_t position = s->file.position;
    s->filling.size = 0;
    if (!tsw_bytes_extend(&s->filling, HEADROOM + s->block_bytes + TSW_SOURCE_SLACK))
        return TSW_E_MEMORY;
    TSW_TRY(tsw_file_read(&s->file, s->filling.data + HEADROOM, s->block_bytes, &s->filled));
    return tsw_job_advance(s->job, (int64_t)(s->file.position - position));
}

static tsw_status consume_block(stream *s) {
    size_t used = 0;
    TSW_TRY(s->consume(s->context, s->full.data + s->begin, s->end - s->begin, s->last, &used));
    s->stopped = used == TSW_SOURCE_STOP;
    s->begin = s->stopped ? s->end : s->begin + used;
    return TSW_OK;
}

static tsw_status fill_or_consume(void *context, size_t index) {
    return index == FETCH ? fill_block(context) : consume_block(context);
}

static tsw_status consume_and_fetch(bool overlap, tsw_task step, void *context) {
    if (overlap)
        return tsw_parallel_for(2, step, context);
    TSW_TRY(step(context, CONSUME));
    return step(context, FETCH);
}

/* Makes the block just filled the consumer's, after what it left. */
static tsw_status swap_buffers(stream *s) {
    const size_t left = s->end - s->begin;
    s->last = s->file.ended;
    if (left > HEADROOM) {
        memmove(s->full.data, s->full.data + s->begin, left);
        s->full.size = left;
        tsw_bytes_append(&s->full, s->filling.data + HEADROOM, s->filled + TSW_SOURCE_SLACK);
        s->begin = 0;
    } else {
        const tsw_bytes emptied = s->full;
        if (left)
            memcpy(s->filling.data + HEADROOM - left, emptied.data + s->begin, left);
        s->full = s->filling;
        s->filling = emptied;
        s->begin = HEADROOM - left;
    }
    s->end = s->begin + left + s->filled;
    return tsw_bytes_status(&s->full);
}

/* With threads to spare, a consumer may split a plain block among them. */
static size_t plain_block_bytes(size_t alone, bool overlap) {
    if (!overlap)
        return alone;
    return (size_t)tsw_clamp((int64_t)tsw_threads() * PLAIN_BYTES_PER_THREAD, PLAIN_BLOCK,
                             LARGEST_PLAIN_BLOCK);
}

static tsw_status stream_blocks(stream *s, bool overlap) {
    /* Thousands of small files must not each take large buffers, so the first block is a guess
     * at the inflated size. */
    if (s->file.gzip)
        s->block_bytes = (size_t)tsw_min(GZIP_BLOCK, 8 * (int64_t)s->file.size + (32 << 10));
    else
        s->block_bytes = (size_t)tsw_min((int64_t)plain_block_bytes(PLAIN_BLOCK, overlap),
                                         (int64_t)(s->file.size - s->file.position));
    TSW_TRY(fill_block(s));
    while (!s->stopped) {
        TSW_TRY(swap_buffers(s));
        if (s->last)
            return consume_block(s);
        if (s->file.gzip)
            s->block_bytes = GZIP_BLOCK;
        TSW_TRY(consume_and_fetch(overlap, fill_or_consume, s));
    }
    return TSW_OK;
}

typedef struct {
    stream *stream;
    const char *data;
    size_t block_bytes;
    size_t consumed, passed, dropped; /* offsets; `passed` ends the consumer's block */
    size_t used;
} mapping;

/* Hashing the next block takes its page faults too, and so does dropping those that are done. */
static tsw_status pass_block(mapping *m) {
    tsw_file *file = &m->stream->file;
    const size_t done = m->consumed / MAPPED_BLOCK * MAPPED_BLOCK;
    madvise((void *)(m->data + m->dropped), done - m->dropped, MADV_DONTNEED);
    m->dropped = done;
    /* The file's end has no slack behind it, so it is read instead. */
    const int64_t left = (int64_t)(file->size - file->position) - TSW_SOURCE_SLACK;
    if (left < MAPPED_BLOCK)
        return TSW_OK;
    const int64_t size = tsw_min((int64_t)m->block_bytes, left);
    tsw_file_pass(file, m->data + file->position, (size_t)size);
    return tsw_job_advance(m->stream->job, size);
}

static tsw_status pass_or_consume(void *context, size_t index) {
    mapping *m = context;
    stream *s = m->stream;
    if (index == FETCH)
        return pass_block(m);
    TSW_TRY(
        s->consume(s->context, m->data + m->consumed, m->passed - m->consumed, false, &m->used));
    s->stopped = m->used == TSW_SOURCE_STOP;
    return TSW_OK;
}

static tsw_status stream_mapped(stream *s, const char *data, bool overlap) {
    mapping m = {s, data, plain_block_bytes(MAPPED_BLOCK, overlap)};
    TSW_TRY(pass_block(&m));
    for (; m.passed < s->file.position; m.consumed += m.used) {
        m.passed = s->file.position;
        TSW_TRY(consume_and_fetch(overlap, pass_or_consume, &m));
        if (s->stopped)
            return TSW_OK;
    }
    tsw_bytes_append(&s->full, data + m.consumed, m.passed - m.consumed);
    s->end = s->full.size;
    return tsw_bytes_status(&s->full);
}

tsw_status tsw_source_stream(tsw_job *job, const tsw_input *input, bool overlap,
                             tsw_consumer consume, void *context, tsw_source_report *report) {
    TSW_SCOPED(stream) s = {.job = job, .consume = consume, .context = context};
    TSW_TRY(tsw_file_open(&s.file, input->path));
    const char *mapped = tsw_file_map(&s.file, job->settings->access);
    if (mapped) {
        const tsw_status status = stream_mapped(&s, mapped, overlap);
        munmap((void *)mapped, s.file.size);
        TSW_TRY(status);
    }
    TSW_TRY(stream_blocks(&s, overlap));
    *report = s.file.report;
    return TSW_OK;
}

tsw_status tsw_source_load(tsw_job *job, const tsw_input *input, tsw_contents *contents) {
    TSW_SCOPED(tsw_file) file = {0};
    TSW_TRY(tsw_file_open(&file, input->path));
    *contents = (tsw_contents){.data = tsw_file_map(&file, job->settings->access)};
    if (contents->data) {
        contents->size = contents->mapped_bytes = file.size;
        contents->report.bytes = (int64_t)file.size;
        return tsw_job_advance(job, (int64_t)file.size);
    }
    while (!file.ended) {
        const size_t position = file.position;
        const size_t block =
            (size_t)tsw_min(PLAIN_BLOCK, (int64_t)(file.size + contents->owned.size) + 1);
        char *room = tsw_bytes_extend(&contents->owned, block);
        size_t got;
        TSW_TRY(tsw_bytes_status(&contents->owned));
        TSW_TRY(tsw_file_read(&file, room, block, &got));
        contents->owned.size -= block - got;
        contents->data = contents->owned.data;
        TSW_TRY(tsw_job_advance(job, (int64_t)(file.position - position)));
    }
    contents->size = (size_t)file.report.bytes;
    contents->report = file.report;
    return TSW_OK;
}

typedef struct {
    tsw_contents *contents;
    tsw_task task;
    void *context;
} parsing;

static tsw_status hash_or_parse(void *context, size_t index) {
    const parsing *p = context;
    if (index > 0)
        return p->task(p->context, index - 1);
    p->contents->report.xxh3 = tsw_hash(p->contents->data, p->contents->size, 0);
    return TSW_OK;
}

tsw_status tsw_contents_parse(tsw_contents *contents, size_t count, tsw_task task, void *context) {
    if (!contents->mapped_bytes)
        return tsw_parallel_for(count, task, context);
    return tsw_parallel_for(1 + count, hash_or_parse, &(parsing){contents, task, context});
}

void tsw_contents_release(tsw_contents *contents) {
    if (contents->mapped_bytes)
        munmap((void *)contents->data, contents->mapped_bytes);
    tsw_bytes_release(&contents->owned);
    *contents = (tsw_contents){0};
}

tsw_status tsw_source_peek(const char *path, size_t limit, tsw_bytes *head) {
    TSW_SCOPED(tsw_file) file = {0};
    TSW_TRY(tsw_file_open(&file, path));
    char *room = tsw_bytes_extend(head, limit);
    size_t got;
    TSW_TRY(tsw_bytes_status(head));
    TSW_TRY(tsw_file_read(&file, room, limit, &got));
    head->size -= limit - got;
    room[got] = '\0';
    return TSW_OK;
}

tsw_status tsw_source_starts_with(const char *path, const char *other, bool *starts) {
    TSW_SCOPED(tsw_file) whole = {0}, start = {0};
    TSW_TRY(tsw_file_open(&whole, path));
    TSW_TRY(tsw_file_open(&start, other));
    TSW_OWNED char *blocks = tsw_alloc(2, GZIP_BLOCK);
    if (!blocks)
        return TSW_E_MEMORY;
    for (*starts = true; *starts && !start.ended;) {
        size_t wanted, got;
        TSW_TRY(tsw_file_read(&start, blocks, GZIP_BLOCK, &wanted));
        TSW_TRY(tsw_file_read(&whole, blocks + GZIP_BLOCK, wanted, &got));
        *starts = got == wanted && memcmp(blocks, blocks + GZIP_BLOCK, got) == 0;
    }
    return TSW_OK;
}

tsw_status tsw_source_account(tsw_job *job, const tsw_input *input, const tsw_source_report *report,
                              int64_t records) {
    TSW_TRY(tsw_job_fault(job, &gzip_cut, input->name, report->cut, report->bytes));
    TSW_TRY(tsw_job_fault(job, &gzip_corrupt, input->name, report->corrupt, report->bytes));
    TSW_TRY(tsw_job_fault(job, &gzip_members, input->name, tsw_max(report->members - 1, 0),
                          report->second_member_offset));
    return tsw_job_input_read(job, input->path, input->bytes, report->xxh3, records);
}
