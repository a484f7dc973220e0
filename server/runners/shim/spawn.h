// Starting a job's processes, and saying how they ended.
#pragma once

#include <sys/types.h>

#include "server/runners/shim/output.h"

enum { EXIT_CANNOT_START = 127 };

// Call once, before anything is started.
void spawn_prepare(void);
// Forks a child that leads a process group, has no signal blocked or ignored, and dies if we do.
pid_t spawn_fork(void);
// Starts the process, or with a `command`, `sh -c COMMAND` in its place. Returns -1 if it cannot be started,
// with ERROR_INVALID if that is the fault of the trial's point.
pid_t spawn_process(const Job *job, Outputs *outputs, const Process *process, const char *command, Error *error);
// Starts a child that makes sure the step is done, and exits as the step did.
pid_t spawn_step(const Job *job, Outputs *outputs, const Process *step, Error *error);
// Once that child has ended: why the step could not be started, as for spawn_process, or NULL if it was.
const Error *spawn_step_error(void);

// As a shell gives it: 128 + N for signal N.
int spawn_exit_code(int status);
// Such as "exited with code 3", with the end of the process's log unless that is the primary one.
void spawn_describe_exit(Buffer *out, const Job *job, const Process *process, int status);
