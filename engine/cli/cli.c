/* Finds the command, builds its options, and runs it. */
#include "engine/cli/cli.h"

#include "engine/cli/steps.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_one_of(const char *word, const char *const *words) {
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words;
}
#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

/* The command of that name, or else the nameless one. */
static const cli_command *find_command(const char *word) {
    const char *name = strcmp(word, "analyse") == 0 ? "analyze" : word;
    const cli_command *command = cli_commands;
    while (command->name[0] && strcmp(command->name, name) != 0)
        command++;
    return command;
}

/* A first word that is no flag, no file and looks like none was meant as a command. */
static int check_first_word(const cli_request *request, const char *word) {
    if (word[0] == '-' || word[0] == '@' || strpbrk(word, "./_") || access(word, F_OK) == 0)
        return CLI_DONE;
    if (IS_ONE_OF(word, "view", "serve", "archive", "attach", "legacy"))
        return cli_misuse(request, "unknown command '%s'; 'report' writes the timeline", word);
    if (IS_ONE_OF(word, "trace", "duckdb", "dump"))
        return cli_misuse(request, "unknown command '%s'; 'export' writes other formats", word);
    return cli_misuse(request, "'%s' is neither a command nor a file", word);
}

static int help(const cli_request *request, const tsw_cli_host *host) {
    if (host && host->rank != 0)
        return CLI_DONE;
    if (host || request->command->name[0])
        cli_help_command(request->program, host ? find_command("analyze") : request->command);
    else
        cli_help_overview(request->program);
    return CLI_DONE;
}

/* Files first, wherever --config stands, so that flags override them. */
static tsw_code apply_settings(const cli_request *request) {
    tsw_code code = TSW_SUCCESS;
    for (int files = 1; files >= 0; files--) {
        for (size_t i = 0; i < request->setting_count && code == TSW_SUCCESS; i++) {
            const cli_setting *setting = &request->settings[i];
            if ((strcmp(setting->key, "config") == 0) != files)
                continue;
            code = files ? tsw_options_load(request->options, setting->value)
                         : tsw_options_set(request->options, setting->key, setting->value);
        }
    }
    return code;
}

static int run_request(cli_request *request, const tsw_cli_host *host) {
    request->options = tsw_options_new();
    tsw_code code = request->options ? apply_settings(request) : TSW_ERROR_MEMORY;
    if (host)
        code = host->join(host->context, request->options, code);
    CLI_TRY(cli_outcome(code));
    cli_signals_install(!host || host->rank == 0);
    tsw_options_watch(request->options, cli_progress_start(request), cli_stop_requested, NULL);
    return request->command->run(request);
}

static int dispatch(cli_request *request, int argc, char **argv, const tsw_cli_host *host) {
    if (argc < 2)
        return cli_misuse(request, "expected a command, as in '%s analyze LOG...'",
                          request->program);
    if (IS_ONE_OF(argv[1], "--version", "-V")) {
        cli_tell(request, "%s %s", request->program, tsw_version());
        return CLI_DONE;
    }
    const bool asks_help = strcmp(argv[1], "help") == 0;
    request->command = find_command(asks_help && argc > 2 ? argv[2] : argv[1]);
    if (asks_help || IS_ONE_OF(argv[1], "--help", "-h"))
        return help(request, host);
    if (host && request->command != find_command("analyze")) {
        request->command = NULL;
        return cli_misuse(request,
                          "only 'analyze' runs on several ranks; use the plain tracesweep");
    }
    const int named = request->command->name[0] != '\0';
    if (!named)
        CLI_TRY(check_first_word(request, argv[1]));
    CLI_TRY(cli_parse(request, argc - named, argv + named));
    return request->slots[CLI_HELP] ? help(request, host) : run_request(request, host);
}

int tsw_cli_main(int argc, char **argv, const tsw_cli_host *host) {
    cli_console_mute(host && host->rank != 0);
    /* One word can hold many flags, as in -vvf. */
    size_t letters = 1;
    for (int i = 0; i < argc; i++)
        letters += argv[i][0] == '-' ? strlen(argv[i]) : 0;
    cli_request request = {.program = host ? "tracesweep-mpi" : "tracesweep",
                           .paths = calloc((size_t)argc + 1, sizeof *request.paths),
                           .settings = calloc(letters, sizeof *request.settings)};
    const int exit_code = request.paths && request.settings
                              ? dispatch(&request, argc, argv, host)
                              : cli_error(CLI_FAILURE, "out of memory");
    tsw_options_free(request.options);
    free(request.paths);
    free(request.settings);
    return cli_console_finish(exit_code);
}
