// An attempt's life: committed, prepared, run by its runner while its collector follows it, drained of its last
// metrics, and judged. For the controller's thread.
#pragma once

#include "server/controller/state.h"

// Start and stop the threads that attempts need. Trials keep running.
bool attempts_open(State *state, Error *error);
void attempts_close(State *state);
// The state of the experiment's runner, which is opened when first needed.
void *attempts_runner(const Experiment *experiment, Error *error);

// Starts an attempt of a lowered trial, holding `grant` (borrowed; may be NULL) until it has ended.
void attempt_begin(Trial *trial, json_t *grant);
// Takes up the attempt that was under way when the trial was last in memory, if any. May finish the trial.
void attempt_adopt(Trial *trial);
// Acts on the trial's `stop`.
void attempt_stop(Trial *trial);
// Frees the trial's attempt, if it has one, with what it holds.
void attempt_unload(Trial *trial);
