// A Space as the unit cube, where samplers work. Immutable once built.
//
// Each parameter is one axis from 0 to 1, scaled so that a uniform position follows the declared distribution. Each
// allowed value of a stepped or list parameter owns an interval of its axis, and encodes to a position inside it.
// Numeric discrete lists are laid out in ascending order. An inactive parameter is NaN, as in a point.
#pragma once

#include "algorithms/rng.h"
#include "algorithms/space.h"

typedef struct {
    const Parameter *parameter;
    bool categorical; // its values have no order
    double levels;    // how many values it has: 1 for a constant, INFINITY if it is continuous
    // Private.
    double low, high;
    size_t *choice_at, *level_of;
} Axis;

typedef struct {
    const Space *space;
    size_t count;
    Axis *axes;
    size_t *order;    // the parameters, parents before their children
    bool conditional; // some parameter has a condition
    // Private: what the space's `where` depends on, parents first, and how often cube_sample draws those at most.
    size_t *restricted, restricted_count;
    size_t most_draws;
} Cube;

// `space` must outlive the cube.
Cube cube_make(const Space *space);
void cube_free(Cube *cube);

// `value` is as in a point, and not NaN. One outside the bounds is clamped.
double axis_encode(const Axis *axis, double value);
// An allowed value. A position outside the axis is clamped.
double axis_decode(const Axis *axis, double position);
// For an axis that is not continuous, its values numbered from 0 along the axis. A level out of range is clamped.
double axis_level(const Axis *axis, double value);
double axis_value(const Axis *axis, double level);

// Brings a position back onto its axis, as mirrors at both ends would.
static inline double position_reflect(double position) {
    return fabs(remainder(position, 2));
}

// In these three, input and output may be the same array.
void cube_encode(const Cube *cube, const double *point, double *unit);
// Gives a valid point: inactive parameters become NaN, and an active one whose position is NaN takes the middle.
void cube_decode(const Cube *cube, const double *unit, double *point);
// Sets inactive parameters to NaN.
void cube_deactivate(const Cube *cube, double *point);

// Whether the point meets the space's `where`.
bool cube_allows(const Cube *cube, const double *point);
// An allowed point drawn from the declared distributions. False if they are too rare; `point` is then any.
bool cube_sample(const Cube *cube, Rng *rng, double *point);

typedef enum {
    WALK_FOUND,
    WALK_ENDED, // there is no further point
    WALK_LOST,  // there may be one, but too many that are not allowed come first
} Walk;

// Walk through every distinct allowed point, the last parameter changing fastest.
Walk cube_first(const Cube *cube, double *point);
Walk cube_next(const Cube *cube, double *point);
