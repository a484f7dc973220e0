// Points as they are stored: {name: text} of the active parameters, spelled as the trial gets them. That outlasts any
// change of the space. Pure functions.
#pragma once

#include "server/spec/spec.h"

json_t *stored_point_make(const ExperimentSpec *spec, const double *point);
// Fills `point`, with NaN for what `stored` lacks. A number is taken even if it is out of range. False if the space has
// no place for a value.
bool stored_point_load(const ExperimentSpec *spec, const json_t *stored, double *point);
// As point_assignments and point_parameters.
json_t *stored_point_assignments(const ExperimentSpec *spec, const json_t *stored);
json_t *stored_point_parameters(const ExperimentSpec *spec, const json_t *stored);
