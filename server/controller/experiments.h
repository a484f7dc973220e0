// Experiments in memory: loading, noting changes, saving and unloading. For the controller's thread.
#pragma once

#include "server/controller/state.h"

// Loads it if need be, with its active trials. One that has nothing to do is unloaded after the turn.
Experiment *experiment_get(State *state, int64_t id, Error *error);
void experiment_unload(Experiment *experiment);
// Loads every experiment that has work to do, and adopts its running trials.
void experiments_resume(State *state);

// Has it reconciled in this turn.
void experiment_touch(Experiment *experiment);
// Also has its progress saved, under a new resourceVersion.
void experiment_changed(Experiment *experiment);
// Writes all changed trials and progress.
void experiments_save(State *state);

// The Experiment as the API shows it, with this turn's changes.
json_t *experiment_show(Experiment *experiment);
// Whether trials may be made and started.
bool experiment_is_open(const Experiment *experiment);
// How many more trials maxTrialCount allows, beside the finished ones and `under_way` others. Negative once lowered.
int64_t experiment_budget_left(const Experiment *experiment, int64_t under_way);
// Takes nothing. `like` gives the parent and labels, and may be NULL.
void experiment_queue_point(Experiment *experiment, const double *point, const TrialRow *like, int64_t lapses);
