#include "server/runners/shim/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/runners/log_tail.h"

enum { QUOTED_BYTES = 400, QUOTED_LINES = 20, PATH_QUOTED = 600 };

static long oom_kills_before;
static struct rlimit descriptor_limit; // as we inherited it
static Error *step_error;              // in memory that a step's child shares with us

static pid_t fork_child(bool own_group) {
    pid_t parent = getpid(), pid = fork();
    if (pid >= 0 && own_group)
        setpgid(pid, pid); // on both sides, so that neither runs ahead of it
    if (pid != 0)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_CANNOT_START);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    return 0;
}

pid_t spawn_fork(void) {
    return fork_child(true);
}

static bool is_on_path(const char *program) {
    AUTO_FREE char *path = text_copy(getenv("PATH"));
    for (char *rest = path, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *file = text_format("%s/%s", folder, program);
        if (access(file, X_OK) == 0)
            return true;
    }
    return false;
}

static void explain_failed_exec(const char *program, Error *error) {
    int cause = errno;
    bool searched = !strchr(program, '/'), here = access(program, F_OK) == 0;
    AUTO_FREE char *folder = getcwd(NULL, 0);
    AUTO_FREE char *with_3 = text_format("%s3", program);
    AUTO_FREE char *hint = here                 ? text_format(" (did you mean ./%s?)", program)
                           : is_on_path(with_3) ? text_format(" (did you mean %s?)", with_3)
                                                : text_copy("");
    if (cause == ENOENT && (searched ? is_on_path(program) : here))
        error_fill(error, ERROR_NOT_FOUND, "",
                   "cannot run %s: the interpreter in its first line was not found; has the file Windows line ends?",
                   program);
    else if (searched && (cause == ENOENT || (cause == EACCES && !is_on_path(program))))
        error_fill(error, ERROR_NOT_FOUND, "", "the program %s was not found%s; PATH is %.*s", program, hint,
                   PATH_QUOTED, getenv("PATH") ?: "not set");
    else
        error_fill(error, ERROR_SYSTEM, "", "cannot run %s in %s: %s", program, folder ?: ".", strerror(cause));
    if (cause == E2BIG)
        error->code = ERROR_INVALID;
}

static void redirect_output(int output) {
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
}

// Returns only if it fails.
static void become(const Job *job, const Process *process, const char *command, Error *error) {
    setrlimit(RLIMIT_NOFILE, &descriptor_limit);
    AUTO_FREE char *folder = process->folder ? job_fill(job, process->folder) : NULL;
    if (folder && chdir(folder) != 0) {
        error_fill_errno(error, "cannot enter the working folder %s", folder);
        return;
    }
    if (folder && *folder == '/')
        setenv("PWD", folder, true);
    array_each (entry, &job->environment)
        putenv((char *)*entry);
    array_each (entry, &process->environment)
        putenv(job_fill(job, *entry));
    ARRAY(char *) words = {0};
    array_each (word, &process->argv)
        array_push(&words, job_fill(job, *word));
    array_push(&words, NULL);
    char **argv = command ? (char *[]){"/bin/sh", "-c", (char *)command, NULL} : words.items;
    const char *program = argv[0] ? argv[0] : "";
    execvp(program, argv);
    explain_failed_exec(program, error);
    array_free(&words);
}

static pid_t start(const Job *job, const Process *process, const char *command, int output, Error *error) {
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork_child(!process->fills) : -1; // a step stays in its parent's group
    if (pid == 0) {
        redirect_output(output);
        become(job, process, command, error);
        if (process->from_point)
            error->code = ERROR_INVALID;
        _exit(write(ends[1], error, sizeof *error) < 0 ? EXIT_FAILURE : EXIT_CANNOT_START);
    }
    if (pid < 0)
        error_fill_errno(error, "cannot start a process");
    file_close_indirect(&ends[1]);
    AUTO_CLOSE int failures = ends[0];
    if (pid < 0 || read(failures, error, sizeof *error) <= 0)
        return pid;
    waitpid(pid, NULL, 0);
    return -1;
}

pid_t spawn_process(const Job *job, Outputs *outputs, const Process *process, const char *command, Error *error) {
    AUTO_CLOSE int output = output_open(outputs, job, process->log, error);
    return output < 0 ? -1 : start(job, process, command, output, error);
}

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
        pid_t pid = start(job, step, NULL, STDOUT_FILENO, error);
        if (pid < 0)
            return -1;
        waitpid(pid, &status, 0);
        // The folder's content must be on the disk before the mark that says it is complete.
        if (status == 0 && (syncfs(lock), !file_write_atomically(done, "", 0, error)))
            return -1;
    }
    if (status == 0)
        flock(lock, LOCK_UN);
    return spawn_exit_code(status);
}

pid_t spawn_step(const Job *job, Outputs *outputs, const Process *step, Error *error) {
    AUTO_CLOSE int output = output_open(outputs, job, step->log, error);
    if (output < 0)
        return -1;
    step_error = mmap(NULL, sizeof *step_error, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = step_error == MAP_FAILED ? -1 : spawn_fork();
    if (pid < 0)
        error_fill_errno(error, "cannot start a process");
    if (pid != 0)
        return pid;
    redirect_output(output);
    int code = do_step(job, step, error);
    if (code < 0)
        *step_error = *error;
    _exit(code < 0 ? EXIT_CANNOT_START : code);
}

const Error *spawn_step_error(void) {
    return step_error->code ? step_error : NULL;
}

int spawn_exit_code(int status) {
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static long count_oom_kills(void) {
    static const char KEY[] = "\noom_kill ";
    AUTO_BUFFER Buffer figures = {0};
    const char *line = file_read("/proc/vmstat", &figures, &(Error){0}) ? strstr(buffer_text(&figures), KEY) : NULL;
    return line ? strtol(line + strlen(KEY), NULL, 10) : 0;
}

void spawn_prepare(void) {
    oom_kills_before = count_oom_kills();
    // Each process takes two of our descriptors, and a job may have a thousand replicas.
    getrlimit(RLIMIT_NOFILE, &descriptor_limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptor_limit.rlim_max, descriptor_limit.rlim_max});
}

void spawn_describe_exit(Buffer *out, const Job *job, const Process *process, int status) {
    int code = spawn_exit_code(status);
    if (WIFSIGNALED(status))
        buffer_format(out, "was killed by signal %d (%s), exit code %d", WTERMSIG(status), strsignal(WTERMSIG(status)),
                      code);
    else
        buffer_format(out, "exited with code %d", code);
    if (code == 128 + SIGKILL && count_oom_kills() > oom_kills_before)
        buffer_add(out, ", most likely out of memory: the kernel's OOM killer acted while it ran");
    if (text_equal(process->log, job->primary_log))
        return;
    AUTO_FREE char *tail = log_tail(job->attempt_folder, process->log, QUOTED_BYTES, QUOTED_LINES);
    if (tail)
        buffer_format(out, "; its log ends:\n%s", tail);
}
