#include <time.h>

#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/targets.h"

// RFC 3339, or a date with an optional time of day in the local zone.
static bool parse_time(const char *text, Micros *time) {
    AUTO_FREE char *joined = text_replace(text, " ", "T");
    const char *end = clock_parse(joined, time);
    if (end)
        return !*end;
    for (const char *const *format = (const char *[]){"%FT%T", "%FT%R", "%F", NULL}; *format; format++) {
        struct tm parts = {.tm_isdst = -1};
        if ((end = strptime(joined, *format, &parts)) && !*end) {
            int day = parts.tm_mday;
            *time = mktime(&parts) * SECOND;
            return parts.tm_mday == day;
        }
    }
    return false;
}

static json_t *make_body(const Arguments *arguments, Error *error) {
    const char *before = arguments_value(arguments, "before", NULL);
    int64_t revision = 0;
    Micros time = 0;
    if (!arguments_integer(arguments, "revision", 1, &revision, error))
        return NULL;
    if (before && !parse_time(before, &time)) {
        error_fill(error, ERROR_INVALID, "",
                   "--before takes a time such as 2026-03-01, \"2026-03-01 14:30\" or 2026-03-01T14:30:00Z, not \"%s\"",
                   before);
        return NULL;
    }
    return json_pack("{s:o*, s:o*, s:o*, s:s*}", "reason", doc_string(arguments_value(arguments, "reason", NULL)),
                     "undo", arguments_has(arguments, "undo") ? json_true() : NULL, "revision",
                     revision ? json_integer(revision) : NULL, "before", before ? clock_precise_text(time).text : NULL);
}

static ExitStatus invalidate_one(Client *client, const Arguments *arguments, json_t *object) {
    Address address = object_address(object);
    bool chooses = arguments_has(arguments, "before") || arguments_has(arguments, "revision");
    if (address.kind == &kind_experiment && !chooses)
        return arguments_refuse(arguments, "\"%s\" is an experiment; choose its trials with --before or --revision",
                                address.name);
    if (address.kind == &kind_trial && chooses)
        return arguments_refuse(arguments, "\"%s\" is a trial; --before and --revision take an experiment",
                                address.name);
    Error error;
    json_auto_t *body = make_body(arguments, &error);
    AUTO_FREE char *text = doc_to_json(body);
    json_auto_t *reply = object_request(client, "POST", address, "/invalidate", text, &error);
    if (!reply)
        return print_failure(&error);
    const char *verb = arguments_has(arguments, "undo") ? "valid again" : "invalidated";
    long long count = doc_integer(reply, "trials", 0);
    if (chooses)
        print_line("experiment/%s: %lld trial%s %s", address.name, count, count == 1 ? "" : "s", verb);
    else
        print_line("trial/%s %s", address.name, verb);
    return EXIT_OK;
}

static ExitStatus invalidate(const Arguments *arguments) {
    Error error;
    json_auto_t *body = make_body(arguments, &error);
    if (!body)
        return arguments_refuse(arguments, "%s", error.message);
    if (doc_get(body, "undo") && doc_get(body, "reason"))
        return arguments_refuse(arguments, "--undo takes no --reason");
    bool chooses = doc_get(body, "before") || doc_get(body, "revision");
    const Kind *const *kinds = chooses ? KINDS(&kind_experiment, &kind_trial) : KINDS(&kind_trial, &kind_experiment);
    return targets_act(arguments, OTHERWISE_EDIT, kinds, invalidate_one);
}

const Subcommand invalidate_command = {
    .name = "invalidate",
    .operands = "TRIAL... | EXPERIMENT",
    .most = ANY_NUMBER,
    .summary = "Take wrong results out of the optimum and the search",
    .description = "The trials stay listed and still count against the budget, and their points may\n"
                   "run again. With an experiment, --before and --revision choose the trials.",
    .examples = "trimpot invalidate digits-x7k2m9qp --reason \"the loss was logged as 0\"\n"
                "trimpot invalidate digits --revision 1\n"
                "trimpot invalidate digits --before \"2026-03-01 14:30\" --undo",
    .flags =
        FLAGS(&(Flag){"reason", 0, "TEXT", "Why; it is kept with each trial"},
              &(Flag){"before", 0, "TIME", "Those that started before this time"},
              &(Flag){"revision", 0, "N", "Those of this revision"}, &(Flag){"undo", 0, NULL, "Make them valid again"},
              &flag_selector, &flag_namespace, &flag_data, &flag_config),
    .run = invalidate,
};
