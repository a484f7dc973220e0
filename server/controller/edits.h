// Creating and editing experiments. For the controller's thread.
#pragma once

#include "server/controller/state.h"

// Stores an edited spec, which it takes, and queues its new initial trials.
void edit_replace_spec(Experiment *experiment, ExperimentSpec *spec);
