/* Splits a text log into chunks of whole lines, and sorts each chunk's lines by logger and node. */
#include "io/legion/text_log.h"

#include "io/legion/spy.h"
#include "kernels/base/sort.h"

#include <string.h>

enum {
    CHUNK_BYTES = 2 << 20, /* a few milliseconds of parsing: one task */
    MAX_NODE = 0xffff      /* Realm's ids have 16 bits for it */
};

static const char profiler_tag[] = "}{legion_prof}: ";
static const char spy_tag[] = "}{legion_spy}: ";

static const tsw_fault_kind cut_line = {"cut_line", TSW_LOST,
                                        "A text log ends within a line; that line was dropped"};
static const tsw_fault_kind malformed_line = {
    "malformed_line", TSW_LOST,
    "A profiler or Spy line fits no known layout, as when writers interleave; it was dropped"};
static const tsw_fault_kind unknown_line = {
    "unknown_line", TSW_NOTE, "A profiler line has an unknown keyword; it was skipped"};

typedef struct {
    int64_t count;
    int64_t first_offset;
} line_count;

typedef struct {
    TSW_VEC(tsw_transcript) transcripts;
    tsw_map transcript_of_node;
    tsw_bytes facts;
    bool used[TSW_MAX_LAYOUTS];
    bool damaged;
    int64_t records;
    line_count malformed, unknown;
} chunk;

typedef struct {
    const char *data;
    size_t size; /* up to the end of the last whole line */
    tsw_grammar grammar;
    chunk *chunks;
    size_t chunk_count;
} reading;

static void reading_release(reading *work) {
    for (size_t i = 0; work->chunks && i < work->chunk_count; i++) {
        chunk *part = &work->chunks[i];
        for (size_t j = 0; j < part->transcripts.count; j++)
            tsw_bytes_release(&part->transcripts.items[j].binary);
        tsw_free(part->transcripts.items);
        tsw_map_release(&part->transcript_of_node);
        tsw_bytes_release(&part->facts);
    }
    tsw_free(work->chunks);
}

static const char *find_tag(const char *text, size_t size, const char *tag) {
    return memmem(text, size, tag, strlen(tag));
}

bool tsw_text_log_recognise(const char *head, size_t size) {
    return find_tag(head, size, profiler_tag) || find_tag(head, size, spy_tag);
}

static void count_lines(line_count *sum, line_count more) {
    if (sum->count == 0)
        sum->first_offset = more.first_offset;
    sum->count += more.count;
}

static inline bool starts_with(const char *at, const char *end, const char *tag) {
    return (size_t)(end - at) >= strlen(tag) && memcmp(at, tag, strlen(tag)) == 0;
}

/* The tag that ends the prefix of a profiler or Spy line, or NULL. It is nearly always in the same
 * column as in the line before. */
static const char *locate_tag(const char *line, const char *end, size_t *column) {
    const size_t size = (size_t)(end - line);
    const char *at = *column < size ? line + *column : end;
    if (!starts_with(at, end, "}{legion_"))
        at = find_tag(line, size, "}{legion_");
    if (!at || at == line)
        return NULL;
    *column = (size_t)(at - line);
    return at[-1] <= '3' ? at : NULL; /* higher levels are warnings, in prose */
}

/* The N of "[N - thread]", or -1. Launchers such as srun and mpirun may put a label before it. */
static int32_t find_node(const char *line, const char *tag) {
    for (const char *at = line; at < tag; at++) {
        if (*at != '[')
            continue;
        const char *digit = at + 1;
        int32_t node = 0;
        for (; *digit >= '0' && *digit <= '9' && node <= MAX_NODE; digit++)
            node = node * 10 + (*digit - '0');
        if (digit > at + 1 && node <= MAX_NODE && starts_with(digit, tag, " - "))
            return node;
    }
    return -1;
}

static tsw_status keep_record(chunk *part, const tsw_line_parser *parser, int32_t node) {
    int64_t index = (int64_t)part->transcripts.count - 1;
    if (index < 0 || part->transcripts.items[index].node != node) {
        TSW_TRY(tsw_map_number(&part->transcript_of_node, (uint64_t)node, &index));
        if ((size_t)index == part->transcripts.count)
            TSW_TRY(TSW_PUSH(&part->transcripts, (tsw_transcript){.node = node}));
    }
    tsw_bytes *binary = &part->transcripts.items[index].binary;
    part->used[parser->layout] = true;
    tsw_line_write(parser, binary);
    return tsw_bytes_status(binary);
}

static tsw_status take_profiler_line(chunk *part, tsw_line_parser *parser, const char *line,
                                     const char *tag, const char *end, int64_t offset) {
    const int32_t node = find_node(line, tag);
    const tsw_line_result result = tsw_line_parse(parser, tag + strlen(profiler_tag), end);
    /* A keyword that another line's prefix broke into is not merely unknown. */
    if (result == TSW_LINE_UNKNOWN && !find_tag(tag + 1, (size_t)(end - tag - 1), "}{")) {
        count_lines(&part->unknown, (line_count){1, offset});
        return TSW_OK;
    }
    if (result != TSW_LINE_PARSED || node < 0) {
        count_lines(&part->malformed, (line_count){1, offset});
        part->damaged = true;
        return TSW_OK;
    }
    part->records++;
    return tsw_line_layouts[parser->layout].record ? keep_record(part, parser, node) : TSW_OK;
}

/* Most Spy lines describe regions and instances, and are of no use here. */
static void take_spy_line(chunk *part, tsw_line_parser *parser, const char *tag, const char *end,
                          int64_t offset) {
    const tsw_line_result result = tsw_line_parse(parser, tag + strlen(spy_tag), end);
    if (result == TSW_LINE_MALFORMED)
        count_lines(&part->malformed, (line_count){1, offset});
    if (result != TSW_LINE_PARSED || tsw_line_layouts[parser->layout].verb == TSW_SPY_NOTHING)
        return;
    const tsw_spy_fact fact = {tsw_line_layouts[parser->layout].verb, parser->values[0],
                               parser->value_count > 1 ? parser->values[1] : 0,
                               parser->value_count > 2 ? parser->values[2] : 0};
    tsw_bytes_append(&part->facts, &fact, sizeof fact);
}

static const char *content_end(const char *line, const char *newline) {
    return newline > line && newline[-1] == '\r' ? newline - 1 : newline;
}

/* A chunk has the lines that start within it. */
static tsw_status read_chunk(void *context, size_t index) {
    reading *work = context;
    chunk *part = &work->chunks[index];
    const char *const file_end = work->data + work->size;
    const char *line = work->data + index * CHUNK_BYTES;
    const char *const limit = file_end - line > CHUNK_BYTES ? line + CHUNK_BYTES : file_end;
    if (index > 0) {
        const char *newline = memchr(line - 1, '\n', (size_t)(limit - line));
        line = newline ? newline + 1 : limit;
    }
    tsw_line_parser parser = {.grammar = &work->grammar};
    size_t column = 0;
    while (line < limit) {
        const char *newline = memchr(line, '\n', (size_t)(file_end - line));
        const char *end = content_end(line, newline);
        const char *tag = locate_tag(line, end, &column);
        if (tag && starts_with(tag, end, profiler_tag))
            TSW_TRY(take_profiler_line(part, &parser, line, tag, end, line - work->data));
        else if (tag && starts_with(tag, end, spy_tag))
            take_spy_line(part, &parser, tag, end, line - work->data);
        line = newline + 1;
    }
    return tsw_bytes_status(&part->facts);
}

/* From 23.03 the profiler's first line describes the machine, and from 24.03 the format. */
static void find_format(reading *work) {
    static const char first[] = "}{legion_prof}: Machine Desc ";
    const char *const file_end = work->data + work->size;
    const char *tag = find_tag(work->data, work->size, profiler_tag);
    if (!tag || !starts_with(tag, file_end, first))
        return;
    tsw_line_parser parser = {.grammar = &work->grammar};
    const char *end = content_end(tag, memchr(tag, '\n', (size_t)(file_end - tag)));
    if (tsw_line_parse(&parser, tag + strlen(profiler_tag), end) != TSW_LINE_PARSED || !parser.text)
        return;
    const bool numbered = parser.text_at == 3 && parser.values[2] < TSW_FORMAT_UNNUMBERED;
    work->grammar.format = numbered ? (int)parser.values[2] : TSW_FORMAT_UNNUMBERED;
}

/* Only the layouts that occur are declared, since the decoder goes by the fields that it sees. */
static void write_preamble(const reading *work, tsw_bytes *preamble) {
    tsw_bytes_puts(preamble, "FileType: BinaryLegionProf v: 1.0\n");
    for (size_t layout = 0; layout < TSW_MAX_LAYOUTS; layout++) {
        bool used = false;
        for (size_t i = 0; i < work->chunk_count && !used; i++)
            used = work->chunks[i].used[layout];
        if (used)
            tsw_layout_declare(layout, preamble);
    }
    tsw_bytes_puts(preamble, "\n");
}

/* Moves the chunks' transcripts to the log, by node, with a preamble before each node's first. */
static tsw_status collect_transcripts(reading *work, tsw_text_log *log) {
    TSW_SCOPED(tsw_bytes) preamble = {0};
    write_preamble(work, &preamble);
    TSW_TRY(tsw_bytes_status(&preamble));
    TSW_LOCAL_VEC(int64_t, places); /* the node, then the chunk */
    for (size_t i = 0; i < work->chunk_count; i++)
        for (size_t j = 0; j < work->chunks[i].transcripts.count; j++)
            TSW_TRY(TSW_PUSH(&places, (int64_t)work->chunks[i].transcripts.items[j].node << 32 |
                                          (int64_t)i));
    TSW_TRY(tsw_sort_pairs(places.items, NULL, places.count));
    for (size_t i = 0; i < places.count; i++) {
        const int64_t node = places.items[i] >> 32;
        const chunk *part = &work->chunks[places.items[i] & UINT32_MAX];
        if (i == 0 || node != places.items[i - 1] >> 32) {
            TSW_TRY(TSW_PUSH(&log->transcripts, (tsw_transcript){.node = (int32_t)node}));
            tsw_bytes *head = &log->transcripts.items[log->transcripts.count - 1].binary;
            tsw_bytes_append(head, preamble.data, preamble.size);
            TSW_TRY(tsw_bytes_status(head));
        }
        tsw_transcript *next =
            &part->transcripts.items[tsw_map_get(&part->transcript_of_node, (uint64_t)node)];
        TSW_TRY(TSW_PUSH(&log->transcripts, *next));
        next->binary = (tsw_bytes){0};
    }
    return TSW_OK;
}

static tsw_status collect_facts(reading *work, tsw_text_log *log) {
    for (size_t i = 0; i < work->chunk_count; i++) {
        tsw_bytes *facts = &work->chunks[i].facts;
        if (facts->size == 0)
            continue;
        if (!log->spy && !(log->spy = tsw_alloc(1, sizeof *log->spy)))
            return TSW_E_MEMORY;
        tsw_bytes_append(&log->spy->facts, facts->data, facts->size);
        TSW_TRY(tsw_bytes_status(&log->spy->facts));
        tsw_bytes_release(facts);
    }
    return TSW_OK;
}

static tsw_status account(tsw_job *job, const tsw_input *input, const tsw_contents *contents,
                          const reading *work, tsw_text_log *log) {
    line_count malformed = {0}, unknown = {0};
    int64_t records = 0;
    for (size_t i = 0; i < work->chunk_count; i++) {
        count_lines(&malformed, work->chunks[i].malformed);
        count_lines(&unknown, work->chunks[i].unknown);
        records += work->chunks[i].records;
        log->damaged |= work->chunks[i].damaged;
    }
    /* The logger ends every line, and a number that is cut short still looks like a number. */
    const char *tail = contents->data + work->size;
    const size_t tail_bytes = contents->size - work->size;
    const bool cut = tail_bytes > 0 && (*tail == '[' || tsw_text_log_recognise(tail, tail_bytes));
    log->damaged |= cut || contents->report.cut || contents->report.corrupt;
    TSW_TRY(tsw_job_fault(job, &cut_line, input->name, cut, (int64_t)work->size));
    TSW_TRY(
        tsw_job_fault(job, &malformed_line, input->name, malformed.count, malformed.first_offset));
    TSW_TRY(tsw_job_fault(job, &unknown_line, input->name, unknown.count, unknown.first_offset));
    return tsw_source_account(job, input, &contents->report, records);
}

tsw_status tsw_text_log_read(tsw_job *job, const tsw_input *input, tsw_text_log *log) {
    TSW_SCOPED(tsw_contents) contents = {0};
    TSW_TRY(tsw_source_load(job, input, &contents));
    const char *last_newline = contents.size ? memrchr(contents.data, '\n', contents.size) : NULL;
    TSW_SCOPED(reading) work = {.data = contents.data};
    if (last_newline) {
        work.size = (size_t)(last_newline + 1 - contents.data);
        work.chunk_count = (work.size + CHUNK_BYTES - 1) / CHUNK_BYTES;
        if (!(work.chunks = tsw_alloc(work.chunk_count, sizeof *work.chunks)))
            return TSW_E_MEMORY;
        tsw_grammar_init(&work.grammar);
        find_format(&work);
    }
    TSW_TRY(tsw_contents_parse(&contents, work.chunk_count, read_chunk, &work));
    TSW_TRY(collect_transcripts(&work, log));
    TSW_TRY(collect_facts(&work, log));
    return account(job, input, &contents, &work, log);
}

void tsw_text_log_release(tsw_text_log *log) {
    for (size_t i = 0; i < log->transcripts.count; i++)
        tsw_bytes_release(&log->transcripts.items[i].binary);
    tsw_free(log->transcripts.items);
    if (log->spy)
        tsw_bytes_release(&log->spy->facts);
    tsw_free(log->spy);
    *log = (tsw_text_log){0};
}
