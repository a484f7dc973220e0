// The external runner starts nothing. Its trials wait until an outside worker asks for them.
#include "server/runners/runner.h"

const RunnerType EXTERNAL_RUNNER = {.name = "external", .hands_out = true};
