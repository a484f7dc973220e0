#include "trialgen/kinds/kinds.h"

// The first that recognises a job is its kind.
static const JobKind *const KINDS[] = {&BATCH_JOB, &PYTORCH_JOB, &TENSORFLOW_JOB, &XGBOOST_JOB, &MXNET_JOB,
                                       &MPI_JOB,   &PAI_DLC_JOB, &RACETRACK_JOB,  &TRAIN_JOB,   &OTHER_OBJECT,
                                       NULL};

const JobKind *const *kind_all(void) {
    return KINDS;
}

const JobKind *kind_find(const json_t *job) {
    const JobKind *const *kind = KINDS;
    while (*kind && !(*kind)->recognise(job))
        kind++;
    return *kind;
}
