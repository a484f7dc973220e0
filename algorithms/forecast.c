#include "algorithms/forecast.h"

#include <gsl/gsl_statistics_double.h>

enum { FINISHERS = 25 }; // the newest completed trials, on which forecasts rest

// The share of its lag that a trial is expected never to make up.
static const double LASTING_LAG = 0.3;

// Compares the trial with where the completed ones stood at its last step, and where they ended.
double forecast_loss(const SearchProblem *problem, const History *history, TrialNumber trial, double loss) {
    const Sample *own = curve_latest(history_curve(history, trial));
    if (!own || !isfinite(loss))
        return loss;
    double at_step[FINISHERS], at_end[FINISHERS];
    size_t count = 0;
    for (size_t i = 0; i < history->completed.count && i < FINISHERS; i++) {
        TrialNumber peer = history->completed.items[history->completed.count - 1 - i];
        const Sample *sample = curve_at(history_curve(history, peer), own->step);
        if (sample && isfinite(sample->results[0])) {
            at_step[count] = sample->results[0];
            at_end[count++] = history_losses(history, peer)[0];
        }
    }
    if (count == 0)
        return loss;
    double lag = fmax(0, loss - gsl_stats_median(at_step, 1, count));
    double forecast = gsl_stats_median(at_end, 1, count) + LASTING_LAG * lag;
    if (!isfinite(forecast))
        return loss;
    return problem->ranks_by_latest ? forecast : fmin(loss, forecast);
}
