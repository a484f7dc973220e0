// Results that only inform the sampler: imported ones, and those of the experiments that warmStart names.
// For the controller's thread.
#pragma once

#include "server/controller/state.h"

// Carries out the imports that waited for the sampler.
void imports_apply(Experiment *experiment);

bool imports_check_warm_start(Store *store, const ExperimentSpec *spec, Error *error);
// Copies the trials that fit the new experiment's space, so their own experiments may be deleted later.
void imports_warm_start(Experiment *experiment);
