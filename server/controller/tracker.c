#include "server/controller/tracker.h"

#include <math.h>
#include <stdio.h>

#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "server/controller/experiments.h"
#include "server/controller/objects.h"
#include "server/controller/retention.h"
#include "server/controller/trials.h"

enum { FIRST_TRIALS = 10 };

json_t *tracker_first_conditions(void) {
    return json_pack("[o]",
                     object_new_condition("Created", true, "ExperimentCreated", "Experiment is created", clock_now()));
}

static json_t *find_condition(const Experiment *experiment, const char *type, size_t *at) {
    json_t *condition;
    for (*at = 0; (condition = json_array_get(experiment->progress.conditions, *at)); ++*at)
        if (text_equal(doc_text(condition, "type"), type))
            return condition;
    return NULL;
}

static void remove_condition(Experiment *experiment, const char *type) {
    size_t at;
    if (find_condition(experiment, type, &at))
        json_array_remove(experiment->progress.conditions, at);
}

// A condition that changes moves to the end. Replies share conditions, so one is replaced, never edited.
static void set_condition(Experiment *experiment, const char *type, bool holds, const char *reason,
                          const char *message) {
    size_t at;
    json_t *old = find_condition(experiment, type, &at);
    bool same_status = old && text_equal(doc_text(old, "status"), holds ? "True" : "False");
    if (same_status && text_equal(doc_text(old, "reason"), reason) && text_equal(doc_text(old, "message"), message))
        return;
    json_t *condition = object_new_condition(type, holds, reason, message, clock_now());
    if (same_status)
        json_object_set(condition, "lastTransitionTime", json_object_get(old, "lastTransitionTime"));
    remove_condition(experiment, type);
    json_array_append_new(experiment->progress.conditions, condition);
    experiment_changed(experiment);
}

void tracker_count_result(Experiment *experiment, const TrialRow *row, bool is_text) {
    ProgressRow *progress = &experiment->progress;
    if (row->position < FIRST_TRIALS && (row->state == TRIAL_FAILED || row->state == TRIAL_METRICS_UNAVAILABLE))
        progress->first_failures++;
    // Ties go to the earlier trial. Text has no order, so the last such trial wins, until a number does.
    bool better =
        row->loss < progress->best_loss || (row->loss == progress->best_loss && row->id < progress->best_trial);
    bool first = isnan(progress->best_loss) && (!isnan(row->loss) || (is_text && row->id > progress->best_trial));
    if (better || first) {
        progress->best_trial = row->id;
        progress->best_loss = row->loss;
    }
}

PRINTF_LIKE(3) static Ending ending(const char *type, const char *reason, const char *format, ...) {
    Ending result = {type, reason};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.message, sizeof result.message, format, arguments);
    va_end(arguments);
    return result;
}

static Ending by_goal(const Experiment *experiment, const ExperimentSpec *spec) {
    if (experiment->progress.best_loss <= objective_flip(spec, spec->goal))
        return ending("Succeeded", "ExperimentGoalReached", "Experiment has succeeded: %s reached the goal of %s",
                      spec->metric_names[0], number_text(spec->goal).text);
    return (Ending){0};
}

static Ending by_failures(const Experiment *experiment, const ExperimentSpec *spec) {
    const ProgressRow *progress = &experiment->progress;
    long long failed = progress->counts[TRIAL_FAILED] + progress->counts[TRIAL_METRICS_UNAVAILABLE];
    if (spec->max_failed_trials >= 0 && failed && failed >= spec->max_failed_trials)
        return ending("Failed", "ExperimentFailed",
                      "Experiment has failed: %lld trial%s failed, and maxFailedTrialCount is %lld", failed,
                      failed == 1 ? "" : "s", (long long)spec->max_failed_trials);
    if (spec->max_failed_trials < 0 && progress->first_failures >= FIRST_TRIALS)
        return ending("Failed", "ExperimentFailed",
                      "Experiment has failed: its first %d trials all failed; set maxFailedTrialCount to allow more",
                      FIRST_TRIALS);
    return (Ending){0};
}

static Ending by_budget(const Experiment *experiment, const ExperimentSpec *spec) {
    if (spec->max_trials >= 0 && progress_finished_total(&experiment->progress) >= spec->max_trials)
        return ending("Succeeded", "ExperimentMaxTrialsReached",
                      "Experiment has succeeded: maxTrialCount (%lld) is reached", (long long)spec->max_trials);
    return (Ending){0};
}

static Ending by_exhaustion(const Experiment *experiment, const ExperimentSpec *spec) {
    if (experiment->progress.exhausted && !experiment->trials.count && !experiment->progress.queued)
        return ending("Succeeded", "ExperimentSuggestionEndReached",
                      "Experiment has succeeded: the algorithm has no more points to try");
    return (Ending){0};
}

static Micros time_left(const Experiment *experiment, const ExperimentSpec *spec) {
    return experiment->row.created_time + spec->deadline_seconds * SECOND - clock_now();
}

static Ending by_deadline(const Experiment *experiment, const ExperimentSpec *spec) {
    if (spec->deadline_seconds >= 0 && time_left(experiment, spec) <= 0)
        return ending("Succeeded", "ExperimentDeadlineReached",
                      "Experiment has succeeded: activeDeadlineSeconds (%lld) is reached",
                      (long long)spec->deadline_seconds);
    return (Ending){0};
}

static bool has_ended_as(const Experiment *experiment, const Ending *end) {
    size_t at;
    return end->type && text_equal(doc_text(find_condition(experiment, end->type, &at), "reason"), end->reason);
}

Ending tracker_ending(const Experiment *experiment, const ExperimentSpec *spec) {
    static Ending (*const rules[])(const Experiment *, const ExperimentSpec *) = {by_goal, by_failures, by_budget,
                                                                                  by_exhaustion, by_deadline};
    Ending first = {0};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        Ending end = rules[i](experiment, spec);
        if (has_ended_as(experiment, &end))
            return end;
        if (!first.type)
            first = end;
    }
    return first;
}

// Running trials finish and are recorded, unless time is up.
static void end_trials(Experiment *experiment, bool out_of_time) {
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        bool under_way = trial->attempt && (experiment->spec->runner->on_this_host || trial->row.start_time);
        if (trial->row.stop == STOP_KILL)
            continue;
        if (out_of_time)
            trial_stop(trial, STOP_KILL, "Killed, because the experiment's activeDeadlineSeconds was reached");
        else if (trial->row.state == TRIAL_PENDING && !under_way)
            trial_stop(trial, STOP_KILL, "Killed while waiting, because the experiment has ended");
    }
}

static void conclude(Experiment *experiment, const Ending *end) {
    remove_condition(experiment, "Succeeded");
    remove_condition(experiment, "Failed");
    set_condition(experiment, "Running", false, "ExperimentRunning", "Experiment has ended");
    set_condition(experiment, end->type, true, end->reason, end->message);
}

static void deadline_passed(void *experiment) {
    experiment_touch(experiment);
}

void tracker_check_end(Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    ProgressRow *progress = &experiment->progress;
    // Read first, so that no trial is killed for a deadline that the ending below has not seen.
    bool out_of_time = by_deadline(experiment, spec).type;
    Ending end = progress->completion_time ? (Ending){0} : tracker_ending(experiment, spec);
    if (end.type) {
        progress->completion_time = clock_now();
        conclude(experiment, &end);
        log_write(LOG_INFO, experiment->row.name, "%s", end.message);
    }
    // Also later: an interruption may have been under way at the end, and the deadline outlasts any other ending.
    if (progress->completion_time && (out_of_time || progress->counts[TRIAL_PENDING]))
        end_trials(experiment, out_of_time);
    if (end.type)
        retention_apply(experiment);
    if (spec->deadline_seconds >= 0 && !out_of_time && !experiment->deadline)
        loop_set_timer(experiment->state->loop, &experiment->deadline, time_left(experiment, spec), deadline_passed,
                       experiment);
}

void tracker_reconsider(Experiment *experiment) {
    loop_cancel_timer(experiment->state->loop, &experiment->deadline);
    experiment_touch(experiment);
    if (!experiment->progress.completion_time || experiment->spec->resume_policy == RESUME_NEVER)
        return;
    Ending end = tracker_ending(experiment, experiment->spec);
    if (end.type) {
        if (!has_ended_as(experiment, &end))
            conclude(experiment, &end); // one limit was raised, but another is reached
        return;
    }
    experiment->progress.completion_time = 0;
    experiment->progress.settled = false;
    remove_condition(experiment, "Succeeded");
    remove_condition(experiment, "Failed");
    remove_condition(experiment, "Restarting");
    // Restarting takes no time, so the condition is over when it is first seen.
    set_condition(experiment, "Restarting", false, "ExperimentRestarting", "Experiment has been restarted");
    tracker_describe(experiment);
}

static char *what_it_waits_for(const Experiment *experiment) {
    const Trial *oldest = experiment->trials.count ? experiment->trials.oldest->value : NULL;
    if (experiment->progress.counts[TRIAL_RUNNING])
        return NULL;
    if (!experiment_is_open(experiment))
        return text_copy("Experiment waits for `trimpot serve`, or for `trimpot run` with its manifest");
    if (!experiment->spec->runner)
        return text_copy("Experiment waits for a worker to ask for a trial");
    if (oldest)
        return oldest->row.message
                   ? text_format("Experiment waits for trial %s. %s", oldest->row.name, oldest->row.message)
                   : NULL;
    return text_copy(experiment->obstacle ? experiment->obstacle : "Experiment waits for the algorithm's next point");
}

void tracker_describe(Experiment *experiment) {
    if (experiment->progress.completion_time)
        return;
    if (experiment->spec->suspend) {
        set_condition(experiment, "Running", false, "ExperimentSuspended",
                      "Experiment is suspended: it starts no trials until it is resumed");
        return;
    }
    AUTO_FREE char *waiting = what_it_waits_for(experiment);
    set_condition(experiment, "Running", true, "ExperimentRunning", waiting ? waiting : "Experiment is running");
}
