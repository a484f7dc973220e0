// The folders that an attempt needs before its runner starts it.
#pragma once

#include "server/spec/trial.h"

// Makes them, and copies `parent_checkpoint`, unless it is NULL, into the launch's checkpoint folder. Slow; repeating
// it is harmless.
bool trial_prepare(const Run *run, const TrialLaunch *launch, const char *parent_checkpoint, Error *error);
