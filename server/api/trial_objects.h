// The objects that stand for a trial's job, so that clients which look for those in a cluster find ours. Each function
// returns a new array, and is pure.
#pragma once

#include "server/config/config.h"

// The primary pod, which has the trial's name, and TRIAL.node-N for each further node of a TrainJob.
json_t *trial_as_pods(const json_t *trial, const Config *config);
// The trial's job, if it is a TrainJob.
json_t *trial_as_train_jobs(const json_t *trial, const Config *config);

// The name of a pod's trial, for the caller to free. *replica is the rest of `pod`, or NULL for the primary one.
char *trial_name_of_pod(const char *pod, const char **replica);
