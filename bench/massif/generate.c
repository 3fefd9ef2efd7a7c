/* Generates Massif files of any size, shaped like those of a large C++ program: deep trees in which
 * most entries have one caller, and lines of about 80 bytes. */
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const char usage[] = "usage: generate-massif [OPTION...] FOLDER\n"
                            "  --processes N   one file each, massif.out.0 and on (1)\n"
                            "  --megabytes N   about this much in all (32); 0.5 works too\n"
                            "  --snapshots N   in each file, all detailed (100)\n"
                            "  --names N       distinct call sites, at most (2000)\n"
                            "  --seed N        (1)\n";

enum { LINE_BYTES = 78, MAX_DEPTH = 30 };

typedef struct {
    double processes, megabytes, snapshots, names, seed;
} options;

typedef struct {
    size_t parent;
    int depth;
    int children;
    uint64_t name;
    int64_t bytes;
} entry;

/* SplitMix64. */
static uint64_t roll(uint64_t *state, uint64_t limit) {
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return (z ^ z >> 31) % limit;
}

/* Every snapshot of every process has this shape, in preorder; only the bytes differ. */
static void grow_tree(const options *chosen, entry *tree, size_t count) {
    uint64_t dice = (uint64_t)chosen->seed;
    for (size_t i = 1; i < count; i++) {
        size_t parent = i - 1;
        if (tree[parent].depth == MAX_DEPTH || roll(&dice, 12) == 0)
            for (uint64_t up = 1 + roll(&dice, MAX_DEPTH); up > 0; up--)
                parent = tree[parent].parent;
        tree[parent].children++;
        tree[i] = (entry){parent, tree[parent].depth + 1, 0, roll(&dice, (uint64_t)chosen->names)};
    }
}

/* The first call chain leaks; the others swell towards the middle of the run, with noise. */
static void fill_tree(entry *tree, size_t count, int snapshot, int snapshots, uint64_t *dice) {
    const int swell = 1 + (snapshot < snapshots / 2 ? snapshot : snapshots - snapshot);
    size_t leaves = 0;
    for (size_t i = 0; i < count; i++)
        tree[i].bytes = tree[i].children ? 0
                        : leaves++       ? 8 * (int64_t)(1 + roll(dice, 512 * (uint64_t)swell))
                                         : INT64_C(1048576) * (snapshot + 1);
    for (size_t i = count - 1; i > 0; i--)
        tree[tree[i].parent].bytes += tree[i].bytes;
}

static void print_tree(FILE *out, const entry *tree, size_t count) {
    static const char *const parameters[] = {"", "unsigned long", "Mesh const&, int",
                                             "void (*)(int), char*"};
    (void)fprintf(
        out, "n%d: %" PRId64 " (heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n",
        tree[0].children, tree[0].bytes);
    for (const entry *at = tree + 1; at < tree + count; at++) {
        (void)fprintf(out,
                      "%*sn%d: %" PRId64 " 0x%" PRIX64 ": Part%" PRIu64 "::step%" PRIu64 "(%s) ",
                      at->depth, "", at->children, at->bytes, 0x4000000 + 37 * at->name,
                      at->name / 16, at->name / 4 % 4, parameters[at->name / 4 % 4]);
        if (at->name / 16 % 8 == 7)
            (void)fprintf(out, "(in /opt/lib/libpart%" PRIu64 ".so)\n", at->name / 16);
        else
            (void)fprintf(out, "(part%" PRIu64 ".cpp:%" PRIu64 ")\n", at->name / 16,
                          10 + at->name % 16 * 7);
    }
}

static void write_process(const options *chosen, const char *folder, int process, entry *tree,
                          size_t count) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/massif.out.%d", folder, process);
    FILE *out = fopen(path, "w");
    if (!out)
        err(1, "%s", path);
    (void)fputs(
        "desc: --threshold=0 --detailed-freq=1 --time-unit=ms\ncmd: ./solver\ntime_unit: ms\n",
        out);
    uint64_t dice = (uint64_t)chosen->seed << 32 | (uint64_t)process;
    const int snapshots = (int)chosen->snapshots;
    for (int i = 0; i < snapshots; i++) {
        fill_tree(tree, count, i, snapshots, &dice);
        (void)fprintf(out,
                      "#-----------\nsnapshot=%d\n#-----------\ntime=%d\nmem_heap_B=%" PRId64
                      "\nmem_heap_extra_B=%zu\nmem_stacks_B=0\nheap_tree=%s\n",
                      i, 25 * i, tree[0].bytes, 8 * count,
                      i == snapshots / 2 ? "peak" : "detailed");
        print_tree(out, tree, count);
    }
    if (ferror(out) || fclose(out) != 0)
        err(1, "%s", path);
}

static options parse_options(int argc, char **argv) {
    static const struct option flags[] = {
        {"processes", required_argument}, {"megabytes", required_argument},
        {"snapshots", required_argument}, {"names", required_argument},
        {"seed", required_argument},      {0}};
    options chosen = {1, 32, 100, 2000, 1};
    double *const values[] = {&chosen.processes, &chosen.megabytes, &chosen.snapshots,
                              &chosen.names, &chosen.seed};
    for (int flag = 0, code; (code = getopt_long(argc, argv, "", flags, &flag)) != -1;) {
        if (code != 0)
            errx(2, "%s", usage);
        char *end;
        const double value = *values[flag] = strtod(optarg, &end);
        if (*end || !(value >= (values[flag] == &chosen.megabytes ? 0 : 1) && value <= 5e7))
            errx(2, "--%s %s is out of range", flags[flag].name, optarg);
    }
    if (optind != argc - 1)
        errx(2, "%s", usage);
    return chosen;
}

int main(int argc, char **argv) {
    const options chosen = parse_options(argc, argv);
    const char *folder = argv[argc - 1];
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        err(1, "%s", folder);
    const size_t count =
        2 + (size_t)(chosen.megabytes * 1e6 / LINE_BYTES / chosen.processes / chosen.snapshots);
    entry *tree = calloc(count, sizeof *tree);
    if (!tree)
        err(1, "a tree of %zu entries", count);
    grow_tree(&chosen, tree, count);
    for (int process = 0; process < (int)chosen.processes; process++)
        write_process(&chosen, folder, process, tree, count);
    free(tree);
    return 0;
}
