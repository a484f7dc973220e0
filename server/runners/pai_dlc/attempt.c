// Follows an attempt's job: look at it, stop it if need be, copy its log, and wait. Once it has ended and its log has
// been quiet for the cloud's delay, the other nodes' logs are fetched and the result is reported.
#include "server/runners/pai_dlc/attempt.h"

#include <sys/param.h>

#include "base/text.h"
#include "server/runners/log_tail.h"
#include "server/runners/pai_dlc/status.h"
#include "server/runners/pai_dlc/submission.h"
#include "trialgen/kind.h"

enum { MOST_DOUBLINGS = 4, MOST_OTHER_LOGS = 64 };

static const Micros LONGEST_PAUSE = 600 * SECOND, BEFORE_CREATION = 60 * SECOND;

DlcAttempt *dlc_attempt_new(Cloud *cloud, const Run *run) {
    return memory_copy(&(DlcAttempt){cloud, run}, sizeof(DlcAttempt));
}

void dlc_attempt_free(DlcAttempt *attempt) {
    map_remove(&attempt->cloud->attempts, ID_KEY(attempt->run->id));
    loop_cancel_timer(attempt->cloud->loop, &attempt->timer);
    dlc_cancel(&attempt->call);
    dlc_log_free(attempt->log);
    dlc_log_free(attempt->other_log);
    json_decref(attempt->submission);
    json_decref(attempt->job);
    json_decref(attempt->pod);
    free(attempt->said);
    free(attempt->job_id);
    free(attempt->problem);
    free(attempt);
}

static json_t *memo_of(const DlcAttempt *attempt) {
    json_t *jobs = json_array(), *id;
    size_t i;
    json_array_foreach (doc_get(attempt->run->memo, "jobs"), i, id)
        if (!text_equal(json_string_value(id), attempt->job_id))
            json_array_append_new(jobs, json_deep_copy(id));
    json_array_append_new(jobs, doc_string(attempt->job_id));
    return json_pack("{so}", "jobs", jobs);
}

static void say(DlcAttempt *attempt, bool running, const char *message) {
    if (running == attempt->said_running && text_equal(message, attempt->said))
        return;
    attempt->said_running = running;
    text_assign(&attempt->said, message);
    json_auto_t *memo = memo_of(attempt), *text = doc_string(message);
    RunnerHost host = attempt->cloud->host;
    host.report(host.context,
                &(RunReport){attempt->run->id, running ? RUN_RUNNING : RUN_WAITING, json_string_value(text),
                             .memo = memo, .start_time = dlc_time(attempt->job, "GmtRunningTime")});
}

void dlc_attempt_say(DlcAttempt *attempt, const char *message) {
    say(attempt, dlc_phase(attempt->job) != DLC_PREPARING, message);
}

static void finish(DlcAttempt *attempt, RunReport report) {
    json_auto_t *memo = memo_of(attempt), *message = doc_string(report.message);
    AUTO_FREE char *problem = TAKE(attempt->problem);
    RunnerHost host = attempt->cloud->host;
    report.id = attempt->run->id;
    report.message = json_string_value(message);
    report.memo = memo;
    report.problem = problem;
    report.start_time = dlc_time(attempt->job, "GmtRunningTime");
    report.end_time = report.start_time ? dlc_time(attempt->job, "GmtFinishTime") : 0;
    dlc_attempt_free(attempt); // the Run is not ours once the report is made
    host.report(host.context, &report);
}

void dlc_attempt_refuse(DlcAttempt *attempt, const char *why) {
    finish(attempt, (RunReport){.state = RUN_REFUSED, .message = why});
}

static bool is_overdue(const DlcAttempt *attempt) {
    Micros deadline = dlc_submission_deadline(attempt->run);
    return deadline && clock_now() >= deadline;
}

bool dlc_attempt_must_end(const DlcAttempt *attempt) {
    return attempt->stopping || is_overdue(attempt);
}

void dlc_attempt_conclude(DlcAttempt *attempt) {
    const Run *run = attempt->run;
    DlcPhase phase = dlc_phase(attempt->job);
    bool failed_by_itself = phase == DLC_FAILED && !text_equal(doc_text(attempt->job, "Status"), "Stopped");
    bool cut_short = phase != DLC_SUCCEEDED && (!failed_by_itself || attempt->stop_sent);
    AUTO_FREE char *message = phase >= DLC_SUCCEEDED ? dlc_describe(attempt->job)
                              : attempt->job_id      ? text_format("PAI-DLC job %s was deleted", attempt->job_id)
                                                     : NULL;
    if (cut_short && attempt->stopping) {
        finish(attempt, (RunReport){.state = RUN_STOPPED});
        return;
    }
    if (phase == DLC_FAILED && dlc_was_reclaimed(attempt->job) && !is_overdue(attempt)) {
        AUTO_FREE char *why = text_format("A node was reclaimed; %s", message);
        finish(attempt, (RunReport){.state = RUN_DISRUPTED, .message = why});
        return;
    }
    JobOutcome outcome = {JOB_FAILED, message, run->first_start, clock_now(), run->failures + 1};
    if (phase == DLC_SUCCEEDED)
        outcome = (JobOutcome){JOB_SUCCEEDED, NULL, outcome.start, outcome.end, run->failures};
    else if (cut_short && is_overdue(attempt))
        outcome = (JobOutcome){JOB_DEADLINE_EXCEEDED, NULL, outcome.start, outcome.end, outcome.failures};
    AUTO_FREE char *last_lines = log_tail_for_report(run->attempt_folder, run->primary_log);
    json_auto_t *job = kind_with_status(run->job, &outcome), *tail = doc_string(last_lines);
    int code = phase == DLC_SUCCEEDED ? 0 : dlc_submission_exit_code(run, last_lines);
    bool retries = failed_by_itself && !is_overdue(attempt) &&
                   plan_retries(run->plan, run->plan->primary_replica, code, run->failures);
    finish(attempt, (RunReport){.state = retries ? RUN_RETRY : RUN_ENDED,
                                .message = outcome.message,
                                .job = job,
                                .has_exit_code = code >= 0,
                                .exit_code = code,
                                .log_tail = json_string_value(tail)});
}

static void step(void *argument);

void dlc_attempt_wait(DlcAttempt *attempt, Micros pause) {
    loop_set_timer(attempt->cloud->loop, &attempt->timer, pause, step, attempt);
}

void dlc_attempt_back_off(DlcAttempt *attempt, const DlcReply *failure) {
    if (failure->trouble)
        dlc_attempt_say(attempt, failure->trouble);
    Micros pause = attempt->cloud->interval << MIN(attempt->setbacks, MOST_DOUBLINGS);
    attempt->setbacks++;
    pause += pause * (attempt->run->id % 8) / 16; // attempts that were throttled together come back apart
    dlc_attempt_wait(attempt, MIN(MAX(pause, failure->retry_after), LONGEST_PAUSE));
}

static DlcLog *open_log(DlcAttempt *attempt, const char *name, void (*pulled)(void *, const DlcReply *)) {
    const Cloud *cloud = attempt->cloud;
    Micros created = dlc_time(attempt->job, "GmtCreateTime") ?: attempt->run->first_start;
    return dlc_log_new(&(DlcLogSource){cloud->api, attempt->run->attempt_folder, name, attempt->job_id,
                                       created - BEFORE_CREATION, cloud->delay, pulled, attempt});
}

static bool may_pass(const DlcReply *failure) {
    return failure && failure->outcome != DLC_MISSING && failure->outcome != DLC_REFUSED;
}

// No result depends on these, so each gets one try.
static void fetch_other_logs(void *argument, const DlcReply *failure) {
    DlcAttempt *attempt = argument;
    const json_t *pods = doc_get(attempt->job, "Pods");
    dlc_log_free(TAKE(attempt->other_log));
    while (attempt->next_pod < MIN(json_array_size(pods), MOST_OTHER_LOGS) && !attempt->hurried) {
        const json_t *pod = json_array_get(pods, attempt->next_pod++);
        if (pod == dlc_primary_pod(attempt->job) || !dlc_pod_has_log(pod))
            continue;
        // The cloud makes the first Worker the Master of a job that has none, and numbers the others from 0.
        AUTO_FREE char *name = dlc_pod_log_name(attempt->job, pod);
        AUTO_FREE char *unique = text_format("%s%s", text_equal(name, attempt->run->primary_log) ? "other-" : "", name);
        attempt->other_log = open_log(attempt, unique, fetch_other_logs);
        dlc_log_pull(attempt->other_log, pod, attempt->cloud_time, true);
        return;
    }
    dlc_attempt_conclude(attempt);
}

static void on_pulled(void *argument, const DlcReply *failure) {
    DlcAttempt *attempt = argument;
    if (may_pass(failure)) {
        dlc_attempt_back_off(attempt, failure);
        return;
    }
    attempt->setbacks = 0;
    AUTO_FREE char *message = dlc_describe(attempt->job);
    dlc_attempt_say(attempt, failure && failure->outcome == DLC_REFUSED ? failure->trouble : message);
    if (!attempt->last_pull || (attempt->log && dlc_log_grown(attempt->log) > attempt->end_seen)) {
        dlc_attempt_wait(attempt, attempt->cloud->interval);
        return;
    }
    if (failure)
        text_assign(&attempt->problem, failure->trouble);
    else if (attempt->log && dlc_log_has_gap(attempt->log))
        text_assign(&attempt->problem, "the job printed more lines in one second than PAI-DLC gives");
    fetch_other_logs(attempt, NULL);
}

static void pull_log(DlcAttempt *attempt) {
    const json_t *pod = dlc_primary_pod(attempt->job);
    if (attempt->end_seen && attempt->log)
        attempt->end_seen = MAX(attempt->end_seen, dlc_log_grown(attempt->log));
    attempt->last_pull = attempt->end_seen && clock_steady() >= attempt->end_seen + attempt->cloud->delay;
    if (dlc_pod_has_log(pod)) {
        json_decref(attempt->pod);
        attempt->pod = json_incref((json_t *)pod);
    }
    if (!attempt->pod) {
        on_pulled(attempt, NULL);
        return;
    }
    attempt->log = attempt->log ?: open_log(attempt, attempt->run->primary_log, on_pulled);
    dlc_log_pull(attempt->log, attempt->pod, attempt->cloud_time, attempt->last_pull);
}

// A job that ends meanwhile may refuse the stop, so whatever the answer, the job is looked at again.
static void on_stopped(void *argument, const DlcReply *reply) {
    DlcAttempt *attempt = argument;
    attempt->stop_sent = reply->outcome == DLC_DONE;
    if (attempt->stop_sent)
        pull_log(attempt);
    else
        dlc_attempt_back_off(attempt, reply);
}

// A new job may not be readable at once.
static void on_missing(DlcAttempt *attempt) {
    attempt->missing_since = attempt->missing_since ?: clock_steady();
    if (clock_steady() < attempt->missing_since + attempt->cloud->delay)
        dlc_attempt_wait(attempt, attempt->cloud->interval);
    else
        dlc_attempt_conclude(attempt);
}

static void on_job(void *argument, const DlcReply *reply) {
    DlcAttempt *attempt = argument;
    if (reply->outcome == DLC_MISSING) {
        on_missing(attempt);
        return;
    }
    if (reply->outcome != DLC_DONE) {
        dlc_attempt_back_off(attempt, reply);
        return;
    }
    json_decref(attempt->job);
    attempt->job = json_incref((json_t *)reply->body);
    attempt->cloud_time = reply->time;
    attempt->missing_since = 0;
    bool ended = dlc_phase(attempt->job) >= DLC_SUCCEEDED;
    attempt->end_seen = ended ? attempt->end_seen ?: clock_steady() : 0;
    if (ended && attempt->hurried) {
        dlc_attempt_conclude(attempt);
    } else if (!ended && !attempt->stop_sent && dlc_attempt_must_end(attempt)) {
        AUTO_FREE char *path = dlc_job_path(attempt->job_id, "/stop");
        dlc_call(attempt->cloud->api, &attempt->call,
                 &(DlcRequest){"StopJob", "POST", path, .done = on_stopped, .argument = attempt});
    } else {
        if (dlc_phase(attempt->job) == DLC_RUNNING && !attempt->said_running) { // before its first metrics
            AUTO_FREE char *message = dlc_describe(attempt->job);
            dlc_attempt_say(attempt, message);
        }
        pull_log(attempt);
    }
}

static void step(void *argument) {
    DlcAttempt *attempt = argument;
    if (!attempt->job_id) {
        dlc_creation_step(attempt);
        return;
    }
    AUTO_FREE char *path = dlc_job_path(attempt->job_id, "");
    dlc_call(attempt->cloud->api, &attempt->call,
             &(DlcRequest){"GetJob", "GET", path, .done = on_job, .argument = attempt});
}

void dlc_attempt_begin(void *argument) {
    DlcAttempt *attempt = argument;
    map_put(&attempt->cloud->attempts, ID_KEY(attempt->run->id), attempt);
    dlc_creation_recall(attempt);
    dlc_attempt_wait(attempt, 0);
}

void dlc_attempt_stop(DlcAttempt *attempt, bool hurried) {
    if (!attempt->stopping && attempt->timer)
        dlc_attempt_wait(attempt, 0);
    attempt->stopping = true;
    attempt->hurried |= hurried;
}
