// The commands that are one request for each object: suspend, resume, kill, retry and delete.
#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/targets.h"

// `verb` NULL prints the reply's message instead.
static ExitStatus request_change(Client *client, const json_t *object, Request request, const char *verb) {
    Address address = object_address(object);
    Error error;
    json_auto_t *reply = object_request(client, request.method, address, request.path, request.body, &error);
    if (!reply)
        return print_failure(&error);
    if (verb)
        print_line("%s/%s %s", address.kind->word, address.name, verb);
    else
        print_line("%s", doc_text(reply, "message"));
    return EXIT_OK;
}

static ExitStatus suspend_one(Client *client, const Arguments *arguments, json_t *experiment) {
    if (arguments_has(arguments, "interrupt"))
        return request_change(client, experiment, (Request){"POST", "/interrupt", "{}"}, "interrupted");
    return request_change(client, experiment, (Request){"PATCH", "", "{\"spec\": {\"suspend\": true}}"}, "suspended");
}

static ExitStatus resume_one(Client *client, const Arguments *arguments, json_t *experiment) {
    if (object_is_finished(experiment))
        print_note(
            "The experiment \"%s\" has finished; to go on, raise the limit that ended it and apply its manifest.",
            object_address(experiment).name);
    return request_change(client, experiment, (Request){"PATCH", "", "{\"spec\": {\"suspend\": false}}"}, "resumed");
}

static ExitStatus kill_one(Client *client, const Arguments *arguments, json_t *trial) {
    return request_change(client, trial, (Request){"POST", "/kill", "{}"}, "killed");
}

static ExitStatus retry_one(Client *client, const Arguments *arguments, json_t *trial) {
    return request_change(client, trial, (Request){"POST", "/retry", "{}"}, NULL);
}

static ExitStatus delete_one(Client *client, const Arguments *arguments, json_t *object) {
    return request_change(client, object, (Request){"DELETE", ""}, "deleted");
}

static ExitStatus suspend(const Arguments *arguments) {
    return targets_act(arguments, OTHERWISE_FAIL, KINDS(&kind_experiment), suspend_one);
}

static ExitStatus resume(const Arguments *arguments) {
    return targets_act(arguments, OTHERWISE_FAIL, KINDS(&kind_experiment), resume_one);
}

// These three work with no service, since someone who only ever uses `run` has none.
static ExitStatus kill_trials(const Arguments *arguments) {
    return targets_act(arguments, OTHERWISE_EDIT, KINDS(&kind_trial), kill_one);
}

static ExitStatus retry(const Arguments *arguments) {
    return targets_act(arguments, OTHERWISE_EDIT, KINDS(&kind_trial), retry_one);
}

static ExitStatus delete_objects(const Arguments *arguments) {
    return targets_act(arguments, OTHERWISE_EDIT, KINDS(&kind_experiment, &kind_config_map, &kind_secret), delete_one);
}

#define CHOOSING &flag_filename, &flag_selector, &flag_all, &flag_namespace, &flag_data

const Subcommand suspend_command = {
    .name = "suspend",
    .operands = "EXPERIMENT...",
    .most = ANY_NUMBER,
    .summary = "Start no more trials",
    .description = "Running trials finish. Interrupted ones run again on `trimpot resume`, under the\n"
                   "same name and in the same folder, at no cost to the budget.",
    .examples = "trimpot suspend digits\ntrimpot suspend --all --interrupt",
    .flags = FLAGS(&(Flag){"interrupt", 0, NULL, "Also stop the running trials"}, CHOOSING),
    .run = suspend,
};

const Subcommand resume_command = {
    .name = "resume",
    .operands = "EXPERIMENT...",
    .most = ANY_NUMBER,
    .summary = "Continue a suspended experiment",
    .examples = "trimpot resume digits",
    .flags = FLAGS(CHOOSING),
    .run = resume,
};

const Subcommand kill_command = {
    .name = "kill",
    .operands = "TRIAL...",
    .most = ANY_NUMBER,
    .summary = "Stop a trial for good",
    .description = "The trial ends as Killed, and the experiment goes on.",
    .flags = FLAGS(&flag_selector, &flag_namespace, &flag_data, &flag_config),
    .run = kill_trials,
};

const Subcommand retry_command = {
    .name = "retry",
    .operands = "TRIAL...",
    .most = ANY_NUMBER,
    .summary = "Run a finished trial's parameters again",
    .description = "They run as a new trial, which counts against the budget.",
    .flags = FLAGS(&flag_selector, &flag_namespace, &flag_data, &flag_config),
    .run = retry,
};

const Subcommand delete_command = {
    .name = "delete",
    .operands = "[KIND] NAME...",
    .most = ANY_NUMBER,
    .summary = "Delete experiments, ConfigMaps or Secrets",
    .description = "Deleting an experiment stops its trials and removes their results, logs and files.",
    .examples = "trimpot delete digits\ntrimpot delete secret api-key\ntrimpot delete -f experiment.yaml",
    .flags = FLAGS(CHOOSING, &flag_config),
    .words = "experiment configmap secret",
    .run = delete_objects,
};
