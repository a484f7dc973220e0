// A trial's attempts: each is one start of its job, or one hand-out to an outside worker.
#pragma once

#include "base/clock.h"
#include "store/rows.h"

// Stored: only append.
typedef enum { ATTEMPT_RUNNING, ATTEMPT_SUCCEEDED, ATTEMPT_FAILED, ATTEMPT_DISRUPTED, ATTEMPT_STOPPED } AttemptOutcome;

typedef struct {
    int64_t id, trial, number;
    AttemptOutcome outcome;
    Micros start_time, completion_time;
    Micros run_time;  // when it began to run, after any wait in a queue; 0 until then
    double cost_rate; // what a second of running costs: its GPUs, or 1
    double exit_code; // NaN if there is none
    char *primary_log, *message;
    char *problem;         // what its collector could not read, or NULL
    json_t *gpus;          // what it holds, or NULL
    json_t *cursor;        // how far its collector has read
    json_t *memo;          // its runner's
    char *metrics_path;    // the file or folder that its collector reads, or NULL
    bool needs_mark;       // what that path held before the attempt is not yet in `cursor`, so the job has not started
    char *worker;          // the name that its outside worker gave, or NULL
    int64_t lease_seconds; // that its worker asked for, or 0
    json_t *provenance;    // {host, git: {commit, dirty}} as far as they are known, or NULL
} AttemptRow;

void attempt_row_clear(AttemptRow *row);
#define AUTO_ATTEMPT __attribute__((cleanup(attempt_row_clear)))

// Inserts the row if its id is 0.
void store_save_attempt(Store *store, AttemptRow *row);
void store_remove_attempt(Store *store, int64_t id);
// Ends the experiment's running attempts as disrupted, and forgets what their runners noted of any attempt's job.
void store_disown_attempts(Store *store, int64_t experiment, Micros time);
bool store_find_attempt(Store *store, int64_t trial, int64_t number, AttemptRow *row);
// AttemptRows, in order.
Rows store_attempts_of(Store *store, int64_t trial);
