#include "base/process.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "tests/unit/unit.h"

#define SHELL(script) .argv = ((const char *[]){"sh", "-c", (script), NULL})

static void input_larger_than_a_pipe_comes_back(void **state) {
    enum { SIZE = 1 << 20 };
    AUTO_FREE char *input = memset(NEW_ARRAY(char, SIZE + 1), 'x', SIZE);
    AUTO_BUFFER Buffer output = {0};
    Error error;
    assert_true(process_run(&(Command){SHELL("cat"), .input = input, .input_length = SIZE}, &output, &error));
    assert_string_equal(output.data, input);
}

static void the_environment_applies(void **state) {
    AUTO_BUFFER Buffer output = {0};
    Error error;
    Command command = {SHELL("echo $A $HOME"), .environment = (const char *[]){"A=1", NULL}};
    assert_true(process_run(&command, &output, &error));
    assert_string_equal(output.data, "1\n");
}

static void each_failure_has_its_code(void **state) {
    const struct {
        Command command;
        ErrorCode code;
        const char *message;
    } cases[] = {
        {{.argv = (const char *[]){"no-such-program", NULL}}, ERROR_NOT_FOUND, "cannot run no-such-program"},
        {{SHELL("echo why >&2; exit 3")}, ERROR_INVALID, "sh exited with code 3: why"},
        {{SHELL("sleep 60"), .timeout = 50 * MILLISECOND}, ERROR_UNAVAILABLE, "did not finish"},
        {{SHELL("yes")}, ERROR_TOO_LARGE, "limit of 100 bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_BUFFER Buffer output = {.limit = 100};
        Error error;
        assert_false(process_run(&cases[i].command, &output, &error));
        assert_int_equal(error.code, cases[i].code);
        assert_contains(error.message, cases[i].message);
    }
}

static void blocked_and_ignored_signals_are_not_passed_on(void **state) {
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR1);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    signal(SIGUSR1, SIG_IGN);
    AUTO_BUFFER Buffer output = {0};
    Error error;
    assert_false(process_run(&(Command){SHELL("kill -USR1 $$")}, &output, &error));
    assert_contains(error.message, "killed by signal");
}

static void a_sibling_stands_beside_the_executable(void **state) {
    AUTO_FREE char *path = process_sibling("base_process_test");
    assert_int_equal(path[0], '/');
    assert_int_equal(access(path, X_OK), 0);
}

static void a_watch_passes_a_signal_and_sees_the_end(void **state) {
    pid_t pid = process_start(&(Command){SHELL("exec sleep 60")}, -1, -1, &(Error){0});
    struct pollfd watch = {process_watch(pid), POLLIN};
    assert_int_equal(poll(&watch, 1, 50), 0);
    process_signal(watch.fd, pid, SIGTERM, 0);
    assert_int_equal(poll(&watch, 1, 30000), 1);
    int status;
    assert_int_equal(waitpid(pid, &status, WNOHANG), pid);
    assert_int_equal(WTERMSIG(status), SIGTERM);
    close(watch.fd);
}

// From here on, this process sees a kernel like RHEL 8's.
static int withdraw_pidfd_open(void **state) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(input_larger_than_a_pipe_comes_back),
        cmocka_unit_test(the_environment_applies),
        cmocka_unit_test(each_failure_has_its_code),
        cmocka_unit_test(blocked_and_ignored_signals_are_not_passed_on),
        cmocka_unit_test(a_sibling_stands_beside_the_executable),
        cmocka_unit_test(a_watch_passes_a_signal_and_sees_the_end),
        cmocka_unit_test_setup(a_watch_passes_a_signal_and_sees_the_end, withdraw_pidfd_open),
        cmocka_unit_test(each_failure_has_its_code),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
