/* Generates a Legion run of any size, and beside it expected.json with its right answers. */
#include "bench/legion/run.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char usage[] =
    "usage: generate-legion [OPTION...] FOLDER\n"
    "  --shape NAME        stencil (default), chain, event-chain, barrier, one-processor, names\n"
    "  --nodes N           one log each (1)\n"
    "  --records N         about this many in all (100000); 2.5e6 works too\n"
    "  --seed N            (1)\n"
    "  --gzip LEVEL        1 to 9; the runtime uses 6 (0: plain)\n"
    "  --ascii             text logs\n"
    "  --skew-us T         each clock but node 0's is ahead by up to this much\n"
    "The stencil also takes:\n"
    "  --steps N           instead of --records\n"
    "  --noise F           task durations vary by up to this fraction either way (0.05)\n"
    "  --scale TASK=F      flux (4 ms), update (2 ms) or norm (0.4 ms) takes F times as long\n"
    "  --norms N           norm tasks in each step (1)\n"
    "  --straggler NODE=F  flux takes F times as long on that node\n"
    "  --stall-us T        one stall, which holds up node 0's flux tasks in the middle step\n";

const char *const task_names[TASK_KINDS] = {"main", "flux", "update", "norm", "finish", "kernel"};

typedef struct {
    run_plan run;
    const run_shape *shape;
    const char *folder;
    int gzip_level;
    bool ascii;
} options;

int64_t clock_ahead_ns(const run_plan *run, int node) {
    uint64_t dice = dice_for(run, node, -1);
    return node ? roll(&dice, run->skew_ns / 2, run->skew_ns + 1) : 0;
}

static void tally_add(tally *sum, tally part) {
    if (part.count && (!sum->count || part.min_ns < sum->min_ns))
        sum->min_ns = part.min_ns;
    if (part.max_ns > sum->max_ns)
        sum->max_ns = part.max_ns;
    sum->count += part.count;
    sum->total_ns += part.total_ns;
}

void put_task_name(node_state *node, uint32_t task, const char *name) {
    PUT_TEXT(&node->log, TASK_NAME, name, task, 1);
    PUT_TEXT(&node->log, VARIANT_NAME, name, task, 1);
}

void put_task(node_state *node, uint32_t task, const work *item) {
    const timeline *time = &item->time;
    const int64_t duration = time->stop - time->start;
    PUT(&node->log, TASK, item->op_id, task, 1, processor_id(node->log.node, item->processor),
        time->create, time->ready, time->start, time->stop, item->creator, item->precondition,
        item->event);
    node->busy_ns[item->processor] += duration;
    tally_add(&node->tasks[task < KERNEL ? task : KERNEL],
              (tally){1, duration, duration, duration});
}

static void describe_machine(const run_plan *run, node_state *node) {
    enum { FORMAT = 1008, CPU = 2, UTILITY = 3, SYSTEM_MEMORY = 2, UUID_SIZE = 16 };
    node_log *log = &node->log;
    char host[32];
    snprintf(host, sizeof host, "node%04d", log->node);
    PUT_TEXT(log, MACHINE, host, log->node, run->nodes, FORMAT, log->node + 1, 4000);
    PUT(log, ZERO_TIME, UINT64_C(1750000000000000000) + run->seed * UINT64_C(3600000000000));
    PUT(log, MAX_DIM, 3);
    PUT_TEXT(log, OPERATION_NAME, "Task", 0);
    PUT(log, MEMORY, memory_id(log->node), SYSTEM_MEMORY, UINT64_C(1) << 30);
    for (int index = 0; index < PROCESSORS; index++) {
        const uint64_t id = processor_id(log->node, index);
        PUT(log, PROCESSOR, id, index < MAIN_PROCESSOR ? UTILITY : CPU, UUID_SIZE);
        PUT(log, AFFINITY, id, memory_id(log->node), 100, 5);
    }
    for (uint32_t task = 0; task < TASK_KINDS; task++)
        put_task_name(node, task, task_names[task]);
}

static void write_node(const options *chosen, int index, node_state *node) {
    node->log = (node_log){index, chosen->ascii, clock_ahead_ns(&chosen->run, index)};
    describe_machine(&chosen->run, node);
    chosen->shape->write(&chosen->run, node);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/prof_%d.%s", chosen->folder, index,
             chosen->gzip_level ? "gz" : "log");
    log_save(&node->log, path, chosen->gzip_level);
}

static void print_totals(FILE *out, const run_plan *run, const node_state *nodes) {
    node_state all = {0};
    for (const node_state *node = nodes; node < nodes + run->nodes; node++) {
        all.log.records += node->log.records;
        all.messages += node->messages;
        all.copies += node->copies;
        all.copied_bytes += node->copied_bytes;
        for (int task = 0; task < TASK_KINDS; task++)
            tally_add(&all.tasks[task], node->tasks[task]);
    }
    fprintf(out,
            "{\"records\": %" PRId64 ", \"steps\": %" PRId64 ", \"messages\": %" PRId64
            ", \"copies\": %" PRId64 ", \"copied_bytes\": %" PRId64 ",\n\"tasks\": {",
            all.log.records, run->steps, all.messages, all.copies, all.copied_bytes);
    for (int task = 0; task < TASK_KINDS; task++) {
        const tally *sum = &all.tasks[task];
        if (sum->count)
            fprintf(out,
                    "%s\n \"%s\": {\"count\": %" PRId64 ", \"total_ns\": %" PRId64
                    ", \"min_ns\": %" PRId64 ", \"max_ns\": %" PRId64 "}",
                    task == MAIN ? "" : ",", task_names[task], sum->count, sum->total_ns,
                    sum->min_ns, sum->max_ns);
    }
    fprintf(out, "},\n\"critical_tasks_ns\": {\"finish\": %" PRId64, run->critical_ns[FINISH]);
    for (int task = 0; task < TASK_KINDS; task++)
        if (run->critical_ns[task] && task != FINISH)
            fprintf(out, ", \"%s\": %" PRId64, task_names[task], run->critical_ns[task]);
}

static void print_tracks(FILE *out, const run_plan *run, const node_state *nodes) {
    fputs("},\n\"processor_busy_ns\": {", out);
    for (int i = 0; i < run->nodes * PROCESSORS; i++)
        fprintf(out, "%s\n \"0x%" PRIx64 "\": %" PRId64, i ? "," : "",
                processor_id(i / PROCESSORS, i % PROCESSORS),
                nodes[i / PROCESSORS].busy_ns[i % PROCESSORS]);
    fputs("},\n\"memory_peak_bytes\": {", out);
    for (int i = 0; i < run->nodes; i++)
        fprintf(out, "%s\n \"0x%" PRIx64 "\": %" PRId64, i ? "," : "", memory_id(i),
                nodes[i].memory_peak_bytes);
    fputs("},\n\"clock_ahead_ns\": [", out);
    for (int i = 0; i < run->nodes; i++)
        fprintf(out, "%s%" PRId64, i ? ", " : "", clock_ahead_ns(run, i));
    fputs("]}\n", out);
}

/* Written last, so that its presence shows that the run is whole. */
static void write_answers(const options *chosen, const node_state *nodes) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/expected.json", chosen->folder);
    FILE *out = fopen(path, "w");
    if (!out)
        err(1, "%s", path);
    print_totals(out, &chosen->run, nodes);
    print_tracks(out, &chosen->run, nodes);
    if (fclose(out) != 0)
        err(1, "%s", path);
}

static double number(const char *text, double low, double high) {
    char *end;
    const double value = strtod(text, &end);
    if (end == text || *end || !(value >= low && value <= high))
        errx(2, "'%s' is not a number from %g to %g", text, low, high);
    return value;
}

/* Cuts "KEY=F" down to its key. Below half their usual time, tasks could end before the chatter. */
static double split_factor(char *text) {
    char *equals = strchr(text, '=');
    if (!equals)
        errx(2, "'%s' lacks =FACTOR", text);
    *equals = '\0';
    return number(equals + 1, 0.5, 1e4);
}

static void set_scale(run_plan *run, char *text) {
    const double factor = split_factor(text);
    for (int task = FLUX; task <= NORM; task++)
        if (strcmp(text, task_names[task]) == 0) {
            run->scale[task] = factor;
            return;
        }
    errx(2, "'%s' is not flux, update or norm", text);
}

static const run_shape *find_shape(const char *name) {
    const run_shape *const shapes[] = {
        &stencil_shape, &chain_shape, &event_chain_shape, &barrier_shape, &one_processor_shape,
        &names_shape,   NULL};
    for (const run_shape *const *shape = shapes; *shape; shape++)
        if (strcmp((*shape)->name, name) == 0)
            return *shape;
    errx(2, "there is no shape '%s'", name);
}

static void parse_options(int argc, char **argv, options *chosen) {
    static const struct option known[] = {{"shape", 1, NULL, 'p'},    {"nodes", 1, NULL, 'n'},
                                          {"records", 1, NULL, 'r'},  {"seed", 1, NULL, 's'},
                                          {"gzip", 1, NULL, 'z'},     {"ascii", 0, NULL, 'a'},
                                          {"skew-us", 1, NULL, 'k'},  {"steps", 1, NULL, 't'},
                                          {"noise", 1, NULL, 'o'},    {"scale", 1, NULL, 'c'},
                                          {"norms", 1, NULL, 'm'},    {"straggler", 1, NULL, 'g'},
                                          {"stall-us", 1, NULL, 'l'}, {0}};
    run_plan *run = &chosen->run;
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        // clang-format off
        switch (letter) {
        case 'p': chosen->shape = find_shape(optarg); break;
        case 'n': run->nodes = (int)number(optarg, 1, 65535); break;
        case 'r': run->records = (int64_t)number(optarg, 1, 1e12); break;
        case 's': run->seed = (uint64_t)number(optarg, 0, 1e6); break;
        case 'z': chosen->gzip_level = (int)number(optarg, 0, 9); break;
        case 'a': chosen->ascii = true; break;
        case 'k': run->skew_ns = (int64_t)(1000 * number(optarg, 0, 1e9)); break;
        case 't': run->steps = (int64_t)number(optarg, 1, 1e9); break;
        case 'o': run->noise = number(optarg, 0, 0.5); break;
        case 'c': set_scale(run, optarg); break;
        case 'm': run->norms = (int)number(optarg, 0, MOST_NORMS); break;
        case 'g':
            run->straggler_scale = split_factor(optarg);
            run->straggler = (int)number(optarg, 0, 65534);
            break;
        case 'l': run->stall_ns = (int64_t)(1000 * number(optarg, 0, 1e9)); break;
        default: errx(2, "%s", usage);
        }
        // clang-format on
    }
    if (optind != argc - 1)
        errx(2, "%s", usage);
    if (run->straggler >= run->nodes)
        errx(2, "there is no node %d to straggle", run->straggler);
    chosen->folder = argv[optind];
}

int main(int argc, char **argv) {
    options chosen = {.run = {.nodes = 1,
                              .records = 100000,
                              .seed = 1,
                              .noise = 0.05,
                              .norms = 1,
                              .straggler = -1,
                              .scale = {[FLUX] = 1, [UPDATE] = 1, [NORM] = 1}},
                      .shape = &stencil_shape};
    parse_options(argc, argv, &chosen);
    if (mkdir(chosen.folder, 0777) != 0 && errno != EEXIST)
        err(1, "%s", chosen.folder);
    node_state *nodes = calloc((size_t)chosen.run.nodes, sizeof *nodes);
    if (!nodes)
        err(1, "%d nodes", chosen.run.nodes);
    log_prepare();
    chosen.shape->plan(&chosen.run);
#pragma omp parallel for schedule(dynamic)
    for (int index = 0; index < chosen.run.nodes; index++)
        write_node(&chosen, index, &nodes[index]);
    write_answers(&chosen, nodes);
    free(chosen.run.step_start_ns);
    free(nodes);
    return 0;
}
