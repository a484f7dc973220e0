#include "server/controller/experiments/endings.h"

#include <math.h>
#include <stdio.h>

#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "server/controller/core/notifications.h"
#include "server/controller/experiments/conditions.h"
#include "server/controller/experiments/confirm.h"
#include "server/controller/experiments/deliveries.h"
#include "server/controller/trials/attempts.h"
#include "server/controller/trials/results.h"
#include "server/values/ranking.h"

#define COST_REACHED "ExperimentCostReached"

PRINTF_LIKE(3) static Ending ending(const char *type, const char *reason, const char *format, ...) {
    Ending result = {type, reason};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.message, sizeof result.message, format, arguments);
    va_end(arguments);
    return result;
}

static Ending by_goal(const Experiment *experiment, const ExperimentSpec *spec) {
    if (experiment_meets_goal(experiment, spec) && !confirm_left(experiment, spec))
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
    if (experiment->progress.exhausted && !experiment->trials.count && !experiment->progress.queued &&
        !confirm_left(experiment, spec))
        return ending("Succeeded", "ExperimentSuggestionEndReached",
                      "Experiment has succeeded: the algorithm has no more points to try");
    return (Ending){0};
}

static Ending by_patience(const Experiment *experiment, const ExperimentSpec *spec) {
    if (experiment_is_out_of_patience(experiment, spec) && !confirm_left(experiment, spec))
        return ending("Succeeded", "ExperimentPlateauReached",
                      "Experiment has succeeded: patience (%lld) trials in a row found no new optimum",
                      (long long)spec->patience);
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

static Ending by_cost(const Experiment *experiment, const ExperimentSpec *spec) {
    if (experiment->progress.cost >= spec->problem.max_cost)
        return ending("Succeeded", COST_REACHED, "Experiment has succeeded: cost.max (%s) is reached",
                      number_text(spec->problem.max_cost).text);
    return (Ending){0};
}

static Ending by_reserve(const Experiment *experiment, const ExperimentSpec *spec) {
    if (confirm_has_used_reserve(experiment, spec))
        return ending("Succeeded", COST_REACHED,
                      "Experiment has succeeded: the search and confirm have had their shares of cost.max (%s)",
                      number_text(spec->problem.max_cost).text);
    return (Ending){0};
}

static bool has_ended_as(const Experiment *experiment, const Ending *end) {
    return end->type && text_equal(condition_reason(experiment, end->type), end->reason);
}

Ending ending_due(const Experiment *experiment, const ExperimentSpec *spec) {
    static Ending (*const rules[])(const Experiment *, const ExperimentSpec *) = {
        by_goal, by_failures, by_deadline, by_budget, by_exhaustion, by_patience, by_cost, by_reserve};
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

// Running trials finish and are recorded, unless the time or the cost budget is used up.
static void end_trials(Experiment *experiment, bool out_of_time, bool out_of_cost) {
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        bool under_way = trial->attempt && (experiment->spec->runner->on_this_host || trial->row.start_time);
        if (trial->row.stop == STOP_KILL)
            continue;
        if (out_of_time)
            trial_stop(trial, STOP_KILL, "Killed, because the experiment's activeDeadlineSeconds was reached");
        else if (trial->row.state == TRIAL_PENDING && !under_way)
            trial_stop(trial, STOP_KILL, "Killed while waiting, because the experiment has ended");
        else if (out_of_cost && trial->row.stop == STOP_NONE)
            trial_stop_early(trial, "Stopped early, because the experiment's cost.max was reached");
    }
}

static void conclude(Experiment *experiment, const Ending *end) {
    condition_remove(experiment, "Succeeded");
    condition_remove(experiment, "Failed");
    condition_set(experiment, "Running", false, "ExperimentRunning", "Experiment has ended");
    condition_set(experiment, end->type, true, end->reason, end->message);
}

bool endings_are_in_doubt(const Experiment *experiment) {
    return experiment->progress.review || experiment->doubts_exhaustion || confirm_estimate_is_stale(experiment);
}

// The optimum that the last repeats decide is part of the ending.
static bool awaits_repeats(const Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    if (!spec->confirm_trials || by_deadline(experiment, spec).type || by_cost(experiment, spec).type ||
        by_failures(experiment, spec).type || by_budget(experiment, spec).type)
        return false;
    map_each (entry, &experiment->trials)
        if (((const Trial *)entry->value)->row.repeat)
            return true;
    return false;
}

void endings_check(Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    ProgressRow *progress = &experiment->progress;
    // Read first, so that no trial is killed for a deadline that the ending below has not seen.
    bool out_of_time = by_deadline(experiment, spec).type, out_of_cost = by_cost(experiment, spec).type;
    Ending end = progress->completion_time || endings_are_in_doubt(experiment) || awaits_repeats(experiment)
                     ? (Ending){0}
                     : ending_due(experiment, spec);
    if (end.type) {
        progress->completion_time = clock_now();
        conclude(experiment, &end);
        confirm_warn_if_incomplete(experiment, end.message, out_of_time || out_of_cost);
        log_write(LOG_INFO, experiment->row.name, "%s", end.message);
        notifications_raise(experiment, text_equal(end.type, "Failed") ? EVENT_FAILED : EVENT_SUCCEEDED, NULL,
                            end.message);
        deliveries_reconsider(experiment); // `run` is about to exit
    }
    // Also later: an interruption may have been under way at the end, and these two limits outlast any other ending.
    // Nor do they wait for a review, as the ending does.
    if (out_of_time || out_of_cost ? progress->completion_time || progress->review
                                   : progress->completion_time && progress->counts[TRIAL_PENDING])
        end_trials(experiment, out_of_time, out_of_cost);
    experiment->prune_due |= end.type != NULL;
    if (spec->deadline_seconds >= 0 && !out_of_time)
        experiment_wake_in(experiment, time_left(experiment, spec));
}

void endings_reconsider(Experiment *experiment) {
    experiment_touch(experiment);
    if (!experiment->progress.completion_time || experiment->spec->resume_policy == RESUME_NEVER ||
        endings_are_in_doubt(experiment))
        return;
    Ending end = ending_due(experiment, experiment->spec);
    if (!end.type) {
        endings_restart(experiment);
        return;
    }
    if (!has_ended_as(experiment, &end))
        conclude(experiment, &end); // one limit was raised, but another is reached
    confirm_warn_if_incomplete(experiment, end.message, false);
}

void endings_recall(Experiment *experiment) {
    if (text_equal(condition_reason(experiment, "Succeeded"), COST_REACHED))
        experiment->confirms_within = experiment->spec->problem.max_cost;
}

void endings_restart(Experiment *experiment) {
    experiment->progress.completion_time = 0;
    experiment->progress.settled = false;
    confirm_withdraw_warning(experiment);
    condition_remove(experiment, "Succeeded");
    condition_remove(experiment, "Failed");
    condition_remove(experiment, "Restarting");
    // Restarting takes no time, so the condition is over when it is first seen.
    condition_set(experiment, "Restarting", false, "ExperimentRestarting", "Experiment has been restarted");
    conditions_describe(experiment);
}
