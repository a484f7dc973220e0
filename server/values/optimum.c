#include "server/values/optimum.h"

#include <math.h>

static bool beats_best(Store *store, const ExperimentSpec *spec, const ProgressRow *progress, const TrialRow *row) {
    if (isnan(row->loss) || (row->loss > progress->best_loss && !spec->problem.ranks_by_latest))
        return false;
    AUTO_TRIAL TrialRow best = {0};
    return isnan(progress->best_loss) ||
           (store_get_result(store, progress->best_trial, &best) && trial_ranks_before(spec, row, &best));
}

void optimum_offer(Store *store, const ExperimentSpec *spec, ProgressRow *progress, const TrialRow *row, bool is_text) {
    // Text has no order, so the last such trial wins, until a number does.
    bool latest_text = is_text && isnan(progress->best_loss) && row->id > progress->best_trial;
    if (latest_text || beats_best(store, spec, progress, row)) {
        progress->best_trial = row->id;
        progress->best_loss = row->loss;
    }
}

void optimum_offer_to_front(Store *store, const ExperimentSpec *spec, Front *front, TrialRow *row) {
    if (spec->problem.objective_count == 1 || isnan(row->loss))
        return;
    if (!front->objectives) {
        front->objectives = spec->problem.objective_count;
        AUTO_ROWS Rows members = store_front(store, row->experiment);
        for (TrialRow member = {0}; rows_next(&members, &member);)
            front_add(front, &member);
    }
    TrialIds dominated = {0};
    row->on_front = front_offer(front, row, &dominated);
    array_each (id, &dominated)
        store_set_front(store, *id, false);
    array_free(&dominated);
}
