#include "server/controller/trials/jobs.h"

#include <math.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "server/controller/core/host.h"
#include "server/controller/core/runner_pool.h"
#include "server/controller/trials/launch.h"
#include "server/controller/trials/measurements.h"
#include "server/controller/trials/pacing.h"
#include "server/controller/trials/rereading.h"
#include "server/runners/gpus.h"
#include "server/spec/prepare.h"

#define DELETION_GRACE (2 * SECOND)       // nothing that it saves would be kept
#define TIME_TO_DRAIN (500 * MILLISECOND) // for a killed trial, whose measurements decide nothing

struct Jobs {
    Collection *collection;
    Map by_id; // of the attempt
    int64_t starts;
};

typedef enum { PHASE_PREPARING, PHASE_RUNNING, PHASE_DRAINING, PHASE_UNDOING } Phase;

// While a worker thread has one, to prepare or to undo it, it is never unloaded, except with the whole state.
typedef struct {
    Attempt attempt;
    Dispatch dispatch;
    Phase phase;
    Error preparation; // these two are the worker thread's while preparing
    json_t *mark;
    AttemptEnd end;   // once draining
    bool may_be_typo; // it was blocked by what the manifest itself may have wrong
} Job;

static State *state_of(const Job *job) {
    return job->attempt.trial->experiment->state;
}

static Job *find(State *state, int64_t id) {
    return map_get(&state->jobs->by_id, ID_KEY(id));
}

static void release(Attempt *attempt) {
    Job *job = (Job *)attempt;
    State *state = state_of(job);
    if (job->dispatch.spec->runner->on_this_host)
        host_give_back(state, &attempt->trial->launch, attempt->row.gpus);
    state->schedule_needed = true;
    map_remove(&state->jobs->by_id, ID_KEY(attempt->row.id));
    dispatch_free(&job->dispatch);
    json_decref(job->mark);
    attempt_end_free(&job->end);
}

static void cancel(State *state, void *event) {
    Job *job = event;
    Trial *trial = job->attempt.trial;
    AUTO_FREE char *why = text_format("Waiting to try again, since it could not start: %s", job->end.message);
    if (!trial->experiment->pacing.blocked_starts)
        log_write(LOG_WARNING, trial->row.name, "%s", why);
    pacing_note_blocked(trial->experiment);
    launch_forget(trial);
    attempt_cancel(&job->attempt, why);
}

// On a worker thread. The next attempt has the same number, and must not find this one's record.
static void remove_attempt_folder(void *argument) {
    Job *job = argument;
    file_remove_tree(job->dispatch.run.attempt_folder, &(Error){0});
    state_post(state_of(job), cancel, NULL, job);
}

// Waiting helps only if the cause can be mended outside the manifest, or the manifest is known to work.
static bool waits_for_mending(const Job *job) {
    const Experiment *experiment = job->attempt.trial->experiment;
    const int64_t *counts = experiment->progress.counts;
    return job->end.state == RUN_BLOCKED &&
           (!job->may_be_typo || counts[TRIAL_SUCCEEDED] || counts[TRIAL_EARLY_STOPPED] ||
            doc_get(job->dispatch.run.template, "configMap"));
}

static void conclude(Job *job) {
    Attempt *attempt = &job->attempt;
    Trial *trial = attempt->trial;
    const Run *run = &job->dispatch.run;
    char *quotes[] = {job->end.message, job->end.hint};
    for (size_t i = 0; i < COUNT_OF(quotes); i++)
        plan_hide_secrets(run->plan, quotes[i]);
    if (waits_for_mending(job)) {
        job->phase = PHASE_UNDOING;
        workers_run(state_of(job)->file_threads, remove_attempt_folder, job);
        return;
    }
    Judgement judgement = judge_attempt(run->template, &trial->row, &job->end, attempt->row.problem);
    plan_hide_secrets(run->plan, judgement.message);
    text_assign(&attempt->row.message, job->end.message);
    json_auto_t *gpus = json_incref(attempt->row.gpus);
    AUTO_FREE char *hint = TAKE(job->end.hint);
    if (!attempt_close(attempt, judgement, job->end.time, hint))
        return;
    if (launch_prepare(trial, &(Error){0}))
        job_begin(trial, gpus);
    else
        trial_set_state(trial, TRIAL_PENDING, NULL); // the scheduler says why
}

static void acknowledge(State *state, int64_t id) {
    collection_acknowledge(state->jobs->collection, id);
}

// The collector knows the metrics as they were declared when the job began.
static void renumber_metrics(MetricBatch *batch, const ExperimentSpec *then, const ExperimentSpec *now) {
    size_t kept = 0;
    bool in_report = false; // a measurement of the present report has been kept
    array_each (measurement, &batch->measurements) {
        const json_t *position = json_object_get(now->metrics, then->metric_names[measurement->metric]);
        in_report &= measurement->same_report;
        if (!position) {
            free(measurement->text);
            continue;
        }
        measurement->metric = json_integer_value(position);
        measurement->same_report = in_report;
        batch->measurements.items[kept++] = *measurement;
        in_report = true;
    }
    batch->measurements.count = kept;
}

static void take_batch(State *state, void *event) {
    MetricBatch *batch = event;
    Job *job = find(state, batch->id);
    if (!job) {
        rereading_take_batch(state, state->jobs->collection, batch);
        return;
    }
    Attempt *attempt = &job->attempt;
    if (job->dispatch.spec != attempt->trial->experiment->spec)
        renumber_metrics(batch, job->dispatch.spec, attempt->trial->experiment->spec);
    measurements_record(attempt->trial, batch->measurements.items, batch->measurements.count);
    trial_update_cost(attempt->trial);
    if (batch->cursor) {
        json_decref(attempt->row.cursor);
        attempt->row.cursor = json_incref(batch->cursor);
    }
    if (batch->problem && !text_equal(batch->problem, attempt->row.problem)) {
        text_assign(&attempt->row.problem, batch->problem);
        trial_changed(attempt->trial);
    }
    if (batch->last) {
        AUTO_FREE char *runners = TAKE(job->end.hint);
        job->end.hint =
            runners && batch->hint ? text_format("%s; %s", runners, batch->hint) : text_copy(runners ?: batch->hint);
        conclude(job);
        return;
    }
    attempt_save(attempt);
    state_after_commit(state, acknowledge, batch->id);
}

static void free_batch(void *batch) {
    metric_batch_free(batch);
}

static void post_batch(void *state, MetricBatch *batch) {
    state_post(state, take_batch, free_batch, batch);
}

static void stop_draining(void *argument) {
    Job *job = argument;
    collection_abandon(state_of(job)->jobs->collection, job->attempt.row.id);
}

// A job that reached its own end keeps its result even if it was to be killed, so then all of its output is read.
static void limit_draining(Job *job) {
    const Trial *trial = job->attempt.trial;
    if (trial->row.stop == STOP_KILL && (job->end.state != RUN_ENDED || trial->experiment->row.deleted))
        loop_set_timer(state_of(job)->loop, &job->attempt.timer, TIME_TO_DRAIN, stop_draining, job);
}

// Nothing of this is stored before the last measurements are: after a crash, the runner reports it again.
static void begin_draining(Job *job, const RunReport *report) {
    Attempt *attempt = &job->attempt;
    job->phase = PHASE_DRAINING;
    if (report->problem)
        text_assign(&attempt->row.problem, report->problem);
    attempt->row.exit_code = report->has_exit_code ? (double)report->exit_code : NAN;
    job->may_be_typo = report->has_exit_code;
    job->end = (AttemptEnd){report->state,
                            json_incref((json_t *)report->job),
                            text_copy(report->message),
                            text_copy(report->log_tail),
                            text_copy(report->problem),
                            report->end_time};
    if (report->state == RUN_ENDED || report->state == RUN_RETRY || report->start_time)
        attempt_note_running(attempt, report->start_time ?: attempt->row.start_time);
    collection_finish(state_of(job)->jobs->collection, report->id);
    limit_draining(job);
}

static void take_report(State *state, void *event) {
    const RunReport *report = event;
    Job *job = find(state, report->id);
    if (!job || job->phase != PHASE_RUNNING)
        return;
    Attempt *attempt = &job->attempt;
    Experiment *experiment = attempt->trial->experiment;
    if (report->experiment_memo && !experiment->progress.runner_memo) {
        experiment->progress.runner_memo = json_incref((json_t *)report->experiment_memo);
        experiment_changed(experiment);
    }
    if (report->memo) {
        json_decref(attempt->row.memo);
        attempt->row.memo = json_incref((json_t *)report->memo);
    }
    bool traced = attempt_note_provenance(attempt, report->provenance);
    if (report->state != RUN_WAITING && report->state != RUN_RUNNING) {
        begin_draining(job, report);
        return;
    }
    bool begins = report->state == RUN_RUNNING && !attempt->row.run_time;
    if (begins)
        attempt_note_running(attempt, report->start_time);
    if (begins || report->memo || traced)
        attempt_save(attempt);
    if (attempt->trial->row.stop == STOP_NONE)
        trial_set_state(attempt->trial, report->state == RUN_RUNNING ? TRIAL_RUNNING : TRIAL_PENDING, report->message);
}

static void free_report(void *event) {
    AUTO_FREE RunReport *report = event;
    free((char *)report->message);
    free((char *)report->problem);
    free((char *)report->log_tail);
    json_decref((json_t *)report->job);
    json_decref((json_t *)report->memo);
    json_decref((json_t *)report->experiment_memo);
    json_decref((json_t *)report->provenance);
}

static void post_report(void *state, const RunReport *report) {
    RunReport *copy = memory_copy(report, sizeof *report);
    copy->message = text_copy(report->message);
    copy->problem = text_copy(report->problem);
    copy->log_tail = text_copy(report->log_tail);
    // Not shared: jansson frees a value without ordering that after another thread's last read.
    copy->job = json_deep_copy(report->job);
    copy->memo = json_deep_copy(report->memo);
    copy->experiment_memo = json_deep_copy(report->experiment_memo);
    copy->provenance = json_deep_copy(report->provenance);
    state_post(state, take_report, free_report, copy);
}

static void send_stop(State *state, int64_t id) {
    const Job *job = find(state, id);
    if (!job || job->phase != PHASE_RUNNING)
        return;
    const RunnerType *type = job->dispatch.spec->runner;
    type->stop(runner_pool_get(state, type, &(Error){0}), id,
               job->attempt.trial->experiment->row.deleted ? DELETION_GRACE : -1);
}

static void stop_after_commit(void *argument) {
    Job *job = argument;
    state_after_commit(state_of(job), send_stop, job->attempt.row.id);
}

static void stop(Attempt *attempt) {
    Job *job = (Job *)attempt;
    if (job->phase == PHASE_DRAINING)
        limit_draining(job);
    else if (attempt->trial->row.stop != STOP_EARLY_TOLD)
        stop_after_commit(job);
    else if (!attempt->timer)
        loop_set_timer(state_of(job)->loop, &attempt->timer, TIME_TO_OBEY, stop_after_commit, job);
}

static const AttemptType job_type = {stop, release};

static void begin_preparing(State *state, int64_t id);

static void prepare_again(void *argument) {
    Job *job = argument;
    begin_preparing(state_of(job), job->attempt.row.id);
}

// A full disk passes. A job that may be running is not given up, since only its runner can stop it.
static void fail_to_start(Job *job, const Error *error) {
    Trial *trial = job->attempt.trial;
    bool may_run = job->dispatch.run.adopted && !job->attempt.row.needs_mark;
    if (may_run ? !trial->experiment->row.deleted : error->code == ERROR_NO_SPACE && trial->row.stop == STOP_NONE) {
        AUTO_FREE char *message = text_format("Waiting to try again: %s", error->message);
        if (trial->row.stop == STOP_NONE)
            trial_set_state(trial, trial->row.state, message);
        loop_set_timer(state_of(job)->loop, &job->attempt.timer, SECOND, prepare_again, job);
        return;
    }
    if (may_run)
        log_write(LOG_WARNING, trial->row.name, "its job may still be running, and cannot be stopped: %s",
                  error->message);
    job->end = (AttemptEnd){may_run ? RUN_REFUSED : RUN_BLOCKED, .message = text_copy(error->message)};
    conclude(job);
}

static void start(State *state, int64_t id) {
    Job *job = find(state, id);
    Trial *trial = job->attempt.trial;
    const Run *run = &job->dispatch.run;
    const ExperimentSpec *spec = job->dispatch.spec;
    Error error;
    void *runner = runner_pool_get(state, spec->runner, &error);
    if (!runner) {
        job->may_be_typo = true;
        fail_to_start(job, &error);
        return;
    }
    if (trial->row.stop != STOP_NONE && !run->adopted && !run->memo) {
        job->end = (AttemptEnd){RUN_STOPPED};
        conclude(job);
        return;
    }
    job->phase = PHASE_RUNNING;
    loop_cancel_timer(state->loop, &job->attempt.timer);
    collection_follow(state->jobs->collection,
                      &(CollectionRequest){run->id, run->collector, spec->metric_names, run->attempt_folder,
                                           run->primary_log, trial->launch.metrics_path, job->attempt.row.cursor,
                                           .remote = spec->runner->shares_files && !spec->runner->on_this_host,
                                           .step_metric = spec->step_metric,
                                           .numeric_objective = !spec->problem.layer_count});
    spec->runner->start(runner, run);
    if (trial->row.stop != STOP_NONE)
        stop(&job->attempt);
}

static void take_preparation(State *state, void *event) {
    Job *job = event;
    AttemptRow *row = &job->attempt.row;
    if (job->preparation.code) {
        fail_to_start(job, &job->preparation);
    } else if (row->needs_mark) {
        // After a crash, nothing else could tell the job's own output from what was there before.
        row->needs_mark = false;
        row->cursor = TAKE(job->mark);
        attempt_save(&job->attempt);
        state_after_commit(state, start, row->id);
    } else {
        start(state, row->id);
    }
}

// On a worker thread.
static void prepare(void *argument) {
    Job *job = argument;
    Error error;
    job->preparation = trial_prepare(&job->dispatch.run, job->dispatch.launch, job->dispatch.parent_checkpoint, &error)
                           ? (Error){0}
                           : error;
    if (!job->preparation.code && job->attempt.row.needs_mark)
        job->mark = collector_mark(job->dispatch.run.collector, job->dispatch.launch->metrics_path);
    state_post(state_of(job), take_preparation, NULL, job);
}

static void begin_preparing(State *state, int64_t id) {
    workers_run(state->file_threads, prepare, find(state, id));
}

static void dispatch(Job *job, bool adopted) {
    State *state = state_of(job);
    Attempt *attempt = &job->attempt;
    dispatch_build(&job->dispatch, attempt->trial, &attempt->row, adopted);
    if (job->dispatch.spec->runner->on_this_host)
        host_take(state, &attempt->trial->launch, attempt->row.gpus);
    map_put(&state->jobs->by_id, ID_KEY(attempt->row.id), job);
    state_after_commit(state, begin_preparing, attempt->row.id);
}

void job_begin(Trial *trial, json_t *gpus) {
    Experiment *experiment = trial->experiment;
    const TrialLaunch *launch = &trial->launch;
    AUTO_ATTEMPT AttemptRow previous = {0};
    if (trial->row.attempt)
        store_find_attempt(experiment->state->store, trial->row.id, trial->row.attempt, &previous);
    Job *job = NEW(Job);
    job->attempt = (Attempt){&job_type,
                             trial,
                             {.cost_rate = launch->plan ? fmax(1, gpus_wanted(launch->plan)) : 1,
                              .primary_log = text_copy(launch->primary_log),
                              .gpus = json_incref(gpus),
                              .memo = TAKE(previous.memo),
                              .metrics_path = text_copy(launch->metrics_path),
                              .needs_mark = launch->metrics_path}};
    attempt_begin(&job->attempt);
    // While starts are blocked, the cause stays in view.
    if (!experiment->pacing.blocked_starts)
        trial_set_state(trial, trial->row.state, NULL);
    if (!trial->row.job_start_time)
        trial->row.job_start_time = clock_now();
    experiment->last_served = ++experiment->state->jobs->starts;
    pacing_note_start(experiment);
    dispatch(job, false);
}

void job_adopt(Trial *trial, AttemptRow *row) {
    Job *job = NEW(Job);
    job->attempt = (Attempt){&job_type, trial, *row};
    *row = (AttemptRow){0};
    attempt_adopt(&job->attempt);
    launch_restore(trial, &job->attempt.row);
    dispatch(job, true);
}

bool jobs_open(State *state, Error *error) {
    state->jobs = NEW(struct Jobs);
    runner_pool_open(state, (RunnerHost){post_report, state});
    return (state->jobs->collection = collection_start(state->config, post_batch, state, error));
}

Collection *jobs_collection(const State *state) {
    return state->jobs->collection;
}

void jobs_close(State *state) {
    runner_pool_close(state);
    if (state->jobs->collection)
        collection_stop(state->jobs->collection);
}

void jobs_free(struct Jobs *jobs) {
    map_free(&jobs->by_id);
    free(jobs);
}
