// Deleting an experiment. It is hidden at once; then its trials are stopped, its files removed and last its rows, so a
// restart at any point takes the work up again.
#pragma once

#include "server/controller/core/experiment.h"

// Hides it, and stops its trials.
void removal_begin(Experiment *experiment);
// Takes the next step for a deleted experiment.
void removal_advance(Experiment *experiment);
