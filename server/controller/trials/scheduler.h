// Decides which pending trials start.
//
// On this host the next start goes to the highest priority, then to the experiment with the fewest trials running,
// then to the one that has waited longest. A trial that waits for GPUs holds back those behind it that want GPUs too,
// so small requests cannot starve a large one.
#pragma once

#include "server/controller/core/experiment.h"

void schedule(State *state);
// After an edit of the experiment, or of a Secret or ConfigMap: its waiting trials try again at once.
void scheduler_reconsider(Experiment *experiment);
