// The worker: asks experiments for trials while this machine has room, and gives each to a Supervisor. It decides
// nothing about where trials run; whichever worker asks first gets the next one.
#pragma once

#include "server/cli/worker/assignment.h"

typedef struct {
    Workplace place;
    const Client *client;
    const char *namespace;
    const char *const *experiments; // NULL-terminated
    size_t slots;
    char *const *gpus; // as in Config
    int signals;       // from signals_catch
} WorkerOptions;

// Returns when the experiments have ended, or after a signal. The caller holds the lock on the workplace's folder.
ExitStatus worker_run(const WorkerOptions *options);
