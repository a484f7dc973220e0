// What an attempt's end means for its trial. Changes nothing; reads the end of the attempt's log.
#pragma once

#include "server/runners/runner.h"
#include "store/attempts.h"
#include "store/trials.h"

// The runner's last report, and the collector's hint. Owns its fields.
typedef struct {
    RunState state;
    json_t *job;
    char *message, *hint;
} AttemptEnd;

void attempt_end_free(AttemptEnd *end);

typedef struct {
    AttemptOutcome outcome;
    enum { NEXT_SUCCEED, NEXT_FAIL, NEXT_OBEY_STOP, NEXT_ATTEMPT } next;
    bool blames_point;      // for NEXT_FAIL: the job itself ran and failed
    char *reason, *message; // the caller's to free; may be NULL
} Judgement;

// `problem` is what the collector could not read, or NULL.
Judgement judge_attempt(const Run *run, const AttemptEnd *end, Stop stop, const char *problem);
