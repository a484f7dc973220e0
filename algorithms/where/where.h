// Conditions that a point must meet, written in a subset of CEL. Immutable once built, so threads may share it.
//
// Unlike CEL's, all numbers are of one type, so 3 / 2 is 1.5. A condition that needs an inactive parameter holds, and
// one that divides by zero does not.
#pragma once

#include "algorithms/space.h"
#include "base/faults.h"

enum { WHERE_LONGEST = 4096 }; // bytes in one condition

// Adds a condition to space->where, unless it has an error. Faults are given `field`, and name their column.
void where_add(Space *space, const char *text, const char *field, Faults *faults);
void where_free(Where *where);

// In these, `where` may be NULL, for no conditions.
// The text of the first condition that the point breaks, or NULL. If a point breaks one while some of its parameters
// are NaN, it does so whatever their values.
const char *where_broken(const Where *where, const double *point);
// Whether some condition names the parameter.
bool where_names(const Where *where, size_t parameter);
// How many operations judging a point can take.
size_t where_size(const Where *where);
