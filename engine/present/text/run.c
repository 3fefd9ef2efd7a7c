/* The heading of a run, and the order of its sections. */
#include "engine/present/text/critical_path.h"
#include "engine/present/text/grid.h"
#include "engine/present/text/iterations.h"
#include "engine/present/text/render.h"
#include "io/text/text.h"

#include <string.h>

static void put_counted(tsw_bytes *out, int64_t count, const char *noun) {
    tsw_bytes_printf(out, "%s %s%s", tsw_show_count(count).text, noun, count == 1 ? "" : "s");
}

static int64_t count_nodes(const tsw_processors *processors) {
    int64_t nodes = 0;
    for (size_t i = 0; i < processors->rows; i++)
        nodes += i == 0 || processors->node[i] != processors->node[i - 1];
    return nodes;
}

static void put_heading(const tsw_model *model, tsw_bytes *out) {
    if (model->format == TSW_FORMAT_MASSIF) {
        tsw_bytes_puts(out, "Massif profile: ");
        put_counted(out, model->records, "snapshot");
    } else {
        const bool legion = model->format == TSW_FORMAT_LEGION;
        const tsw_processors *processors = &model->results.processors;
        const double start = (double)model->start_ns, stop = (double)model->stop_ns;
        tsw_bytes_printf(out, "%s: run time %s, from %s to %s; ",
                         legion ? "Legion run" : "OTF2 trace", tsw_show_time(stop - start).text,
                         tsw_show_time(start).text, tsw_show_time(stop).text);
        put_counted(out, count_nodes(processors), legion ? "node" : "rank");
        tsw_bytes_puts(out, ", ");
        put_counted(out, (int64_t)processors->rows, legion ? "processor" : "location");
        tsw_bytes_puts(out, ", ");
        put_counted(out, model->records, legion ? "record" : "event");
    }
    tsw_bytes_puts(out, "\n");
    const char *slice = tsw_model_fact_text(model, "slice");
    if (slice) {
        tsw_bytes_puts(out, "Slice: ");
        tsw_put_terminal(out, slice, 0);
        tsw_bytes_puts(out, "\n");
    }
    if (!model->complete)
        tsw_bytes_puts(out,
                       "INCOMPLETE: part of the input was lost; these figures cover the rest\n");
}

static tsw_status render_labels(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    const tsw_user_labels *labels = &model->run.labels;
    for (size_t i = 0; i < labels->rows && detail != TSW_DETAIL_SUMMARY; i++) {
        tsw_bytes_puts(out, "Label ");
        tsw_put_terminal(out, tsw_model_text(model, labels->key[i]), 0);
        tsw_bytes_puts(out, "=");
        tsw_put_terminal(out, tsw_model_text(model, labels->value[i]), 0);
        tsw_bytes_puts(out, "\n");
    }
    return tsw_bytes_status(out);
}

/* In the order shown. The summary takes them by priority, the lowest first, while they fit. */
static const struct {
    tsw_status (*render)(const tsw_model *, tsw_detail, tsw_bytes *);
    int priority;
} sections[] = {
    {render_labels, 0},         {tsw_render_findings, 0},   {tsw_render_dead_job, 0},
    {tsw_render_iterations, 0}, {tsw_render_efficiency, 1}, {tsw_render_measurement, 0},
    {tsw_render_path, 2},       {tsw_render_work, 3},       {tsw_render_utilization, 4},
    {tsw_render_regions, 5},    {tsw_render_delays, 6},     {tsw_render_outliers, 7},
    {tsw_render_tracks, 8},     {tsw_render_launches, 8},   {tsw_render_memory_lines, 8},
    {tsw_render_heap, 0},       {tsw_render_faults, 8},
};
enum { SECTIONS = TSW_COUNT(sections), PRIORITIES = 9 };

typedef struct {
    tsw_bytes of[SECTIONS];
} section_texts;

static void section_texts_release(section_texts *texts) {
    for (size_t i = 0; i < SECTIONS; i++)
        tsw_bytes_release(&texts->of[i]);
}

static int64_t count_lines(const tsw_bytes *text, size_t from) {
    int64_t lines = 0;
    for (size_t i = from; i < text->size; i++)
        lines += text->data[i] == '\n';
    return lines;
}

static tsw_status wrap_long_lines(tsw_bytes *text) {
    TSW_SCOPED(tsw_bytes) wrapped = {0};
    for (char *line = text->data, *end; line && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        if (line == end)
            tsw_bytes_puts(&wrapped, "\n");
        tsw_put_paragraph(&wrapped, line, 4);
    }
    TSW_TRY(tsw_bytes_status(&wrapped));
    text->size = 0;
    if (wrapped.size > 0)
        tsw_bytes_append(text, wrapped.data, wrapped.size);
    return tsw_bytes_status(text);
}

static void fit_to_screen(section_texts *texts, int64_t lines_left) {
    for (int priority = 0; priority < PRIORITIES; priority++)
        for (size_t i = 0; i < SECTIONS; i++) {
            if (sections[i].priority != priority)
                continue;
            const int64_t lines = count_lines(&texts->of[i], 0);
            if (lines > lines_left && priority > 0)
                texts->of[i].size = 0;
            else
                lines_left -= lines;
        }
}

tsw_status tsw_render_run(const tsw_model *model, tsw_detail detail, tsw_bytes *out) {
    enum { CLOSING_LINES = 4 }; /* the pointer to other commands, and the name of the output */
    const size_t start = out->size;
    put_heading(model, out);
    TSW_SCOPED(section_texts) texts = {0};
    for (size_t i = 0; i < SECTIONS; i++) {
        TSW_TRY(sections[i].render(model, detail, &texts.of[i]));
        TSW_TRY(tsw_bytes_status(&texts.of[i]));
        if (detail == TSW_DETAIL_SUMMARY)
            TSW_TRY(wrap_long_lines(&texts.of[i]));
    }
    if (detail == TSW_DETAIL_SUMMARY)
        fit_to_screen(&texts, TSW_SCREEN_LINES - CLOSING_LINES - count_lines(out, start));
    for (size_t i = 0; i < SECTIONS; i++)
        if (texts.of[i].size > 0)
            tsw_bytes_append(out, texts.of[i].data, texts.of[i].size);
    if (detail == TSW_DETAIL_SUMMARY && model->results.critical_path.rows > 0)
        tsw_bytes_puts(out, "\n`tracesweep whatif RUN` ranks what each change would gain; "
                            "`tracesweep stats RUN` shows the rest.\n");
    return tsw_bytes_status(out);
}
