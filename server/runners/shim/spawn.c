#include "server/runners/shim/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/runners/log_tail.h"

enum { QUOTED_BYTES = 400, QUOTED_LINES = 20, PATH_QUOTED = 500 };

static long oom_kills_before;
static struct rlimit descriptor_limit; // as we inherited it
static bool is_fork;                   // of the shim; its children stay in its group, so that they are stopped with it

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
    pid_t pid = fork_child(true);
    is_fork = pid == 0;
    return pid;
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

static ErrorCode code_of_exec_failure(int cause) {
    switch (cause) {
    case E2BIG:
        return ERROR_INVALID;
    case ENOENT:
    case ENOTDIR:
        return ERROR_NOT_FOUND;
    case EACCES:
    case ENOEXEC:
        return ERROR_FORBIDDEN;
    default:
        return ERROR_SYSTEM;
    }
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
        error_fill(error, code_of_exec_failure(cause), "", "cannot run %s in %s: %s", program, folder ?: ".",
                   strerror(cause));
}

static void redirect(int input, int output) {
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(input < 0 ? nothing : input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
}

// Returns only if it fails.
static void become(const Job *job, const Process *process, const char *command, Error *error) {
    setrlimit(RLIMIT_NOFILE, &descriptor_limit);
    AUTO_FREE char *folder = process->folder ? job_fill(job, process->folder) : NULL;
    if (folder && chdir(folder) != 0) {
        error_fill(error, ERROR_SYSTEM, "", "cannot enter the working folder %s: %s", folder, strerror(errno));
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

static pid_t start(const Job *job, const Process *process, const char *command, const int streams[2], Error *error) {
    int ends[2] = {-1, -1};
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork_child(!is_fork) : -1;
    if (pid == 0) {
        redirect(streams[0], streams[1]);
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

// Only for a job that runs outside the image that it names.
static void point_to_image(Buffer *out, const Job *job, const Process *process) {
    if (process->image && !job->in_containers)
        buffer_format(out, ". The job names the image %.200s: to run in that, set spec.trialTemplate.container: true",
                      process->image);
}

pid_t spawn_process(const Job *job, const Process *process, const char *command, int output, Error *error) {
    pid_t pid = start(job, process, command, (int[]){-1, output}, error);
    if (pid >= 0)
        return pid;
    AUTO_BUFFER Buffer hint = {0};
    point_to_image(&hint, job, process);
    error_fill(error, error->code, "", "%s%s", error->message, buffer_text(&hint));
    return -1;
}

pid_t spawn_command(const Words *command, int input, int output, Error *error) {
    return start(&(Job){0}, &(Process){.argv = *command}, NULL, (int[]){input, output}, error);
}

Mishap spawn_mishap(const Error *error) {
    Mishap mishap = {RECORD_BLOCKED, -1};
    if (error->code == ERROR_INVALID)
        mishap.outcome = RECORD_FAILED;
    if (error->code == ERROR_INVALID || error->code == ERROR_NOT_FOUND || error->code == ERROR_FORBIDDEN)
        mishap.exit_code = error->code == ERROR_FORBIDDEN ? EXIT_NOT_EXECUTABLE : EXIT_CANNOT_START;
    return mishap;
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

bool spawn_saw_oom_kill(void) {
    return count_oom_kills() > oom_kills_before;
}

// As in `python3 /opt/train.py`, where the program is here and its script is only in the image.
static bool lacks_script(const Process *process) {
    size_t first = 1;
    while (first < process->argv.count && *process->argv.items[first] == '-')
        first++;
    return first < process->argv.count && *process->argv.items[first] == '/' &&
           !strchr(process->argv.items[first], ' ') && access(process->argv.items[first], F_OK) != 0;
}

void spawn_describe_exit(Buffer *out, const Job *job, const Process *process, int status) {
    int code = spawn_exit_code(status);
    bool in_container = job->in_containers && process->image; // whose client can only exit with the code
    if (WIFSIGNALED(status) || (in_container && code > 128 && code < 128 + SIGRTMIN))
        buffer_format(out, "was killed by signal %d (%s), exit code %d", code - 128, strsignal(code - 128), code);
    else
        buffer_format(out, "exited with code %d", code);
    if (code == 128 + SIGKILL && spawn_saw_oom_kill())
        buffer_add(out, ", most likely out of memory: the kernel's OOM killer acted while it ran");
    if (code == EXIT_CANNOT_START || lacks_script(process))
        point_to_image(out, job, process);
    if (text_equal(process->log, job->primary_log))
        return;
    AUTO_FREE char *tail = log_tail(job->attempt_folder, process->log, QUOTED_BYTES, QUOTED_LINES);
    if (tail)
        buffer_format(out, "; its log ends:\n%s", tail);
}
