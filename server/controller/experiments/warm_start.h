// Copies the trials that fit an experiment's space from the experiments that its warmStart names, so that those may be
// deleted later. It goes a time slice at a time, before the experiment does anything else, and resumes after a crash.
//
// ProgressRow.warm_start has {"experiment": name, "used": count, "first": the number of the first copy, "unused":
// {reason: count}} for each. Until the copy is whole there are also its "id", its parameters' "defaults", and the trial
// numbers "next" and "end". With "fitting", `next` is still moving back to the first to be copied.
#pragma once

#include "server/controller/core/experiment.h"

// Whether the experiments exist that `spec` names and `before`, which may be NULL, does not.
bool warm_start_check(Store *store, const ExperimentSpec *spec, const ExperimentSpec *before, Error *error);
// For ProgressRow.warm_start of a new experiment; NULL if it names none.
json_t *warm_start_plan(Store *store, const ExperimentSpec *spec);
// Adds and drops sources, and tries again those that had no trial to give. The caller begins a review.
void warm_start_follow_edit(Experiment *experiment, const ExperimentSpec *before);
// True once nothing is left to copy.
bool warm_start_advance(Experiment *experiment);
// Whether any experiment has yet to copy from this one.
bool warm_start_reads_from(const Experiment *source);
