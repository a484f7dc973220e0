// What an attempt's end means for its trial. Pure functions.
#pragma once

#include "server/runners/runner.h"
#include "store/attempts.h"
#include "store/trials.h"

// How an attempt ended, as in a runner's last report. Owns its fields, any of which may be NULL.
typedef struct {
    RunState state;
    json_t *job;
    char *message, *log_tail;
    char *hint;  // the runner's and the collector's: why the objective may not have been read
    Micros time; // 0 for now
} AttemptEnd;

void attempt_end_free(AttemptEnd *end);

typedef struct {
    AttemptOutcome outcome;
    enum { NEXT_SUCCEED, NEXT_FAIL, NEXT_OBEY_STOP, NEXT_ATTEMPT } next;
    bool blames_point;      // for NEXT_FAIL: the job itself ran and failed
    char *reason, *message; // the caller's to free; may be NULL
} Judgement;

// `template` has the conditions that judge the job. `problem` is what the collector could not read, or NULL.
Judgement judge_attempt(const json_t *template, const TrialRow *trial, const AttemptEnd *end, const char *problem);
