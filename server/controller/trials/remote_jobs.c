// The attempt's row has {"reports": N} as its cursor, and {"keptFiles": true} as its memo if the worker could not
// upload all of them.
#include "server/controller/trials/remote_jobs.h"

#include <math.h>
#include <sys/param.h>

#include "base/text.h"
#include "server/controller/trials/handouts.h"
#include "server/controller/trials/launch.h"
#include "server/controller/trials/pacing.h"
#include "server/controller/trials/results.h"
#include "server/runners/ending.h"
#include "server/runners/gpus.h"
#include "server/views/objects.h"
#include "trialgen/references.h"
#include "trialgen/render.h"

enum { DEFAULT_LEASE_SECONDS = 60, LARGEST_PIECE = 1 << 20, LONGEST_TEXT = 4096 };

typedef struct {
    Attempt attempt;
    Micros stop_time; // by clock_steady: when the worker is to signal the job; 0 while it is not to
} RemoteJob;

// The worker hears of it in the answer to its next report.
static void stop(Attempt *attempt) {
    RemoteJob *job = (RemoteJob *)attempt;
    const Trial *trial = attempt->trial;
    if (trial->experiment->row.deleted)
        attempt_close(attempt, (Judgement){ATTEMPT_STOPPED, NEXT_OBEY_STOP}, 0, NULL);
    else if (trial->row.stop != STOP_EARLY_TOLD)
        job->stop_time = clock_steady();
    else if (!job->stop_time)
        job->stop_time = clock_steady() + TIME_TO_OBEY;
}

static const AttemptType remote_job_type = {.stop = stop, .leased = true};

bool attempt_is_remote_job(const Attempt *attempt) {
    return attempt && attempt->type == &remote_job_type;
}

static json_t *cursor_at(int64_t reports) {
    return json_pack("{s:I}", "reports", (json_int_t)reports);
}

bool remote_job_begin(Trial *trial, const char *worker, int64_t lease_seconds, Error *error) {
    Experiment *experiment = trial->experiment;
    if (!launch_prepare(trial, error)) {
        if (error->code != ERROR_UNAVAILABLE) {
            trial_finish(trial, TRIAL_FAILED, OUTCOME_ABANDONED, error->message);
            return false;
        }
        trial_set_state(trial, TRIAL_PENDING, error->message);
        trial->lack = LACK_DOCUMENT;
        return false;
    }
    const TrialLaunch *launch = &trial->launch;
    int64_t usual = experiment->spec->lease_seconds > 0 ? experiment->spec->lease_seconds : DEFAULT_LEASE_SECONDS;
    RemoteJob *job = NEW(RemoteJob);
    job->attempt = (Attempt){&remote_job_type,
                             trial,
                             {.run_time = clock_now(),
                              .cost_rate = launch->plan ? fmax(1, gpus_wanted(launch->plan)) : 1,
                              .primary_log = text_copy(launch->primary_log),
                              .cursor = cursor_at(0),
                              .worker = text_copy(worker),
                              .lease_seconds = lease_seconds ?: usual}};
    attempt_begin(&job->attempt);
    trial->may_have_files = true;
    if (!trial->row.job_start_time)
        trial->row.job_start_time = clock_now();
    trial_set_state(trial, TRIAL_RUNNING, NULL);
    handout_renew_lease(&job->attempt);
    pacing_note_start(experiment);
    return true;
}

bool remote_job_adopt(Trial *trial, AttemptRow *row) {
    if (!row->cursor)
        return false;
    RemoteJob *job = NEW(RemoteJob);
    *job = (RemoteJob){{&remote_job_type, trial, *row}, trial->row.stop == STOP_NONE ? 0 : clock_steady()};
    *row = (AttemptRow){0};
    attempt_adopt(&job->attempt);
    handout_renew_lease(&job->attempt);
    return true;
}

// The trial's own plan has its references resolved, and lacks a Custom collector's container.
static json_t *gather_references(const Trial *trial) {
    const json_t *spec = doc_get(trial_job_spec(trial)->manifest, "spec");
    const json_t *collector = doc_get(spec, "metricsCollectorSpec.collector.customCollector");
    AUTO_FAULTS Faults faults = {0}; // the worker meets them too, and says so
    Plan *plan =
        kind_lower(trial->job, doc_get(spec, "trialTemplate"), trial->experiment->state->config->document, &faults);
    if (!plan)
        return json_object();
    if (collector)
        render_add_collector(plan, collector, &faults);
    json_t *references = plan_gather_references(plan, launch_look_up, trial->experiment);
    plan_free(plan);
    return references;
}

static json_t *describe_parent(const Trial *trial) {
    Store *store = trial->experiment->state->store;
    AUTO_TRIAL TrialRow parent = {0};
    AUTO_ATTEMPT AttemptRow last = {0};
    if (!trial->row.parent || !store_get_trial(store, trial->row.parent, &parent) || !parent.name)
        return NULL;
    bool kept = store_find_attempt(store, parent.id, parent.attempt, &last) && doc_get(last.memo, "keptFiles");
    return json_pack("{s:s, s:s*}", "trial", parent.name, "keptBy", kept ? last.worker : NULL);
}

json_t *remote_job_describe(const Attempt *attempt) {
    const Trial *trial = attempt->trial;
    const TrialRow *row = &trial->row;
    const Experiment *experiment = trial->experiment;
    const State *state = experiment->state;
    AUTO_FREE char *token =
        tokens_for_attempt(state->options->tokens, experiment->row.namespace, row->name, row->attempt);
    json_auto_t *metadata = object_trial_metadata(&(Subject){&experiment->row, NULL, experiment->spec}, row);
    json_t *launch = json_pack("{s:s, s:s, s:I, s:I, s:f, s:I, s:o, s:O, s:O, s:s, s:o, s:s, s:o*, s:I, s:I}", "trial",
                               row->name, "trialUid", row->uid,                                            //
                               "attempt", (json_int_t)row->attempt, "failures", (json_int_t)row->failures, //
                               "elapsedSeconds", (double)(clock_now() - row->job_start_time) / SECOND, "seed",
                               (json_int_t)row->seed,                                                                //
                               "parameters", json_deep_copy(row->parameters), "labels", doc_get(metadata, "labels"), //
                               "experiment", trial_job_spec(trial)->manifest, "experimentUid", experiment->row.uid,  //
                               "job", json_deep_copy(trial->job), "token", token, "parent", describe_parent(trial),  //
                               "leaseSeconds", (json_int_t)attempt->row.lease_seconds,                               //
                               "pieceBytes", (json_int_t)MIN(state->config->limits.document.bytes, LARGEST_PIECE));
    json_object_update_new(launch, gather_references(trial));
    return launch;
}

int64_t remote_job_reports(const Attempt *attempt) {
    return doc_integer(attempt->row.cursor, "reports", 0);
}

// For the caller to free; NULL for NULL.
static char *shortened(const char *text) {
    json_auto_t *valid = text ? doc_string_of(text, strnlen(text, LONGEST_TEXT)) : NULL;
    return text_copy(json_string_value(valid));
}

bool remote_job_hear(Attempt *attempt, int64_t reports, const char *waiting) {
    const RemoteJob *job = (RemoteJob *)attempt;
    if (reports > remote_job_reports(attempt)) {
        json_decref(attempt->row.cursor);
        attempt->row.cursor = cursor_at(reports);
        attempt_save(attempt);
    }
    AUTO_FREE char *message = shortened(waiting);
    if (attempt->trial->row.stop == STOP_NONE)
        trial_set_state(attempt->trial, TRIAL_RUNNING, message);
    return job->stop_time && clock_steady() >= job->stop_time;
}

static Micros span(const json_t *seconds) {
    return (Micros)(fmin(fmax(json_number_value(seconds), 0), INT32_MAX) * SECOND);
}

// The worker gives spans and no times, since its clock may differ from ours.
static AttemptEnd read_end(Attempt *attempt, const json_t *ended) {
    AttemptRow *row = &attempt->row;
    AttemptEnd end = {text_index(doc_text(ended, "state"), run_state_names),
                      json_copy(attempt->trial->job),
                      shortened(doc_text(ended, "message")),
                      shortened(doc_text(ended, "logTail")),
                      shortened(doc_text(ended, "hint")),
                      clock_now() - span(doc_get(ended, "secondsAgo"))};
    json_object_set(end.job, "status", doc_get(ended, "status"));
    if (doc_get(ended, "seconds"))
        row->run_time = MAX(row->start_time, end.time - span(doc_get(ended, "seconds")));
    if (doc_get(ended, "exitCode"))
        row->exit_code = (double)doc_integer(ended, "exitCode", 0);
    attempt_note_provenance(attempt, ended);
    free(row->problem);
    row->problem = shortened(doc_text(ended, "problem"));
    return end;
}

void remote_job_end(Attempt *attempt, const json_t *ended) {
    Trial *trial = attempt->trial;
    AttemptRow *row = &attempt->row;
    __attribute__((cleanup(attempt_end_free))) AttemptEnd end = read_end(attempt, ended);
    // What one worker lacks, another may have, so this never fails the trial. Nor is the attempt undone, as a job's
    // would be: the next one would get its number, and with it the late reports of this one.
    bool blocked = end.state == RUN_BLOCKED && trial->row.stop == STOP_NONE;
    Judgement judgement = blocked ? (Judgement){ATTEMPT_DISRUPTED, NEXT_ATTEMPT}
                                  : judge_attempt(doc_get(trial_job_spec(trial)->manifest, "spec.trialTemplate"),
                                                  &trial->row, &end, row->problem);
    text_assign(&row->message, end.message);
    AUTO_FREE char *kept = shortened(doc_text(ended, "keptFiles"));
    if (kept) {
        char **message = judgement.message ? &judgement.message : &row->message;
        AUTO_FREE char *before = *message;
        *message = text_format("%s%s%s", before ?: "", before ? "\n" : "", kept);
        row->memo = json_pack("{s:b}", "keptFiles", true);
    }
    AUTO_FREE char *waiting = blocked ? text_format("Waiting for a worker that can start it. On %s: %s",
                                                    row->worker ?: "the last one", end.message ?: "")
                                      : text_copy("Waiting for a worker to run it again");
    if (blocked)
        attempt_note_blocked(attempt);
    if (!attempt_close(attempt, judgement, end.time, end.hint))
        return;
    if (blocked) {
        launch_forget(trial);
        trial->row.job_start_time = trial->row.failures ? trial->row.job_start_time : 0;
    }
    trial_set_state(trial, TRIAL_PENDING, waiting);
}
