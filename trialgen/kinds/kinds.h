// The entries of the registry.
#pragma once

#include "trialgen/kind.h"

extern const JobKind BATCH_JOB, PYTORCH_JOB, TENSORFLOW_JOB, XGBOOST_JOB, MXNET_JOB, MPI_JOB, PAI_DLC_JOB,
    RACETRACK_JOB, TRAIN_JOB, OTHER_OBJECT;

// Whether the job is a Kubernetes object of that kind, and its apiVersion starts with `group`.
bool object_is(const json_t *job, const char *group, const char *kind);
