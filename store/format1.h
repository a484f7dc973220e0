// What format 1 stored differently, for a StoreConversion alone. Until it has been converted, a row has no parameters.
#pragma once

#include "store/experiments.h"

typedef struct {
    int64_t id;
    Blob point; // a list of numbers: for each parameter in order its value, its position in the list, or NaN
    Blob note;  // the sampler's raw struct; a queued point has none
    json_t *parameters;
    int64_t seed;
} Format1Point;

// The id of the first experiment after that one, deleted or not; 0 at the end.
int64_t store_next_experiment(Store *store, int64_t id);
// These find the first one after `row`, which starts from all zeros and is left so at the end.
bool store_next_format1_trial(Store *store, int64_t experiment, Format1Point *row);
bool store_next_format1_queued(Store *store, int64_t experiment, Format1Point *row);
// These write all but the point.
void store_convert_trial(Store *store, const Format1Point *row);
void store_convert_queued(Store *store, const Format1Point *row);
// Gives hand-outs the attempt rows that they lacked, and each attempt the time at which it began to run.
void store_convert_attempts(Store *store);
