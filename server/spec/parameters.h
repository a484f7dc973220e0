// A manifest's list of parameters: its rules, and the Space that it stands for. Pure functions.
#pragma once

#include "algorithms/space.h"
#include "base/faults.h"
#include "base/json.h"

// Checks a list that has its schema's shape and stands at `field`, dropping repeated list entries from it. Returns a
// copy in which harmless stand-ins replace what is faulty, so that whatever depends on the space can still be checked.
json_t *parameters_check(json_t *parameters, const char *field, Faults *faults);

// A parameter's `when` as a list, however it was written.
json_t *parameter_conditions(const json_t *written);
// For a checked list.
Space parameters_load(const json_t *parameters);
// From such a list: {name: the parameter}, and {name: its default} of those that have one.
json_t *parameters_by_name(const json_t *parameters);
json_t *parameters_defaults(const json_t *parameters);
// The position of the parameter of that name, or -1.
ptrdiff_t space_find(const Space *space, const char *name);
// NULL-terminated. The caller frees the list, whose names are the space's.
const char **space_names(const Space *space);

// A value of a point, as the trial gets it, for the caller to free.
char *parameter_text(const Parameter *parameter, double value);
// The reverse. Numbers match by value, so 0.10 finds the entry 0.1. The error's field is the parameter's name.
bool parameter_read(const Parameter *parameter, const char *text, double *value, Error *error);
