// Starting a job's processes, and saying how they ended.
#pragma once

#include <sys/types.h>

#include "server/runners/record.h"
#include "server/runners/shim/job.h"

enum { EXIT_NOT_EXECUTABLE = 126, EXIT_CANNOT_START = 127 };

// What it means for the attempt that a process did not simply run.
typedef struct {
    RecordOutcome outcome; // RECORD_NONE if it did
    int exit_code;         // -1 if there is none
} Mishap;

// Call once, before anything is started.
void spawn_prepare(void);
// Forks a child that leads a process group, has no signal blocked or ignored, and dies if we do.
pid_t spawn_fork(void);
// Starts the process, or with a `command`, `sh -c COMMAND` in its place. Returns -1 if it cannot be started,
// with ERROR_INVALID if that is the fault of the trial's point, else ERROR_NOT_FOUND or ERROR_FORBIDDEN if the program
// is missing or not executable.
pid_t spawn_process(const Job *job, const Process *process, const char *command, int output, Error *error);
// For the error of spawn_process.
Mishap spawn_mishap(const Error *error);
// Starts a program of our own choosing, with our environment. `input` is -1 for none.
pid_t spawn_command(const Words *command, int input, int output, Error *error);

// Whether the kernel has killed any process for want of memory since spawn_prepare.
bool spawn_saw_oom_kill(void);
// As a shell gives it: 128 + N for signal N.
int spawn_exit_code(int status);
// Such as "exited with code 3", with the end of the process's log unless that is the primary one.
void spawn_describe_exit(Buffer *out, const Job *job, const Process *process, int status);
