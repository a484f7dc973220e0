// What all stoppers share: a trial is judged by its best loss so far, and a failed trial is no one's peer.
#include <math.h>

#include "algorithms/stoppers/type.h"
#include "base/map.h"

typedef struct {
    int64_t step;
    double best;
} Progress;

struct Stopper {
    const StopperType *type;
    void *state;
    Map progress; // by trial number
};

void stopper_check(const char *algorithm, const Settings *settings, Faults *faults) {
    const StopperType *type = stopper_find(algorithm);
    if (type)
        settings_check(settings, type->settings, NULL, algorithm, "earlyStopping.algorithmSettings", faults);
    else
        faults_error(faults, "earlyStopping.algorithmName", "there is no early-stopping algorithm %s", algorithm);
}

Stopper *stopper_new(const char *algorithm, const Settings *settings) {
    Stopper *stopper = NEW(Stopper);
    stopper->type = stopper_find(algorithm);
    stopper->state = stopper->type->create(settings);
    return stopper;
}

void stopper_free(Stopper *stopper) {
    if (!stopper)
        return;
    map_each (entry, &stopper->progress) {
        free(entry->value);
    }
    map_free(&stopper->progress);
    stopper->type->destroy(stopper->state);
    free(stopper);
}

Verdict stopper_report(Stopper *stopper, TrialNumber trial, int64_t step, double loss) {
    Progress *progress = map_get(&stopper->progress, ID_KEY(trial));
    if (!progress) {
        progress = memory_copy(&(Progress){step, INFINITY}, sizeof *progress);
        map_put(&stopper->progress, ID_KEY(trial), progress);
    }
    if (step > progress->step)
        progress->step = step;
    if (isfinite(loss) && loss < progress->best)
        progress->best = loss;
    Verdict verdict = stopper->type->report(stopper->state, trial, progress->step, progress->best);
    verdict.loss = isfinite(progress->best) ? progress->best : loss;
    return verdict;
}

double stopper_forecast(const Stopper *stopper, TrialNumber trial, double loss) {
    if (!isfinite(loss) || !stopper->type->forecast || !map_get(&stopper->progress, ID_KEY(trial)))
        return loss;
    double forecast = stopper->type->forecast(stopper->state, trial);
    return isfinite(forecast) ? fmin(loss, forecast) : loss;
}

void stopper_finish(Stopper *stopper, TrialNumber trial, Outcome outcome) {
    if (outcome == OUTCOME_CRASHED || outcome == OUTCOME_ABANDONED)
        stopper_forget(stopper, trial);
    else if (outcome == OUTCOME_COMPLETE && stopper->type->complete && map_get(&stopper->progress, ID_KEY(trial)))
        stopper->type->complete(stopper->state, trial);
}

void stopper_forget(Stopper *stopper, TrialNumber trial) {
    AUTO_FREE Progress *progress = map_remove(&stopper->progress, ID_KEY(trial));
    if (progress)
        stopper->type->forget(stopper->state, trial);
}
