#include "server/controller/experiments/costs.h"

#include <math.h>

#include "server/controller/experiments/confirm.h"
#include "server/controller/trials/attempts.h"

// How stale a cost in seconds may be shown, if nothing else changes: without spec.cost, and with it.
#define RARELY (60 * SECOND)
#define OFTEN (5 * SECOND)

void costs_update(Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    ProgressRow *progress = &experiment->progress;
    double cost = progress->finished_cost, per_second = 0;
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        cost += trial_update_cost(trial);
        if (trial->attempt && trial->attempt->row.run_time && spec->cost_metric < 0)
            per_second += trial->attempt->row.cost_rate;
    }
    // The next cost at which trials are stopped.
    double limit = spec->problem.max_cost - confirm_reserve(experiment);
    if (progress->cost >= limit)
        limit = spec->problem.max_cost;
    Micros interval = spec->problem.weighs_cost ? OFTEN : RARELY;
    Micros now = clock_steady();
    bool due = experiment->changed || spec->cost_metric >= 0 || cost >= limit ||
               (experiment->cost_time && now - experiment->cost_time >= interval);
    if (due || !experiment->cost_time)
        experiment->cost_time = now;
    if (due && cost != progress->cost) {
        progress->cost = cost;
        experiment_changed(experiment);
    }
    if (cost >= limit)
        limit = spec->problem.max_cost;
    if (per_second && cost < limit)
        experiment_wake_in(experiment, (Micros)fmin((double)(experiment->cost_time + interval - now),
                                                    ceil((limit - cost) / per_second * SECOND)));
}
