// One attempt, which is one job in the cloud. For the runner's loop. An attempt has one request in flight at most.
//
// The memo is {"jobs": [ID...]}: the jobs of this attempt and of the trial's earlier ones, for `discard`.
#pragma once

#include "base/map.h"
#include "server/runners/pai_dlc/log.h"
#include "server/runners/runner.h"

typedef struct {
    const Config *config;
    RunnerHost host;
    Loop *loop;
    DlcApi *api;
    Micros interval; // between two looks at a job
    Micros delay;    // until the cloud shows what has happened
    Map attempts;    // by Run.id, until the last report
} Cloud;

typedef struct {
    Cloud *cloud;
    const Run *run;
    LoopTimer *timer;
    DlcCall *call;
    int setbacks; // requests that failed in a row
    char *said;   // the last message
    bool said_running;
    bool stopping, hurried;

    // Until there is a job. Times are on the steady clock.
    json_t *submission;
    Micros unsure_until; // a job of its name may turn up until then; 0 if none can
    Micros search_start;
    int page;

    char *job_id;
    json_t *job;       // as last seen
    Micros cloud_time; // then
    json_t *pod;       // the primary one, as last seen with a log
    Micros missing_since, end_seen;
    bool stop_sent, last_pull;
    DlcLog *log, *other_log;
    size_t next_pod; // whose log is fetched once the job has ended
    char *problem;
} DlcAttempt;

// From any thread, and then dlc_attempt_begin on the loop.
DlcAttempt *dlc_attempt_new(Cloud *cloud, const Run *run);
void dlc_attempt_begin(void *argument);
// A `hurried` one does not wait for the end of its log.
void dlc_attempt_stop(DlcAttempt *attempt, bool hurried);
// Makes no report, and leaves the job alone.
void dlc_attempt_free(DlcAttempt *attempt);

// The rest is shared by attempt.c and creation.c.

// Takes the next step after `pause`.
void dlc_attempt_wait(DlcAttempt *attempt, Micros pause);
// Says what went wrong, and waits longer each time.
void dlc_attempt_back_off(DlcAttempt *attempt, const DlcReply *failure);
void dlc_attempt_say(DlcAttempt *attempt, const char *message);
// Whether it was stopped, or its time is up.
bool dlc_attempt_must_end(const DlcAttempt *attempt);
// Each makes the last report and frees the attempt.
void dlc_attempt_conclude(DlcAttempt *attempt);
void dlc_attempt_refuse(DlcAttempt *attempt, const char *why);

// Reads what an earlier process of the service left of the attempt.
void dlc_creation_recall(DlcAttempt *attempt);
// The next step towards a job.
void dlc_creation_step(DlcAttempt *attempt);
