/* Looks at the first bytes of each file that was named or found in a folder. */
#include "engine/pipeline/inputs.h"

#include "io/legion/legion.h"
#include "io/massif/massif.h"
#include "io/otf2/otf2.h"
#include "kernels/base/map.h"
#include "kernels/base/parallel.h"

#include <stdlib.h>
#include <string.h>

/* A text log that is named outright may begin with much of the application's own output. */
enum { DEEP_SNIFF_BYTES = 16 << 20 };

const char tsw_empty_log_advice[] =
    "Legion buffers its records until shutdown, so a killed job leaves none; run it with "
    "-lg:prof_footprint 1 to have them written as it goes (for Legate, set "
    "LEGION_DEFAULT_ARGS=\"-lg:prof_footprint 1\")";

static const tsw_reader *const readers[] = {&tsw_otf2_reader, &tsw_legion_reader,
                                            &tsw_massif_reader};

static const struct {
    const char *magic, *name, *command;
} packers[] = {{"BZh", "bzip2", "bunzip2 -k"},
               {"\xfd"
                "7zXZ",
                "xz", "unxz -k"},
               {"\x28\xb5\x2f\xfd", "zstd", "unzstd"},
               {"\x04\x22\x4d\x18", "lz4", "unlz4"},
               {"PK\x03\x04", "zip", "unzip"},
               {"\x1f\x8b", "gzip twice over", "gunzip -k"}};

/* What a file holds; integers, so that ranks can pool them. */
enum { UNSEEN, OTHER, EMPTY, TAR, HDF5, READER, PACKED = READER + TSW_COUNT(readers) };

static const tsw_fault_kind empty_input = {
    "empty_input", TSW_LOST, "The log is empty, as when a job is killed; the others were analysed"};

static int64_t classify(const tsw_bytes *head) {
    if (head->size == 0)
        return EMPTY;
    if (head->size > 262 && memcmp(head->data + 257, "ustar", 5) == 0)
        return TAR;
    if (strncmp(head->data, "\x89HDF", 4) == 0)
        return HDF5;
    for (size_t i = 0; i < TSW_COUNT(packers); i++)
        if (strncmp(head->data, packers[i].magic, strlen(packers[i].magic)) == 0)
            return PACKED + (int64_t)i;
    for (size_t i = 0; i < TSW_COUNT(readers); i++)
        if (readers[i]->recognise(head->data, head->size))
            return READER + (int64_t)i;
    return OTHER;
}

typedef struct {
    const tsw_comm *comm;
    const tsw_candidate *files;
    int64_t *contents;
} sniffing;

static tsw_status sniff(void *context, size_t index) {
    const sniffing *work = context;
    if (index % (size_t)work->comm->size != (size_t)work->comm->rank)
        return TSW_OK;
    TSW_SCOPED(tsw_bytes) head = {0};
    TSW_TRY(tsw_source_peek(work->files[index].path, TSW_SNIFF_BYTES, &head));
    work->contents[index] = classify(&head);
    if (work->contents[index] != OTHER || work->files[index].in_folder ||
        head.size < TSW_SNIFF_BYTES)
        return TSW_OK;
    head.size = 0;
    TSW_TRY(tsw_source_peek(work->files[index].path, DEEP_SNIFF_BYTES, &head));
    work->contents[index] = classify(&head);
    return TSW_OK;
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool named_like_log(const char *path) {
    const char *name = base_name(path), *dot = strrchr(name, '.');
    return strncmp(name, "prof", 4) == 0 || strncmp(name, "massif", 6) == 0 ||
           (dot &&
            (strcmp(dot, ".prof") == 0 || strcmp(dot, ".gz") == 0 || strcmp(dot, ".otf2") == 0));
}

static const char *why_empty(const char *name) {
    if (strstr(name, "massif"))
        return "Massif writes only when the program exits, so let it run to its end";
    if (strstr(name, ".otf2"))
        return "the anchor is written last, so the job did not end normally; record it again";
    return tsw_empty_log_advice;
}

static tsw_status refuse(const char *path, int64_t content) {
    if (content >= PACKED)
        return TSW_FAIL(
            TSW_E_INPUT,
            "%s: is compressed with %s, and only gzip is read directly; unpack it with '%s %s'",
            path, packers[content - PACKED].name, packers[content - PACKED].command, path);
    if (content == TAR)
        return TSW_FAIL(TSW_E_INPUT, "%s: is a tar archive; unpack it with 'tar xf %s'", path,
                        path);
    if (content == HDF5)
        return TSW_FAIL(TSW_E_USAGE,
                        "%s: an HDF5 file is a whole run; give it alone, or use 'compare'", path);
    if (content == EMPTY)
        return TSW_FAIL(TSW_E_INPUT, "%s: is empty; %s", path, why_empty(base_name(path)));
    return TSW_FAIL(TSW_E_INPUT,
                    "%s: is no Legion Prof log, OTF2 anchor or Massif file; leave it out, or name "
                    "its folder, where other files are ignored",
                    path);
}

static bool is_log(int64_t content) {
    return content >= READER && content < PACKED;
}

/* A shell pattern that catches an OTF2 anchor catches the files beside it too. */
static bool beside_anchor(const char *path, const char *anchor) {
    const char *dot = strrchr(base_name(anchor), '.');
    const size_t stem = dot ? (size_t)(dot - anchor) : strlen(anchor);
    return strncmp(path, anchor, stem) == 0 && (path[stem] == '.' || path[stem] == '/');
}

/* Finds the first log, and refuses whatever else was named outright. */
static tsw_status check_contents(const tsw_input_list *list, const int64_t *contents,
                                 const char *named, size_t *first) {
    const tsw_candidate *files = list->files.items;
    const size_t count = list->files.count;
    for (*first = 0; *first < count && !is_log(contents[*first]);)
        ++*first;
    const bool found = *first < count;
    const bool anchor = found && readers[contents[*first] - READER]->format == TSW_FORMAT_OTF2;
    for (size_t i = 0; i < count; i++) {
        if (is_log(contents[i]) && contents[i] != contents[*first])
            return TSW_FAIL(
                TSW_E_INPUT,
                "%s and %s are in different formats, %s and %s; analyse them separately",
                files[*first].path, files[i].path,
                tsw_format_labels[readers[contents[*first] - READER]->format],
                tsw_format_labels[readers[contents[i] - READER]->format]);
        if (is_log(contents[i]) || (found && contents[i] == EMPTY) ||
            (anchor && beside_anchor(files[i].path, files[*first].path)))
            continue;
        if (!files[i].in_folder || (!found && contents[i] != OTHER && contents[i] != HDF5 &&
                                    named_like_log(files[i].path)))
            return refuse(files[i].path, contents[i]);
    }
    return found ? TSW_OK
                 : TSW_FAIL(TSW_E_INPUT,
                            "%s: holds no Legion Prof log, OTF2 anchor or Massif file; name the "
                            "logs, or the folder that they are in",
                            named);
}

static tsw_status choose_logs(tsw_job *job, tsw_inputs *inputs, const int64_t *contents) {
    TSW_SCOPED(tsw_map) seen = {0};
    const int64_t reports = job->comm->rank == 0;
    for (size_t i = 0; i < inputs->list.files.count; i++) {
        const tsw_candidate *file = &inputs->list.files.items[i];
        if (contents[i] == EMPTY && (!file->in_folder || named_like_log(file->path)))
            TSW_TRY(tsw_job_fault(job, &empty_input, base_name(file->path), reports, -1));
        if (!is_log(contents[i]))
            continue;
        int64_t number;
        const uint64_t identity[] = {file->device, file->inode};
        TSW_TRY(tsw_map_number(&seen, tsw_hash(identity, sizeof identity, 0), &number));
        if ((size_t)number < inputs->logs.count)
            TSW_TRY(tsw_job_fault(job, &tsw_duplicate_input, base_name(file->path), reports, -1));
        else
            TSW_TRY(TSW_PUSH(&inputs->logs,
                             (tsw_input){file->path, base_name(file->path), file->bytes}));
    }
    return TSW_OK;
}

static int compare_names(const void *a, const void *b) {
    return strverscmp(((const tsw_input *)a)->name, ((const tsw_input *)b)->name);
}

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
    TSW_OWNED int64_t *contents = tsw_alloc(files, sizeof *contents);
    if (!contents)
        return TSW_E_MEMORY;
    TSW_TRY(
        tsw_parallel_for(files, sniff, &(sniffing){job->comm, inputs->list.files.items, contents}));
    TSW_TRY(tsw_comm_reduce(job->comm, TSW_REDUCE_MAX, contents, files));
    size_t first;
    TSW_TRY(check_contents(&inputs->list, contents, paths[0], &first));
    inputs->reader = readers[contents[first] - READER];
    TSW_TRY(choose_logs(job, inputs, contents));
    name_uniquely(inputs->logs.items, inputs->logs.count);
    return TSW_OK;
}

void tsw_inputs_release(tsw_inputs *inputs) {
    tsw_input_list_release(&inputs->list);
    tsw_free(inputs->logs.items);
    *inputs = (tsw_inputs){0};
}
