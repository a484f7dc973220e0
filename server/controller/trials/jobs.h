// Attempts that a runner runs. One is committed, has its folders prepared, runs while its collector follows it, is
// drained of its last measurements, and is judged.
#pragma once

#include "server/controller/trials/attempts.h"

// Start and stop the threads that jobs need. Trials keep running.
bool jobs_open(State *state, Error *error);
void jobs_close(State *state);
// After jobs_close, once all attempts are unloaded.
void jobs_free(struct Jobs *jobs);

// Starts an attempt of a trial whose launch is prepared, holding `gpus` (borrowed; may be NULL) until it has ended.
void job_begin(Trial *trial, json_t *gpus);
// Takes the fields of a stored attempt, whose job may be running.
void job_adopt(Trial *trial, AttemptRow *row);
Collection *jobs_collection(const State *state);
