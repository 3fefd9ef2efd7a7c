/* Chooses the logs among the files that were named or found in a folder, and accounts for every
 * other file: as a failure, as a fault, or in the fact `ignored_files`. */
#include "engine/pipeline/inputs.h"

#include "kernels/base/map.h"
#include "kernels/base/parallel.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const tsw_fault_kind empty_input = {
    "empty_input", TSW_LOST, "The log is empty, as when a job is killed; the others were analysed"};
static const tsw_fault_kind compressed_input = {
    "compressed_input", TSW_LOST,
    "The log is compressed, and only gzip is read directly; unpack it to have it analysed"};
static const tsw_fault_kind zeroed_input = {
    "zeroed_input", TSW_LOST,
    "The log starts with zero bytes, as after a node crash; the others were analysed"};
static const tsw_fault_kind unreadable_input = {
    "unreadable_input", TSW_LOST,
    "The log cannot be read, or links to nothing; the others were analysed"};
static const tsw_fault_kind unrecognised_input = {
    "unrecognised_input", TSW_LOST,
    "The file is named like the logs beside it, but does not start like one; the others were "
    "analysed"};
static const tsw_fault_kind skipped_input = {"skipped_input", TSW_NOTE,
                                             "The file is packed, zeroed or unreadable, and not "
                                             "named like the logs; it was taken for no log"};

typedef struct {
    tsw_job *job;
    const tsw_candidate *files;
    size_t count;
    tsw_content *contents;
    size_t first_log;                  /* `count` if there is none */
    tsw_map log_of_path, log_patterns; /* both by a hash of the text */
} survey;

static void survey_release(survey *s) {
    tsw_free(s->contents);
    tsw_map_release(&s->log_of_path);
    tsw_map_release(&s->log_patterns);
}

static tsw_status sniff(void *context, size_t index) {
    const survey *s = context;
    if (index % (size_t)s->job->comm->size != (size_t)s->job->comm->rank)
        return TSW_OK;
    return tsw_content_of(&s->files[index], &s->contents[index]);
}

static const tsw_reader *reader_of(const survey *s, size_t file) {
    return file < s->count ? tsw_content_reader(s->contents[file]) : NULL;
}

/* The length of a path without the suffix that compressing it added. */
static size_t unpacked_length(const char *path) {
    static const char *const suffixes[] = {".gz", ".xz", ".bz2", ".zst", ".lz4", ".zip"};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < TSW_COUNT(suffixes); i++)
        if (strcmp(dot, suffixes[i]) == 0)
            return (size_t)(dot - path);
    return strlen(path);
}

/* The logs of one run differ in their numbers: prof_0.gz and prof_12.xz have one pattern. */
static uint64_t name_pattern(const char *path) {
    const char *name = basename(path), *end = name + unpacked_length(name);
    uint64_t pattern = 0;
    for (const char *at = name; at < end; at++)
        if (!isdigit((unsigned char)*at))
            pattern = tsw_hash(at, 1, pattern);
    return pattern;
}

/* The names that Legion, Legate, Massif and OTF2's producers give by default. */
static bool has_usual_name(const char *path) {
    const char *name = basename(path), *dot = strrchr(name, '.');
    return strncmp(name, "prof", 4) == 0 || strncmp(name, "massif", 6) == 0 ||
           strstr(name, ".prof") || (dot && (strcmp(dot, ".gz") == 0 || strcmp(dot, ".otf2") == 0));
}

static tsw_status index_logs(survey *s) {
    s->first_log = s->count;
    for (size_t i = s->count; i-- > 0;) {
        if (!reader_of(s, i))
            continue;
        const char *path = s->files[i].path;
        s->first_log = i;
        TSW_TRY(tsw_map_set(&s->log_of_path, tsw_hash(path, strlen(path), 0), (int64_t)i));
        TSW_TRY(tsw_map_set(&s->log_patterns, name_pattern(path), 1));
    }
    return TSW_OK;
}

/* The log whose name this file has, with a suffix of compression; or -1. */
static int64_t unpacked_twin(const survey *s, size_t file) {
    const char *path = s->files[file].path;
    const size_t length = unpacked_length(path);
    return path[length] ? tsw_map_get(&s->log_of_path, tsw_hash(path, length, 0)) : -1;
}

/* An OTF2 archive's other files are its reader's concern. A shell pattern that catches the anchor
 * catches them too. */
static bool is_part_of_archive(const survey *s, size_t file) {
    const tsw_reader *reader = reader_of(s, s->first_log);
    if (!reader || reader->format != TSW_FORMAT_OTF2)
        return false;
    const char *path = s->files[file].path, *anchor = s->files[s->first_log].path;
    const char *dot = strrchr(basename(anchor), '.');
    const size_t stem = dot ? (size_t)(dot - anchor) : strlen(anchor);
    return strncmp(path, anchor, stem) == 0 && strchr("./", path[stem]);
}

/* With no log at all, the best help is what is wrong with a file that should have been one. */
static tsw_status refuse_without_logs(const survey *s, const char *named) {
    for (size_t i = 0; i < s->count; i++) {
        const tsw_content content = s->contents[i];
        const bool spoilt = content != TSW_CONTENT_OTHER && content != TSW_CONTENT_HDF5;
        if (!s->files[i].in_folder || (spoilt && has_usual_name(s->files[i].path)))
            return tsw_content_refuse(s->files[i].path, content);
    }
    return TSW_FAIL(TSW_E_INPUT,
                    "%s: holds no Legion Prof log, OTF2 anchor or Massif file; name the logs, or "
                    "the folder that they are in",
                    named);
}

/* Refuses a second format, and a file that was named outright but is no log. */
static tsw_status check_contents(const survey *s) {
    const tsw_reader *first = reader_of(s, s->first_log);
    for (size_t i = 0; i < s->count; i++) {
        const tsw_reader *reader = reader_of(s, i);
        if (reader && reader != first)
            return TSW_FAIL(
                TSW_E_INPUT,
                "%s and %s are in different formats, %s and %s; analyse them separately",
                s->files[s->first_log].path, s->files[i].path, tsw_format_labels[first->format],
                tsw_format_labels[reader->format]);
        if (!reader && !s->files[i].in_folder && s->contents[i] != TSW_CONTENT_EMPTY &&
            !is_part_of_archive(s, i))
            return tsw_content_refuse(s->files[i].path, s->contents[i]);
    }
    return TSW_OK;
}

/* The fault for a file that is no log, or NULL if nothing suggests that it should have been one. */
static const tsw_fault_kind *fault_of(const survey *s, size_t index) {
    const tsw_candidate *file = &s->files[index];
    const tsw_content content = s->contents[index];
    const bool like_the_logs = tsw_map_get(&s->log_patterns, name_pattern(file->path)) >= 0;
    const bool meant_as_log = like_the_logs || !file->in_folder ||
                              (has_usual_name(file->path) && !strstr(basename(file->path), ".tar"));
    if (file->is_special || content == TSW_CONTENT_HDF5)
        return NULL;
    if (content == TSW_CONTENT_EMPTY)
        return meant_as_log ? &empty_input : NULL;
    if (content == TSW_CONTENT_OTHER)
        return like_the_logs ? &unrecognised_input : NULL;
    /* Score-P leaves its profile beside every trace, as a tar archive. */
    if (content == TSW_CONTENT_TAR)
        return strstr(basename(file->path), ".cubex") ? NULL : &skipped_input;
    if (unpacked_twin(s, index) >= 0) /* as after `unxz -k` */
        return NULL;
    if (!meant_as_log)
        return &skipped_input;
    if (content == TSW_CONTENT_ZEROED)
        return &zeroed_input;
    return content == TSW_CONTENT_UNREADABLE ? &unreadable_input : &compressed_input;
}

static tsw_status account_for_others(const survey *s) {
    TSW_SCOPED(tsw_bytes) ignored = {0};
    for (size_t i = 0; i < s->count; i++) {
        if (reader_of(s, i) || is_part_of_archive(s, i))
            continue;
        const char *name = basename(s->files[i].path);
        const tsw_fault_kind *fault = fault_of(s, i);
        if (fault)
            TSW_TRY(tsw_job_fault(s->job, fault, name, 1, -1));
        else
            tsw_bytes_printf(&ignored, "%s%s", ignored.size ? ", " : "", name);
    }
    TSW_TRY(tsw_bytes_status(&ignored));
    if (ignored.size == 0)
        return TSW_OK;
    return tsw_model_fact(s->job->model, "ignored_files", "%s", ignored.data);
}

/* Of a log and its gzip copy, the one that adds nothing to the other counts as given twice. The
 * names alone do not tell: the copy may be of an earlier run, and either may be cut. */
static tsw_status mark_copies(const survey *s, bool *repeated) {
    for (size_t copy = 0; copy < s->count; copy++) {
        const int64_t plain = unpacked_twin(s, copy);
        if (plain < 0 || !reader_of(s, copy))
            continue;
        const char *plain_path = s->files[plain].path, *copy_path = s->files[copy].path;
        TSW_TRY(tsw_source_starts_with(plain_path, copy_path, &repeated[copy]));
        if (!repeated[copy])
            TSW_TRY(tsw_source_starts_with(copy_path, plain_path, &repeated[plain]));
    }
    return TSW_OK;
}

static tsw_status choose_logs(const survey *s, tsw_inputs *inputs) {
    TSW_SCOPED(tsw_map) seen = {0};
    TSW_OWNED bool *repeated = tsw_alloc(s->count, sizeof *repeated);
    if (!repeated)
        return TSW_E_MEMORY;
    TSW_TRY(mark_copies(s, repeated));
    for (size_t i = 0; i < s->count; i++) {
        const tsw_candidate *file = &s->files[i];
        if (!reader_of(s, i))
            continue;
        if (!repeated[i]) { /* unless it is the same file under another name */
            const uint64_t identity[] = {file->device, file->inode};
            int64_t number;
            TSW_TRY(tsw_map_number(&seen, tsw_hash(identity, sizeof identity, 0), &number));
            repeated[i] = (size_t)number < inputs->logs.count;
        }
        const tsw_input log = {file->path, basename(file->path), file->bytes};
        if (!repeated[i])
            TSW_TRY(TSW_PUSH(&inputs->logs, log));
        else if (s->job->comm->rank == 0)
            TSW_TRY(tsw_job_fault(s->job, &tsw_duplicate_input, log.name, 1, -1));
    }
    return TSW_OK;
}

static int compare_names(const void *a, const void *b) {
    return strverscmp(((const tsw_input *)a)->name, ((const tsw_input *)b)->name);
}

/* Adds the folder above to the name; false if there is none. */
static bool lengthen_name(tsw_input *log) {
    const char *before = log->name;
    log->name -= log->name > log->path;
    while (log->name > log->path && log->name[-1] != '/')
        log->name--;
    return log->name != before;
}

static void name_uniquely(tsw_input *logs, size_t count) {
    for (bool changed = true; changed;) {
        changed = false;
        qsort(logs, count, sizeof *logs, compare_names);
        for (size_t begin = 0, end; begin < count; begin = end) {
            for (end = begin + 1; end < count && strcmp(logs[begin].name, logs[end].name) == 0;)
                end++;
            for (size_t i = begin; end - begin > 1 && i < end; i++)
                changed |= lengthen_name(&logs[i]);
        }
    }
}

tsw_status tsw_inputs_find(tsw_job *job, const char *const *paths, size_t count,
                           tsw_inputs *inputs) {
    TSW_TRY(tsw_input_list_expand(&inputs->list, paths, count));
    const size_t files = inputs->list.files.count;
    int64_t range[] = {(int64_t)files, -(int64_t)files};
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, range, 2));
    if (range[0] != -range[1])
        return TSW_FAIL(
            TSW_E_INPUT,
            "%s: the ranks see different files; put the logs on a file system that all nodes share",
            paths[0]);
    TSW_SCOPED(survey) s = {job, inputs->list.files.items, files};
    s.contents = tsw_alloc(files, sizeof *s.contents);
    if (!s.contents)
        return TSW_E_MEMORY;
    TSW_TRY(tsw_parallel_for(files, sniff, &s));
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, s.contents, files));
    TSW_TRY(index_logs(&s));
    inputs->reader = reader_of(&s, s.first_log);
    if (!inputs->reader)
        return refuse_without_logs(&s, paths[0]);
    TSW_TRY(check_contents(&s));
    if (job->comm->rank == 0)
        TSW_TRY(account_for_others(&s));
    TSW_TRY(choose_logs(&s, inputs));
    name_uniquely(inputs->logs.items, inputs->logs.count);
    return TSW_OK;
}

void tsw_inputs_release(tsw_inputs *inputs) {
    tsw_input_list_release(&inputs->list);
    tsw_free(inputs->logs.items);
    *inputs = (tsw_inputs){0};
}
