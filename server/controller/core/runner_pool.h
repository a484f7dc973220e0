// The runners that are open. Each is opened when it is first needed.
#pragma once

#include "server/controller/core/state.h"
#include "server/runners/runner.h"

void runner_pool_open(State *state, RunnerHost host);
// Trials keep running.
void runner_pool_close(State *state);
// The state that the runner's functions take.
void *runner_pool_get(State *state, const RunnerType *type, Error *error);
