// Waiting for a process's end through a descriptor. That is a pidfd, except under RHEL 8's kernel and old container
// engines' filters: there it is a socket, whose other end a thread closes once /proc shows that the process has gone.
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"

// Old headers lack these. The numbers are the same on every architecture.
enum { PIDFD_SEND_SIGNAL = 424, PIDFD_OPEN = 434 };

enum { POLL_MILLISECONDS = 20 };

typedef struct {
    int status; // /proc/PID/stat, which stays with the process even if its pid is used again
    int socket;
} Poller;

static bool is_alive(int status) {
    char text[128] = "";
    const char *name_end = pread(status, text, sizeof text - 1, 0) > 0 ? strrchr(text, ')') : NULL;
    return name_end && !strchr("ZX", name_end[2]);
}

static void *poll_process(void *argument) {
    AUTO_FREE Poller *poller = argument;
    struct pollfd unwatched = {poller->socket, POLLIN};
    while (is_alive(poller->status) && poll(&unwatched, 1, POLL_MILLISECONDS) <= 0)
        continue;
    close(poller->status);
    close(poller->socket);
    return NULL;
}

static int watch_by_polling(pid_t pid) {
    AUTO_FREE char *path = text_format("/proc/%d/stat", pid);
    int status = open(path, O_RDONLY | O_CLOEXEC), ends[2] = {-1, -1};
    if (status >= 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        Poller *poller = memory_copy(&(Poller){status, ends[1]}, sizeof *poller);
        pthread_t thread;
        if ((errno = pthread_create(&thread, NULL, poll_process, poller)) == 0) {
            pthread_detach(thread);
            return ends[0];
        }
        free(poller);
    }
    file_close_indirect(&status);
    file_close_indirect(&ends[0]);
    file_close_indirect(&ends[1]);
    return -1;
}

int process_watch(pid_t pid) {
    int watch = (int)syscall(PIDFD_OPEN, pid, 0);
    return watch < 0 && (errno == ENOSYS || errno == EPERM) ? watch_by_polling(pid) : watch;
}

void process_signal(int watch, pid_t pid, int number, int value) {
    siginfo_t request = {.si_signo = number, .si_code = SI_QUEUE};
    request.si_value.sival_int = value;
    if (syscall(PIDFD_SEND_SIGNAL, watch, number, &request, 0) < 0 && errno != ESRCH &&
        poll(&(struct pollfd){watch, POLLIN}, 1, 0) == 0)
        sigqueue(pid, number, request.si_value);
}
