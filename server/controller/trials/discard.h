// Has runners remove what finished trials left outside their folders, such as jobs in a cluster.
#pragma once

#include "server/controller/core/experiment.h"

void discard_now(Experiment *experiment, const TrialRow *row);
// After the commit, unless the template says `retain`.
void discard_later(Experiment *experiment, int64_t trial);
// For the latest trials, whose discard a crash may have cut short.
void discard_again(Experiment *experiment);
