/* A state machine over lines. It resumes at the next snapshot after damage. */
#include "io/massif/chunk.h"

#include "kernels/base/map.h"

#include <math.h>
#include <string.h>

enum { USUAL_LINE_BYTES = 64 }; /* to reserve room for the entries */

/* What the next line should be. The fields of a snapshot come in this order. */
typedef enum {
    AT_TIME,
    AT_HEAP,
    AT_EXTRA,
    AT_STACKS,
    AT_TREE_KIND,
    IN_TREE,
    AFTER_TREE,
    BETWEEN,
    IN_COMMAND, /* Valgrind writes the newlines of an argument as they are */
    SKIPPING    /* after damage, until the next snapshot or header line */
} parser_state;

static const char *const expectations[] = {
    [AT_TIME] = "time= and a number up to 2^60",
    [AT_HEAP] = "mem_heap_B= and a number up to 2^60",
    [AT_EXTRA] = "mem_heap_extra_B= and a number up to 2^60",
    [AT_STACKS] = "mem_stacks_B= and a number up to 2^60",
    [AT_TREE_KIND] = "heap_tree= and empty, detailed or peak",
    [IN_TREE] = "a tree entry, nCHILDREN: BYTES TEXT, for each child that its parent counts",
    [AFTER_TREE] = "snapshot= and a number, since the tree has all the children that it counts",
    [BETWEEN] = "snapshot= and a number, or a header line",
    [IN_COMMAND] = "time_unit: and i, ms, B or s",
    [SKIPPING] = "snapshot= and a number",
};

typedef struct {
    tsw_substring text; /* as logged */
    size_t next_entry;  /* the one after its latest use */
} known_label;

typedef struct {
    tsw_chunk *chunk;
    tsw_strings *strings;
    parser_state state;
    tsw_heap_samples_row sample; /* not yet pushed */
    int16_t fraction;
    size_t root;           /* where its entries start */
    TSW_VEC(int64_t) open; /* for each ancestor, the children still to come */
    tsw_map label_of_hash; /* an index into both `known` and chunk->labels */
    TSW_VEC(known_label) known;
    size_t predicted;      /* the earlier entry that the next one is likely to repeat */
    const char *separator; /* a "#-----" line that nothing has followed yet */
} parser;

static void parser_release(parser *p) {
    tsw_free(p->open.items);
    tsw_free(p->known.items);
    tsw_map_release(&p->label_of_hash);
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t' || c == '\r';
}

static inline tsw_substring skip_blanks(tsw_substring text) {
    size_t i = 0;
    /* Trees are indented by their depth, which makes this a good part of a file. */
    while (i + 8 <= text.size && memcmp(text.data + i, "        ", 8) == 0)
        i += 8;
    while (i < text.size && is_blank(text.data[i]))
        i++;
    return (tsw_substring){text.data + i, text.size - i};
}

tsw_substring tsw_chunk_line(tsw_substring *text) {
    const char *newline = memchr(text->data, '\n', text->size);
    tsw_substring line = {text->data, newline ? (size_t)(newline - text->data) : text->size};
    const size_t used = line.size + (newline != NULL);
    *text = (tsw_substring){text->data + used, text->size - used};
    while (line.size > 0 && is_blank(line.data[line.size - 1]))
        line.size--;
    return skip_blanks(line);
}

static void note(parser *p, tsw_damage_kind kind, const char *at, const char *expected) {
    tsw_damage *damage = &p->chunk->damage[kind];
    if (damage->count++ == 0) {
        damage->at = at;
        damage->expected = expected;
    }
}

static tsw_status finish_sample(parser *p, parser_state next) {
    p->state = next;
    TSW_TRY(TSW_PUSH(&p->chunk->fractions, p->fraction));
    return tsw_heap_samples_push(&p->chunk->samples, p->sample);
}

/* The line at `at` is not what the state calls for. A snapshot whose tree is wrong keeps its
 * figures; one whose figures are wrong is dropped. */
static tsw_status damaged(parser *p, const char *at) {
    tsw_chunk *chunk = p->chunk;
    if (p->state != SKIPPING)
        note(p, TSW_DAMAGE_BAD_LINE, at, expectations[p->state]);
    if (p->state == IN_TREE)
        TSW_TRY(finish_sample(p, AFTER_TREE));
    if (p->state == AFTER_TREE) {
        chunk->entries.rows = p->root;
        chunk->samples.detailed[chunk->samples.rows - 1] = 0;
    }
    p->state = SKIPPING;
    return TSW_OK;
}

static bool in_snapshot(const parser *p) {
    return p->state <= IN_TREE;
}

static bool same_text(tsw_substring a, tsw_substring b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static tsw_status add_label(parser *p, tsw_substring text, uint64_t hash) {
    if (!tsw_utf8_valid(text.data, text.size))
        note(p, TSW_DAMAGE_BAD_TEXT, text.data, "UTF-8");
    tsw_text id;
    TSW_TRY(tsw_intern(p->strings, text.data, text.size, &id));
    TSW_TRY(tsw_map_set(&p->label_of_hash, hash, (int64_t)p->known.count));
    TSW_TRY(TSW_PUSH(&p->known, (known_label){text, SIZE_MAX}));
    return TSW_PUSH(&p->chunk->labels, id);
}

static tsw_status find_label(parser *p, tsw_substring text, int32_t *label) {
    const uint64_t hash = tsw_hash(text.data, text.size, 0);
    int64_t found = tsw_map_get(&p->label_of_hash, hash);
    if (found < 0 || !same_text(p->known.items[found].text, text)) {
        found = (int64_t)p->known.count;
        TSW_TRY(add_label(p, text, hash));
    }
    *label = (int32_t)found;
    p->predicted = p->known.items[found].next_entry;
    return TSW_OK;
}

/* Removes "nCHILDREN: BYTES ", leaving the label. */
static inline bool take_entry(tsw_substring *line, int64_t *children, int64_t *bytes) {
    if (!tsw_substring_take(line, "n") ||
        !tsw_substring_number(line, TSW_HEAP_MAX_VALUE, children) || !tsw_substring_take(line, ":"))
        return false;
    *line = skip_blanks(*line);
    if (!tsw_substring_number(line, TSW_HEAP_MAX_VALUE, bytes) ||
        (line->size > 0 && !is_blank(line->data[0])))
        return false;
    *line = skip_blanks(*line);
    return true;
}

/* The counts of children give the shape, as for ms_print; nothing is allocated on their word. */
static inline tsw_status add_entry(parser *p, int32_t frame, int64_t children, int64_t bytes) {
    tsw_chunk *chunk = p->chunk;
    const size_t depth = p->open.count;
    const tsw_substring label = p->known.items[frame].text;
    TSW_TRY(tsw_heap_entries_push(
        &chunk->entries,
        (tsw_heap_entries_row){(int32_t)chunk->samples.rows, (uint16_t)depth, frame, bytes}));
    p->known.items[frame].next_entry = chunk->entries.rows;
    if (depth > 0)
        p->open.items[depth - 1]--;
    else
        TSW_TRY(tsw_intern(p->strings, label.data, tsw_label_metric(label), &p->sample.metric));
    if (children > 0)
        return TSW_PUSH(&p->open, children);
    while (p->open.count > 0 && p->open.items[p->open.count - 1] == 0)
        p->open.count--;
    return p->open.count == 0 ? finish_sample(p, AFTER_TREE) : TSW_OK;
}

static tsw_status read_entry(parser *p, tsw_substring label, int64_t children, int64_t bytes) {
    if (p->open.count > TSW_HEAP_MAX_DEPTH) {
        note(p, TSW_DAMAGE_TOO_DEEP, label.data, NULL);
        return damaged(p, label.data);
    }
    int32_t frame;
    TSW_TRY(find_label(p, label, &frame));
    return add_entry(p, frame, children, bytes);
}

/* The fast path. Call chains repeat within a tree and from one tree to the next, so a label is
 * mostly the one that came next last time. Such lines need no search for their end and no hash. */
static tsw_status read_predicted(parser *p, tsw_substring *text) {
    const tsw_heap_entries *entries = &p->chunk->entries;
    while (p->state == IN_TREE && p->predicted < entries->rows &&
           p->open.count <= TSW_HEAP_MAX_DEPTH) {
        const int32_t frame = entries->frame[p->predicted];
        const tsw_substring label = p->known.items[frame].text;
        tsw_substring rest = skip_blanks(*text);
        int64_t children;
        int64_t bytes;
        if (!take_entry(&rest, &children, &bytes) || rest.size <= label.size ||
            rest.data[label.size] != '\n' || memcmp(rest.data, label.data, label.size) != 0)
            break;
        *text = (tsw_substring){rest.data + label.size + 1, rest.size - label.size - 1};
        p->predicted++;
        TSW_TRY(add_entry(p, frame, children, bytes));
    }
    return TSW_OK;
}

static bool take_field(tsw_substring *line, const char *key, int64_t *value) {
    if (!tsw_substring_take(line, key))
        return false;
    *line = skip_blanks(*line);
    return tsw_substring_number(line, TSW_HEAP_MAX_VALUE, value);
}

static bool read_field(tsw_substring line, const char *key, int64_t *value) {
    return take_field(&line, key, value) && line.size == 0;
}

/* heaptrack prints seconds as C++ streams do: with a fraction, and with an exponent when they are
 * very large or small. Its six significant digits lose nothing in a double. */
static bool read_time(parser *p, tsw_substring line) {
    enum { MOST_EXPONENT = 99 };
    if (!take_field(&line, "time=", &p->sample.time))
        return false;
    if (line.size == 0)
        return true;
    double seconds = (double)p->sample.time;
    if (tsw_substring_take(&line, ".")) {
        const size_t before = line.size;
        int64_t digits = 0;
        tsw_substring_number(&line, TSW_HEAP_MAX_VALUE, &digits);
        seconds += (double)digits / pow(10, (double)(before - line.size));
    }
    const bool small = tsw_substring_take(&line, "e-");
    int64_t exponent = 0;
    if ((small || tsw_substring_take(&line, "e+")) &&
        !tsw_substring_number(&line, MOST_EXPONENT, &exponent))
        return false;
    const double thousandths =
        round(seconds * pow(10, 3.0 + (double)(small ? -exponent : exponent)));
    if (line.size > 0 || thousandths > (double)TSW_HEAP_MAX_VALUE)
        return false;
    p->sample.time = (int64_t)thousandths / 1000;
    p->fraction = (int16_t)((int64_t)thousandths % 1000);
    return true;
}

static tsw_status read_tree_kind(parser *p, tsw_substring line) {
    if (tsw_substring_is(line, "heap_tree=empty"))
        return finish_sample(p, BETWEEN);
    p->sample.peak = tsw_substring_is(line, "heap_tree=peak");
    if (!p->sample.peak && !tsw_substring_is(line, "heap_tree=detailed"))
        return damaged(p, line.data);
    p->sample.detailed = 1;
    p->open.count = 0;
    p->state = IN_TREE;
    return TSW_OK;
}

static tsw_status read_figure(parser *p, tsw_substring line) {
    bool good;
    if (p->state == AT_TIME)
        good = read_time(p, line);
    else if (p->state == AT_HEAP)
        good = read_field(line, "mem_heap_B=", &p->sample.heap_bytes);
    else if (p->state == AT_EXTRA)
        good = read_field(line, "mem_heap_extra_B=", &p->sample.extra_bytes);
    else
        good = read_field(line, "mem_stacks_B=", &p->sample.stack_bytes);
    if (!good)
        return damaged(p, line.data);
    p->state++;
    return TSW_OK;
}

static tsw_status start_snapshot(parser *p, tsw_substring line) {
    p->sample = (tsw_heap_samples_row){0};
    p->fraction = -1;
    p->root = p->chunk->entries.rows;
    p->state = BETWEEN;
    if (!read_field(line, "snapshot=", &p->sample.snapshot))
        return damaged(p, line.data);
    p->state = AT_TIME;
    return TSW_OK;
}

static tsw_status add_text(tsw_bytes *text, const char *joint, tsw_substring more) {
    if (text->size > 0)
        tsw_bytes_puts(text, joint);
    tsw_bytes_append(text, more.data, more.size);
    return tsw_bytes_status(text);
}

/* The unit that a "time_unit:" line names, or NULL. */
static const char *unit_of(tsw_substring line) {
    static const char *const units[] = {"i", "ms", "B", "s"};
    if (tsw_substring_take(&line, "time_unit:"))
        for (size_t i = 0; i < TSW_COUNT(units); i++)
            if (tsw_substring_is(skip_blanks(line), units[i]))
                return units[i];
    return NULL;
}

static bool is_header(tsw_substring line) {
    return tsw_substring_starts(line, "desc:") || tsw_substring_starts(line, "cmd:") ||
           tsw_substring_starts(line, "time_unit:");
}

static tsw_status read_header(parser *p, tsw_substring line) {
    tsw_chunk *chunk = p->chunk;
    p->state = BETWEEN;
    if (tsw_substring_take(&line, "desc:"))
        return add_text(&chunk->options, " ", skip_blanks(line));
    p->state = IN_COMMAND;
    if (tsw_substring_take(&line, "cmd:"))
        return add_text(&chunk->command, "\n", skip_blanks(line));
    if (!unit_of(line))
        return damaged(p, line.data);
    if (chunk->time_unit) {
        note(p, TSW_DAMAGE_SECOND_HEADER, line.data, NULL);
    } else {
        chunk->time_unit = unit_of(line);
        chunk->time_unit_at = line.data;
    }
    p->state = BETWEEN;
    return TSW_OK;
}

static tsw_status read_line(parser *p, tsw_substring line) {
    tsw_substring label = line;
    int64_t children = 0;
    int64_t bytes = 0;
    const bool entry = take_entry(&label, &children, &bytes);
    if (entry && p->state == IN_TREE)
        return read_entry(p, label, children, bytes);

    const bool snapshot = tsw_substring_starts(line, "snapshot=");
    if (snapshot || is_header(line)) {
        if (in_snapshot(p))
            TSW_TRY(damaged(p, line.data));
        return snapshot ? start_snapshot(p, line) : read_header(p, line);
    }
    if (p->state < AT_TREE_KIND)
        return read_figure(p, line);
    if (p->state == AT_TREE_KIND)
        return read_tree_kind(p, line);
    if (p->state == IN_COMMAND)
        return add_text(&p->chunk->command, "\n", line);
    /* Only a further entry casts doubt on a tree that has ended. */
    if (p->state == AFTER_TREE && !entry)
        p->state = BETWEEN;
    return damaged(p, line.data);
}

/* Whether a last line that has no newline cannot be the start of a longer one. */
static bool is_whole(tsw_substring line) {
    int64_t children;
    int64_t bytes;
    if (tsw_substring_is(line, "heap_tree=empty") || unit_of(line))
        return true;
    return take_entry(&line, &children, &bytes) && tsw_label_whole(line);
}

static void end_cut(parser *p, const char *at) {
    if (p->state == IN_TREE)
        p->chunk->entries.rows = p->root;
    note(p, TSW_DAMAGE_CUT, at, expectations[p->state == AFTER_TREE ? SKIPPING : p->state]);
}

/* Massif writes this line only around the number of a snapshot. */
static bool is_separator(tsw_substring line) {
    static const char separator[] = "#-----------";
    return line.size > 1 && line.size < sizeof separator &&
           memcmp(line.data, separator, line.size) == 0;
}

tsw_status tsw_chunk_parse(tsw_chunk *chunk, tsw_strings *strings) {
    TSW_SCOPED(parser) p = {.chunk = chunk, .strings = strings, .state = BETWEEN};
    chunk->samples = TSW_EMPTY_TABLE(heap_samples);
    chunk->entries = TSW_EMPTY_TABLE(heap_entries);
    TSW_TRY(tsw_table_reserve(&chunk->entries.table, chunk->text.size / USUAL_LINE_BYTES));
    tsw_substring rest = chunk->text;
    while (rest.size > 0) {
        const tsw_substring line = tsw_chunk_line(&rest);
        if (line.size == 0)
            continue;
        p.separator = NULL;
        if (line.data[0] == '#') {
            p.separator = is_separator(line) ? line.data : NULL;
        } else if (rest.size == 0 && rest.data[-1] != '\n' && !is_whole(line)) {
            end_cut(&p, line.data);
            return TSW_OK;
        } else {
            TSW_TRY(read_line(&p, line));
            TSW_TRY(read_predicted(&p, &rest));
        }
    }
    if (chunk->last && (in_snapshot(&p) || p.separator))
        end_cut(&p, rest.data);
    return !chunk->last && in_snapshot(&p) ? damaged(&p, rest.data) : TSW_OK;
}

void tsw_chunk_release(tsw_chunk *chunk) {
    tsw_table_release(&chunk->samples.table);
    tsw_table_release(&chunk->entries.table);
    tsw_free(chunk->fractions.items);
    tsw_free(chunk->labels.items);
    tsw_bytes_release(&chunk->options);
    tsw_bytes_release(&chunk->command);
    *chunk = (tsw_chunk){0};
}
