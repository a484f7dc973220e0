#include "server/search/repeats.h"

#include "algorithms/analysis/confirmation.h"
#include "server/spec/stored_points.h"
#include "server/values/runs.h"

bool repeats_choose(RepeatRound *round, Readers *readers, const ExperimentSpec *spec, int64_t experiment,
                    Error *error) {
    Store *store = readers_borrow(readers, error);
    if (!store)
        return false;
    AUTO_RUNS Runs runs = runs_load(store, spec, experiment, RUNS_FOR_OPTIMUM);
    if (!readers_return(readers, store, error))
        return false;
    Confirmation *confirmation = confirmation_new(&spec->space, runs.runs.items, runs.runs.count);
    if (!confirmation)
        return true;
    Estimate best;
    if (confirmation_best(confirmation, &best)) {
        round->best_trial = runs.ids.items[best.run];
        round->mean = best.mean;
        round->standard_error = best.standard_error;
        round->runs = (int64_t)best.runs;
    }
    size_t run;
    for (int64_t made = 0; made < round->wanted && confirmation_next(confirmation, round->left - made, &run); made++)
        array_push(&round->repeats, {runs.ids.items[run], stored_point_make(spec, runs.runs.items[run].point)});
    confirmation_free(confirmation);
    return true;
}

void repeat_round_clear(RepeatRound *round) {
    array_each (repeat, &round->repeats)
        json_decref(repeat->parameters);
    array_free(&round->repeats);
    *round = (RepeatRound){0};
}
