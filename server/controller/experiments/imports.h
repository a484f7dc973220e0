// The `import` command. It waits in `Experiment.imports` while the search is proposing.
#pragma once

#include "server/controller/core/experiment.h"

// Carries out those that have waited.
void imports_apply(Experiment *experiment);
