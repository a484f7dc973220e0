// This host's GPUs, and who holds them. Not synchronised.
//
// A grant is {"devices": {REPLICA: "0,1"}, "shares": {ID: thousandths}}. It is stored with its attempt, so a restarted
// service knows what is held before it hands anything out.
#pragma once

#include "trialgen/plan.h"

typedef struct {
    json_t *ids; // from gpus_find, an entry for each; NULL until they are known
    bool finding;
    json_t *held; // {ID: thousandths}; NULL while none ever was
} Gpus;

// The GPUs in `configured` if it is not NULL, else in CUDA_VISIBLE_DEVICES, else from nvidia-smi. May take seconds.
json_t *gpus_find(char *const *configured);

// The sum of the replicas' requests.
double gpus_wanted(const Plan *plan);
// A grant from what is free, or with `when_idle` from all; NULL if the plan does not fit. It holds nothing yet.
json_t *gpus_fit(const Gpus *gpus, const Plan *plan, bool when_idle);
// `sign` is 1 to take a grant and -1 to give it back. The grant may be NULL.
void gpus_hold(Gpus *gpus, const json_t *grant, int sign);
void gpus_free(Gpus *gpus);
