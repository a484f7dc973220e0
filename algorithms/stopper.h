// Early stopping: judges each report of the objective against the other trials' reports.
// A Stopper is a cache, restored by repeating the calls. One thread at a time may use it; every call is quick.
#pragma once

#include "algorithms/search.h"

typedef struct Stopper Stopper;

// The arguments have passed stopper_check.
Stopper *stopper_new(const char *algorithm, const Settings *settings);
void stopper_free(Stopper *stopper);

// Lower losses are better. Steps may skip or repeat; `loss` may be NaN or infinite. The threshold and the rule are only
// set for a stop. A stopped trial must be finished: a later report of it may be judged differently.
Verdict stopper_report(Stopper *stopper, TrialNumber trial, int64_t step, double loss);
// What to tell the sampler of a stopped trial that had reached `loss`: a guess at where it would have ended, and never
// more than `loss`. Otherwise a slow starter looks as bad as a trial that would never have learned.
double stopper_forecast(const Stopper *stopper, TrialNumber trial, double loss);
// The trial reports no more. The reports of a crashed or abandoned one are dropped.
void stopper_finish(Stopper *stopper, TrialNumber trial, Outcome outcome);
// Drops the trial's reports, because it starts over.
void stopper_forget(Stopper *stopper, TrialNumber trial);
