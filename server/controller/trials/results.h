// A trial's end: its result, and all that follows from it. These free the trial, which has no attempt under way.
#pragma once

#include "server/controller/core/trial.h"

enum { FIRST_TRIALS = 10 }; // whose failures ProgressRow.first_failures counts

// `message` may be NULL. It ends now, unless its row has a completion_time.
void trial_finish(Trial *trial, TrialState state, Outcome outcome, const char *message);
// For a trial whose work succeeded: without the objective, it ends as MetricsUnavailable, saying `hint`.
void trial_succeed(Trial *trial, const char *message, const char *hint);

// Lets a judged trial be the optimum or join the front, and counts it for `patience`. The caller stores its `on_front`.
void result_offer(Experiment *experiment, TrialRow *row);

// Followed by the metric's name.
#define MISSING_OBJECTIVE "The trial ended without reporting the objective metric "
