// An attempt's life: committed, prepared, run by its runner while its collector follows it, drained of its last
// metrics, and judged. For the controller's thread.
#pragma once

#include "server/controller/state.h"

// Start and stop the threads that attempts need. Trials keep running.
bool attempts_open(State *state, Error *error);
void attempts_close(State *state);

// Starts an attempt of a lowered trial, holding `grant` (borrowed; may be NULL) until it has ended.
void attempt_begin(Trial *trial, json_t *grant);
// Takes up the attempt that was under way when the trial was last in memory, if any. May finish the trial.
void attempt_adopt(Trial *trial);
// Acts on the trial's `stop`.
void attempt_stop(Trial *trial);
// Frees the trial's attempt, if it has one, with what it holds.
void attempt_unload(Trial *trial);

// Has the runner remove what a finished trial left outside its folders: now; after the commit unless it is retained;
// and again for the trials that may have been cut short of that by a crash.
void attempts_discard(Experiment *experiment, const TrialRow *row);
void attempts_discard_later(Experiment *experiment, int64_t trial);
void attempts_repeat_discards(Experiment *experiment);
