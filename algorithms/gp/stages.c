#include "algorithms/gp/stages.h"

#include <math.h>

#include "algorithms/simd.h"
#include "base/memory.h"

// The common shape is a line in the lag, and a smooth bend.
static const double LINE_VARIANCE = 0.2;
static const double BEND_VARIANCE = 0.3;
static const double BEND_WEIGHT = 0.25;
static const double LASTING_NOISE = 0.97; // the share of a trial's noise that its next report has too

Stages stages_make(size_t capacity) {
    double *numbers = NEW_ARRAY(double, 3 * capacity);
    return (Stages){.lags = numbers, .trials = numbers + capacity, .scales = numbers + 2 * capacity};
}

void stages_free(Stages *stages) {
    free(stages->lags);
}

static double scale_at(const Stages *stages, double lag) {
    return exp(-stages->fading * lag);
}

void stages_set_shape(Stages *stages, const double *shape, size_t count) {
    stages->weight = exp(-2 * shape[STAGE_LENGTH]);
    stages->own_weight = exp(-shape[STAGE_OWN_LENGTH]);
    stages->fading = shape[STAGE_FADING];
    for (size_t i = 0; i < count; i++)
        stages->scales[i] = scale_at(stages, stages->lags[i]);
}

void stages_store(Stages *stages, size_t index, Stage stage) {
    stages->lags[index] = stage.lag;
    stages->trials[index] = stage.trial;
    stages->scales[index] = scale_at(stages, stage.lag);
}

double stages_variance(const Stages *stages, Stage stage, double signal, double noise) {
    return scale_at(stages, 2 * stage.lag) * (signal + noise) + LINE_VARIANCE * stage.lag * stage.lag + BEND_VARIANCE;
}

VECTORISED void stages_apply(const Stages *stages, Stage stage, double noise, size_t count, double *row) {
    const Stages s = *stages;
    double scale = scale_at(stages, stage.lag);
#pragma omp simd
    for (size_t i = 0; i < count; i++) {
        double gap = stage.lag - s.lags[i];
        row[i] = scale * s.scales[i] * row[i] / (1 + s.weight * gap * gap) + LINE_VARIANCE * stage.lag * s.lags[i] +
                 BEND_VARIANCE / (1 + BEND_WEIGHT * gap * gap);
    }
    for (size_t i = 0; !isnan(stage.trial) && i < count; i++)
        if (s.trials[i] == stage.trial)
            row[i] += scale * s.scales[i] * LASTING_NOISE * noise / (1 + s.own_weight * fabs(stage.lag - s.lags[i]));
}

void stages_add_gradient(const Stages *stages, size_t index, const double *row, double signal, double noise,
                         double *factors, double *by_shape, double *by_noise) {
    double lag = stages->lags[index], scale = stages->scales[index];
    for (size_t i = 0; i < index; i++) {
        double gap = lag - stages->lags[i], factor = factors[i] * scale * stages->scales[i];
        double likeness = 1 / (1 + stages->weight * gap * gap), term = factor * likeness * row[i];
        factors[i] = factor * likeness;
        by_shape[STAGE_LENGTH] += 2 * term * (1 - likeness);
        if (stages->trials[i] == stages->trials[index]) {
            double lasting = 1 / (1 + stages->own_weight * fabs(gap)), own = factor * LASTING_NOISE * noise * lasting;
            by_shape[STAGE_OWN_LENGTH] += own * (1 - lasting);
            *by_noise += own;
            term += own;
        }
        by_shape[STAGE_FADING] -= term * (lag + stages->lags[i]);
    }
    factors[index] *= scale * scale;
    by_shape[STAGE_FADING] -= factors[index] * (signal + noise) * 2 * lag;
}
