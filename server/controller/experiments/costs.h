// What an experiment has spent over all of its attempts.
#pragma once

#include "server/controller/core/experiment.h"

// Brings `progress.cost` up to now, and has the experiment woken when running trials will have used up its budget.
void costs_update(Experiment *experiment);
