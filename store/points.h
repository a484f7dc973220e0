// Metric points.
#pragma once

#include "base/clock.h"
#include "store/rows.h"

typedef struct {
    int64_t trial, sequence, attempt;
    char *metric;
    double value; // NaN for text
    char *text;   // a value that is not a number, or NULL
    int64_t step;
    Micros time;
} PointRow;

void point_row_clear(PointRow *row);
#define AUTO_POINT __attribute__((cleanup(point_row_clear)))

void store_add_point(Store *store, PointRow *row);
// PointRows in the order of their arrival; of every metric if `metric` is NULL.
Rows store_points_of(Store *store, int64_t trial, int64_t attempt, const char *metric);
int64_t store_count_points(Store *store, int64_t trial, int64_t attempt, const char *metric);
