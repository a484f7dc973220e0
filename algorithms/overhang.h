// Where a value lies that an edit has left outside its parameter's range or list. Pure functions.
#pragma once

#include "algorithms/cube.h"

typedef struct {
    double nearest;  // an allowed value, as in a point
    double overhang; // from that value's position on the axis to the real one, which may be below 0 or above 1
} Stray;

// For an ordered axis. `number` is finite, and is the value itself also for a list.
Stray stray_number(const Axis *axis, double number);
// For a category that is no longer listed, known by a hash. No listed one is nearer than another, so `draw` picks one.
Stray stray_category(const Axis *axis, uint64_t category, uint64_t draw);
