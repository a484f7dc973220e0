// spec.objective: its rules, and the metrics that it declares. Pure functions.
#pragma once

#include "server/spec/spec.h"

// Katib's clients expect every metric's strategy in the stored spec, where one that was filled in looks like one that
// was chosen. This annotation lists, as JSON, the metrics that rank nothing and whose strategy was filled in.
#define DEFAULTED_ANNOTATION "trimpot/default-strategies"

// For an Experiment whose objective has its schema's shape. Gives each metric a strategy. Fields are the Experiment's.
void objective_check(json_t *manifest, Faults *faults);
// Fills the spec's metrics, objectives, constraints and goal. What is missing or faulty is passed over.
void objective_load(ExperimentSpec *spec, const json_t *objective);
