#include <string.h>

#include "base/duration.h"
#include "base/number.h"
#include "base/schema.h"
#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/subcommand.h"
#include "server/runners/runner.h"

static bool flag_is(const Flag *flag, const char *name, bool is_long) {
    return is_long ? text_equal(flag->name, name) : flag->letter == *name;
}

// Names are matched whole, so that adding a flag never breaks someone's abbreviation.
static const Flag *find_flag(const Subcommand *command, const char *name, bool is_long, Error *error) {
    if (flag_is(&flag_help, name, is_long))
        return &flag_help;
    for (const Flag *const *flag = command->flags; flag && *flag; flag++)
        if (flag_is(*flag, name, is_long))
            return *flag;
    ARRAY(const char *) names = {0};
    for (const Flag *const *flag = command->flags; flag && *flag; flag++)
        array_push(&names, (*flag)->name);
    array_push(&names, NULL);
    const char *nearest = is_long ? text_nearest(name, names.items) : NULL;
    array_free(&names);
    if (nearest)
        error_fill(error, ERROR_INVALID, "", "there is no flag --%s; did you mean --%s?", name, nearest);
    else
        error_fill(error, ERROR_INVALID, "", "there is no flag %s%s", is_long ? "--" : "-", name);
    return NULL;
}

static bool is_allowed(const Flag *flag, const char *value) {
    if (!strchr(flag->value, '|'))
        return true;
    AUTO_FREE char *choices = text_format("|%s|", flag->value);
    AUTO_FREE char *choice = text_format("|%s|", value);
    return !strchr(value, '|') && strstr(choices, choice);
}

// `attached` is a value in the flag's own word, or NULL; *words is then at that word, and moves on to a separate value.
static bool add_flag(Arguments *arguments, const Flag *flag, const char *attached, char ***words, Error *error) {
    if (!flag->value && attached)
        return error_set(error, ERROR_INVALID, "--%s takes no value", flag->name);
    const char *value = !flag->value ? "" : attached ? attached : *++*words;
    if (!value || (flag->value && !*value))
        return error_set(error, ERROR_INVALID, "--%s needs a value: %s", flag->name, flag->value);
    if (flag->value && !is_allowed(flag, value))
        return error_set(error, ERROR_INVALID, "--%s is one of %s, not \"%s\"", flag->name, flag->value, value);
    array_push(&arguments->flags, {flag, value});
    if (flag == &flag_filename) {
        array_push(&arguments->files, value);
        array_push(&arguments->operands, value);
    }
    return true;
}

static bool parse_long(Arguments *arguments, char ***words, Error *error) {
    const char *word = **words + 2, *equals = strchrnul(word, '=');
    AUTO_FREE char *name = text_slice(word, equals - word);
    const Flag *flag = find_flag(arguments->command, name, true, error);
    return flag && add_flag(arguments, flag, *equals ? equals + 1 : NULL, words, error);
}

static bool parse_short(Arguments *arguments, char ***words, Error *error) {
    for (const char *at = **words + 1; *at; at++) {
        const Flag *flag = find_flag(arguments->command, (char[]){*at, 0}, false, error);
        if (flag && flag->value)
            return add_flag(arguments, flag, at[1] ? at + 1 + (at[1] == '=') : NULL, words, error);
        if (!flag || !add_flag(arguments, flag, NULL, words, error))
            return false;
    }
    return true;
}

bool arguments_parse(Arguments *arguments, const Subcommand *command, char **words, Error *error) {
    *arguments = (Arguments){.command = command};
    for (bool flags_ended = false; *words; words++) {
        const char *word = *words;
        if (flags_ended || word[0] != '-' || !word[1])
            array_push(&arguments->operands, word);
        else if (text_equal(word, "--"))
            flags_ended = true;
        else if (!(word[1] == '-' ? parse_long : parse_short)(arguments, &words, error))
            return false;
    }
    if (arguments_has(arguments, "help"))
        return true;
    if (arguments->operands.count < command->least)
        return error_set(error, ERROR_INVALID, "expected %s", command->operands);
    if (arguments->operands.count > command->most)
        return error_set(error, ERROR_INVALID, "did not expect \"%s\"", arguments->operands.items[command->most]);
    return true;
}

void arguments_free(Arguments *arguments) {
    array_free(&arguments->operands);
    array_free(&arguments->files);
    array_free(&arguments->flags);
}

const char *arguments_value(const Arguments *arguments, const char *name, const char *otherwise) {
    array_each (given, &arguments->flags)
        if (text_equal(given->flag->name, name))
            otherwise = given->value;
    return otherwise;
}

bool arguments_has(const Arguments *arguments, const char *name) {
    return arguments_value(arguments, name, NULL);
}

bool arguments_integer(const Arguments *arguments, const char *name, int64_t least, int64_t *value, Error *error) {
    const char *text = arguments_value(arguments, name, NULL);
    if (text && (!number_parse_integer(text, value) || *value < least))
        return error_set(error, ERROR_INVALID, "--%s needs a whole number from %ld, not \"%s\"", name, least, text);
    return true;
}

bool arguments_duration(const Arguments *arguments, const char *name, Micros *value, Error *error) {
    const char *text = arguments_value(arguments, name, NULL);
    return !text || duration_parse(text, value) ||
           error_set(error, ERROR_INVALID, "--%s needs a duration such as 90s or 1h30m, not \"%s\"", name, text);
}

Config *arguments_config(const Arguments *arguments) {
    AUTO_FAULTS Faults faults = {0};
    const char *path = arguments_value(arguments, "config", NULL);
    Config *config = config_load(path, arguments_value(arguments, "data", ".trimpot"), &faults);
    if (config && !runner_find(config->default_runner)) {
        AUTO_FREE const char **names = runner_names();
        AUTO_FREE char *advice = schema_suggest(config->default_runner, names);
        faults_error(&faults, "runner", "unknown value \"%.100s\"%s", config->default_runner, advice);
        config_free(TAKE(config));
    }
    print_faults(path ? path : "trimpot", &faults);
    return config;
}

ExitStatus arguments_refuse(const Arguments *arguments, const char *format, ...) {
    va_list values;
    va_start(values, format);
    AUTO_FREE char *message = text_vformat(format, values);
    va_end(values);
    const Subcommand *command = arguments->command;
    print_note("trimpot %s: %s", command->name, message);
    print_note("Usage: trimpot %s %s%s[flags]; see `trimpot %s --help`", command->name, command->operands,
               *command->operands ? " " : "", command->name);
    return EXIT_USAGE;
}

json_t *arguments_assignments(const Arguments *arguments, const char *name, Error *error) {
    json_auto_t *values = json_object();
    array_each (given, &arguments->flags) {
        if (!text_equal(given->flag->name, name))
            continue;
        const char *equals = strchr(given->value, '=');
        if (!equals || json_object_setn_new(values, given->value, equals - given->value, doc_string(equals + 1)) != 0) {
            error_fill(error, ERROR_INVALID, "", "--%s takes NAME=VALUE, not \"%s\"", name, given->value);
            return NULL;
        }
    }
    return TAKE(values);
}
