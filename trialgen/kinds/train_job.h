// Kubeflow Trainer's TrainJob, and the training runtimes that one can refer to. Pure functions.
#pragma once

#include "base/json.h"

#define TRAINER_GROUP "trainer.kubeflow.org"
#define TRAIN_JOB_NODE "node" // the name of its replicated job, and of its container
#define JOBSET_NAME_LABEL "jobset.sigs.k8s.io/jobset-name"
#define JOB_INDEX_LABEL "batch.kubernetes.io/job-completion-index"

// A new {name: {framework, image, numNodes}}: those that Trainer ships, and the configuration's. `config` may be NULL.
json_t *train_job_runtimes(const json_t *config);
// 0 for anything but a TrainJob.
int64_t train_job_node_count(const json_t *job, const json_t *config);
// The labels that JobSet gives a node's pod. `name` is the job's, and may be NULL.
json_t *train_job_node_labels(const char *name, int index);
