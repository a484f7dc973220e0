// Notices an open experiment in which nothing runs, for the event Stalled.
#pragma once

#include "server/controller/core/experiment.h"

// After conditions_describe, whose message says what the experiment waits for.
void stalls_check(Experiment *experiment);
