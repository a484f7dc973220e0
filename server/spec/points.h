// Points of an experiment's space, to and from what users read and write. Pure functions.
#pragma once

#include "server/spec/spec.h"

// A Trial's parameterAssignments: [{name, value}] with text values, without inactive parameters. For an architecture
// search, the assignments that Katib gives.
json_t *point_assignments(const ExperimentSpec *spec, const double *point);
// TRIMPOT_PARAMETERS: {name: value}, with numbers for int, double and numeric discrete.
json_t *point_parameters(const ExperimentSpec *spec, const double *point);
// Reads {name: value} into `point`. Each active parameter needs a value of its space, and there may be no others.
// The point must meet spec.where. The error's field is the parameter's name, if one is at fault.
bool point_read(const ExperimentSpec *spec, const json_t *values, double *point, Error *error);

// A point that gives every parameter a value, conditional or not: its least or its greatest. The caller frees it.
double *point_at_end(const ExperimentSpec *spec, bool greatest);
