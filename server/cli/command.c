#include <stdio.h>
#include <unistd.h>

#include "server/cli/print.h"
#include "server/cli/targets.h"

static ExitStatus print_command(Client *client, const Arguments *arguments, json_t *object) {
    Address address = object_address(object);
    const char *trial = address.kind == &kind_trial ? address.name : experiment_best_trial(object);
    if (!trial) {
        print_note("The experiment \"%s\" has no best trial.", address.name);
        return EXIT_FAILED;
    }
    Error error;
    json_auto_t *reply =
        object_request(client, NULL, (Address){&kind_trial, address.namespace, trial}, "/command", NULL, &error);
    if (!reply)
        return print_failure(&error);
    size_t i;
    json_t *note;
    json_array_foreach (doc_get(reply, "notes"), i, note)
        print_note("%s", json_string_value(note));
    const char *command = doc_text(reply, "command");
    if (command && isatty(STDOUT_FILENO))
        print_line("%s", command);
    else if (command) // a shell needs every byte
        puts(command);
    return command ? EXIT_OK : EXIT_FAILED;
}

static ExitStatus command(const Arguments *arguments) {
    return targets_act(arguments, OTHERWISE_READ, KINDS(&kind_trial, &kind_experiment), print_command);
}

const Subcommand command_command = {
    .name = "command",
    .operands = "TRIAL|EXPERIMENT",
    .most = 2,
    .summary = "Print a shell command that runs a trial again by hand",
    .description = "For an experiment, its best trial. The command has the trial's working folder,\n"
                   "variables and seed, and a new, empty TRIMPOT_TRIAL_DIR.",
    .examples = "trimpot command digits > best.sh\ntrimpot command TRIAL | sh",
    .flags = FLAGS(&flag_namespace, &flag_config, &flag_data),
    .run = command,
};
