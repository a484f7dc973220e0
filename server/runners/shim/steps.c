#include "server/runners/shim/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/runners/shim/container.h"
#include "server/runners/shim/images.h"
#include "server/runners/shim/spawn.h"

static Error *child_error; // in memory that the child shares with us

// The step's processes inherit the lock, so that nobody empties the folder while one that is being stopped can still
// write to it. That is the one descriptor that is not close-on-exec.
static int lock_step(const Process *step, Error *error) {
    AUTO_FREE char *path = text_format("%s.lock", step->fills);
    if (!file_make_folders(step->fills, error))
        return -1;
    int lock = open(path, O_RDWR | O_CREAT, 0600);
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
        return lock;
    if (errno == EWOULDBLOCK)
        dprintf(STDERR_FILENO, "trimpot: waiting for another trial to finish the step %s\n", step->name);
    if (lock >= 0 && flock(lock, LOCK_EX) == 0)
        return lock;
    error_fill_errno(error, "cannot lock %s", path);
    return -1;
}

static bool run_step(const Job *job, const Process *step, int *status, Error *error) {
    Container container = {0};
    pid_t pid = job->in_containers && step->image ? container_start(&container, job, step, NULL, STDOUT_FILENO, error)
                                                  : spawn_process(job, step, NULL, STDOUT_FILENO, error);
    return pid >= 0 && waitpid(pid, status, 0) == pid &&
           !(container.folder && container_mishap(&container, job, step, *status, error).outcome);
}

// Returns the step's exit code, or -1 with an error.
static int do_step(const Job *job, const Process *step, Error *error) {
    AUTO_FREE char *done = text_format("%s.done", step->fills);
    if (access(done, F_OK) == 0 && access(step->fills, F_OK) != 0) // someone has cleared the cache by hand
        unlink(done);
    if (access(done, F_OK) == 0)
        return 0;
    int lock = lock_step(step, error), status = 0;
    if (lock < 0)
        return -1;
    if (access(done, F_OK) != 0) {
        if (!file_remove_tree(step->fills, error) || !file_make_folders(step->fills, error))
            return -1;
        if (!run_step(job, step, &status, error))
            return -1;
        // The folder's content must be on the disk before the mark that says it is complete.
        if (status == 0 && (syncfs(lock), !file_write_atomically(done, "", 0, error)))
            return -1;
    }
    if (status == 0)
        flock(lock, LOCK_UN);
    return spawn_exit_code(status);
}

static pid_t fork_worker(Error *error) {
    child_error = mmap(NULL, sizeof *child_error, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = child_error == MAP_FAILED ? -1 : spawn_fork();
    if (pid < 0)
        error_fill_errno(error, "cannot start a process");
    return pid;
}

// A negative code is a failure with that error.
static _Noreturn void end_worker(int code, const Error *error) {
    if (code < 0)
        *child_error = *error;
    _exit(code < 0 ? EXIT_CANNOT_START : code);
}

pid_t steps_fetch_images(const Job *job, int record, Error *error) {
    pid_t pid = engine_find(job, error) ? fork_worker(error) : -1;
    if (pid == 0)
        end_worker(images_fetch(job, record, error) ? 0 : -1, error);
    return pid;
}

pid_t steps_start(const Job *job, Outputs *outputs, const Process *step, Error *error) {
    AUTO_CLOSE int output = output_open(outputs, job, step->log, error);
    pid_t pid = output < 0 ? -1 : fork_worker(error);
    if (pid == 0) {
        dup2(output, STDOUT_FILENO);
        dup2(output, STDERR_FILENO);
        end_worker(do_step(job, step, error), error);
    }
    return pid;
}

const Error *steps_error(void) {
    return child_error->code ? child_error : NULL;
}
