// Measurements on their way into the database.
#pragma once

#include "server/controller/core/trial.h"

typedef ARRAY(Measurement) Measurements;

// Appends one report: a request's {NAME: VALUE}, which stands at `field`. Names that the experiment does not declare
// go into the object `ignored`.
bool measurements_read(const ExperimentSpec *spec, const json_t *metrics, const char *field, Measurements *read,
                       json_t *ignored, Error *error);
// Fails if all the names that were read are ignored ones, as with a misspelt objective.
bool measurements_check_declared(const ExperimentSpec *spec, const Measurements *read, json_t *ignored,
                                 const char *field, Error *error);
// Gives it to those from `first` on.
void measurements_give_step(Measurements *measurements, size_t first, int64_t step);
void measurements_free(Measurements *measurements);
#define AUTO_MEASUREMENTS __attribute__((cleanup(measurements_free)))

// Stores them under the trial's latest attempt. The stopper judges them later.
void measurements_record(Trial *trial, const Measurement *measurements, size_t count);
// Empties the trial's summaries: what it has reported so far no longer counts.
void measurements_start_over(Trial *trial);
// For a trial that has ended with a result: warns if its steps or its cost cannot be compared with the others'.
void measurements_review(const Trial *trial);
