// Other programs. Each starts in a session of its own, so a terminal's Ctrl-C does not reach it, with no signal
// blocked or ignored and no descriptor but the standard three. Any thread may call these.
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/clock.h"

typedef struct {
    const char *const *argv;        // NULL-terminated; the program is looked up in our PATH
    const char *const *environment; // NAME=VALUE, NULL-terminated; NULL for ours
    const char *input;              // all of stdin; may be NULL
    size_t input_length;
    Micros timeout; // for process_run; 0 for none
} Command;

// Runs the command to its end and appends its stdout to `output`. The error is ERROR_NOT_FOUND if there is no such
// program, ERROR_UNAVAILABLE after the timeout, ERROR_TOO_LARGE at the buffer's limit (these two kill its process
// group), and ERROR_INVALID, quoting its stderr, if it exits with any status but 0.
bool process_run(const Command *command, Buffer *output, Error *error);

// Starts the command with the descriptors as its stdout and stderr, or /dev/null for a negative one. Returns the pid,
// which the caller must reap, or -1.
pid_t process_start(const Command *command, int output, int errors, Error *error);

// A descriptor, for the caller to close, that becomes readable once the process has ended; -1, with errno, on failure.
// The process need not be our child.
int process_watch(pid_t pid);
// As sigqueue, but never to a later process that has the pid. `watch` is from process_watch.
void process_signal(int watch, pid_t pid, int number, int value);

// The path of the file `name` in the folder of our executable, even if that has since been replaced.
char *process_sibling(const char *name);
