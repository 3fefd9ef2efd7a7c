/* Cuts a file into chunks, parses them side by side, and joins their headers and damage. */
#include "io/massif/profile.h"

#include "kernels/base/numbers.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    tsw_job *job;
    const tsw_input *input;
    tsw_profile *profile;
    tsw_contents contents;
    const char *time_unit;
    tsw_damage damage[TSW_DAMAGE_KINDS];
} reading;

static void reading_release(reading *r) {
    tsw_contents_release(&r->contents);
}

static tsw_status cut_chunks(tsw_substring text, tsw_profile *profile) {
    static const char start[] = "\nsnapshot=";
    /* Each chunk looks its labels up anew, so small chunks cost more in all. */
    const size_t least = (size_t)tsw_clamp((int64_t)text.size / 8, 1 << 20, 8 << 20);
    do {
        const char *next = NULL;
        if (text.size > least)
            next = memmem(text.data + least, text.size - least, start, sizeof start - 1);
        const size_t size = next ? (size_t)(next + 1 - text.data) : text.size;
        TSW_TRY(TSW_PUSH(&profile->chunks, (tsw_chunk){.text = {text.data, size}, .last = !next}));
        text = (tsw_substring){text.data + size, text.size - size};
    } while (text.size > 0);
    return TSW_OK;
}

static tsw_status parse_chunk(void *context, size_t index) {
    const reading *r = context;
    return tsw_chunk_parse(&r->profile->chunks.items[index], r->job->model->strings);
}

static void add_damage(tsw_damage *total, tsw_damage more) {
    if (more.count > 0 && (total->count == 0 || more.at < total->at)) {
        total->at = more.at;
        total->expected = more.expected;
    }
    total->count += more.count;
}

static tsw_status intern_once(const reading *r, const tsw_bytes *text, tsw_text *id) {
    if (*id || text->size == 0)
        return TSW_OK;
    return tsw_intern(r->job->model->strings, text->data, text->size, id);
}

/* The header may be in any chunk: heaptrack writes it last. */
static tsw_status join_chunks(reading *r) {
    tsw_profile *profile = r->profile;
    for (size_t i = 0; i < profile->chunks.count; i++) {
        const tsw_chunk *chunk = &profile->chunks.items[i];
        for (int kind = 0; kind < TSW_DAMAGE_KINDS; kind++)
            add_damage(&r->damage[kind], chunk->damage[kind]);
        if (chunk->time_unit && r->time_unit)
            add_damage(&r->damage[TSW_DAMAGE_SECOND_HEADER], (tsw_damage){1, chunk->time_unit_at});
        if (!r->time_unit)
            r->time_unit = chunk->time_unit;
        TSW_TRY(intern_once(r, &chunk->options, &profile->header.options));
        TSW_TRY(intern_once(r, &chunk->command, &profile->header.command));
        profile->snapshots += (int64_t)chunk->samples.rows;
    }
    return tsw_intern_string(r->job->model->strings, r->input->name, &profile->header.input);
}

/* Only heaptrack writes fractions, so they give the unit away where a cut took its header. */
static bool logs_seconds(const reading *r) {
    if (r->time_unit)
        return strcmp(r->time_unit, "s") == 0;
    for (size_t i = 0; i < r->profile->chunks.count; i++) {
        const tsw_chunk *chunk = &r->profile->chunks.items[i];
        for (size_t j = 0; j < chunk->fractions.count; j++)
            if (chunk->fractions.items[j] >= 0)
                return true;
    }
    return false;
}

/* heaptrack's clock ticks in milliseconds, so its seconds become milliseconds without loss. */
static tsw_status convert_times(reading *r) {
    tsw_profile *profile = r->profile;
    const bool seconds = logs_seconds(r);
    for (size_t i = 0; i < profile->chunks.count; i++) {
        const tsw_chunk *chunk = &profile->chunks.items[i];
        for (size_t j = 0; j < chunk->samples.rows; j++) {
            int64_t *time = &chunk->samples.time[j];
            if (seconds)
                *time = tsw_min(*time, TSW_HEAP_MAX_VALUE / 1000 - 1) * 1000 +
                        tsw_max(chunk->fractions.items[j], 0);
            profile->latest_time = tsw_max(profile->latest_time, *time);
        }
    }
    profile->header.logged_seconds = seconds;
    const char *unit = seconds ? "ms" : r->time_unit;
    return tsw_intern_string(r->job->model->strings, unit ? unit : "", &profile->header.time_unit);
}

/* The first root says what is measured; the options may have come from a .valgrindrc. */
static tsw_heap_measure find_measure(const reading *r) {
    const tsw_model *model = r->job->model;
    for (size_t i = 0; i < r->profile->chunks.count; i++) {
        const tsw_chunk *chunk = &r->profile->chunks.items[i];
        if (chunk->entries.rows == 0)
            continue;
        if (chunk->samples.metric[chunk->entries.sample[0]])
            return TSW_MEASURE_XTREE;
        const char *root = tsw_model_text(model, chunk->labels.items[chunk->entries.frame[0]]);
        return strstr(root, "(page allocation ") == root ? TSW_MEASURE_PAGES : TSW_MEASURE_HEAP;
    }
    const char *options = tsw_model_text(model, r->profile->header.options);
    return strstr(options, "--pages-as-heap=yes") ? TSW_MEASURE_PAGES : TSW_MEASURE_HEAP;
}

static int64_t line_at(const reading *r, const char *at) {
    int64_t line = 1;
    for (const char *c = r->contents.data; c < at; c++)
        line += *c == '\n';
    return line;
}

static tsw_status refuse_if_past_limits(const reading *r) {
    const tsw_damage *deep = &r->damage[TSW_DAMAGE_TOO_DEEP];
    if (deep->count > 0)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: line %" PRId64 ": the heap tree is nested deeper than the limit of %d "
                        "levels; record with a smaller --depth, or leave this file out",
                        r->input->path, line_at(r, deep->at), TSW_HEAP_MAX_DEPTH);
    const tsw_damage *header = &r->damage[TSW_DAMAGE_SECOND_HEADER];
    if (header->count > 0)
        return TSW_FAIL(TSW_E_INPUT,
                        "%s: line %" PRId64 ": expected a snapshot, but a second header is here; "
                        "give each process's profile as a file of its own",
                        r->input->path, line_at(r, header->at));
    return TSW_OK;
}

/* The fault's description names the first line, since an offset is of little use in a text. */
static tsw_status report(reading *r, tsw_damage damage, tsw_fault_kind kind, const char *verb) {
    if (damage.count == 0)
        return TSW_OK;
    tsw_profile *profile = r->profile;
    char problem[sizeof profile->problem];
    snprintf(problem, sizeof problem, "line %" PRId64 ": %s %s", line_at(r, damage.at), verb,
             damage.expected);
    if (kind.severity == TSW_LOST && profile->complete) {
        profile->complete = false;
        memcpy(profile->problem, problem, sizeof problem);
    }
    char description[2 * sizeof problem];
    snprintf(description, sizeof description, "L%s; %s", problem + 1, kind.description);
    kind.description = description;
    return tsw_job_fault(r->job, &kind, r->input->name, damage.count, damage.at - r->contents.data);
}

static tsw_status report_damage(reading *r) {
    static const tsw_fault_kind bad_line = {
        "massif_bad_line", TSW_LOST,
        "that tree, or what follows up to the next snapshot, is left out"};
    static const tsw_fault_kind cut = {"massif_cut", TSW_LOST, "the whole snapshots are kept"};
    static const tsw_fault_kind no_header = {"massif_no_header", TSW_LOST,
                                             "the snapshots are kept"};
    static const tsw_fault_kind bad_text = {"massif_bad_text", TSW_NOTE,
                                            "other bytes are kept as \\xNN"};
    static const char ends[] = "the file ends where it should have";
    const char *end = r->contents.data + r->contents.size;
    r->profile->complete = true;
    TSW_TRY(report(r, r->damage[TSW_DAMAGE_BAD_LINE], bad_line, "expected"));
    if (r->profile->snapshots == 0)
        add_damage(&r->damage[TSW_DAMAGE_CUT],
                   (tsw_damage){r->damage[TSW_DAMAGE_CUT].count == 0, end, "a snapshot"});
    TSW_TRY(report(r, r->damage[TSW_DAMAGE_CUT], cut, ends));
    const tsw_damage header = {!r->time_unit && r->profile->snapshots > 0, end,
                               "had a header with a time_unit: line"};
    TSW_TRY(report(r, header, no_header, ends));
    TSW_TRY(report(r, r->damage[TSW_DAMAGE_BAD_TEXT], bad_text, "expected"));
    r->profile->complete &= !r->contents.report.cut && !r->contents.report.corrupt;
    return TSW_OK;
}

tsw_status tsw_profile_read(tsw_job *job, const tsw_input *input, tsw_profile *profile) {
    TSW_SCOPED(reading) r = {.job = job, .input = input, .profile = profile};
    TSW_TRY(tsw_source_load(job, input, &r.contents));
    if (r.contents.size == 0)
        return TSW_FAIL(TSW_E_INPUT, "%s: the file became empty while it was read; try again",
                        input->path);
    TSW_TRY(cut_chunks(tsw_profile_text(r.contents.data, r.contents.size), profile));
    TSW_TRY(tsw_contents_parse(&r.contents, profile->chunks.count, parse_chunk, &r));
    TSW_TRY(join_chunks(&r));
    TSW_TRY(refuse_if_past_limits(&r));
    TSW_TRY(convert_times(&r));
    profile->header.measure = find_measure(&r);
    TSW_TRY(report_damage(&r));
    return tsw_source_account(job, input, &r.contents.report, profile->snapshots);
}

void tsw_profile_release(tsw_profile *profile) {
    for (size_t i = 0; i < profile->chunks.count; i++)
        tsw_chunk_release(&profile->chunks.items[i]);
    tsw_free(profile->chunks.items);
    *profile = (tsw_profile){0};
}
