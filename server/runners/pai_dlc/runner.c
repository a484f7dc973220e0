// The pai-dlc runner: one job in Alibaba Cloud's Deep Learning Containers for each attempt. One thread serves them all,
// and polls, since the API has no watches.
#include <semaphore.h>
#include <sys/param.h>
#include <time.h>

#include "base/log.h"
#include "base/text.h"
#include "server/runners/pai_dlc/attempt.h"
#include "server/runners/pai_dlc/submission.h"

enum { DELETION_TRIES = 8, CLOSING_SECONDS = 5 };

typedef struct {
    Cloud cloud;
    Map deletions; // by the job's id
    bool closing;
    sem_t deletions_done;
} Runner;

typedef struct {
    Runner *runner;
    char *job;
    int tries;
    DlcCall *call;
    LoopTimer *timer;
} Deletion;

typedef struct {
    Runner *runner;
    int64_t id;
    bool hurried;
} Stop;

static void end_deletion(Deletion *deletion) {
    Runner *runner = deletion->runner;
    map_remove(&runner->deletions, TEXT_KEY(deletion->job));
    dlc_cancel(&deletion->call);
    loop_cancel_timer(runner->cloud.loop, &deletion->timer);
    free(deletion->job);
    free(deletion);
    if (runner->closing && !runner->deletions.count)
        sem_post(&runner->deletions_done);
}

static void delete_job(void *argument);

static void on_deleted(void *argument, const DlcReply *reply) {
    Deletion *deletion = argument;
    const Cloud *cloud = &deletion->runner->cloud;
    bool gone = reply->outcome == DLC_DONE || reply->outcome == DLC_MISSING;
    if (!gone && ++deletion->tries < DELETION_TRIES) {
        loop_set_timer(cloud->loop, &deletion->timer, cloud->interval << deletion->tries, delete_job, deletion);
        return;
    }
    if (!gone)
        log_write(LOG_WARNING, deletion->job, "the job was not deleted: %s", reply->trouble);
    end_deletion(deletion);
}

static void delete_job(void *argument) {
    Deletion *deletion = argument;
    AUTO_FREE char *path = dlc_job_path(deletion->job, "");
    dlc_call(deletion->runner->cloud.api, &deletion->call,
             &(DlcRequest){"DeleteJob", "DELETE", path, .done = on_deleted, .argument = deletion});
}

static void begin_deletion(void *argument) {
    Deletion *deletion = argument;
    Deletion *earlier = map_get(&deletion->runner->deletions, TEXT_KEY(deletion->job));
    if (earlier)
        end_deletion(earlier);
    map_put(&deletion->runner->deletions, TEXT_KEY(deletion->job), deletion);
    delete_job(deletion);
}

static void discard(void *state, const char *namespace, const char *trial, const json_t *memo) {
    Runner *runner = state;
    size_t i;
    json_t *id;
    json_array_foreach (doc_get(memo, "jobs"), i, id)
        loop_post(runner->cloud.loop, begin_deletion,
                  memory_copy(&(Deletion){runner, text_copy(json_string_value(id))}, sizeof(Deletion)));
}

static void start(void *state, const Run *run) {
    Cloud *cloud = &((Runner *)state)->cloud;
    loop_post(cloud->loop, dlc_attempt_begin, dlc_attempt_new(cloud, run));
}

static void begin_stop(void *argument) {
    AUTO_FREE Stop *stop = argument;
    DlcAttempt *attempt = map_get(&stop->runner->cloud.attempts, ID_KEY(stop->id));
    if (attempt)
        dlc_attempt_stop(attempt, stop->hurried);
}

// The grace period is the cloud's. A short one is asked for when nothing of the attempt will be kept.
static void stop(void *state, int64_t id, Micros grace) {
    Runner *runner = state;
    loop_post(runner->cloud.loop, begin_stop, memory_copy(&(Stop){runner, id, grace >= 0}, sizeof(Stop)));
}

static Micros setting(const Config *config, const char *path) {
    double seconds = json_number_value(doc_get(config->document, path));
    return (Micros)(MIN(MAX(seconds, 0.05), 3600) * SECOND);
}

static void *open_runner(const Config *config, RunnerHost host, Error *error) {
    Loop *loop = loop_start("pai-dlc", NULL, NULL, error);
    DlcApi *api = loop ? dlc_api_new(config, loop, error) : NULL;
    if (!api) {
        if (loop)
            loop_stop(loop);
        return NULL;
    }
    Runner *runner = NEW(Runner);
    runner->cloud =
        (Cloud){config, host, loop, api, setting(config, "paiDlc.pollSeconds"), setting(config, "paiDlc.delaySeconds")};
    sem_init(&runner->deletions_done, 0, 0);
    return runner;
}

static void begin_closing(void *argument) {
    Runner *runner = argument;
    map_each (entry, &runner->cloud.attempts)
        dlc_attempt_free(entry->value);
    runner->closing = true;
    if (!runner->deletions.count)
        sem_post(&runner->deletions_done);
}

static void finish_closing(void *argument) {
    Runner *runner = argument;
    map_each (entry, &runner->deletions)
        end_deletion(entry->value);
    dlc_api_free(runner->cloud.api);
}

// The deletions of the last trials' jobs get a moment, since `trimpot run` ends right after them.
static void close_runner(void *state) {
    AUTO_FREE Runner *runner = state;
    loop_post(runner->cloud.loop, begin_closing, runner);
    sem_timedwait(&runner->deletions_done, &(struct timespec){time(NULL) + CLOSING_SECONDS});
    loop_call(runner->cloud.loop, finish_closing, runner);
    loop_stop(runner->cloud.loop);
    map_free(&runner->cloud.attempts);
    map_free(&runner->deletions);
    sem_destroy(&runner->deletions_done);
}

const RunnerType PAI_DLC_RUNNER = {.name = "pai-dlc",
                                   .needs_plan = true,
                                   .native_kind = DLC_KIND,
                                   .output_only = true,
                                   .check = dlc_submission_check,
                                   .open = open_runner,
                                   .start = start,
                                   .stop = stop,
                                   .discard = discard,
                                   .close = close_runner};
