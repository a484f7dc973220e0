// Brings an experiment in line with its spec: ends it when due, makes the trials that its budget and parallelism
// allow, and answers its waiting asks and reports. Repeating it is harmless.
#pragma once

#include "server/controller/core/experiment.h"

// Leaves the experiment untouched. It stays in memory at least until the commit.
void reconcile(Experiment *experiment);
