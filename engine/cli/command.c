#include "engine/cli/command.h"

enum {
    ANALYZE = 1 << 0,
    STATS = 1 << 1,
    COMPARE = 1 << 2,
    REPORT = 1 << 3,
    EXPORT = 1 << 4,
    VERIFY = 1 << 5,
    STATISTICS = 1 << 6,
    LEGACY = 1 << 7,
    WHATIF = 1 << 8,
    TREND = 1 << 9,
    ALL = (1 << 10) - 1,
    READERS = ALL & ~VERIFY,
    LEGION_PROF = STATISTICS | LEGACY
};

#define ABOUT_INPUT                                                                             \
    "An INPUT is a log, a folder of logs, or @FILE for a list of them. Legion Prof, OTF2 and\n" \
    "Massif are told apart by their content.\n"
#define ABOUT_RUN "A RUN is a file from 'analyze', or logs, which are analysed on the fly.\n"

const cli_command cli_commands[] = {
    {"analyze", ANALYZE, cli_analyze, 1, "INPUT...",
     "analyse logs into an HDF5 file, and print a summary",
     "Analyses the logs of one run, writes an HDF5 file, and prints a summary.\n" ABOUT_INPUT},
    {"stats", STATS, cli_stats, 1, "RUN", "print the full tables of a run",
     "Prints the tables of a run, as text or JSON.\n" ABOUT_RUN},
    {"whatif", WHATIF, cli_whatif, 1, "RUN", "predict what a change would gain",
     "Predicts the run's time under a change, by replaying its dependences. With no --scale or\n"
     "--ideal, it ranks the changes that would gain the most.\n" ABOUT_RUN},
    {"compare", COMPARE, cli_compare, 2, "BASELINE... CANDIDATE",
     "say why one run is slower than others, and gate CI on it",
     "Says whether the candidate is slower than the baselines, and why. Each argument is one\n"
     "run: a file from 'analyze', a folder of logs, a single log, or @FILE for a list of logs.\n"
     "Several baselines show how much is noise.\n"},
    {"trend", TREND, cli_trend, 2, "RUN...", "follow many runs over time, or over their sizes",
     "Shows the history of runs of one size, and where their time changed for good; or, for runs\n"
     "of several sizes, how they scale. Each argument is one run, as for 'compare', oldest "
     "first.\n"},
    {"report", REPORT, cli_report, 1, "RUN", "write an interactive timeline as one HTML file",
     "Writes one HTML file, with an overview and a timeline, that opens with no server.\n" ABOUT_RUN
     "It may also be a file from 'compare -o' or 'trend -o'.\n"},
    {"export", EXPORT, cli_export, 1, "RUN --format FORMAT -o PATH",
     "write a run as CSV, JSON, Perfetto, OTF2 or msparser's JSON",
     "Writes a run in another tool's format.\n" ABOUT_RUN},
    {"verify", VERIFY, cli_verify, 1, "FILE...", "check HDF5 files against their digests",
     "Checks every table in files from 'analyze' or 'compare' against its digest.\n"},
    {"statistics", STATISTICS, cli_statistics, 1, "RUN",
     "print a Legion run as 'legion_prof statistics' does",
     "Prints the statistics of a Legion run in the layout of the Rust legion_prof.\n" ABOUT_RUN},
    {"", LEGACY, cli_legacy, 1, "LOG...", NULL, NULL},
    {NULL}};

const cli_flag cli_flags[] = {
    {"output", 'o', "FILE", CLI_OUTPUT, ANALYZE, "write this HDF5 file (default: run.h5)"},
    {"output", 'o', "FILE", CLI_OUTPUT, COMPARE, "write the comparison to this HDF5 file too"},
    {"output", 'o', "FILE", CLI_OUTPUT, WHATIF, "write the prediction to this HDF5 file too"},
    {"output", 'o', "FILE", CLI_OUTPUT, TREND, "write the trend to this HDF5 file too"},
    {"output", 'o', "FILE", CLI_OUTPUT, REPORT, "write this HTML file (default: report.html)"},
    {"format", 0, "FORMAT", CLI_FORMAT, EXPORT, "csv, json, perfetto, otf2 or massif-json"},
    {"output", 'o', "PATH", CLI_OUTPUT, EXPORT, "write this file or folder; - is standard output"},
    {"table", 0, "NAME", CLI_TO_LIBRARY, EXPORT,
     "only this table, such as kinds or trace/spans (csv, json)"},
    {"statistics", 's', NULL, CLI_STATISTICS, LEGACY, "print statistics, and write no folder"},
    {"copy", 'C', NULL, CLI_COPY, LEGACY, "write the copy matrix too, as copy_matrix.tsv"},
    {"ppm", 'm', "N", CLI_PPM, LEGACY, "accepted and ignored: the timeline zooms freely"},
    {"output", 'o', "FOLDER", CLI_OUTPUT, LEGACY,
     "write here (default: legion_prof; then .1, .2 if it exists)"},
    {"force", 'f', NULL, CLI_TO_LIBRARY, LEGACY,
     "use a folder that exists, replacing only tracesweep's files"},
    {"force", 'f', NULL, CLI_TO_LIBRARY, ANALYZE | WHATIF | COMPARE | TREND | REPORT | EXPORT,
     "replace an output that exists"},
    {"verbose", 'v', NULL, CLI_TO_LIBRARY, ANALYZE | STATS | WHATIF | COMPARE | TREND | LEGION_PROF,
     "print every row and note"},
    {"json", 0, NULL, CLI_JSON, STATS | WHATIF | COMPARE | TREND, "print JSON instead of text"},
    {"scale", 0, "NAME=FACTOR", CLI_TO_LIBRARY, WHATIF,
     "multiply this work's time; add @NODES for some nodes only"},
    {"ideal", 0, "PART", CLI_TO_LIBRARY, WHATIF, "network or runtime: let it take no time"},
    {"per-iteration", 0, NULL, CLI_TO_LIBRARY, COMPARE, "judge only the time for each iteration"},
    {"gate", 0, NULL, CLI_GATE, COMPARE, "exit with 1 on a regression"},
    {"rules", 0, "FILE", CLI_TO_LIBRARY, COMPARE, "check the limits in this file; implies --gate"},
    {"junit", 0, "FILE", CLI_JUNIT, COMPARE, "write the checks to this file as JUnit XML"},
    {"max-items", 0, "N", CLI_TO_LIBRARY, REPORT, "merge the smallest items until N are left"},
    {"results-only", 0, NULL, CLI_TO_LIBRARY, ANALYZE, "leave the trace out of the file"},
    {"label", 0, "KEY=VALUE", CLI_TO_LIBRARY, ANALYZE, "keep a note in the file; may be repeated"},
    {"iteration", 0, "NAME", CLI_TO_LIBRARY, READERS & ~LEGION_PROF,
     "the work or source line that begins an iteration"},
    {"start-trim", 0, "TIME", CLI_TO_LIBRARY, READERS,
     "ignore all before this time: 1.5s, 200ms, or microseconds"},
    {"stop-trim", 0, "TIME", CLI_TO_LIBRARY, READERS, "ignore all after this time"},
    {"nodes", 0, "LIST", CLI_TO_LIBRARY, READERS, "keep only these nodes, such as 0-3,7"},
    {"call-threshold", 0, "TIME", CLI_TO_LIBRARY, READERS,
     "drop Legion mapper and runtime calls shorter than this"},
    {"alloc-fn", 0, "PATTERN", CLI_TO_LIBRARY, READERS & ~LEGION_PROF,
     "fold this Massif allocator into its callers; may be repeated"},
    {"no-clock-correction", 0, NULL, CLI_TO_LIBRARY, READERS, "keep each node's clock as logged"},
    {"strict", 0, NULL, CLI_TO_LIBRARY, READERS, "exit with 3 on damaged input; do not salvage it"},
    {"threads", 'j', "N", CLI_TO_LIBRARY, ALL, "use this many threads (default: the job's cores)"},
    {"memory-limit", 0, "SIZE", CLI_TO_LIBRARY, ALL,
     "stop rather than use more, such as 4G (default: the job's)"},
    {"io", 0, "MODE", CLI_TO_LIBRARY, READERS, "auto, mmap or read: how to get at the logs"},
    {"config", 0, "FILE", CLI_CONFIG, ALL, "read 'flag = value' lines; flags override them"},
    {"progress", 0, NULL, CLI_PROGRESS, ALL, "print a line for every phase"},
    {"quiet", 'q', NULL, CLI_QUIET, ALL, "print no progress and no summary; warnings remain"},
    {"help", 'h', NULL, CLI_HELP, ALL, "print this help"},
    {NULL}};

_Static_assert(sizeof cli_flags / sizeof *cli_flags <= CLI_MAX_FLAGS, "the parser's tables");
