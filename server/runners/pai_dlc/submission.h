// From an attempt to the body of CreateJob. Pure functions.
#pragma once

#include "server/runners/runner.h"

#define DLC_KIND "PAIDLCJob"

// RunnerType.check. It also reads the environment, for the region and the credentials.
void dlc_submission_check(const Config *config, const json_t *job, const Plan *plan, Faults *faults);
// Its DisplayName belongs to this attempt alone. NULL if the job cannot be submitted.
json_t *dlc_submission(const Config *config, const Run *run, Error *error);

// When we are to end the job, or 0. JobMaxRunningTimeMinutes is the cloud's to enforce.
Micros dlc_submission_deadline(const Run *run);
// The API tells no exit codes, so a command that we submit prints its own. -1 if the log's last line has none.
int dlc_submission_exit_code(const Run *run, const char *log_tail);
