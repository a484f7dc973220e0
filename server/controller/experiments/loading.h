// Which experiments are in memory: those that have work to do, with their active trials.
#pragma once

#include "server/controller/core/experiment.h"

// Loads it if need be, and adopts its attempts. One that has nothing to do is unloaded after the turn.
Experiment *experiment_get(State *state, int64_t id, Error *error);
// Cancels its timers and those of its attempts.
void experiment_stop_timers(Experiment *experiment);
void experiment_unload(Experiment *experiment);
// Loads every experiment that has work to do.
void experiments_resume(State *state);
