#include "server/data/strays.h"

#include <glob.h>
#include <poll.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "server/runners/protocol.h"
#include "server/runners/record.h"
#include "server/views/folders.h"
#include "store/attempts.h"
#include "store/experiments.h"

enum { LONGEST_COMMAND = 8 << 10, PATIENCE_MILLISECONDS = 10000 };

// The attempt's folder, if the process is a shim.
static char *attempt_folder_of(const char *command_path) {
    AUTO_BUFFER Buffer command = {.limit = LONGEST_COMMAND};
    static const char words[] = "/" SHIM_NAME "\0--attempt";
    const char *found = file_read(command_path, &command, &(Error){0}) && command.length
                            ? memmem(command.data, command.length, words, sizeof words)
                            : NULL;
    return found ? text_copy(found + sizeof words) : NULL;
}

static bool is_within(const char *path, const char *folder) {
    return text_starts_with(path, folder) && path[strlen(folder)] == '/';
}

// A trials folder outside the data folder may also hold those of unrelated databases.
static bool is_ours(Store *store, const Config *config, const char *attempt_folder) {
    bool ours = folder_is_in_data(config) && is_within(attempt_folder, config->trials_folder);
    AUTO_ROWS Rows rows = store_experiments_outside(store);
    for (ExperimentRow row = {0}; rows_next(&rows, &row);)
        ours |= is_within(attempt_folder, row.folder);
    return ours;
}

// The folder ends in TRIAL/NUMBER.
static bool can_be_adopted(Store *store, const char *attempt_folder, pid_t shim) {
    AUTO_FREE char *path = text_copy(attempt_folder);
    char *number = strrchr(path, '/');
    *number++ = '\0';
    AUTO_ATTEMPT AttemptRow attempt = {0};
    Record record;
    return store_find_attempt(store, store_trial_id(store, NULL, strrchr(path, '/') + 1), strtoll(number, NULL, 10),
                              &attempt) &&
           attempt.outcome == ATTEMPT_RUNNING && record_read(attempt_folder, &record, &(Error){0}) &&
           record.shim == shim;
}

// False, with a warning, if it goes on running.
static bool stop(pid_t pid, const char *command_path, const char *attempt_folder) {
    AUTO_CLOSE int watch = process_watch(pid);
    AUTO_FREE char *still = attempt_folder_of(command_path); // the pid may have been reused before it was watched
    if (!text_equal(still, attempt_folder))
        return true;
    if (watch >= 0) {
        process_signal(watch, pid, SIGNAL_STOP_NOW, 0);
        if (poll(&(struct pollfd){watch, POLLIN}, 1, PATIENCE_MILLISECONDS) == 1)
            return true;
    }
    log_write(LOG_WARNING, NULL, "the trial in %s has not stopped; end the process %d before starting the service",
              attempt_folder, pid);
    return false;
}

size_t strays_stop(Store *store, const Config *config) {
    glob_t commands = {0};
    glob("/proc/[0-9]*/cmdline", GLOB_NOSORT, NULL, &commands);
    size_t stopped = 0;
    for (size_t i = 0; i < commands.gl_pathc; i++) {
        pid_t pid = (pid_t)strtol(commands.gl_pathv[i] + strlen("/proc/"), NULL, 10);
        AUTO_FREE char *folder = attempt_folder_of(commands.gl_pathv[i]);
        if (folder && is_ours(store, config, folder) && !can_be_adopted(store, folder, pid))
            stopped += stop(pid, commands.gl_pathv[i], folder);
    }
    globfree(&commands);
    return stopped;
}
