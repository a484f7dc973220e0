#include "server/controller/experiments/demand.h"

#include <sys/param.h>

#include "server/controller/experiments/asks.h"

int64_t demand_for_trials(const Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    if (!experiment_is_open(experiment))
        return 0;
    int64_t active = experiment->trials.count;
    int64_t room = MIN(spec->parallel_trials - active, experiment_budget_left(experiment, active));
    if (spec->runner->hands_out)
        room = MIN(room, asks_demand(experiment) - experiment->progress.counts[TRIAL_PENDING]);
    return MAX(room, 0);
}
