/* The commands and their flags, described once for parsing and for --help. */
#ifndef TSW_ENGINE_CLI_COMMAND_H
#define TSW_ENGINE_CLI_COMMAND_H

#include "engine/tracesweep.h"

enum { CLI_DONE = 0, CLI_REGRESSION = 1, CLI_USAGE = 2, CLI_FAILURE = 3 };

typedef struct cli_request cli_request;

typedef struct {
    const char *name; /* "" for legion_prof.py's command line, which has no subcommand */
    unsigned bit;     /* in cli_flag.commands */
    int (*run)(const cli_request *request);
    size_t least_paths;
    const char *operands;
    const char *brief;
    const char *description;
} cli_command;

/* Where a flag's value goes: to the library under the flag's name, or into a slot of the request.
 */
typedef enum {
    CLI_TO_LIBRARY,
    CLI_CONFIG,
    CLI_OUTPUT,
    CLI_FORMAT,
    CLI_JSON,
    CLI_GATE,
    CLI_JUNIT,
    CLI_STATISTICS,
    CLI_COPY,
    CLI_PPM,
    CLI_PROGRESS,
    CLI_QUIET,
    CLI_HELP,
    CLI_SLOTS
} cli_slot;

typedef struct {
    const char *name;
    char letter;       /* or 0 */
    const char *value; /* its name in the help; NULL for a switch */
    cli_slot slot;
    unsigned commands;
    const char *help;
} cli_flag;

enum { CLI_MAX_FLAGS = 48 };

/* Both end with a NULL name. */
extern const cli_command cli_commands[];
extern const cli_flag cli_flags[];

typedef struct {
    const char *key;
    const char *value;
} cli_setting;

struct cli_request {
    const char *program;
    const cli_command *command;
    const char *slots[CLI_SLOTS]; /* NULL if not given */
    const char **paths;
    size_t path_count;
    cli_setting *settings; /* for the library, in the order given */
    size_t setting_count;
    tsw_options *options;
};

/* Sorts the words after argv[0] into the request, whose arrays have room for all. A mistake
 * is reported, and gives CLI_USAGE. */
int cli_parse(cli_request *request, int argc, char **argv);

void cli_help_overview(const char *program);
void cli_help_command(const char *program, const cli_command *command);

int cli_analyze(const cli_request *request);
int cli_stats(const cli_request *request);
int cli_compare(const cli_request *request);
int cli_whatif(const cli_request *request);
int cli_trend(const cli_request *request);
int cli_report(const cli_request *request);
int cli_export(const cli_request *request);
int cli_verify(const cli_request *request);
int cli_statistics(const cli_request *request);
int cli_legacy(const cli_request *request);

#endif
