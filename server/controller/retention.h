// keepBestTrials: removes the folders of finished trials that are not among the best. Their logs and results stay.
// For the controller's thread.
#pragma once

#include "server/controller/state.h"

void retention_apply(Experiment *experiment);
