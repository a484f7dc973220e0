// keepBestTrials: removes the folders of finished trials that are neither among the best nor on the Pareto front.
// Their logs and results stay.
#pragma once

#include "server/controller/core/experiment.h"

// Prunes some if `prune_due` is set, and clears that once none is left.
void retention_advance(Experiment *experiment);
