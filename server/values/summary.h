// An attempt's measurements in brief, and the value that each metric's strategy makes of them. Pure functions.
#pragma once

#include "server/collectors/collection.h"
#include "server/spec/spec.h"
#include "store/measurements.h"

typedef struct {
    int64_t step;
    double value;
} StepValue;

// One metric's measurements. NaN and infinities can be `latest`, but never `min` or `max`.
typedef struct {
    int64_t count;
    double min, max; // NaN while there is no finite value
    double latest;
    char *text; // the latest value, if it is text
    Micros latest_time;
    int64_t step;           // of the last to arrive
    bool has_own_steps;     // they are not merely counted
    Unit unit, last_unit;   // of its first value, and of the last that had another; the same while none had
    bool best_is_overdrawn; // its strategy takes a value that a progress bar showed only for a moment

    // The objective's: where it has the value that counts.
    int64_t best_step;
    bool in_best_report; // that report is still being read
    // The other metrics': their value there.
    double at_best;
    bool has_at_best;
    // Its measurements from the objective's step on, for a source that is ahead of the objective's. Not stored.
    ARRAY(StepValue) ahead;
    size_t ahead_start;
} Summary;

// A Summary per metric of `spec`, from a stored observation, which may be NULL or another experiment's.
Summary *summaries_load(const ExperimentSpec *spec, const json_t *observation);
void summaries_free(const ExperimentSpec *spec, Summary *summaries);
// Returns the measurement's step: its own, else the step metric's latest value, else its count.
int64_t summaries_add(const ExperimentSpec *spec, Summary *summaries, const Measurement *measurement);
// The same for a stored one. Returns its metric's position, or -1, having done nothing, if `spec` does not declare it.
int summaries_add_row(const ExperimentSpec *spec, Summary *summaries, const MeasurementRow *row);
// For TrialRow.observation; NULL if there are no measurements.
json_t *summaries_store(const ExperimentSpec *spec, const Summary *summaries);

// NaN if it has no measurements, or is text.
double summary_by_strategy(const Summary *summary, Strategy strategy);
// The same as a number or text; NULL if it has no measurements.
json_t *summary_show_value(const Summary *summary, Strategy strategy);
// {metric: the value to show}.
json_t *summaries_show_values(const ExperimentSpec *spec, const Summary *summaries);
// Katib's observation.
json_t *summaries_show(const ExperimentSpec *spec, const Summary *summaries);
