#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "server/cli/help.h"
#include "server/cli/print.h"
#include "server/cli/subcommand.h"

// As with kubectl, these may stand before the command's name.
static char **skip_leading_flags(char **words) {
    for (;;) {
        if (text_index(*words, (const char *[]){"--data", "--namespace", "-n", NULL}) >= 0 && words[1])
            words += 2;
        else if (*words && (text_starts_with(*words, "--data=") || text_starts_with(*words, "--namespace=")))
            words++;
        else
            return words;
    }
}

static ExitStatus dispatch(char **words) {
    char **position = skip_leading_flags(words);
    const char *name = *position;
    if (!name) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    memmove(words + 1, words, (position - words) * sizeof *words);
    if (text_equal(name, "--help") || text_equal(name, "-h"))
        name = "help";
    const Subcommand *command = subcommand_find(text_equal(name, "--version") ? "version" : name);
    if (!command)
        return EXIT_USAGE;
    __attribute__((cleanup(arguments_free))) Arguments arguments;
    Error error;
    if (!arguments_parse(&arguments, command, words + 1, &error))
        return arguments_refuse(&arguments, "%s", error.message);
    if (!arguments_has(&arguments, "help"))
        return command->run(&arguments);
    print_help(command);
    return EXIT_OK;
}

int main(int argc, char **argv) {
    ExitStatus status = dispatch(argv + (argc > 0));
    Error error;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    error_fill_errno(&error, "cannot write the output");
    return print_failure(&error);
}
