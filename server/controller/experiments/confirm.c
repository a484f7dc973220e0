#include "server/controller/experiments/confirm.h"

#include <math.h>
#include <sys/param.h>

#include "server/controller/core/notifications.h"
#include "server/controller/core/review_plan.h"
#include "server/controller/trials/attempts.h"
#include "server/values/ranking.h"

#define COST_MARGIN 1.25    // other leading points may cost more than the best one
#define LARGEST_RESERVE 0.5 // of cost.max
#define CUT_SHORT_TOPIC "confirm"
#define UNREPEATED_TOPIC "confirm.unrepeated"

int64_t confirm_left(const Experiment *experiment, const ExperimentSpec *spec) {
    if (experiment->nothing_to_repeat_at == experiment->progress.results + 1)
        return 0;
    return MAX(0, spec->confirm_trials - experiment->progress.repeats);
}

bool confirm_estimate_is_stale(const Experiment *experiment) {
    const ProgressRow *progress = &experiment->progress;
    return experiment->spec->confirm_trials && progress->repeats && progress->estimated_results != progress->results;
}

static int64_t active_repeats(const Experiment *experiment) {
    int64_t count = 0;
    map_each (entry, &experiment->trials)
        count += ((const Trial *)entry->value)->row.repeat;
    return count;
}

// 0 while there is nothing to repeat.
static double cost_of_repeat(const Experiment *experiment) {
    const ProgressRow *progress = &experiment->progress;
    AUTO_TRIAL TrialRow best = {0};
    if (!progress->best_trial || !store_get_trial(experiment->state->store, progress->best_trial, &best))
        return 0;
    return fmax(best.cost, progress->finished_cost / fmax(1, (double)progress_finished_total(progress)));
}

static bool is_down_to_reserve(const Experiment *experiment, const ExperimentSpec *spec) {
    return spec->confirm_trials && experiment->confirms_within == spec->problem.max_cost;
}

double confirm_reserve(const Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    int64_t left = confirm_left(experiment, spec);
    if (!left || isinf(spec->problem.max_cost))
        return 0;
    return fmin((double)(left + active_repeats(experiment)) * COST_MARGIN * cost_of_repeat(experiment),
                LARGEST_RESERVE * spec->problem.max_cost);
}

void confirm_keep_reserve(Experiment *experiment) {
    double budget = experiment->spec->problem.max_cost, reserve = confirm_reserve(experiment);
    if (!reserve || experiment->progress.completion_time || experiment->progress.cost < budget - reserve)
        return;
    experiment->confirms_within = budget;
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        if (trial->row.repeat || trial->row.stop != STOP_NONE)
            continue;
        if (trial->row.state == TRIAL_PENDING && !trial->attempt)
            trial_stop(trial, STOP_KILL, "Killed while waiting, because the rest of cost.max is for confirm");
        else
            trial_stop_early(trial, "Stopped early, because the rest of cost.max is for confirm");
    }
}

bool confirm_has_used_reserve(const Experiment *experiment, const ExperimentSpec *spec) {
    return is_down_to_reserve(experiment, spec) && experiment->progress.repeats && !confirm_left(experiment, spec) &&
           !experiment->trials.count;
}

static void withdraw(Experiment *experiment, const char *topic) {
    if (json_object_del(experiment->progress.warnings, topic) == 0)
        experiment_changed(experiment);
}

void confirm_warn_if_incomplete(Experiment *experiment, const char *ending, bool stops_trials) {
    int64_t wanted = experiment->spec->confirm_trials;
    int64_t run = experiment->progress.repeats - (stops_trials ? active_repeats(experiment) : 0);
    if (run < wanted && experiment->progress.best_trial)
        experiment_warn(experiment, CUT_SHORT_TOPIC,
                        "Only %lld of confirm's %lld repeats ran, so the best trial may be merely the luckiest. %s",
                        (long long)run, (long long)wanted, ending);
    if (run >= wanted && doc_integer(experiment->progress.estimate, "trials", 0) == 1)
        experiment_warn(experiment, UNREPEATED_TOPIC,
                        "confirm did not repeat the best point, so its estimate rests on one trial and its neighbours. "
                        "A point that an edit has put outside the space cannot be repeated; invalidate it if it should "
                        "not win");
    else
        withdraw(experiment, UNREPEATED_TOPIC);
}

void confirm_withdraw_warning(Experiment *experiment) {
    withdraw(experiment, CUT_SHORT_TOPIC);
    withdraw(experiment, UNREPEATED_TOPIC);
}

// Repeats that are stopped for the cost tell nothing, so no more run at once than the rest is likely to pay for.
static int64_t affordable_repeats(const Experiment *experiment, int64_t wanted) {
    double rest = experiment->spec->problem.max_cost - experiment->progress.finished_cost;
    if (isinf(rest))
        return wanted;
    double at_once = fmax(1, floor(rest / cost_of_repeat(experiment)));
    return (int64_t)fmax(0, fmin((double)wanted, at_once - (double)experiment->trials.count));
}

static bool search_is_over(const Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    const ProgressRow *progress = &experiment->progress;
    return experiment_budget_left(experiment, (int64_t)experiment->trials.count) <= confirm_left(experiment, spec) ||
           (progress->exhausted && !progress->queued) || experiment_meets_goal(experiment, spec) ||
           experiment_is_out_of_patience(experiment, spec) || is_down_to_reserve(experiment, spec);
}

int64_t confirm_search_share(const Experiment *experiment, int64_t wanted) {
    int64_t left = confirm_left(experiment, experiment->spec);
    if (!left)
        return experiment->progress.repeats && is_down_to_reserve(experiment, experiment->spec) ? 0 : wanted;
    return search_is_over(experiment)
               ? 0
               : MIN(wanted, experiment_budget_left(experiment, (int64_t)experiment->trials.count) - left);
}

int64_t confirm_repeat_share(const Experiment *experiment, int64_t wanted) {
    int64_t left = confirm_left(experiment, experiment->spec);
    if (!left || !search_is_over(experiment) || active_repeats(experiment) < (int64_t)experiment->trials.count)
        return 0;
    return affordable_repeats(experiment, MIN(wanted, left));
}

static void take_estimate(Experiment *experiment, const RepeatRound *round) {
    ProgressRow *progress = &experiment->progress;
    if (!round->best_trial) {
        if (progress->estimate)
            review_plan_elect(experiment);
        return;
    }
    if (progress->estimate && round->best_trial != progress->best_trial && round->runs == 1 &&
        !confirm_left(experiment, experiment->spec))
        progress->since_best = 0;
    // After a review, it is no result that has moved the optimum.
    bool is_news = round->best_trial != progress->best_trial && progress->estimated_results >= 0;
    progress->best_trial = round->best_trial;
    progress->best_loss = round->mean;
    json_decref(progress->estimate);
    progress->estimate =
        json_pack("{s:o, s:o, s:I}", "mean", doc_number(objective_flip(experiment->spec, round->mean)), "standardError",
                  doc_number(round->standard_error), "trials", (json_int_t)round->runs);
    AUTO_TRIAL TrialRow best = {0};
    if (is_news && store_get_result(experiment->state->store, round->best_trial, &best))
        notifications_raise(experiment, EVENT_NEW_BEST, best.name, NULL);
}

static void create_repeat(Experiment *experiment, const Repeat *repeat) {
    AUTO_TRIAL TrialRow first = {0};
    store_get_result(experiment->state->store, repeat->first_trial, &first);
    json_auto_t *labels = json_pack("{s:s}", "trimpot/confirms", first.name ?: "");
    trial_create(experiment, &(NewTrial){repeat->parameters, .labels = labels,
                                         .results_before = experiment->progress.results, .repeat = true});
}

void confirm_take(Experiment *experiment, const RepeatRound *round, int64_t results, int64_t room) {
    if (experiment->progress.repeats)
        take_estimate(experiment, round);
    experiment->progress.estimated_results = results;
    if (round->wanted && !round->repeats.count)
        experiment->nothing_to_repeat_at = results + 1;
    for (int64_t i = 0; i < MIN(room, (int64_t)round->repeats.count) && confirm_left(experiment, experiment->spec); i++)
        create_repeat(experiment, &round->repeats.items[i]);
    experiment_changed(experiment);
}
