// What an attempt needs before its runner can start it: the plan, the environment and the folders.
#pragma once

#include "server/controller/core/trial.h"
#include "store/attempts.h"

// Renders the trial's job and fills its `launch`, unless that is done. The error's message is for the trial's status.
// ERROR_UNAVAILABLE means that the cause is not the point's, and can be mended: a missing Secret or ConfigMap, or a
// template that has been broken since the experiment was admitted.
bool launch_prepare(Trial *trial, Error *error);
// For an attempt that may be running. If its job can no longer be lowered, the launch has no plan.
void launch_restore(Trial *trial, const AttemptRow *attempt);
// The next attempt renders the job again, from the template as it is then.
void launch_forget(Trial *trial);

// For plan_resolve_references, with the Experiment as the context.
json_t *launch_look_up(void *context, bool secret, const char *name);

// A Run and all that it points to. Immutable, so threads share it.
typedef struct {
    Run run;
    const TrialLaunch *launch; // the trial's
    ExperimentSpec *spec;
    json_t *owned;                 // keeps the Run's JSON and text
    const char *parent_checkpoint; // to copy into launch->checkpoint_folder, or NULL
} Dispatch;

// The dispatch must not outlive the trial.
void dispatch_build(Dispatch *dispatch, const Trial *trial, const AttemptRow *attempt, bool adopted);
void dispatch_free(Dispatch *dispatch);
