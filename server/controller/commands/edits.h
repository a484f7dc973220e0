// Creating and editing experiments.
#pragma once

#include "server/controller/core/experiment.h"

// Stores an edited spec, which it takes, and queues its new initial trials.
void edit_replace_spec(Experiment *experiment, ExperimentSpec *spec);
