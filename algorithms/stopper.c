// A stopper with a history of its own, which judges a trial by its best loss so far.
#include "algorithms/stopper.h"

#include "algorithms/forecast.h"
#include "algorithms/stoppers/type.h"

struct Stopper {
    SearchProblem problem;
    Space space;
    Cube cube;
    History history;
};

Stopper *stopper_new(const char *algorithm, const Settings *settings) {
    Stopper *stopper = NEW(Stopper);
    stopper->problem = (SearchProblem){.stopper = algorithm, .stopper_settings = *settings};
    stopper->cube = cube_make(&stopper->space);
    stopper->history = history_make(&stopper->cube, 1, 0);
    return stopper;
}

void stopper_free(Stopper *stopper) {
    if (!stopper)
        return;
    history_free(&stopper->history);
    cube_free(&stopper->cube);
    free(stopper);
}

static const Sample *latest(const Stopper *stopper, TrialNumber trial) {
    return (size_t)trial < stopper->history.trials.count ? curve_latest(history_curve(&stopper->history, trial)) : NULL;
}

Verdict stopper_report(Stopper *stopper, TrialNumber trial, int64_t step, double loss) {
    while (stopper->history.trials.count <= (size_t)trial)
        history_add(&stopper->history, NULL, false, NULL, 0);
    const Sample *last = latest(stopper, trial);
    double best = fmin(isfinite(loss) ? loss : NAN, last ? last->results[0] : NAN);
    history_report(&stopper->history, trial, &(Progress){step, &best});
    SamplerContext context = {&stopper->problem, &stopper->cube, &stopper->history};
    Verdict verdict = stopper_find(stopper->problem.stopper)->judge(&context, trial);
    verdict.loss = isfinite(best) ? best : loss;
    return verdict;
}

double stopper_forecast(const Stopper *stopper, TrialNumber trial, double loss) {
    return latest(stopper, trial) ? forecast_loss(&stopper->problem, &stopper->history, trial, loss) : loss;
}

void stopper_finish(Stopper *stopper, TrialNumber trial, Outcome outcome) {
    if (latest(stopper, trial) && stopper->history.trials.items[trial].running)
        history_finish(&stopper->history, trial, outcome, latest(stopper, trial)->results, NULL, NAN);
}

void stopper_forget(Stopper *stopper, TrialNumber trial) {
    if (latest(stopper, trial))
        history_restart(&stopper->history, trial);
}
