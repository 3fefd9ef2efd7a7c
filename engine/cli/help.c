#include "engine/cli/command.h"

#include <stdio.h>

static void print_flags(const cli_command *command) {
    puts("Flags:");
    for (const cli_flag *flag = cli_flags; flag->name; flag++) {
        if (!(flag->commands & command->bit))
            continue;
        const char letter[] = {'-', flag->letter, ',', '\0'};
        char form[64];
        snprintf(form, sizeof form, "--%s %s", flag->name, flag->value ? flag->value : "");
        printf("  %-3s %-23s%s\n", flag->letter ? letter : "", form, flag->help);
    }
}

static void print_exit_codes(void) {
    puts("\nExit codes:\n"
         "  0  done; damaged input is salvaged, with a warning\n"
         "  1  'compare --gate' found a regression\n"
         "  2  wrong usage, or the output exists and -f was not given\n"
         "  3  unusable input, damage under --strict, a failed 'verify', or an I/O or memory "
         "failure");
}

void cli_help_overview(const char *program) {
    printf("Usage: %s COMMAND [FLAG...] ARGUMENT...\n\n"
           "Says where the time and memory of a parallel run went, from Legion Prof logs, OTF2\n"
           "traces or Massif profiles. Start with:  %s analyze LOG... -o run.h5\n\nCommands:\n",
           program, program);
    const cli_command *command = cli_commands;
    for (; command->name[0]; command++)
        printf("  %-12s%s\n", command->name, command->brief);
    printf("\n'%s COMMAND --help' lists a command's flags; --version prints the version.\n\n"
           "With no command it stands in for legion_prof.py, and fills a folder with run.h5 and\n"
           "index.html:  %s [FLAG...] %s\n\n",
           program, program, command->operands);
    print_flags(command);
    print_exit_codes();
}

void cli_help_command(const char *program, const cli_command *command) {
    printf("Usage: %s %s [FLAG...] %s\n\n%s\n", program, command->name, command->operands,
           command->description);
    print_flags(command);
    print_exit_codes();
}
