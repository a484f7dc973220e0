#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/signals.h"
#include "server/cli/targets.h"
#include "server/cli/worker/worker.h"
#include "server/runners/launch.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

enum { MOST_SLOTS = 1024, LONGEST_NAME = 100 };

extern const RunnerType LOCAL_RUNNER;

// The ids, NULL-terminated; nothing without --gpus.
static bool read_gpus(const Arguments *arguments, Texts *ids, Error *error) {
    const char *given = arguments_value(arguments, "gpus", NULL);
    AUTO_FREE char *copy = text_copy(given);
    for (char *rest = copy, *id; (id = strsep(&rest, ", "));) {
        array_each (earlier, ids)
            if (text_equal(*earlier, id))
                return error_set(error, ERROR_INVALID, "--gpus lists %s twice", id);
        if (*id)
            array_push(ids, text_copy(id));
    }
    if (given && !ids->count)
        return error_set(error, ERROR_INVALID, "--gpus needs ids such as 0,1, not \"%s\"", given);
    if (given) {
        // Also a trial that asks for no GPU stays off the others.
        array_push(ids, NULL);
        AUTO_FREE char *visible = text_join((const char *const *)ids->items, ",");
        setenv("CUDA_VISIBLE_DEVICES", visible, 1);
    }
    return true;
}

static char *find_directory(const Arguments *arguments, Error *error) {
    const char *given = arguments_value(arguments, "directory", ".");
    AUTO_FREE char *path = realpath(given, NULL);
    struct stat status;
    if (path && stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return TAKE(path);
    error_fill(error, ERROR_INVALID, "", "--directory: %s is not a folder", given);
    return NULL;
}

static char *folder_of_worker(const Config *config, const char *name) {
    return text_format("%s/workers/%s", config->data_folder, name);
}

// Returns the descriptor that holds the lock, or -1, with ERROR_CONFLICT if another worker has it.
static int lock_folder(const Config *config, const char *name, Error *error) {
    AUTO_FREE char *folder = folder_of_worker(config, name), *path = text_format("%s/lock", folder);
    if (!file_make_folders(folder, error))
        return -1;
    int lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    // Of this kind, since a child that is being started does not share it.
    if (lock >= 0 && fcntl(lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) == 0)
        return lock;
    if (lock >= 0 && (errno == EAGAIN || errno == EACCES))
        error_fill(error, ERROR_CONFLICT, "", "a worker called %s is running here already", name);
    else
        error_fill_errno(error, "cannot lock %s", path);
    file_close_indirect(&lock);
    return -1;
}

// The first of HOST, HOST-2 and so on that is free, so that a worker which is started again finds its trials.
static int take_name(const Arguments *arguments, const Config *config, char **name, Error *error) {
    const char *given = arguments_value(arguments, "name", NULL);
    if (given && (given[strspn(given, NAME_CHARACTERS)] || *given == '.' || strlen(given) > LONGEST_NAME)) {
        error_fill(error, ERROR_INVALID, "", "--name takes up to %d letters, digits and any of - _ .", LONGEST_NAME);
        return -1;
    }
    char host[HOST_NAME_MAX + 1] = "worker";
    gethostname(host, HOST_NAME_MAX);
    for (int number = 1;; number++) {
        free(*name);
        *name = number > 1 ? text_format("%s-%d", host, number) : text_copy(given ?: host);
        int lock = lock_folder(config, *name, error);
        if (lock >= 0 || given || error->code != ERROR_CONFLICT)
            return lock;
    }
}

// Trials report with it too, from another folder.
static void make_certificate_absolute(void) {
    AUTO_FREE char *path = realpath(getenv("SSL_CERT_FILE") ?: "", NULL);
    if (path)
        setenv("SSL_CERT_FILE", path, 1);
}

static ExitStatus worker(const Arguments *arguments) {
    AUTO_TEXTS Texts gpus = {0};
    Error error;
    AUTO_FREE char *directory = read_gpus(arguments, &gpus, &error) ? find_directory(arguments, &error) : NULL;
    int64_t slots = gpus.count ? (int64_t)gpus.count - 1 : 1;
    if (!directory || !arguments_integer(arguments, "slots", 1, &slots, &error))
        return arguments_refuse(arguments, "%s", error.message);
    if (slots > MOST_SLOTS)
        return arguments_refuse(arguments, "--slots is at most %d", MOST_SLOTS);
    make_certificate_absolute();
    AUTO_CLIENT Client client;
    ExitStatus status = client_open(&client, arguments, OTHERWISE_FAIL);
    if (status != EXIT_OK)
        return status;
    const Config *config = client.config;
    log_configure(config->log_level, config->log_json);
    AUTO_FREE char *name = NULL;
    AUTO_CLOSE int lock = take_name(arguments, config, &name, &error);
    if (lock < 0)
        return print_failure(&error);
    AUTO_FREE char *folder = folder_of_worker(config, name);
    AUTO_FREE const char **experiments = NEW_ARRAY(const char *, arguments->operands.count + 1);
    memcpy(experiments, arguments->operands.items, arguments->operands.count * sizeof *experiments);
    int signals = signals_catch();
    log_write(LOG_INFO, NULL, "the worker %s runs %d at a time in %s: whatever an editor submits to %s", name,
              (int)slots, directory, client.endpoint.url);
    return worker_run(&(WorkerOptions){{config, &LOCAL_RUNNER, name, folder, directory, client.endpoint.local_url},
                                       &client,
                                       targets_namespace(arguments),
                                       experiments,
                                       slots,
                                       gpus.count ? gpus.items : config->gpus,
                                       signals});
}

const Subcommand worker_command = {
    .name = "worker",
    .operands = "EXPERIMENT...",
    .least = 1,
    .most = ANY_NUMBER,
    .summary = "Run the trials of external experiments on this machine",
    .description = "For experiments with `runner: external` and a template. It runs whatever an\n"
                   "editor submits, as your user, and expects the code in its directory. It only\n"
                   "connects outwards, and exits when the experiments have ended. Ctrl-C takes no\n"
                   "more trials; a second one stops them and gives them back. After SIGTERM or a\n"
                   "crash they keep running, and the same command goes on with them.",
    .examples = "trimpot worker tune --gpus 0,1\n"
                "trimpot worker tune -n vision --slots 8 --directory ~/model",
    .flags = FLAGS(&(Flag){"slots", 0, "N", "Trials at once (default: as many as --gpus, or 1)"},
                   &(Flag){"gpus", 0, "IDS", "The GPUs to use, such as 0,1 (default: all)"},
                   &(Flag){"directory", 0, "DIR", "Where trials run (default: here)"},
                   &(Flag){"name", 0, "NAME", "How attempts name it (default: the host's name)"}, &flag_namespace,
                   &(Flag){"config", 0, "FILE", "For containers, limits and the job kinds"}, &flag_data),
    .run = worker,
};
