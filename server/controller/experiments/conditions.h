// An experiment's conditions. The last one is its state.
#pragma once

#include "server/controller/core/experiment.h"

// Those of a new experiment.
json_t *conditions_new(void);
// Borrowed; NULL if the experiment has no condition of that type.
const char *condition_reason(const Experiment *experiment, const char *type);
void condition_set(Experiment *experiment, const char *type, bool holds, const char *reason, const char *message);
void condition_remove(Experiment *experiment, const char *type);
// Makes an unfinished experiment's Running condition say what it is doing.
void conditions_describe(Experiment *experiment);
