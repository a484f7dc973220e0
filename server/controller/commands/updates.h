// Edits of an experiment's manifest.
#pragma once

#include "server/controller/core/experiment.h"

// Takes `spec`, which differs from the experiment's only in ways that no trial can stand against.
void update_replace_spec(Experiment *experiment, ExperimentSpec *spec);
// Queues the initial trials that `before`, an earlier manifest or NULL, did not have.
void update_queue_initial_trials(Experiment *experiment, const json_t *before);
// Lets it start trials in a service that runs only what was submitted to it.
void update_mark_submitted(Experiment *experiment, const Caller *caller);
