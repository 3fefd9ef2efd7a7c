/* Matches figures by name, and tells a change in one from noise. */
#include "engine/compare/figures.h"

#include "engine/compare/moved_lines.h"

#include "kernels/base/numbers.h"

#include <math.h>

#define AS_INFO(constant, name, unit, adds_up) {name, TSW_UNIT_##unit, adds_up},
const tsw_metric_info tsw_metrics[] = {TSW_METRICS(AS_INFO){"", TSW_UNIT_NS, true}};
const char *const tsw_unit_names[] = {"", "ns", "bytes", "bytes/s", "fraction"};

/* Changes smaller than these are real but of no interest. */
static const double least_effect = 0.005;  /* of the run time */
static const double least_fraction = 0.02; /* of utilization */

tsw_status tsw_figures_init(tsw_figures *figures, tsw_model *diff, const tsw_named_run *runs,
                            size_t count) {
    figures->diff = diff;
    figures->runs = tsw_alloc(count, sizeof *figures->runs);
    if (!figures->runs)
        return TSW_E_MEMORY;
    figures->baselines = count - 1;
    for (size_t i = 0; i < count; i++) {
        tsw_compared_run *run = &figures->runs[i];
        run->model = runs[i].model;
        run->names = tsw_alloc(tsw_strings_count(run->model->strings), sizeof *run->names);
        if (!run->names)
            return TSW_E_MEMORY;
        figures->has_old_run |= tsw_table_unknown(&run->model->results.loop.table);
        if (i < figures->baselines)
            TSW_TRY(tsw_match_lines(run->model, runs[figures->baselines].model, &run->moved_lines));
    }
    return TSW_OK;
}

void tsw_figures_release(tsw_figures *figures) {
    for (size_t i = 0; figures->runs && i <= figures->baselines; i++) {
        tsw_free(figures->runs[i].names);
        tsw_map_release(&figures->runs[i].moved_lines);
    }
    tsw_free(figures->runs);
    tsw_free(figures->subjects.items);
    tsw_free(figures->readings.items);
    tsw_map_release(&figures->index);
    *figures = (tsw_figures){0};
}

tsw_status tsw_figures_name(tsw_figures *figures, size_t run, tsw_text own, tsw_text *name) {
    const tsw_compared_run *r = &figures->runs[run];
    if (own != 0 && r->names[own] == 0)
        TSW_TRY(tsw_intern_string(figures->diff->strings, tsw_model_text(r->model, own),
                                  &r->names[own]));
    *name = r->names[own];
    return TSW_OK;
}

tsw_status tsw_figures_line(tsw_figures *figures, size_t run, tsw_text own, tsw_text *line) {
    const tsw_compared_run *r = &figures->runs[run];
    const int64_t moved = tsw_map_get(&r->moved_lines, own);
    if (moved > 0)
        return tsw_figures_name(figures, figures->baselines, (tsw_text)moved, line);
    if (moved < 0)
        return tsw_figures_name(figures, run, own, line);
    /* The candidate may have other work under this number. */
    return tsw_intern_printf(figures->diff->strings, line, "%s (baseline)",
                             tsw_model_text(r->model, own));
}

double tsw_between_noise(double squares, double count) {
    return count > 1 ? TSW_STANDARD_ERRORS * sqrt(squares / (count - 1) * (1 + 1 / count)) : 0;
}

static uint64_t key_of(tsw_metric metric, tsw_category category, tsw_text name) {
    return (uint64_t)name << 16 | (uint64_t)category << 8 | metric;
}

int64_t tsw_figures_find(const tsw_figures *figures, tsw_metric metric, tsw_category category,
                         tsw_text name) {
    return tsw_map_get(&figures->index, key_of(metric, category, name));
}

tsw_status tsw_figures_reading(tsw_figures *figures, size_t run, tsw_subject subject,
                               tsw_reading **reading) {
    int64_t index;
    TSW_TRY(tsw_map_number(&figures->index, key_of(subject.metric, subject.category, subject.name),
                           &index));
    if ((size_t)index == figures->subjects.count) {
        for (size_t i = 0; i <= figures->baselines; i++)
            TSW_TRY(TSW_PUSH(&figures->readings, (tsw_reading){0}));
        TSW_TRY(TSW_PUSH(&figures->subjects, subject));
    }
    figures->subjects.items[index].covers_run |= subject.covers_run;
    *reading = tsw_figures_readings(figures, (size_t)index) + run;
    (*reading)->seen = true;
    return TSW_OK;
}

tsw_status tsw_figures_add(tsw_figures *figures, size_t run, tsw_subject subject,
                           tsw_reading more) {
    tsw_reading *reading;
    TSW_TRY(tsw_figures_reading(figures, run, subject, &reading));
    reading->value += isfinite(more.value) ? more.value : 0;
    reading->variance += isfinite(more.variance) ? more.variance : 0;
    reading->effect_ns += more.effect_ns;
    return TSW_OK;
}

tsw_contrast tsw_contrast_readings(const tsw_reading *readings, size_t baselines, bool adds_up) {
    const tsw_reading *candidate = &readings[baselines];
    tsw_contrast c = {.in_candidate = candidate->seen, .candidate = candidate->value};
    double count = 0, variance = 0, squares = 0;
    for (size_t run = 0; run < baselines; run++) {
        c.in_baseline |= readings[run].seen;
        count += readings[run].seen || adds_up;
        c.baseline += readings[run].value;
        variance += readings[run].variance;
    }
    count = fmax(count, 1);
    c.baseline /= count;
    for (size_t run = 0; run < baselines; run++)
        if (readings[run].seen || adds_up)
            squares += (readings[run].value - c.baseline) * (readings[run].value - c.baseline);
    c.within =
        TSW_STANDARD_ERRORS * sqrt(fmax(candidate->variance + variance / (count * count), 0));
    c.between = tsw_between_noise(squares, count);
    return c;
}

static bool passes_floors(const tsw_figures *figures, tsw_unit unit, const tsw_reading *readings,
                          const tsw_contrast *c) {
    const double change = fabs(c->candidate - c->baseline);
    if (change <= figures->floors.relative * c->baseline)
        return false;
    if (unit == TSW_UNIT_BYTES)
        return change >= figures->floors.bytes;
    if (unit == TSW_UNIT_FRACTION)
        return change >= least_fraction;
    double effect_ns = 0;
    for (size_t run = 0; run <= figures->baselines; run++)
        effect_ns = fmax(effect_ns, readings[run].effect_ns);
    const tsw_model *candidate = figures->runs[figures->baselines].model;
    const double run_ns = (double)candidate->stop_ns - (double)candidate->start_ns;
    return (effect_ns == 0 && unit == TSW_UNIT_COUNT) ||
           effect_ns * change / fmax(c->baseline, c->candidate) >=
               fmax(figures->floors.time_ns, least_effect * run_ns);
}

tsw_contrast tsw_figures_contrast(const tsw_figures *figures, int64_t subject) {
    if (subject < 0)
        return (tsw_contrast){0};
    const tsw_metric_info *metric = &tsw_metrics[figures->subjects.items[subject].metric];
    const tsw_reading *readings = tsw_figures_readings(figures, (size_t)subject);
    tsw_contrast c = tsw_contrast_readings(readings, figures->baselines, metric->adds_up);
    bool in_every_baseline = true;
    for (size_t run = 0; run < figures->baselines; run++)
        in_every_baseline &= readings[run].seen;
    if (!c.in_baseline)
        c.trend = TSW_APPEARED;
    else if (!c.in_candidate)
        c.trend = in_every_baseline ? TSW_VANISHED : TSW_SAME;
    else if (fabs(c.candidate - c.baseline) > fmax(c.within, c.between) &&
             passes_floors(figures, metric->unit, readings, &c))
        c.trend = c.candidate > c.baseline ? TSW_HIGHER : TSW_LOWER;
    return c;
}

int64_t tsw_whole(double value) {
    return llround(fmax(fmin(value, (double)TSW_TIME_LIMIT), (double)-TSW_TIME_LIMIT));
}
