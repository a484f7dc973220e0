#include "server/controller/experiments/past_trials.h"

#include "server/controller/trials/results.h"
#include "server/values/ranking.h"

void past_trial_add(Experiment *experiment, TrialRow *row, const Summary *summaries) {
    ProgressRow *progress = &experiment->progress;
    Store *store = experiment->state->store;
    row->experiment = experiment->row.id;
    row->revision = experiment->row.revision;
    row->number = progress->numbered++;
    row->results_before = progress->results;
    row->result = ++progress->results;
    row->created_time = clock_now();
    row->cost = ranking_reported_cost(experiment->spec, summaries);
    row->observation = summaries_store(experiment->spec, summaries);
    ranking_judge(experiment->spec, summaries, row->outcome, row);
    if (row->origin == ORIGIN_ADOPTED) {
        trial_row_identify(experiment, row);
        progress->first_position += row->position < progress->first_position + FIRST_TRIALS;
        progress->unbudgeted++;
    }
    store_save_trial(store, row);
    result_offer(experiment, row);
    if (row->on_front)
        store_set_front(store, row->id, true);
    progress->imported++;
    progress->settled = false;
    experiment_changed(experiment);
}
