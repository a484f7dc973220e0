// What is created in the cluster for a trial: its job as rendered, with our labels, variables, volumes and sidecar.
#pragma once

#include "server/runners/runner.h"

#define TRIAL_LABEL "katib.kubeflow.org/trial"
#define UID_LABEL "trimpot/trial-uid"
#define PRIMARY_LABEL "trimpot/primary"
#define SIDECAR_NAME "metrics-logger-and-collector"

typedef struct {
    json_t *job;
    // Secrets and ConfigMaps that the job refers to: the trial's token, and copies of those that the service holds.
    json_t *companions;
    json_t *primary_labels;  // of the pod that metrics come from
    char *primary_index;     // among the pods with those labels
    char *primary_container; // NULL for the first
    bool all_pods_report;    // metrics come from the other pods too
    bool has_templates;      // we know where the kind keeps its pods' templates
} Objects;

// The namespace in the cluster for one of ours.
const char *objects_namespace(const Config *config, const char *namespace);
// Within RunnerType.start. `origin` is the attempt that creates the job, and names its companions.
bool objects_build(Objects *objects, const Config *config, const Run *run, int origin, Error *error);
void objects_free(Objects *objects);
