// A search space, and points in it. A Space is immutable once built, so threads may share it.
//
// A point is one double per parameter, in declared order: the value of an int or double, the position in the list of
// a discrete or categorical, and NaN for a conditional parameter that is inactive.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/map.h"

typedef enum { PARAMETER_DOUBLE, PARAMETER_INT, PARAMETER_DISCRETE, PARAMETER_CATEGORICAL } ParameterType;

typedef enum {
    DISTRIBUTION_UNIFORM,
    DISTRIBUTION_LOG_UNIFORM,
    DISTRIBUTION_NORMAL,
    DISTRIBUTION_LOG_NORMAL,
} Distribution;

// Holds while `parent` is active and has one of the values. The parent may be declared later; there are no cycles.
typedef struct {
    size_t parent, value_count;
    double *values;
} ParentCondition;

typedef struct {
    char *name;
    ParameterType type;
    Distribution distribution;
    double min, max;       // inclusive, for int and double
    double step;           // counted from min; 0 for a continuous double, at least 1 for an int
    size_t choice_count;   // for the list types
    char **choices;        // as spelled, in declared order
    double *choice_values; // for a discrete list that is all numbers, in declared order; otherwise NULL
    Map positions;         // for whoever reads values from text: spelling → its element of `choices`
    ParentCondition *when; // it is active only while all of these hold
    size_t when_count;
} Parameter;

typedef struct Where Where;

typedef struct {
    Parameter *parameters;
    size_t count;
    Where *where; // conditions that a point must meet to be allowed; NULL if there are none
} Space;

// Frees what the space and its parameters point to.
void space_free(Space *space);
// Whether `parameter` applies, given the values of the others in `point`.
bool space_is_active(const Space *space, const double *point, size_t parameter);
// The allowed value nearest to `value`. Steps are exact in decimal: 0.1 + 2 × 0.1 gives 0.3.
double parameter_snap(const Parameter *parameter, double value);
// For an int or a double with a step: how many values it has, and the one that is `steps` above min.
double parameter_step_count(const Parameter *parameter);
double parameter_step_value(const Parameter *parameter, double steps);
// The first condition of `parameter` that does not hold in `point`, whose inactive parents are NaN; NULL if all hold.
const ParentCondition *parameter_unmet_condition(const Parameter *parameter, const double *point);
