// The command line, as data. Parsing, --help, the man page and shell completions are all derived from these tables.
// A new command is a file that defines a Subcommand, and a line in subcommands.c.
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "server/config/config.h"

typedef enum {
    EXIT_OK,
    EXIT_FAILED, // the request failed, or the experiment failed or has no best trial
    EXIT_USAGE,  // bad input or usage
} ExitStatus;

static inline ExitStatus exit_status_worse(ExitStatus a, ExitStatus b) {
    return a > b ? a : b;
}

typedef struct {
    const char *name;
    char letter; // 0 if there is no short form
    // NULL for a switch. Otherwise a placeholder, of which FILE and DIR are completed, or choices such as "json|yaml".
    const char *value;
    const char *help;
} Flag;

// For Subcommand.flags: FLAGS(&flag_data, &(Flag){"plan", 0, NULL, "Print the processes"}).
#define FLAGS(...) ((const Flag *const[]){__VA_ARGS__, NULL})

extern const Flag flag_config, flag_data, flag_filename, flag_help, flag_namespace;

typedef struct Arguments Arguments;

enum { ANY_NUMBER = 1 << 30 };

typedef struct {
    const char *name;
    const char *operands;    // as shown in the usage line; files are completed if it mentions FILE
    size_t least, most;      // how many operands; `-f FILE` counts as one
    const char *summary;     // one line, with no full stop
    const char *description; // lines of up to 80 columns; may be NULL
    const char *examples;    // a command a line; may be NULL
    const Flag *const *flags;
    const char *words; // what the first operand is completed to, such as "bash zsh"; may be NULL
    bool hidden;       // for programs, not people
    ExitStatus (*run)(const Arguments *arguments);
} Subcommand;

// NULL-terminated.
const Subcommand *const *subcommands(void);
// NULL, having said so, if there is none of that name.
const Subcommand *subcommand_find(const char *name);

typedef struct {
    const Flag *flag;
    const char *value; // empty for a switch
} GivenFlag;

// The strings are those of argv.
struct Arguments {
    const Subcommand *command;
    ARRAY(const char *) operands;
    ARRAY(const char *) files; // the values of -f, which are also among the operands
    ARRAY(GivenFlag) flags;    // in the order given
};

// `words` ends in NULL. Unless --help is given, checks the choices and the number of operands.
bool arguments_parse(Arguments *arguments, const Subcommand *command, char **words, Error *error);
void arguments_free(Arguments *arguments);
// The last value given for the flag of that name, or `otherwise`.
const char *arguments_value(const Arguments *arguments, const char *name, const char *otherwise);
bool arguments_has(const Arguments *arguments, const char *name);
// Leaves *value alone if the flag is not given. Refuses what is below `least`.
bool arguments_integer(const Arguments *arguments, const char *name, int64_t least, int64_t *value, Error *error);
// The same for a duration such as 90, 90s or 1h30m.
bool arguments_duration(const Arguments *arguments, const char *name, Micros *value, Error *error);
// {NAME: VALUE} from a flag that is given as NAME=VALUE, any number of times.
json_t *arguments_assignments(const Arguments *arguments, const char *name, Error *error);
// What --config and --data say. NULL, having printed the faults, if it cannot be used.
Config *arguments_config(const Arguments *arguments);
// Prints the message with the command's usage line, and returns EXIT_USAGE.
PRINTF_LIKE(2) ExitStatus arguments_refuse(const Arguments *arguments, const char *format, ...);
