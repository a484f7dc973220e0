// A handler and a pipe, not signalfd: OpenBLAS starts threads before main, and those block no signal.
#include "server/cli/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int pipe_ends[2];

static void note_signal(int number) {
    int cause = errno;
    ssize_t written = write(pipe_ends[1], &(char){(char)number}, 1);
    (void)written; // a full pipe already holds enough
    errno = cause;
}

int signals_catch(void) {
    if (pipe2(pipe_ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        perror("trimpot: cannot make a pipe");
        exit(EXIT_FAILURE);
    }
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    signal(SIGPIPE, SIG_IGN);
    return pipe_ends[0];
}

int signals_take(void) {
    char number;
    return read(pipe_ends[0], &number, 1) == 1 ? number : 0;
}
