#include "server/controller/attempts.h"

#include <math.h>

#include "base/text.h"
#include "server/controller/judgement.h"
#include "server/controller/launch.h"
#include "server/controller/metrics.h"
#include "server/controller/trials.h"

#define TIME_TO_OBEY (3 * SECOND)   // for a trial that was answered "stop" to save its work and exit
#define DELETION_GRACE (2 * SECOND) // nothing that it saves would be kept

typedef enum { PHASE_PREPARING, PHASE_RUNNING, PHASE_DRAINING } Phase;

struct Attempt {
    Trial *trial;
    AttemptRow row;
    Dispatch dispatch;
    Phase phase;
    Error preparation; // the worker's while preparing
    AttemptEnd end;    // once draining
};

static void save(Attempt *attempt) {
    store_save_attempt(attempt->trial->experiment->state->store, &attempt->row);
}

static void hold(const Attempt *attempt, int sign) {
    Experiment *experiment = attempt->trial->experiment;
    State *state = experiment->state;
    const char *exclusive = attempt->trial->launch.exclusive;
    experiment->attempts += sign;
    if (!experiment->spec->runner->on_this_host)
        return;
    state->running_here += sign;
    gpus_hold(&state->gpus, attempt->row.gpus, sign);
    if (exclusive && sign > 0)
        map_put(&state->exclusive, TEXT_KEY(exclusive), attempt->trial);
    else if (exclusive)
        map_remove(&state->exclusive, TEXT_KEY(exclusive));
}

void attempt_unload(Trial *trial) {
    AUTO_FREE Attempt *attempt = TAKE(trial->attempt);
    if (!attempt)
        return;
    State *state = trial->experiment->state;
    hold(attempt, -1);
    state->schedule_needed = true;
    map_remove(&state->attempts, ID_KEY(attempt->row.id));
    loop_cancel_timer(state->loop, &trial->timer);
    dispatch_free(&attempt->dispatch);
    attempt_row_clear(&attempt->row);
    attempt_end_free(&attempt->end);
}

static void conclude(Attempt *attempt) {
    Trial *trial = attempt->trial;
    AttemptRow *row = &attempt->row;
    Judgement judgement = judge_attempt(&attempt->dispatch.run, &attempt->end, trial->row.stop, row->problem);
    char *quotes[] = {judgement.message, attempt->end.message, attempt->end.hint};
    for (size_t i = 0; i < COUNT_OF(quotes); i++)
        plan_hide_secrets(attempt->dispatch.run.plan, quotes[i]);
    row->outcome = judgement.outcome;
    row->completion_time = clock_now();
    text_assign(&row->message, judgement.message ? judgement.message : attempt->end.message);
    save(attempt);
    json_auto_t *grant = json_incref(row->gpus);
    AUTO_FREE char *hint = TAKE(attempt->end.hint);
    AUTO_FREE char *message = judgement.message;
    attempt_unload(trial);
    free(trial->row.reason);
    trial->row.reason = judgement.reason;
    trial_changed(trial);
    switch (judgement.next) {
    case NEXT_SUCCEED:
        trial_succeed(trial, message, hint);
        break;
    case NEXT_FAIL:
        trial_finish(trial, TRIAL_FAILED, judgement.blames_point ? OUTCOME_CRASHED : OUTCOME_ABANDONED, message);
        break;
    case NEXT_OBEY_STOP:
        trial_obey_stop(trial);
        break;
    case NEXT_ATTEMPT:
        trial->row.failures += judgement.outcome == ATTEMPT_FAILED;
        if (launch_lower(trial, &(Error){0}))
            attempt_begin(trial, grant);
        else
            trial_set_state(trial, TRIAL_PENDING, NULL); // the scheduler says why
    }
}

static void end_unstarted(Attempt *attempt, RunState state, const char *message) {
    attempt->end = (AttemptEnd){state, .message = text_copy(message)};
    conclude(attempt);
}

static void acknowledge(State *state, int64_t id) {
    collection_acknowledge(state->collection, id);
}

static void take_batch(State *state, void *event) {
    MetricBatch *batch = event;
    Attempt *attempt = map_get(&state->attempts, ID_KEY(batch->id));
    if (!attempt)
        return;
    Trial *trial = attempt->trial;
    AUTO_FREE char *verdict = metrics_record(trial, batch->measurements.items, batch->measurements.count);
    if (verdict)
        trial_stop(trial, STOP_EARLY, verdict);
    if (batch->cursor) {
        json_decref(attempt->row.cursor);
        attempt->row.cursor = json_incref(batch->cursor);
    }
    if (batch->problem && !text_equal(batch->problem, attempt->row.problem)) {
        text_assign(&attempt->row.problem, batch->problem);
        trial_changed(trial);
    }
    if (batch->last) {
        attempt->end.hint = text_copy(batch->hint);
        conclude(attempt);
        return;
    }
    save(attempt);
    state_after_commit(state, acknowledge, batch->id);
}

static void free_batch(void *batch) {
    metric_batch_free(batch);
}

static void deliver(void *state, MetricBatch *batch) {
    state_post(state, take_batch, free_batch, batch);
}

static void take_report(State *state, void *event) {
    const RunReport *report = event;
    Attempt *attempt = map_get(&state->attempts, ID_KEY(report->id));
    if (!attempt || attempt->phase != PHASE_RUNNING)
        return;
    Trial *trial = attempt->trial;
    if (report->memo) {
        json_decref(attempt->row.memo);
        attempt->row.memo = json_incref((json_t *)report->memo);
    }
    if (report->state == RUN_WAITING || report->state == RUN_RUNNING) {
        if (report->memo)
            save(attempt);
        if (trial->row.stop == STOP_NONE)
            trial_set_state(trial, report->state == RUN_RUNNING ? TRIAL_RUNNING : TRIAL_PENDING, report->message);
        return;
    }
    // Nothing of this is stored before the last metrics are: after a crash, the runner reports it again.
    attempt->phase = PHASE_DRAINING;
    if (report->problem)
        text_assign(&attempt->row.problem, report->problem);
    attempt->row.exit_code = report->has_exit_code ? (double)report->exit_code : NAN;
    attempt->end = (AttemptEnd){report->state, json_incref((json_t *)report->job), text_copy(report->message)};
    if (!trial->row.start_time && report->state != RUN_REFUSED)
        trial->row.start_time = attempt->row.start_time;
    collection_finish(state->collection, report->id);
}

static void free_report(void *event) {
    AUTO_FREE RunReport *report = event;
    free((char *)report->message);
    free((char *)report->problem);
    json_decref((json_t *)report->job);
    json_decref((json_t *)report->memo);
}

static void report_to(void *state, const RunReport *report) {
    RunReport *copy = memory_copy(report, sizeof *report);
    copy->state = report->state == RUN_BLOCKED ? RUN_REFUSED : report->state;
    copy->message = text_copy(report->message);
    copy->problem = text_copy(report->problem);
    // Not shared: jansson frees a value without ordering that after another thread's last read.
    copy->job = json_deep_copy(report->job);
    copy->memo = json_deep_copy(report->memo);
    state_post(state, take_report, free_report, copy);
}

void *attempts_runner(const Experiment *experiment, Error *error) {
    State *state = experiment->state;
    const RunnerType *type = experiment->spec->runner;
    void *runner = map_get(&state->runners, TEXT_KEY(type->name));
    if (!runner && (runner = type->open(state->config, (RunnerHost){report_to, state}, error)))
        map_put(&state->runners, TEXT_KEY(type->name), runner);
    return runner;
}

static void send_stop(State *state, int64_t id) {
    const Attempt *attempt = map_get(&state->attempts, ID_KEY(id));
    if (!attempt || attempt->phase != PHASE_RUNNING)
        return;
    const Experiment *experiment = attempt->trial->experiment;
    const RunnerType *type = experiment->spec->runner;
    type->stop(map_get(&state->runners, TEXT_KEY(type->name)), id, experiment->row.deleted ? DELETION_GRACE : -1);
}

static void stop_after_commit(void *argument) {
    Trial *trial = argument;
    state_after_commit(trial->experiment->state, send_stop, trial->attempt->row.id);
}

void attempt_stop(Trial *trial) {
    if (trial->row.stop != STOP_EARLY_TOLD)
        stop_after_commit(trial);
    else if (!trial->timer)
        loop_set_timer(trial->experiment->state->loop, &trial->timer, TIME_TO_OBEY, stop_after_commit, trial);
}

static void begin_preparing(State *state, int64_t id);

static void prepare_again(void *argument) {
    Attempt *attempt = argument;
    attempt->preparation.code = ERROR_NONE;
    begin_preparing(attempt->trial->experiment->state, attempt->row.id);
}

// A full disk passes, and a job that may be running must not be given up for a runner that cannot be opened just now.
static bool waits_out(Attempt *attempt, const Error *error) {
    Trial *trial = attempt->trial;
    if (trial->row.stop != STOP_NONE || (error->code != ERROR_NO_SPACE && !attempt->dispatch.run.adopted))
        return false;
    AUTO_FREE char *message = text_format("Waiting to try again: %s", error->message);
    trial_set_state(trial, trial->row.state, message);
    loop_set_timer(trial->experiment->state->loop, &trial->timer, SECOND, prepare_again, attempt);
    return true;
}

static void start(State *state, void *event) {
    Attempt *attempt = event;
    Trial *trial = attempt->trial;
    const Run *run = &attempt->dispatch.run;
    const ExperimentSpec *spec = attempt->dispatch.spec;
    Error *error = &attempt->preparation;
    void *runner = error->code ? NULL : attempts_runner(trial->experiment, error);
    if (!runner) {
        if (!waits_out(attempt, error))
            end_unstarted(attempt, RUN_REFUSED, error->message);
        return;
    }
    if (trial->row.stop != STOP_NONE && !run->adopted && !run->memo) {
        end_unstarted(attempt, RUN_STOPPED, NULL);
        return;
    }
    attempt->phase = PHASE_RUNNING;
    collection_follow(state->collection,
                      &(CollectionRequest){run->id, run->collector, spec->metric_names, run->attempt_folder,
                                           run->primary_log, trial->launch.metrics_path, attempt->row.cursor,
                                           .remote = spec->runner->shares_files && !spec->runner->on_this_host});
    spec->runner->start(runner, run);
    if (trial->row.stop != STOP_NONE)
        attempt_stop(trial);
}

// On a worker thread. An attempt that is being prepared is never unloaded, except with the whole state.
static void prepare(void *argument) {
    Attempt *attempt = argument;
    Error error;
    if (!dispatch_prepare(&attempt->dispatch, &error))
        attempt->preparation = error;
    state_post(attempt->trial->experiment->state, start, NULL, attempt);
}

static void begin_preparing(State *state, int64_t id) {
    workers_run(state->chores, prepare, map_get(&state->attempts, ID_KEY(id)));
}

// Takes the row's fields.
static void take_on(Trial *trial, AttemptRow *row, bool adopted) {
    State *state = trial->experiment->state;
    Attempt *attempt = trial->attempt = NEW(Attempt);
    *attempt = (Attempt){trial, *row};
    *row = (AttemptRow){0};
    dispatch_build(&attempt->dispatch, trial, &attempt->row, adopted);
    hold(attempt, 1);
    map_put(&state->attempts, ID_KEY(attempt->row.id), attempt);
    state_after_commit(state, begin_preparing, attempt->row.id);
}

void attempt_begin(Trial *trial, json_t *grant) {
    Experiment *experiment = trial->experiment;
    State *state = experiment->state;
    AUTO_ATTEMPT AttemptRow previous = {0};
    if (trial->row.attempt)
        store_find_attempt(state->store, trial->row.id, trial->row.attempt, &previous);
    trial_start_over(trial);
    trial_set_state(trial, trial->row.state, NULL);
    if (!trial->row.job_start_time)
        trial->row.job_start_time = clock_now();
    experiment->last_served = ++state->starts;
    AttemptRow row = {.trial = trial->row.id,
                      .number = trial->row.attempt,
                      .start_time = clock_now(),
                      .exit_code = NAN,
                      .primary_log = text_copy(trial->launch.primary_log),
                      .gpus = json_incref(grant),
                      .cursor = collector_mark(doc_get(experiment->spec->manifest, "spec.metricsCollectorSpec"),
                                               trial->launch.metrics_path),
                      .memo = TAKE(previous.memo)};
    store_save_attempt(state->store, &row);
    take_on(trial, &row, false);
}

void attempt_adopt(Trial *trial) {
    Store *store = trial->experiment->state->store;
    AUTO_ATTEMPT AttemptRow row = {0};
    if (!store_find_attempt(store, trial->row.id, trial->row.attempt, &row) || row.outcome != ATTEMPT_RUNNING)
        return;
    // A Secret that has since been deleted does not matter to a job that is running.
    Error error;
    if (launch_lower(trial, &error) || error.code == ERROR_UNAVAILABLE) {
        take_on(trial, &row, true);
        return;
    }
    row.outcome = ATTEMPT_FAILED;
    row.completion_time = clock_now();
    row.message = text_format("The trial cannot be adopted under the present configuration: %s", error.message);
    store_save_attempt(store, &row);
    trial_finish(trial, TRIAL_FAILED, OUTCOME_ABANDONED, row.message);
}

bool attempts_open(State *state, Error *error) {
    return (state->collection = collection_start(state->config, deliver, state, error));
}

void attempts_close(State *state) {
    map_each (entry, &state->runners)
        runner_find(entry->key)->close(entry->value);
    if (state->collection)
        collection_stop(state->collection);
}
