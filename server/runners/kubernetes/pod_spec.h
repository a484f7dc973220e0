// What a trial's pods need beyond their template. Pure functions on a PodSpec.
#pragma once

#include "server/runners/runner.h"

#define SCRATCH_FOLDER "/trimpot/trial" // TRIMPOT_TRIAL_DIR, where the cluster cannot reach the trials' folder

// The entry of a list of containers, variables or statuses that has this name, borrowed; or NULL.
json_t *pod_spec_named(const json_t *list, const char *name);
// An entry for `env`, whose value stays as it is.
json_t *pod_spec_variable(const char *name, const char *value);

// Adds the sidecar that the collector needs, if any, to the primary pod. `spec` is NULL if the kind has no templates.
bool pod_spec_add_collector(json_t *spec, const Config *config, const Run *run, const char *index, Error *error);
// Adds the trial's folders and the default grace period.
bool pod_spec_complete(json_t *spec, const Config *config, const Run *run, Error *error);
