#include "server/controller/experiments/confirm.h"

#include <sys/param.h>

#include "server/controller/core/notifications.h"
#include "server/controller/core/review_plan.h"
#include "server/controller/core/trial.h"
#include "server/values/ranking.h"

int64_t confirm_left(const Experiment *experiment, const ExperimentSpec *spec) {
    if (experiment->nothing_to_repeat_at == experiment->progress.results + 1)
        return 0;
    return MAX(0, spec->confirm_trials - experiment->progress.repeats);
}

bool confirm_estimate_is_stale(const Experiment *experiment) {
    const ProgressRow *progress = &experiment->progress;
    return experiment->spec->confirm_trials && progress->repeats && progress->estimated_results != progress->results;
}

static bool search_is_over(const Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    const ProgressRow *progress = &experiment->progress;
    return experiment_budget_left(experiment, (int64_t)experiment->trials.count) <= confirm_left(experiment, spec) ||
           (progress->exhausted && !progress->queued) || experiment_meets_goal(experiment, spec) ||
           experiment_is_out_of_patience(experiment, spec);
}

int64_t confirm_search_share(const Experiment *experiment, int64_t wanted) {
    int64_t left = confirm_left(experiment, experiment->spec);
    if (!left)
        return wanted;
    return search_is_over(experiment)
               ? 0
               : MIN(wanted, experiment_budget_left(experiment, (int64_t)experiment->trials.count) - left);
}

int64_t confirm_repeat_share(const Experiment *experiment, int64_t wanted) {
    int64_t left = confirm_left(experiment, experiment->spec);
    if (!left || !search_is_over(experiment))
        return 0;
    map_each (entry, &experiment->trials)
        if (!((const Trial *)entry->value)->row.repeat)
            return 0;
    return MIN(wanted, left);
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
