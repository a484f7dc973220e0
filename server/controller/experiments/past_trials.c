#include "server/controller/experiments/past_trials.h"

#include "server/spec/stored_points.h"
#include "server/values/ranking.h"

TrialRow past_trial_make(const ExperimentSpec *spec, Origin origin, const double *point, const Summary *summaries) {
    TrialRow row = {.origin = origin,
                    .outcome = OUTCOME_COMPLETE,
                    .state = TRIAL_SUCCEEDED,
                    .parameters = stored_point_make(spec, point),
                    .cost = ranking_reported_cost(spec, summaries),
                    .observation = summaries_store(spec, summaries)};
    ranking_score(spec, summaries, &row);
    return row;
}

void past_trial_add(Experiment *experiment, TrialRow *row) {
    ProgressRow *progress = &experiment->progress;
    row->experiment = experiment->row.id;
    row->revision = experiment->row.revision;
    row->number = progress->numbered++;
    row->results_before = progress->results;
    row->result = ++progress->results;
    row->created_time = clock_now();
    store_save_trial(experiment->state->store, row);
    progress->imported++;
    experiment_changed(experiment);
}
