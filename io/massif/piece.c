#include "io/massif/piece.h"

#include "kernels/base/map.h"

#include <string.h>

enum { USUAL_LINE_BYTES = 64 };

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
    tsw_slice text;    /* as logged */
    size_t next_entry; /* the one after its latest use */
} known_label;

typedef struct {
    tsw_piece *piece;
    tsw_strings *strings;
    parser_state state;
    tsw_heap_samples_row sample; /* not yet pushed */
    int16_t fraction;
    size_t root;           /* where its entries start */
    TSW_VEC(int64_t) open; /* for each ancestor, the children still to come */
    tsw_map label_of_hash; /* an index into both `known` and piece->labels */
    TSW_VEC(known_label) known;
    size_t echo;           /* the earlier entry that the next one is likely to repeat */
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

static inline tsw_slice skip_blanks(tsw_slice text) {
    size_t i = 0;
    /* Trees are indented by their depth, which makes this a good part of a file. */
    while (i + 8 <= text.size && memcmp(text.data + i, "        ", 8) == 0)
        i += 8;
    while (i < text.size && is_blank(text.data[i]))
        i++;
    return (tsw_slice){text.data + i, text.size - i};
}

tsw_slice tsw_piece_line(tsw_slice *text) {
    const char *newline = memchr(text->data, '\n', text->size);
    tsw_slice line = {text->data, newline ? (size_t)(newline - text->data) : text->size};
    const size_t used = line.size + (newline != NULL);
    *text = (tsw_slice){text->data + used, text->size - used};
    while (line.size > 0 && is_blank(line.data[line.size - 1]))
        line.size--;
    return skip_blanks(line);
}

static void note(parser *p, tsw_trouble_kind kind, const char *at, const char *expected) {
    tsw_trouble *trouble = &p->piece->troubles[kind];
    if (trouble->count++ == 0) {
        trouble->at = at;
        trouble->expected = expected;
    }
}

static tsw_status finish_sample(parser *p, parser_state next) {
    p->state = next;
    TSW_TRY(TSW_PUSH(&p->piece->fractions, p->fraction));
    return tsw_heap_samples_push(&p->piece->samples, p->sample);
}

/* The line at `at` is not what the state calls for. A snapshot whose tree is wrong keeps its
 * figures; one whose figures are wrong is dropped. */
static tsw_status damaged(parser *p, const char *at) {
    tsw_piece *piece = p->piece;
    if (p->state != SKIPPING)
        note(p, TSW_TROUBLE_BAD_LINE, at, expectations[p->state]);
    if (p->state == IN_TREE)
        TSW_TRY(finish_sample(p, AFTER_TREE));
    if (p->state == AFTER_TREE) {
        piece->entries.rows = p->root;
        piece->samples.detailed[piece->samples.rows - 1] = 0;
    }
    p->state = SKIPPING;
    return TSW_OK;
}

static bool in_snapshot(const parser *p) {
    return p->state <= IN_TREE;
}

static bool same_text(tsw_slice a, tsw_slice b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static tsw_status add_label(parser *p, tsw_slice text, uint64_t hash) {
    if (!tsw_utf8_valid(text.data, text.size))
        note(p, TSW_TROUBLE_BAD_TEXT, text.data, "UTF-8");
    tsw_text id;
    TSW_TRY(tsw_intern(p->strings, text.data, text.size, &id));
    TSW_TRY(tsw_map_set(&p->label_of_hash, hash, (int64_t)p->known.count));
    TSW_TRY(TSW_PUSH(&p->known, (known_label){text, SIZE_MAX}));
    return TSW_PUSH(&p->piece->labels, id);
}

static tsw_status find_label(parser *p, tsw_slice text, int32_t *label) {
    const uint64_t hash = tsw_hash(text.data, text.size, 0);
    int64_t found = tsw_map_get(&p->label_of_hash, hash);
    if (found < 0 || !same_text(p->known.items[found].text, text)) {
        found = (int64_t)p->known.count;
        TSW_TRY(add_label(p, text, hash));
    }
    *label = (int32_t)found;
    p->echo = p->known.items[found].next_entry;
    return TSW_OK;
}

/* Removes "nCHILDREN: BYTES ", leaving the label. */
static inline bool take_entry(tsw_slice *line, int64_t *children, int64_t *bytes) {
    if (!tsw_slice_take(line, "n") || !tsw_slice_number(line, TSW_HEAP_MAX_VALUE, children) ||
        !tsw_slice_take(line, ":"))
        return false;
    *line = skip_blanks(*line);
    if (!tsw_slice_number(line, TSW_HEAP_MAX_VALUE, bytes) ||
        (line->size > 0 && !is_blank(line->data[0])))
        return false;
    *line = skip_blanks(*line);
    return true;
}

/* The counts of children give the shape, as for ms_print; nothing is allocated on their word. */
static inline tsw_status add_entry(parser *p, int32_t frame, int64_t children, int64_t bytes) {
    tsw_piece *piece = p->piece;
    const size_t depth = p->open.count;
    const tsw_slice label = p->known.items[frame].text;
    TSW_TRY(tsw_heap_entries_push(
        &piece->entries,
        (tsw_heap_entries_row){(int32_t)piece->samples.rows, (uint16_t)depth, frame, bytes}));
    p->known.items[frame].next_entry = piece->entries.rows;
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

static tsw_status read_entry(parser *p, tsw_slice label, int64_t children, int64_t bytes) {
    if (p->open.count > TSW_HEAP_MAX_DEPTH) {
        note(p, TSW_TROUBLE_TOO_DEEP, label.data, NULL);
        return damaged(p, label.data);
    }
    int32_t frame;
    TSW_TRY(find_label(p, label, &frame));
    return add_entry(p, frame, children, bytes);
}

/* The fast path. Call chains repeat within a tree and from one tree to the next, so a label is
 * mostly the one that came next last time. Such lines need no search for their end and no hash. */
static tsw_status read_echoes(parser *p, tsw_slice *text) {
    const tsw_heap_entries *entries = &p->piece->entries;
    while (p->state == IN_TREE && p->echo < entries->rows && p->open.count <= TSW_HEAP_MAX_DEPTH) {
        const int32_t frame = entries->frame[p->echo];
        const tsw_slice label = p->known.items[frame].text;
        tsw_slice rest = skip_blanks(*text);
        int64_t children;
        int64_t bytes;
        if (!take_entry(&rest, &children, &bytes) || rest.size <= label.size ||
            rest.data[label.size] != '\n' || memcmp(rest.data, label.data, label.size) != 0)
            break;
        *text = (tsw_slice){rest.data + label.size + 1, rest.size - label.size - 1};
        p->echo++;
        TSW_TRY(add_entry(p, frame, children, bytes));
    }
    return TSW_OK;
}

static bool take_field(tsw_slice *line, const char *key, int64_t *value) {
    if (!tsw_slice_take(line, key))
        return false;
    *line = skip_blanks(*line);
    return tsw_slice_number(line, TSW_HEAP_MAX_VALUE, value);
}

static bool read_field(tsw_slice line, const char *key, int64_t *value) {
    return take_field(&line, key, value) && line.size == 0;
}

static bool read_time(parser *p, tsw_slice line) {
    if (!take_field(&line, "time=", &p->sample.time))
        return false;
    if (!tsw_slice_take(&line, "."))
        return line.size == 0;
    int thousandths = 0;
    int weight = 100;
    for (size_t i = 0; i < line.size; i++, weight /= 10) {
        if (line.data[i] < '0' || line.data[i] > '9')
            return false;
        thousandths += (line.data[i] - '0') * weight;
    }
    p->fraction = (int16_t)thousandths;
    return true;
}

static tsw_status read_tree_kind(parser *p, tsw_slice line) {
    if (tsw_slice_is(line, "heap_tree=empty"))
        return finish_sample(p, BETWEEN);
    p->sample.peak = tsw_slice_is(line, "heap_tree=peak");
    if (!p->sample.peak && !tsw_slice_is(line, "heap_tree=detailed"))
        return damaged(p, line.data);
    p->sample.detailed = 1;
    p->open.count = 0;
    p->state = IN_TREE;
    return TSW_OK;
}

static tsw_status read_figure(parser *p, tsw_slice line) {
    tsw_heap_samples_row *sample = &p->sample;
    const bool good = p->state == AT_TIME   ? read_time(p, line)
                      : p->state == AT_HEAP ? read_field(line, "mem_heap_B=", &sample->heap_bytes)
                      : p->state == AT_EXTRA
                          ? read_field(line, "mem_heap_extra_B=", &sample->extra_bytes)
                          : read_field(line, "mem_stacks_B=", &sample->stack_bytes);
    if (!good)
        return damaged(p, line.data);
    p->state++;
    return TSW_OK;
}

static tsw_status start_snapshot(parser *p, tsw_slice line) {
    p->sample = (tsw_heap_samples_row){0};
    p->fraction = -1;
    p->root = p->piece->entries.rows;
    p->state = BETWEEN;
    if (!read_field(line, "snapshot=", &p->sample.snapshot))
        return damaged(p, line.data);
    p->state = AT_TIME;
    return TSW_OK;
}

static tsw_status add_text(tsw_bytes *text, const char *joint, tsw_slice more) {
    if (text->size > 0)
        tsw_bytes_puts(text, joint);
    tsw_bytes_append(text, more.data, more.size);
    return tsw_bytes_status(text);
}

/* The unit that a "time_unit:" line names, or NULL. */
static const char *unit_of(tsw_slice line) {
    static const char *const units[] = {"i", "ms", "B", "s"};
    if (tsw_slice_take(&line, "time_unit:"))
        for (size_t i = 0; i < TSW_COUNT(units); i++)
            if (tsw_slice_is(skip_blanks(line), units[i]))
                return units[i];
    return NULL;
}

static bool is_header(tsw_slice line) {
    return tsw_slice_starts(line, "desc:") || tsw_slice_starts(line, "cmd:") ||
           tsw_slice_starts(line, "time_unit:");
}

static tsw_status read_header(parser *p, tsw_slice line) {
    tsw_piece *piece = p->piece;
    p->state = BETWEEN;
    if (tsw_slice_take(&line, "desc:"))
        return add_text(&piece->options, " ", skip_blanks(line));
    p->state = IN_COMMAND;
    if (tsw_slice_take(&line, "cmd:"))
        return add_text(&piece->command, "\n", skip_blanks(line));
    if (!unit_of(line))
        return damaged(p, line.data);
    if (piece->time_unit) {
        note(p, TSW_TROUBLE_SECOND_HEADER, line.data, NULL);
    } else {
        piece->time_unit = unit_of(line);
        piece->time_unit_at = line.data;
    }
    p->state = BETWEEN;
    return TSW_OK;
}

static tsw_status read_line(parser *p, tsw_slice line) {
    tsw_slice label = line;
    int64_t children = 0;
    int64_t bytes = 0;
    const bool entry = take_entry(&label, &children, &bytes);
    if (entry && p->state == IN_TREE)
        return read_entry(p, label, children, bytes);

    const bool snapshot = tsw_slice_starts(line, "snapshot=");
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
        return add_text(&p->piece->command, "\n", line);
    /* Only a further entry casts doubt on a tree that has ended. */
    if (p->state == AFTER_TREE && !entry)
        p->state = BETWEEN;
    return damaged(p, line.data);
}

/* Whether a last line that has no newline cannot be the start of a longer one. */
static bool is_whole(tsw_slice line) {
    int64_t children;
    int64_t bytes;
    if (tsw_slice_is(line, "heap_tree=empty") || unit_of(line))
        return true;
    return take_entry(&line, &children, &bytes) && tsw_label_whole(line);
}

static void end_cut(parser *p, const char *at) {
    if (p->state == IN_TREE)
        p->piece->entries.rows = p->root;
    note(p, TSW_TROUBLE_CUT, at, expectations[p->state == AFTER_TREE ? SKIPPING : p->state]);
}

/* Massif writes this line only around the number of a snapshot. */
static bool is_separator(tsw_slice line) {
    static const char separator[] = "#-----------";
    return line.size > 1 && line.size < sizeof separator &&
           memcmp(line.data, separator, line.size) == 0;
}

tsw_status tsw_piece_parse(tsw_piece *piece, tsw_strings *strings) {
    TSW_SCOPED(parser) p = {.piece = piece, .strings = strings, .state = BETWEEN};
    piece->samples = TSW_EMPTY_TABLE(heap_samples);
    piece->entries = TSW_EMPTY_TABLE(heap_entries);
    TSW_TRY(tsw_table_reserve(&piece->entries.table, piece->text.size / USUAL_LINE_BYTES));
    tsw_slice rest = piece->text;
    while (rest.size > 0) {
        const tsw_slice line = tsw_piece_line(&rest);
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
            TSW_TRY(read_echoes(&p, &rest));
        }
    }
    if (piece->last && (in_snapshot(&p) || p.separator))
        end_cut(&p, rest.data);
    return !piece->last && in_snapshot(&p) ? damaged(&p, rest.data) : TSW_OK;
}

void tsw_piece_release(tsw_piece *piece) {
    tsw_table_release(&piece->samples.table);
    tsw_table_release(&piece->entries.table);
    tsw_free(piece->fractions.items);
    tsw_free(piece->labels.items);
    tsw_bytes_release(&piece->options);
    tsw_bytes_release(&piece->command);
    *piece = (tsw_piece){0};
}
