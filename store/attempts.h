// A trial's attempts: each is one start of its job.
#pragma once

#include "base/clock.h"
#include "store/rows.h"

// Stored: only append.
typedef enum { ATTEMPT_RUNNING, ATTEMPT_SUCCEEDED, ATTEMPT_FAILED, ATTEMPT_DISRUPTED, ATTEMPT_STOPPED } AttemptOutcome;

typedef struct {
    int64_t id, trial, number;
    AttemptOutcome outcome;
    Micros start_time, completion_time;
    double exit_code; // NaN if there is none
    char *primary_log, *message;
    char *problem;  // what its collector could not read, or NULL
    json_t *gpus;   // what it holds, or NULL
    json_t *cursor; // how far its collector has read
    json_t *memo;   // its runner's
} AttemptRow;

void attempt_row_clear(AttemptRow *row);
#define AUTO_ATTEMPT __attribute__((cleanup(attempt_row_clear)))

// Inserts the row if its id is 0.
void store_save_attempt(Store *store, AttemptRow *row);
bool store_find_attempt(Store *store, int64_t trial, int64_t number, AttemptRow *row);
// AttemptRows, in order.
Rows store_attempts_of(Store *store, int64_t trial);
