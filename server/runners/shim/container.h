// Runs a job's process in its image. The engine's client is our child, and a copy of ourselves is the container's first
// process (init.h). We control that through the client's stdin, which also keeps variables off command lines.
#pragma once

#include "server/runners/shim/spawn.h"

typedef struct {
    int control;  // see init.h; the caller closes it
    char *folder; // holds the init's record
} Container;

// As spawn_process. Returns the pid of the client, which exits as the process does.
pid_t container_start(Container *container, const Job *job, const Process *process, const char *command, int output,
                      Error *error);
// After the client has ended and its output is in the log. If there is none, `status` tells how the
// process ended; otherwise `error` has the cause.
Mishap container_mishap(const Container *container, const Job *job, const Process *process, int status, Error *error);
// Removes what is left of the attempt's containers, and makes the files that they wrote ours.
void container_clear_up(const Job *job);
