/* From argv to a request, through getopt_long. */
#include "engine/cli/command.h"
#include "engine/cli/console.h"

#include <getopt.h>
#include <string.h>

enum { OPERAND = 1, FIRST_LONG = 256 };

typedef struct {
    struct option longs[CLI_MAX_FLAGS];
    char letters[2 * CLI_MAX_FLAGS + 3];
} getopt_tables;

static void describe(const cli_command *command, getopt_tables *g) {
    /* Operands come back in order, whatever POSIXLY_CORRECT says, and getopt prints nothing. */
    *g = (getopt_tables){.letters = "-:"};
    struct option *next = g->longs;
    char *letter = g->letters + 2;
    for (const cli_flag *flag = cli_flags; flag->name; flag++) {
        if (!(flag->commands & command->bit))
            continue;
        int argument = no_argument;
        if (flag->value)
            argument = required_argument;
        else if (flag->slot == CLI_TO_LIBRARY)
            argument = optional_argument; /* --strict=false overrides a --config file */
        *next++ = (struct option){flag->name, argument, NULL, FIRST_LONG + (int)(flag - cli_flags)};
        if (flag->letter)
            *letter++ = flag->letter;
        if (flag->letter && flag->value)
            *letter++ = ':';
    }
}

static const cli_flag *flag_of(const cli_command *command, int code) {
    if (code >= FIRST_LONG)
        return &cli_flags[code - FIRST_LONG];
    for (const cli_flag *flag = cli_flags; flag->name && code; flag++)
        if (flag->letter == code && flag->commands & command->bit)
            return flag;
    return NULL;
}

static int refuse_flag(const cli_request *request, int code, const char *word) {
    const cli_flag *flag = flag_of(request->command, optopt);
    if (flag && code == ':')
        return cli_misuse(request, "--%s needs a value: %s", flag->name, flag->value);
    if (flag)
        return cli_misuse(request, "--%s takes no value", flag->name);
    if (optopt)
        return cli_misuse(request, "unknown flag '-%c'", optopt);
    return cli_misuse(request, "unknown flag '%s'", word);
}

int cli_parse(cli_request *request, int argc, char **argv) {
    getopt_tables g;
    describe(request->command, &g);
    optind = 0;
    for (int code; (code = getopt_long(argc, argv, g.letters, g.longs, NULL)) != -1;) {
        const cli_flag *flag = flag_of(request->command, code);
        const char *value = optarg ? optarg : "true";
        if (code == OPERAND)
            request->paths[request->path_count++] = value;
        else if (!flag)
            return refuse_flag(request, code, argv[optind - 1]);
        else if (flag->value && !value[0])
            return cli_misuse(request, "--%s needs a value: %s", flag->name, flag->value);
        else if (flag->slot == CLI_TO_LIBRARY || flag->slot == CLI_CONFIG)
            request->settings[request->setting_count++] = (cli_setting){flag->name, value};
        else
            request->slots[flag->slot] = value;
        if (request->slots[CLI_HELP])
            return CLI_DONE;
    }
    while (optind < argc)
        request->paths[request->path_count++] = argv[optind++];
    if (request->path_count < request->command->least_paths)
        return cli_misuse(request, "expected %s", request->command->operands);
    return CLI_DONE;
}
