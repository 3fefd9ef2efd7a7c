/* From one run's /results to readings. Nothing is keyed by an id or a node number. */
#include "engine/analysis/findings/call_time.h"
#include "engine/compare/steps.h"
#include "kernels/base/bytes.h"

#include <math.h>
#include <string.h>

tsw_status tsw_named_subject(tsw_figures *figures, tsw_metric metric, const char *name,
                             tsw_subject *subject) {
    *subject = (tsw_subject){metric, TSW_NO_CATEGORY};
    return tsw_intern_string(figures->diff->strings, name, &subject->name);
}

static tsw_status add_named(tsw_figures *figures, size_t run, tsw_metric metric, const char *name,
                            double value, double effect_ns) {
    tsw_subject subject;
    TSW_TRY(tsw_named_subject(figures, metric, name, &subject));
    return tsw_figures_add(figures, run, subject,
                           (tsw_reading){.value = value, .effect_ns = effect_ns});
}

static tsw_status raise_to(tsw_figures *figures, size_t run, tsw_subject subject, double value,
                           double effect_ns) {
    tsw_reading *reading;
    TSW_TRY(tsw_figures_reading(figures, run, subject, &reading));
    reading->value = fmax(reading->value, value);
    reading->effect_ns += effect_ns;
    return TSW_OK;
}

static tsw_subject with_metric(tsw_subject subject, tsw_metric metric) {
    subject.metric = metric;
    return subject;
}

static tsw_status add_time_per_call(tsw_figures *figures, size_t run, tsw_subject kind,
                                    const tsw_call_time *calls) {
    if (calls->calls == 0)
        return TSW_OK;
    return tsw_figures_add(figures, run, with_metric(kind, TSW_TIME_PER_CALL),
                           (tsw_reading){true, calls->mean_ns,
                                         tsw_call_time_variance(calls) / calls->kept,
                                         calls->mean_ns * calls->calls});
}

static tsw_status add_variant(tsw_figures *figures, size_t run, tsw_subject kind,
                              const tsw_kind_stats_row *row) {
    const double count = (double)row->count, running_ns = (double)row->running_ns;
    /* The application launches the same work each time; the runtime's counts are chance events. */
    TSW_TRY(tsw_figures_add(
        figures, run, with_metric(kind, TSW_CALLS),
        (tsw_reading){true, count, kind.runtime ? count : 0, kind.runtime ? running_ns : 0}));
    const double variance = count * row->running_stddev_ns * row->running_stddev_ns;
    TSW_TRY(tsw_figures_add(figures, run, with_metric(kind, TSW_RUNNING_TIME),
                            (tsw_reading){true, running_ns, variance, running_ns}));
    return raise_to(figures, run, with_metric(kind, TSW_P95_TIME), (double)row->p95_ns, running_ns);
}

/* Variants are taken together, since their names and numbers differ between versions. */
static tsw_status gather_kinds(tsw_figures *figures, size_t run) {
    const tsw_kind_stats *kinds = &figures->runs[run].model->results.kinds;
    const tsw_processor_kinds *placed = &figures->runs[run].model->results.kinds_by_processor;
    for (size_t row = 0, next = 0; row < kinds->rows;) {
        const tsw_text name = kinds->name[row];
        tsw_subject kind = {.category = kinds->category[row]};
        kind.runtime =
            kinds->role[row] != TSW_ROLE_APPLICATION && kinds->role[row] != TSW_ROLE_TRANSFER;
        TSW_TRY(tsw_figures_name(figures, run, name, &kind.name));
        tsw_call_time overall = {0}, on_processors = {0};
        for (;
             row < kinds->rows && kinds->name[row] == name && kinds->category[row] == kind.category;
             row++) {
            const tsw_kind_stats_row v = tsw_kind_stats_get(kinds, row);
            const tsw_call_time calls =
                tsw_call_time_of(v.count, v.running_ns, v.running_max_ns, v.running_stddev_ns);
            tsw_call_time_merge(&overall, &calls);
            kind.covers_run |= v.covers_run;
            TSW_TRY(add_variant(figures, run, kind, &v));
        }
        for (; next < placed->rows && placed->name[next] == name &&
               placed->category[next] == kind.category;
             next++) {
            const tsw_call_time calls = tsw_call_time_of_row(placed, next);
            tsw_call_time_merge(&on_processors, &calls);
        }
        /* Transfers, and work that is spread too thinly, lose only their one longest call. */
        const bool by_processor = on_processors.kept < on_processors.calls;
        TSW_TRY(add_time_per_call(figures, run, kind, by_processor ? &on_processors : &overall));
    }
    return TSW_OK;
}

/* A path is named by its innermost regions only, or deep recursion would make names quadratic. */
static tsw_status gather_call_paths(tsw_figures *figures, size_t run) {
    enum { MOST_FRAMES = 8 };
    const tsw_model *model = figures->runs[run].model;
    const tsw_call_paths *paths = &model->results.call_paths;
    TSW_SCOPED(tsw_bytes) name = {0};
    for (size_t row = 0; row < paths->rows; row++) {
        size_t frames[MOST_FRAMES], count = 0, at = row;
        for (; at < paths->rows && count < MOST_FRAMES; at = (size_t)paths->parent[at])
            frames[count++] = at;
        name.size = 0;
        tsw_bytes_puts(&name, at < paths->rows ? "... > " : "");
        while (count-- > 0)
            tsw_bytes_printf(&name, "%s%s", tsw_model_text(model, paths->name[frames[count]]),
                             count ? " > " : "");
        TSW_TRY(tsw_bytes_status(&name));
        const double time_ns = (double)paths->exclusive_ns[row];
        TSW_TRY(add_named(figures, run, TSW_CALL_PATH_TIME, name.data, time_ns, time_ns));
    }
    return TSW_OK;
}

static const char *without_folders(const char *line) {
    const char *slash = strrchr(line, '/');
    return slash ? slash + 1 : line;
}

static uint64_t hash_of_line(const char *line) {
    line = without_folders(line);
    return tsw_hash(line, strlen(line), 0);
}

/* Fills `renamed` with the candidate's provenance for each of the baseline's lines that moved, or
 * that lies in another folder, by the hash of its old FILE:LINE; 0 where the line has gone. */
static tsw_status follow_provenance(const tsw_figures *figures, size_t run, tsw_map *renamed) {
    const tsw_compared_run *baseline = &figures->runs[run];
    const tsw_model *candidate = figures->runs[figures->baselines].model;
    const tsw_provenance *lines = &candidate->results.provenance;
    TSW_SCOPED(tsw_map) provenance = {0};
    for (size_t row = 0; row < lines->rows; row++)
        TSW_TRY(tsw_map_set(&provenance,
                            hash_of_line(tsw_model_text(candidate, lines->provenance[row])),
                            lines->provenance[row]));
    const tsw_phase_work *work = &baseline->model->results.phase_work;
    for (size_t row = 0; row < work->rows; row++) {
        const int64_t moved = tsw_map_get(&baseline->moved_lines, work->line[row]);
        const char *old = tsw_model_text(baseline->model, work->line[row]);
        /* A line with folders is one of two files of the same name, which this cannot tell apart.
         */
        if (moved < 0 || old != without_folders(old))
            continue;
        const int64_t text =
            tsw_map_get(&provenance, hash_of_line(tsw_model_text(candidate, (tsw_text)moved)));
        TSW_TRY(tsw_map_set(renamed, hash_of_line(old), moved > 0 && text > 0 ? text : 0));
    }
    return TSW_OK;
}

static tsw_status gather_provenance(tsw_figures *figures, size_t run) {
    const tsw_model *model = figures->runs[run].model;
    const tsw_provenance *lines = &model->results.provenance;
    TSW_SCOPED(tsw_map) renamed = {0};
    TSW_TRY(follow_provenance(figures, run, &renamed));
    for (size_t row = 0; row < lines->rows; row++) {
        const double time_ns = (double)lines->task_ns[row] + (double)lines->gpu_ns[row] +
                               (double)lines->transfer_ns[row];
        const char *line = tsw_model_text(model, lines->provenance[row]);
        const int64_t moved = tsw_map_get(&renamed, hash_of_line(line));
        if (moved > 0)
            line = tsw_model_text(figures->runs[figures->baselines].model, (tsw_text)moved);
        tsw_subject subject = {TSW_PROVENANCE_TIME, TSW_NO_CATEGORY};
        TSW_TRY(tsw_intern_printf(figures->diff->strings, &subject.name, "%s%s", line,
                                  moved == 0 ? " (baseline)" : ""));
        if (lines->provenance[row] != 0)
            TSW_TRY(tsw_figures_add(figures, run, subject,
                                    (tsw_reading){.value = time_ns, .effect_ns = time_ns}));
    }
    return TSW_OK;
}

/* Count, size and the ratio of the two, for copies and for waits. Until divide_ratios, a ratio
 * holds its numerator as its value and its denominator as its variance. */
static tsw_status add_triple(tsw_figures *figures, size_t run, tsw_subject subject, double count,
                             double size, double time_ns) {
    const bool copy = subject.metric == TSW_COPY_COUNT;
    TSW_TRY(
        tsw_figures_add(figures, run, subject, (tsw_reading){true, count, 0, copy ? 0 : time_ns}));
    TSW_TRY(tsw_figures_add(figures, run,
                            with_metric(subject, copy ? TSW_COPY_BYTES : TSW_WAIT_TIME),
                            (tsw_reading){true, size, 0, time_ns}));
    return tsw_figures_add(figures, run,
                           with_metric(subject, copy ? TSW_COPY_BANDWIDTH : TSW_TIME_PER_WAIT),
                           (tsw_reading){true, size, copy ? time_ns / 1e9 : count, time_ns});
}

static void divide_ratios(const tsw_figures *figures, size_t run) {
    for (size_t i = 0; i < figures->subjects.count; i++) {
        const tsw_metric metric = figures->subjects.items[i].metric;
        tsw_reading *reading = tsw_figures_readings(figures, i) + run;
        if (metric != TSW_COPY_BANDWIDTH && metric != TSW_TIME_PER_WAIT && metric != TSW_USE)
            continue;
        reading->value = reading->variance > 0 ? reading->value / reading->variance : 0;
        reading->variance = 0;
    }
}

static tsw_status gather_copies(tsw_figures *figures, size_t run) {
    const tsw_model *model = figures->runs[run].model;
    for (size_t row = 0; row < model->results.channels.rows; row++) {
        const tsw_channels_row channel = tsw_channels_get(&model->results.channels, row);
        const bool remote = channel.source_node >= 0 && channel.source_node != channel.node;
        tsw_subject subject = {TSW_COPY_COUNT, TSW_NO_CATEGORY};
        TSW_TRY(tsw_intern_printf(figures->diff->strings, &subject.name, "%s %s",
                                  remote ? "remote" : "local",
                                  tsw_model_text(model, channel.kind)));
        TSW_TRY(add_triple(figures, run, subject, (double)channel.count, (double)channel.bytes,
                           (double)channel.total_ns));
    }
    return TSW_OK;
}

static tsw_status gather_waits(tsw_figures *figures, size_t run) {
    const tsw_model *model = figures->runs[run].model;
    for (size_t row = 0; row < model->results.wait_states.rows; row++) {
        const tsw_wait_states_row wait = tsw_wait_states_get(&model->results.wait_states, row);
        tsw_subject subject = {TSW_WAIT_COUNT, TSW_NO_CATEGORY};
        TSW_TRY(tsw_intern_printf(figures->diff->strings, &subject.name, "%s in %s",
                                  tsw_wait_pattern_labels[wait.pattern],
                                  tsw_model_text(model, wait.name)));
        TSW_TRY(add_triple(figures, run, subject, (double)wait.count, (double)wait.time_ns,
                           (double)wait.time_ns));
    }
    return TSW_OK;
}

static tsw_status gather_messages(tsw_figures *figures, size_t run) {
    const tsw_message_stats *messages = &figures->runs[run].model->results.messages;
    double count = 0, bytes = 0;
    for (size_t row = 0; row < messages->rows; row++) {
        count += (double)messages->count[row];
        bytes += (double)messages->bytes[row];
    }
    if (count > 0)
        TSW_TRY(add_named(figures, run, TSW_MESSAGE_COUNT, "", count, 0));
    return bytes > 0 ? add_named(figures, run, TSW_MESSAGE_BYTES_SENT, "", bytes, 0) : TSW_OK;
}

static tsw_status gather_machine(tsw_figures *figures, size_t run) {
    const tsw_processors *processors = &figures->runs[run].model->results.processors;
    const tsw_memories *memories = &figures->runs[run].model->results.memories;
    tsw_subject subject = {TSW_USE, TSW_NO_CATEGORY};
    for (size_t row = 0; row < processors->rows; row++) {
        const double known_ns = (double)processors->known_ns[row];
        TSW_TRY(tsw_figures_name(figures, run, processors->kind[row], &subject.name));
        TSW_TRY(tsw_figures_add(
            figures, run, subject,
            (tsw_reading){true, processors->utilization[row] * known_ns, known_ns}));
    }
    subject.metric = TSW_MEMORY_PEAK;
    for (size_t row = 0; row < memories->rows; row++) {
        TSW_TRY(tsw_figures_name(figures, run, memories->kind[row], &subject.name));
        if (memories->instances[row] > 0)
            TSW_TRY(raise_to(figures, run, subject, (double)memories->peak_bytes[row], 0));
    }
    return TSW_OK;
}

static tsw_status gather_path(tsw_figures *figures, size_t run) {
    const tsw_critical_profile *profile = &figures->runs[run].model->results.critical_profile;
    for (size_t row = 0; row < profile->rows; row++) {
        tsw_subject subject = {TSW_CRITICAL_TIME, profile->category[row]};
        const double time_ns = (double)profile->time_ns[row];
        TSW_TRY(tsw_figures_name(figures, run, profile->name[row], &subject.name));
        /* The calls on the path vary as the others do. */
        const int64_t all =
            tsw_figures_find(figures, TSW_RUNNING_TIME, subject.category, subject.name);
        const tsw_reading running =
            all < 0 ? (tsw_reading){0} : tsw_figures_readings(figures, (size_t)all)[run];
        const double variance = running.variance * time_ns / fmax(running.value, 1);
        TSW_TRY(tsw_figures_add(figures, run, subject,
                                (tsw_reading){true, time_ns, variance, time_ns}));
    }
    return TSW_OK;
}

tsw_status tsw_gather_metrics(tsw_figures *figures, size_t run) {
    static tsw_status (*const sources[])(tsw_figures *, size_t) = {
        gather_kinds,  gather_path,  gather_call_paths, gather_provenance,
        gather_copies, gather_waits, gather_messages,   gather_machine};
    const tsw_model *model = figures->runs[run].model;
    const double run_ns = (double)model->stop_ns - (double)model->start_ns;
    TSW_TRY(add_named(figures, run, TSW_RUN_TIME, "", run_ns, run_ns));
    for (size_t i = 0; i < TSW_COUNT(sources); i++)
        TSW_TRY(sources[i](figures, run));
    divide_ratios(figures, run);
    return TSW_OK;
}
