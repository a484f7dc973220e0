// Copies the trials that fit a new experiment's space from the experiments that its warmStart names, so that those may
// be deleted later. It goes a time slice at a time, before the experiment does anything else, and resumes after a
// crash.
//
// ProgressRow.warm_start has {"experiment": name, "used": count} for each. Until the copy is whole there is also its
// "id", and the trial numbers "next" and "end". With "fitting", `next` is still moving back to the first to be copied.
#pragma once

#include "server/controller/core/experiment.h"

// For ProgressRow.warm_start of a new experiment; *plan stays NULL if it names none.
bool warm_start_plan(Store *store, const ExperimentSpec *spec, json_t **plan, Error *error);
// True once nothing is left to copy.
bool warm_start_advance(Experiment *experiment);
// Whether any experiment has yet to copy from this one.
bool warm_start_reads_from(const Experiment *source);
