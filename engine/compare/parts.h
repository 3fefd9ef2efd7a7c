/* The change in run time, split into parts: each is one kind of work at one line in one phase, or
 * time in which no work ran. docs/compare.md states the method. */
#ifndef TSW_ENGINE_COMPARE_PARTS_H
#define TSW_ENGINE_COMPARE_PARTS_H

#include "engine/compare/figures.h"

/* The two sides of a figure; the baselines' is their mean. */
enum { TSW_BEFORE, TSW_AFTER, TSW_SIDES };

/* With fewer samples than this, one stall moves a median. */
enum { TSW_ENOUGH_SAMPLES = 5 };

typedef enum {
    TSW_BY_ITERATION, /* all runs repeat one step */
    TSW_BY_LINE,      /* none repeats anything */
    TSW_BY_NAME       /* they differ in that, or one is too old to say */
} tsw_method;

/* In the loop, these are for one step. */
typedef struct {
    double calls, time_ns, critical_ns;
} tsw_amounts;

/* The median time of a call, as a mean over the runs that had any. */
typedef struct {
    double runs, ns, squares, spread_ns, samples;
} tsw_typical_call;

typedef struct {
    tsw_run_phase phase;
    tsw_category category;
    tsw_text name, line; /* in the comparison's pool */
    tsw_role role;
    tsw_amounts side[TSW_SIDES];
    tsw_typical_call call[TSW_SIDES];

    int32_t node;                     /* the one node on which it changed, or -1 */
    int32_t worst_node;               /* where it changed most */
    tsw_amounts on_node[TSW_SIDES];   /* there */
    bool uneven;                      /* on some node it changed by less than half as much */
    double effect_ns;                 /* on one step in the loop; elsewhere on the run */
    bool calls_changed, time_changed; /* beyond noise, and in the direction of the effect */
} tsw_part;

static inline bool tsw_part_changed(const tsw_part *part) {
    return part->calls_changed || part->time_changed;
}

typedef struct {
    size_t part;
    int32_t node;
    tsw_amounts side[TSW_SIDES];
} tsw_placed_part;

/* A zeroed one is safe to release. */
typedef struct {
    tsw_figures *figures;
    tsw_method method;
    bool sizes_differ;
    tsw_run_times times[TSW_SIDES];
    double steps;                          /* that both sides have */
    double between_steps, between_step_ns; /* the noise in these that several baselines show */
    /* The factors by which all work is slower, or faster; 1 if it is not. */
    double machine_slower, machine_faster;
    TSW_VEC(tsw_part) parts;
    TSW_VEC(tsw_placed_part) placed;
    tsw_map part_index, placed_index;
} tsw_split;

void tsw_split_release(tsw_split *split);

tsw_method tsw_choose_method(const tsw_figures *figures);
/* Reads the times and the parts of every run. */
tsw_status tsw_gather_parts(tsw_split *split);
/* Finds which parts changed, and what each did to the run time. It needs the outliers. */
tsw_status tsw_weigh_parts(tsw_split *split);
/* The last step of that. `change_ns` is the change in a step. */
tsw_status tsw_clear_victims(tsw_split *split, double change_ns);
/* The mean size of a message. */
void tsw_message_sizes(const tsw_figures *figures, double bytes[TSW_SIDES]);

/* The part of the loop that has one of the names below; it stays valid until the next call. */
tsw_status tsw_named_part(tsw_split *split, const char *name, tsw_part **part);
bool tsw_part_is(const tsw_split *split, const tsw_part *part, const char *name);

/* The parts that are no kind of work. */
#define TSW_START_UP "(start-up)"
#define TSW_SHUTDOWN "(shutdown)"
#define TSW_ITERATION_COUNT "(iterations)"
#define TSW_STALLS "(stalls)"       /* slow iterations for which no application work is to blame */
#define TSW_TOP_LEVEL "(top level)" /* the own time of the task that launches the rest */
#define TSW_MESSAGES "(message)"
#define TSW_BLOCKING_READ "(blocking read)"
#define TSW_OVERLAP "(overlap)" /* the same work, with more or less of it side by side */
#define TSW_MEASUREMENT "(measurement)"
#define TSW_RUNTIME "(runtime)"
#define TSW_UNEXPLAINED "(unexplained)" /* the rest */

#endif
