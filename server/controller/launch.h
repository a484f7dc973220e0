// What an attempt needs before its runner can start it: the plan, the environment and the folders.
#pragma once

#include "server/controller/state.h"

// Fills the trial's `launch`, unless that is done. ERROR_UNAVAILABLE means that a Secret or ConfigMap is missing; the
// launch is then filled but for their values. For the controller's thread.
bool launch_lower(Trial *trial, Error *error);

// A Run and all that it points to. Immutable, so threads share it.
typedef struct {
    Run run;
    const TrialLaunch *launch; // the trial's
    ExperimentSpec *spec;
    json_t *owned;                 // keeps the Run's JSON and text
    const char *parent_checkpoint; // to copy into launch->checkpoint_folder, or NULL
} Dispatch;

// For the controller's thread. The dispatch must not outlive the trial.
void dispatch_build(Dispatch *dispatch, const Trial *trial, const AttemptRow *attempt, bool adopted);
void dispatch_free(Dispatch *dispatch);
// Makes the folders, and copies the parent's checkpoint. Slow, so for a worker thread; repeating it is harmless.
bool dispatch_prepare(const Dispatch *dispatch, Error *error);
