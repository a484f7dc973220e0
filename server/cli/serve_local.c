// The service behind Python's trimpot.local(). Each of its users holds a shared lock on DATA/users, which the kernel
// drops however that process ends. The service waits for the exclusive lock, and keeps it until it has exited, so a
// newcomer either is in time to keep it alive or waits and starts the next one.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "server/cli/hosting.h"
#include "server/cli/print.h"
#include "server/cli/signals.h"

static void *stop_when_unused(void *users) {
    TEMP_FAILURE_RETRY(fcntl(*(int *)users, F_SETLKW, &(struct flock){.l_type = F_WRLCK}));
    kill(getpid(), SIGTERM);
    return NULL;
}

static ExitStatus serve_local(const Arguments *arguments) {
    AUTO_CONFIG Config *config = arguments_config(arguments);
    if (!config)
        return EXIT_USAGE;
    log_configure(LOG_WARNING, false);
    struct pollfd signals = {.fd = signals_catch(), .events = POLLIN};
    Error error;
    Service *service = hosting_start(&(ServiceOptions){.config = config, .only_submitted = true}, &error);
    if (!service)
        return error.code == ERROR_CONFLICT ? EXIT_OK : print_failure(&error);
    AUTO_FREE char *path = text_format("%s/users", config->data_folder);
    static int users;
    pthread_t thread;
    if ((users = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0 ||
        (errno = pthread_create(&thread, NULL, stop_when_unused, &users)) != 0) {
        error_fill_errno(&error, "cannot watch %s", path);
        service_stop(service);
        return print_failure(&error);
    }
    pthread_detach(thread);
    puts("ready");
    fflush(stdout);
    while (!signals_take())
        poll(&signals, 1, -1);
    service_stop(service);
    bool tidy = !arguments_has(arguments, "temporary") || file_remove_tree(config->data_folder, &error);
    return tidy ? EXIT_OK : print_failure(&error);
}

const Subcommand serve_local_command = {
    .name = "serve-local",
    .operands = "",
    .summary = "Run the data folder's service while Python uses it",
    .description = "Prints `ready` once it answers. Exits at once if the folder has a service.",
    .flags = FLAGS(&flag_data, &(Flag){"temporary", 0, NULL, "Remove the data folder at the end"}),
    .hidden = true,
    .run = serve_local,
};
