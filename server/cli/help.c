// --help and the man page.
#include "server/cli/help.h"

#include <string.h>

#include "base/text.h"
#include "server/cli/print.h"

static const char finding_the_service[] =
    "Clients find the service through TRIMPOT_URL and TRIMPOT_TOKEN, else through the\n"
    "data folder (--data, default ./.trimpot).";
static const char exit_statuses[] = "0 is success; 1 means that the request failed, or the experiment\n"
                                    "failed or has no best trial; 2 is bad input or usage.";

void print_overview(FILE *stream) {
    fprintf(stream, "Trimpot tunes hyperparameters.\n\nUsage: trimpot COMMAND [flags]\n\nCommands:\n");
    for (const Subcommand *const *command = subcommands(); *command; command++)
        if (!(*command)->hidden)
            fprintf(stream, "  %-12s%s\n", (*command)->name, (*command)->summary);
    fprintf(stream, "\n%s\nExit status: %s\n\n`trimpot COMMAND --help` tells more.\n", finding_the_service,
            exit_statuses);
}

static char *flag_synopsis(const Flag *flag) {
    char letter[] = {'-', flag->letter, ',', ' ', 0};
    return text_format("%s--%s%s%s", flag->letter ? letter : "", flag->name, flag->value ? " " : "",
                       flag->value ? flag->value : "");
}

static void print_flag(const Flag *flag) {
    enum { COLUMN = 28 };
    AUTO_FREE char *synopsis = flag_synopsis(flag);
    int width = printf("  %s%s", flag->letter ? "" : "    ", synopsis);
    if (width > COLUMN - 2)
        printf("\n%*s%s\n", COLUMN, "", flag->help);
    else
        printf("%*s%s\n", COLUMN - width, "", flag->help);
}

void print_help(const Subcommand *command) {
    printf("%s.\n\nUsage: trimpot %s %s%s[flags]\n", command->summary, command->name, command->operands,
           *command->operands ? " " : "");
    if (command->description)
        printf("\n%s\n", command->description);
    printf("\nFlags:\n");
    for (const Flag *const *flag = command->flags; flag && *flag; flag++)
        print_flag(*flag);
    print_flag(&flag_help);
    if (command->examples) {
        AUTO_FREE char *indented = text_replace(command->examples, "\n", "\n  ");
        printf("\nExamples:\n  %s\n", indented);
    }
}

static ExitStatus help(const Arguments *arguments) {
    if (!arguments->operands.count) {
        print_overview(stdout);
        return EXIT_OK;
    }
    const Subcommand *command = subcommand_find(arguments->operands.items[0]);
    if (command)
        print_help(command);
    return command ? EXIT_OK : EXIT_USAGE;
}

// Prints a roff request, and then `text` on lines of its own.
static void print_roff(const char *request, const char *text) {
    printf("%s\n\\&", request);
    for (; *text; text++) {
        const char *escape = *text == '\\'   ? "\\e"
                             : *text == '-'  ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '`'  ? "\\(ga"
                             : *text == '\n' ? "\n\\&"
                                             : (char[]){*text, 0};
        fputs(escape, stdout);
    }
    putchar('\n');
}

static void print_manual_section(const Subcommand *command) {
    AUTO_FREE char *usage = text_format("trimpot %s %s", command->name, command->operands);
    AUTO_FREE char *summary = text_format("%s.", command->summary);
    print_roff(".SS", usage);
    print_roff(".PP", summary);
    if (command->description)
        print_roff(".PP", command->description);
    for (const Flag *const *flag = command->flags; flag && *flag; flag++) {
        AUTO_FREE char *synopsis = flag_synopsis(*flag);
        print_roff(".TP\n.B", synopsis);
        print_roff(".", (*flag)->help);
    }
    if (command->examples) {
        print_roff(".PP\n.EX", command->examples);
        puts(".EE");
    }
}

static ExitStatus manual(const Arguments *arguments) {
    puts(".TH TRIMPOT 1 \"\" \"trimpot " TRIMPOT_VERSION "\"\n.SH NAME\ntrimpot \\- hyperparameter tuning service");
    print_roff(".SH SYNOPSIS", "trimpot COMMAND [flags]");
    puts(".SH COMMANDS");
    for (const Subcommand *const *command = subcommands(); *command; command++)
        if (!(*command)->hidden)
            print_manual_section(*command);
    print_roff(".SH ENVIRONMENT", finding_the_service);
    print_roff(".SH EXIT STATUS", exit_statuses);
    return EXIT_OK;
}

static ExitStatus version(const Arguments *arguments) {
    puts("trimpot " TRIMPOT_VERSION);
    return EXIT_OK;
}

const Subcommand help_command = {"help", "[COMMAND]", 0, 1, "Explain a command", .run = help};
const Subcommand manual_command = {"manual", "", 0, 0, "Print the man page", .hidden = true, .run = manual};
const Subcommand version_command = {"version", "", 0, 0, "Print the version", .run = version};
