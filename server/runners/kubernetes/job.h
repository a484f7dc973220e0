// One trial's job in the cluster, across the trial's attempts. For the runner's loop.
//
// An attempt is one run of the primary container. When the cluster starts another, in the same pod or a new one, the
// attempt is reported as retried, and the next one adopts the same job. The memo carries that over restarts:
//   path          the job's collection
//   uid, origin   the job that exists, and the attempt that created it
//   stale         the job is to be deleted and created anew
//   pod           the uid of the primary pod, once the attempt has one
//   cluster       its identity (credentials.h)
//   refusals      how often in a row nodes have refused its pods, and in `refusal` why
//   shortages     how often it was evicted from a node that ran short
//   spent         pod uid → how many of its runs earlier attempts stand for
#pragma once

#include "base/map.h"
#include "server/runners/kubernetes/informer.h"
#include "server/runners/kubernetes/log_copy.h"
#include "server/runners/kubernetes/objects.h"

typedef struct Job Job;
typedef struct Cluster Cluster;

struct Cluster {
    const Config *config;
    RunnerHost host;
    Loop *loop;
    Api *api;
    LogCopier copier;
    Map attempts;                                // Run.id → Job, until the attempt's last report
    void (*release)(Cluster *cluster, Job *job); // frees a job that no attempt will follow
};

typedef struct {
    json_t *object; // from pod_slim; NULL if it is known only from the memo
    int64_t list;   // the informer's, when the pod was last seen
    bool gone, hurried;
    bool cut_short;    // it was deleted while it ran and its job had not ended
    bool suspended;    // its job was, before it ended
    LogCopy *peer_log; // see peers.c
    char *disruption;
} Pod;

// A request that changes the cluster, and when to repeat it after a failure.
typedef struct {
    Call *call;
    Micros backoff, not_before;
    char *trouble;
} Effort;

// How the attempt ended, while its logs are completed.
typedef struct {
    bool known;
    RunState state;
    char *message;
    int exit_code; // -1 if there is none
    json_t *job;
    int64_t spent_runs; // of the primary pod, if the job goes on
    bool replaces_job, fetching;
} Ending;

// What the user was last told.
typedef struct {
    bool running;
    char *message;
} Progress;

struct Job {
    Cluster *cluster;
    char *namespace, *name; // in the cluster
    Informer *jobs, *pods_informer;
    int64_t needed_job_list, needed_pod_list; // nothing is decided before these are complete
    LoopTimer *timer;
    Micros timer_due;

    Objects objects;
    json_t *memo;
    bool memo_changed;
    json_t *object; // as last seen; NULL if there is none
    int64_t object_list;
    Map pods;         // by uid
    json_t *warnings; // uid of the job or a pod → the cluster's latest warning about it
    size_t companions_made;
    int conflicts;
    bool may_exist, deleting;
    Effort effort;

    // Of the present attempt:
    const Run *run; // NULL between attempts
    int64_t run_id;
    Progress progress;
    bool stopping;
    Micros grace, stop_time, end_time;
    char *endpoint;
    LogCopy *log;
    ARRAY(LogCopy *) other_logs;
    Buffer peer_names; // as in the file METRICS_LOGS
    Ending ending;
};

Job *job_new(Cluster *cluster, const char *namespace, const char *name, Informer *jobs, Informer *pods);
void job_free(Job *job);
// Takes *objects.
void job_start(Job *job, const Run *run, Objects *objects);
void job_stop(Job *job, Micros grace);

// From the informers. They only take note, and have the job looked at in a later turn of the loop.
void job_see_object(Job *job, json_t *object, bool deleted);
void job_see_pod(Job *job, const json_t *object, bool deleted);
void job_see_warning(Job *job, const json_t *event);
void job_see_state(Job *job);

// The rest is shared by job.c, job_changes.c, attempt.c, peers.c and progress.c.

void job_wake(Job *job, Micros delay);
void job_wake_now(void *job);
// Takes `value`; NULL removes the key.
void job_remember(Job *job, const char *key, json_t *value);
bool job_is_suspended(const Job *job);
// Has both informers list again, as we cannot tell what the cluster holds.
void job_look_again(Job *job);

// Each starts at most one request. The job is woken when that ends.
void job_create(Job *job);
void job_make_companion(Job *job);
void job_delete(Job *job);

// Follows the primary pod. Sets the ending if the cluster has moved on to another run.
void attempt_follow(Job *job);
// True if the job has ended by itself. Sets the ending once its pods' last status is in.
bool attempt_judge(Job *job);
PRINTF_LIKE(3) void attempt_end(Job *job, RunState state, const char *format, ...);
// Completes the logs, and then makes the last report, which may free the job.
void attempt_conclude(Job *job);
void attempt_clear(Job *job);
// Fills in the report's times from the primary container's status.
void attempt_add_times(const Job *job, RunReport *report);
// For RunReport.provenance: the primary pod's node.
json_t *attempt_provenance(const Job *job);

// The pod that the attempt stands for, or NULL.
Pod *attempt_primary_pod(const Job *job);
// Whether earlier attempts stand for all of its runs.
bool attempt_has_spent(const Job *job, const Pod *pod);
// Whether the job's conditions say that it has succeeded or failed.
bool attempt_job_has_ended(const Job *job);

// Follows the logs of the other pods that metrics are read from. True if all of those logs are complete.
bool peers_follow(Job *job);
void peers_clear(Job *job);

void job_report_progress(Job *job);
