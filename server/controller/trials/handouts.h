// Attempts that are handed out to outside workers. One ends when its worker tells, is silent for its lease, or is
// stopped. Each function may finish the trial, and so free it.
#pragma once

#include "server/controller/trials/attempts.h"

// `worker` may be NULL. With `lease_seconds` > 0 the attempt has a lease of its own, whose expiry costs no trial.
void handout_begin(Trial *trial, const char *worker, int64_t lease_seconds);
// Takes the fields of a stored attempt.
void handout_adopt(Trial *trial, AttemptRow *row);
// Its worker has been heard from. Harmless for any other kind of attempt.
void handout_renew_lease(Attempt *attempt);
// Its worker has finished: with a result, or, unless `failure` is NULL, without.
void handout_finish(Attempt *attempt, const char *failure);
// Its worker is gone, through no fault of the point. The trial is handed out again.
void handout_lose(Attempt *attempt, const char *why);
