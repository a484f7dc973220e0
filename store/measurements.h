// Measurements: the values that trials report for their metrics.
#pragma once

#include "base/clock.h"
#include "store/rows.h"

typedef struct {
    int64_t trial, sequence, attempt; // the sequence counts from 1, over all of the trial's attempts
    char *metric;
    double value; // NaN for text
    char *text;   // a value that is not a number, or NULL
    int64_t step;
    Micros time;
    bool same_report; // as the one before it
} MeasurementRow;

void measurement_row_clear(MeasurementRow *row);
#define AUTO_MEASUREMENT __attribute__((cleanup(measurement_row_clear)))

void store_add_measurement(Store *store, MeasurementRow *row);
bool store_get_measurement(Store *store, int64_t trial, int64_t sequence, MeasurementRow *row);
// MeasurementRows in order of sequence.
Rows store_measurements_after(Store *store, int64_t trial, int64_t attempt, int64_t sequence);
Rows store_measurements_of(Store *store, int64_t trial, int64_t attempt, const char *metric);
int64_t store_count_measurements(Store *store, int64_t trial, int64_t attempt, const char *metric);
// Removes up to `most` of the trial's oldest. False if it had none.
bool store_remove_measurements(Store *store, int64_t trial, int64_t most);
void store_remove_measurements_after(Store *store, int64_t trial, int64_t sequence);
