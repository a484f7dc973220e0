// Brings an experiment in line with its spec: ends it when due, makes the trials that its budget and parallelism
// allow, and serves its waiting asks. Repeating it is harmless. For the controller's thread.
#pragma once

#include "server/controller/state.h"

// Leaves the experiment untouched. It stays in memory at least until the commit.
void reconcile(Experiment *experiment);
// How many more trials the experiment can use now.
int64_t reconcile_shortfall(const Experiment *experiment);
// Reads the template if it is in a ConfigMap, for the caller to free. False, noting the obstacle, if it is missing.
bool reconcile_read_template(Experiment *experiment, char **text);
