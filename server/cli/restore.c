#include "server/api/service.h"
#include "server/cli/print.h"
#include "server/cli/subcommand.h"

static ExitStatus restore(const Arguments *arguments) {
    AUTO_CONFIG Config *config = arguments_config(arguments);
    if (!config)
        return EXIT_USAGE;
    Restored restored = {0};
    Error error;
    bool ok =
        service_restore(config, arguments->operands.items[0], arguments_has(arguments, "replace"), &restored, &error);
    AUTO_FREE char *former = restored.former_folder;
    if (restored.stopped)
        print_note("Stopped %zu running trial%s that the restored database cannot adopt.", restored.stopped,
                   restored.stopped == 1 ? "" : "s");
    if (former)
        print_note("The former database is kept in %s.", former);
    if (!ok)
        return print_failure(&error);
    print_line("Restored %s into %s.", arguments->operands.items[0], config->data_folder);
    return EXIT_OK;
}

static const Flag flag_replace = {"replace", 0, NULL, "Set the folder's present database aside"};

const Subcommand restore_command = {
    .name = "restore",
    .operands = "FILE",
    .least = 1,
    .most = 1,
    .summary = "Make a backup the database of a data folder",
    .description = "No service may be running there. Trials that run from that folder are stopped,\n"
                   "unless the restored database can adopt them. A trials folder that the original\n"
                   "still uses is left to it. Give the configuration that the service will have.",
    .examples = "trimpot restore trimpot-2026-01-31.db --data restored",
    .flags = FLAGS(&flag_data, &flag_config, &flag_replace),
    .run = restore,
};
