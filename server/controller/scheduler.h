// Decides which pending trials start. For the controller's thread.
//
// On this host the next start goes to the highest priority, then to the experiment with the fewest trials running,
// then to the one that has waited longest. A trial that waits for GPUs holds back those behind it that want GPUs too,
// so small requests cannot starve a large one.
#pragma once

#include "server/controller/state.h"

void schedule(State *state);
