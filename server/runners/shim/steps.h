// What is done before a job's replicas start: fetching its images, and its preparation steps. Each can take long and
// waits for other trials' locks, so it is done by a fork of the shim, one at a time.
#pragma once

#include <sys/types.h>

#include "server/runners/shim/output.h"

// These return the child's pid, or -1. `record` is the attempt's open record.
pid_t steps_fetch_images(const Job *job, int record, Error *error);
// The child makes sure that the step is done, and exits as the step did.
pid_t steps_start(const Job *job, Outputs *outputs, const Process *step, Error *error);
// Once the child has ended: why it could not do its work, as for spawn_process, or NULL.
const Error *steps_error(void);
