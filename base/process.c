#include "base/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

enum { ERRORS_QUOTED = 800 };

// A file in memory, unlike a pipe, takes any amount without a reader and outlives us.
static int open_input(const Command *command) {
    int file = memfd_create("input", MFD_CLOEXEC);
    if (file < 0 || pwrite(file, command->input ?: "", command->input_length, 0) == (ssize_t)command->input_length)
        return file;
    file_close_indirect(&file);
    return -1;
}

// Since glibc 2.34. The wheel also runs on older ones, where it is NULL.
// NOLINTNEXTLINE(readability-redundant-declaration)
__attribute__((weak)) int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *, int);

static void close_other_descriptors(posix_spawn_file_actions_t *actions) {
    if (posix_spawn_file_actions_addclosefrom_np) {
        posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);
        return;
    }
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int descriptor = (int)strtol(entry->d_name, NULL, 10);
        if (descriptor > STDERR_FILENO)
            posix_spawn_file_actions_addclose(actions, descriptor);
    }
    closedir(listing);
}

static int spawn(const Command *command, const int standard[3], pid_t *pid) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        if (standard[i] >= 0)
            posix_spawn_file_actions_adddup2(&actions, standard[i], i);
        else
            posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_WRONLY, 0);
    close_other_descriptors(&actions);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int cause = posix_spawnp(pid, command->argv[0], &actions, &attributes, (char *const *)command->argv,
                             command->environment ? (char *const *)command->environment : environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

pid_t process_start(const Command *command, int output, int errors, Error *error) {
    AUTO_CLOSE int input = open_input(command);
    pid_t pid = -1;
    if (input >= 0 && (errno = spawn(command, (int[]){input, output, errors}, &pid)) == 0)
        return pid;
    ErrorCode code = errno == ENOENT ? ERROR_NOT_FOUND : ERROR_SYSTEM;
    error_fill_errno(error, "cannot run %s", command->argv[0]);
    error->code = code;
    return -1;
}

// Reads until the process has exited and the pipes are empty; a daemon that it left may hold them open for ever.
static bool capture(const Command *command, pid_t pid, const int pipes[2], Buffer *buffers[2], Error *error) {
    AUTO_CLOSE int process = process_watch(pid);
    if (process < 0)
        return error_errno(error, "cannot watch %s", command->argv[0]);
    struct pollfd waits[] = {{pipes[0], POLLIN}, {pipes[1], POLLIN}, {process, POLLIN}};
    Micros due = clock_steady() + command->timeout;
    do {
        Micros left = due - clock_steady();
        if (command->timeout && left <= 0)
            return error_set(error, ERROR_UNAVAILABLE, "%s did not finish within %s", command->argv[0],
                             clock_duration_text(command->timeout).text);
        if (poll(waits, COUNT_OF(waits), command->timeout ? (int)MIN(left / MILLISECOND + 1, INT_MAX) : -1) <= 0)
            continue;
        for (int i = 0; i < 2; i++) {
            char block[1 << 14];
            ssize_t length = waits[i].revents ? read(pipes[i], block, sizeof block) : -1;
            if (length == 0)
                waits[i].fd = -1;
            for (ssize_t at = 0; at < length; at += ERRORS_QUOTED) // in parts, so that a long stderr keeps its start
                buffer_append(buffers[i], block + at, MIN(length - at, ERRORS_QUOTED));
        }
        if (buffers[0]->overflowed)
            return error_set(error, ERROR_TOO_LARGE, "%s printed more than the limit of %zu bytes", command->argv[0],
                             buffers[0]->limit);
    } while (!waits[2].revents || waits[0].revents || waits[1].revents);
    return true;
}

static bool judge(const char *program, int status, Buffer *errors, Error *error) {
    while (errors->length && strchr("\r\n ", errors->data[errors->length - 1]))
        buffer_truncate(errors, errors->length - 1);
    if (WIFSIGNALED(status))
        return error_set(error, ERROR_SYSTEM, "%s was killed by signal %d", program, WTERMSIG(status));
    return status == 0 || error_set(error, ERROR_INVALID, "%s exited with code %d%s%s", program, WEXITSTATUS(status),
                                    errors->length ? ": " : "", buffer_text(errors));
}

bool process_run(const Command *command, Buffer *output, Error *error) {
    int out[2] = {-1, -1}, err[2] = {-1, -1};
    bool ok = (pipe2(out, O_CLOEXEC) == 0 && pipe2(err, O_CLOEXEC) == 0) || error_errno(error, "cannot make a pipe");
    AUTO_CLOSE int output_pipe = out[0];
    AUTO_CLOSE int error_pipe = err[0];
    pid_t pid = ok ? process_start(command, out[1], err[1], error) : -1;
    file_close_indirect(&out[1]);
    file_close_indirect(&err[1]);
    if (pid < 0)
        return false;
    AUTO_BUFFER Buffer errors = {.limit = ERRORS_QUOTED};
    ok = capture(command, pid, (int[]){output_pipe, error_pipe}, (Buffer *[]){output, &errors}, error);
    if (!ok)
        kill(-pid, SIGKILL);
    int status = 0;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0 && ok)
        return error_errno(error, "cannot wait for %s", command->argv[0]);
    return ok && judge(command->argv[0], status, &errors, error);
}

char *process_sibling(const char *name) {
    // The kernel marks a replaced executable by a suffix on its name, which leaves the folder right.
    char path[PATH_MAX] = "";
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        return text_copy(name);
    return text_format("%s/%s", dirname(path), name);
}
