#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/targets.h"

// The newest trial that has started, else the oldest.
static void choose_trial(void *context, json_t *trial, bool deleted) {
    char **name = context;
    if (!*name || doc_get(trial, "status.startTime"))
        text_assign(name, object_address(trial).name);
}

static char *trial_to_show(Client *client, Address address, Error *error) {
    if (address.kind == &kind_trial)
        return text_copy(address.name);
    AUTO_FREE char *selector = experiment_selector(address.name);
    AUTO_FREE char *path = address_list_path((Address){&kind_trial, address.namespace}, selector, true);
    AUTO_FREE char *name = NULL;
    if (!objects_visit(client, path, choose_trial, &name, error))
        return NULL;
    if (name)
        print_note("The log of %s, the experiment's newest trial:", name);
    else
        error_fill(error, ERROR_NOT_FOUND, "", "the experiment \"%s\" has no trials yet", address.name);
    return TAKE(name);
}

static ExitStatus show_log(Client *client, const Arguments *arguments, json_t *object) {
    int64_t tail = -1, attempt = 0;
    Error error;
    if (!arguments_integer(arguments, "tail", -1, &tail, &error) ||
        !arguments_integer(arguments, "attempt", 1, &attempt, &error))
        return print_failure(&error);
    AUTO_FREE char *trial = trial_to_show(client, object_address(object), &error);
    if (!trial)
        return print_failure(&error);
    AUTO_BUFFER Buffer query = {0};
    AUTO_FREE char *replica = request_escape(arguments_value(arguments, "replica", ""));
    buffer_format(&query, "/log?follow=%s", arguments_has(arguments, "follow") ? "true" : "false");
    if (tail >= 0)
        buffer_format(&query, "&tailLines=%ld", tail);
    if (attempt)
        buffer_format(&query, "&attempt=%ld", attempt);
    if (*replica)
        buffer_format(&query, "&replica=%s", replica);
    AUTO_FREE char *path = address_path((Address){&kind_trial, object_address(object).namespace, trial}, query.data);
    return request_show(client, path, &error) ? EXIT_OK : print_failure(&error);
}

static ExitStatus logs(const Arguments *arguments) {
    return targets_act(arguments, OTHERWISE_READ, KINDS(&kind_trial, &kind_experiment), show_log);
}

const Subcommand logs_command = {
    .name = "logs",
    .operands = "TRIAL|EXPERIMENT",
    .most = 2,
    .summary = "Print what a trial wrote",
    .description = "For an experiment, its newest trial. A terminal is spared the log's escape codes;\n"
                   "a pipe or a file gets every byte. With no service running, this reads the data\n"
                   "folder.",
    .examples = "trimpot logs -f digits\ntrimpot logs TRIAL --replica worker-1 --tail 20",
    .flags = FLAGS(&(Flag){"follow", 'f', NULL, "Go on until the trial ends"},
                   &(Flag){"tail", 0, "N", "Only the last N lines"},
                   &(Flag){"attempt", 0, "N", "An earlier attempt, from 1"},
                   &(Flag){"replica", 'c', "NAME", "Another process than the primary one"}, &flag_namespace,
                   &flag_config, &flag_data),
    .run = logs,
};
