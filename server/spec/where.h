// An Experiment's `where`: the conditions that its points must meet.
#pragma once

#include "algorithms/space.h"
#include "base/faults.h"
#include "base/json.h"

// Adds the conditions of `list`, which may be NULL, to the space. Those that have errors are left out.
void where_load(Space *space, const json_t *list, Faults *faults);
// Checks the conditions against the parameters, which are sound, and that some point meets them all.
void where_check(const json_t *list, const json_t *parameters, Faults *faults);
