#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/request.h"

static bool download(Client *client, FILE *file, Error *error) {
    return request_stream(client, &(Request){.path = "/trimpot/v1/backup", .sink = request_write, .context = file},
                          error);
}

// Beside the data folder, the copy is written straight to its place, so no other disk needs room for it.
static bool fill(Client *client, FILE *file, const char *path, Error *error) {
    return client->remote && !client->same_folder ? download(client, file, error)
                                                  : data_backup(client->config, path, error);
}

// The name appears only once the copy is whole and on the disk.
static bool save(Client *client, const char *path, Error *error) {
    if (access(path, F_OK) == 0)
        return error_set(error, ERROR_INVALID, "%s exists; name a new file", path);
    AUTO_FREE char *temporary = text_format("%s.XXXXXX", path);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file)
        return error_errno(error, "cannot write %s", path);
    bool ok = fill(client, file, temporary, error) &&
              ((fsync(descriptor) == 0 && rename(temporary, path) == 0) || error_errno(error, "cannot write %s", path));
    fclose(file);
    if (!ok)
        unlink(temporary);
    return ok;
}

static ExitStatus backup(const Arguments *arguments) {
    const char *path = arguments->operands.items[0];
    bool piped = text_equal(path, "-");
    if (piped && isatty(STDOUT_FILENO))
        return arguments_refuse(arguments, "a backup is not for a terminal; name a file");
    AUTO_CLIENT Client client;
    ExitStatus status = client_open(&client, arguments, OTHERWISE_READ);
    if (status != EXIT_OK)
        return status;
    Error error;
    if (piped ? !download(&client, stdout, &error) : !save(&client, path, &error))
        return print_failure(&error);
    if (!piped)
        print_line("Saved %s. `trimpot restore` brings it back.", path);
    return EXIT_OK;
}

const Subcommand backup_command = {
    .name = "backup",
    .operands = "FILE",
    .least = 1,
    .most = 1,
    .summary = "Save a consistent copy of the database",
    .description = "Works while trials run, and with no service. The copy holds experiments, results,\n"
                   "ConfigMaps and Secrets, but not tokens, logs or trials' files. FILE must be new,\n"
                   "or - for standard output.",
    .examples = "trimpot backup trimpot-$(date +%F).db",
    .flags = FLAGS(&flag_data),
    .run = backup,
};
