// Starting a job's processes, and saying how they ended.
#pragma once

#include <sys/types.h>

#include "server/runners/shim/job.h"

enum { EXIT_CANNOT_START = 127 };

// Forks a child that leads a process group, has no signal blocked or ignored, and dies if we do.
pid_t spawn_fork(void);
// Starts the process, or with a `command`, `sh -c COMMAND` in its place. Returns -1 if it cannot be started.
pid_t spawn_process(const Job *job, const Process *process, const char *command, Error *error);
// Starts a child that makes sure the step is done, and exits as the step did.
pid_t spawn_step(const Job *job, const Process *step, Error *error);

// As a shell gives it: 128 + N for signal N.
int spawn_exit_code(int status);
// Call before anything is started, so that a kill can be traced to the kernel.
void spawn_note_oom_kills(void);
// Such as "exited with code 3", with the end of the process's log unless that is the primary one.
void spawn_describe_exit(Buffer *out, const Job *job, const Process *process, int status);
