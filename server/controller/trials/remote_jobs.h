// Hand-outs to `trimpot worker`, which runs the trial's job with its own runner and collector. Such an attempt has a
// lease as any hand-out does. But its end is a runner's last report, judged as that of a job is, and a stop waits for
// it.
#pragma once

#include "server/controller/trials/attempts.h"

// Hands out a pending trial, unless its job cannot be made. It is then finished, and so freed, or says what it waits
// for, which the error tells by ERROR_UNAVAILABLE. `lease_seconds` is 0 for the experiment's.
bool remote_job_begin(Trial *trial, const char *worker, int64_t lease_seconds, Error *error);
// Takes the fields of a stored hand-out if it is one of these, and is otherwise false.
bool remote_job_adopt(Trial *trial, AttemptRow *row);
// False for NULL.
bool attempt_is_remote_job(const Attempt *attempt);

// All that the worker needs to run it: an entry of an ask's `launches`. It holds Secrets' values.
json_t *remote_job_describe(const Attempt *attempt);
// How many of its collector's reports are stored.
int64_t remote_job_reports(const Attempt *attempt);
// The worker has sent `reports` in all, and waits for that, or else for NULL. Returns whether it is to stop the job.
bool remote_job_hear(Attempt *attempt, int64_t reports, const char *waiting);
// `ended` is that of a tell. May finish the trial, and so free it.
void remote_job_end(Attempt *attempt, const json_t *ended);
