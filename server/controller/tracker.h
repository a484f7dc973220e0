// The status tracker: an experiment's optimum, when it ends, and its conditions. For the controller's thread.
#pragma once

#include "server/controller/state.h"

// The conditions of a new experiment.
json_t *tracker_first_conditions(void);
// Takes in a trial's result. `is_text` if its objective was reported, but never as a number.
void tracker_count_result(Experiment *experiment, const TrialRow *row, bool is_text);

typedef struct {
    const char *type, *reason; // static; NULL while the experiment should go on
    char message[160];
} Ending;

// What ends the experiment as it stands, if its spec were `spec`. The reason that has ended it comes first.
Ending tracker_ending(const Experiment *experiment, const ExperimentSpec *spec);
// Ends it if it is due to end.
void tracker_check_end(Experiment *experiment);
// After a user's change: restarts a finished experiment that no longer has a reason to end, if its policy allows.
void tracker_reconsider(Experiment *experiment);
// Makes an unfinished experiment's Running condition say what it is doing.
void tracker_describe(Experiment *experiment);
