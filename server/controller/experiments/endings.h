// When an experiment ends, and when it starts again.
#pragma once

#include "server/controller/core/experiment.h"

typedef struct {
    const char *type, *reason; // static; NULL while the experiment should go on
    char message[160];
} Ending;

// What ends the experiment as it stands, if its spec were `spec`. The reason that has ended it comes first.
Ending ending_due(const Experiment *experiment, const ExperimentSpec *spec);
// Ends it if it is due to end.
void endings_check(Experiment *experiment);
// After a user's change: restarts a finished experiment that no longer has a reason to end, if its policy allows.
void endings_reconsider(Experiment *experiment);
// Restarts a finished one, whatever its reasons.
void endings_restart(Experiment *experiment);
// Whether a review, the estimate or the search has yet to settle what the endings go by. None of the above decides
// anything meanwhile.
bool endings_are_in_doubt(const Experiment *experiment);
// For an experiment that has just been loaded: restores what its ending implies.
void endings_recall(Experiment *experiment);
