// Trials that report to a search with a stopper, ranked as the service would rank them.
#pragma once

#include "tests/unit/algorithms/study.h"

enum { RACE_STEPS = 30 };

// A study of one parameter with that stopper. Change its problem, then start it.
Study *race_new(const char *stopper);
// Adds trials up to that number, if there are fewer. Trial n is at n / 1000.
void race_enter(Study *study, TrialNumber trial);
// `results` has the losses, then the violations.
Verdict race_report(Study *study, TrialNumber trial, int64_t step, const double *results);
// Reports the first `count` of `losses`, and then the last of them again up to RACE_STEPS, each with `others`, which
// may be NULL: the further losses and the violations. Finishes the trial, and returns the step of its stop, or 0.
int race_run(Study *study, TrialNumber trial, const double *losses, size_t count, const double *others);
