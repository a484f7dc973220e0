// Deleting an experiment. It is hidden at once; then its trials are stopped, its files removed and last its rows, so a
// restart at any point takes the work up again. For the controller's thread.
#pragma once

#include "server/controller/state.h"

// Takes the next step for a deleted experiment.
void removal_advance(Experiment *experiment);
