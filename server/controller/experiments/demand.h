// How many trials an experiment wants.
#pragma once

#include "server/controller/core/experiment.h"

// How many more it can use now, by its budget, its parallelism and its workers' asks.
int64_t demand_for_trials(const Experiment *experiment);
