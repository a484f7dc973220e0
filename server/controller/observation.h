// A trial's metrics in brief, and the result that they amount to. Pure functions.
#pragma once

#include "server/collectors/collection.h"
#include "server/spec/spec.h"
#include "store/trials.h"

// One metric's points. NaN and infinities can be `latest`, but never `min` or `max`.
typedef struct {
    int64_t count;
    double min, max; // NaN while there is no finite value
    double latest;
    char *text; // the latest value, if it is text
    Micros latest_time;
} Summary;

// A Summary per metric of `spec`, from a stored observation, which may be NULL or another experiment's.
Summary *summaries_load(const ExperimentSpec *spec, const json_t *observation);
void summaries_free(const ExperimentSpec *spec, Summary *summaries);
void summary_add(Summary *summary, const MetricPoint *point);
// For TrialRow.observation; NULL if there are no points.
json_t *summaries_store(const ExperimentSpec *spec, const Summary *summaries);
// Katib's observation.
json_t *summaries_show(const ExperimentSpec *spec, const Summary *summaries);

// By the metric's strategy; NaN if it has no points.
double summaries_value(const ExperimentSpec *spec, const Summary *summaries, size_t metric);
// Sets the row's `losses` and `loss`.
void summaries_score(const ExperimentSpec *spec, const Summary *summaries, TrialRow *row);
// Whether a scored trial is within the constraints.
bool trial_is_feasible(const ExperimentSpec *spec, const TrialRow *row);

// Turns a value of the main objective into a loss, lower being better, or a loss back into the value.
double objective_flip(const ExperimentSpec *spec, double value);
