// A runner's last report as JSON, for a worker on another machine to send to the service. Pure functions.
#pragma once

#include "server/runners/runner.h"

// By RunState, NULL-terminated.
extern const char *const run_state_names[];

// {state, message, status, exitCode, logTail, seconds, host, git}: `status` is the job's, and `seconds` how long it
// ran. It shares nothing with the report.
json_t *ending_to_json(const RunReport *report);
