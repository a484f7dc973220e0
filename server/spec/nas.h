// Architecture search: spec.nasConfig as a Space, and its points as the assignments that Katib's trials expect.
// Pure functions.
#pragma once

#include "server/spec/spec.h"

// For a nasConfig that has its schema's shape, with nothing missing. Fields are the Experiment's.
void nas_check(json_t *nas, const char *algorithm, const Limits *limits, Faults *faults);
// Fills the spec's space, operations and layer count from a checked nasConfig.
void nas_load(ExperimentSpec *spec, const json_t *nas);
// {name: text}: architecture and nn_config for enas; algorithm-settings, search-space and num-layers for darts.
json_t *nas_assignments(const ExperimentSpec *spec, const double *point);
