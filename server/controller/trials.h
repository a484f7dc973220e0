// A trial's life from creation to its result. For the controller's thread.
#pragma once

#include "server/controller/state.h"

// What a new trial is made from; all borrowed.
typedef struct {
    const double *point;
    Bytes note;
    json_t *labels;
    int64_t parent, lapses, results_before; // as in TrialRow
} TrialSeed;

// Makes a pending trial. `template_text` is as for trial_render. A trial that cannot be rendered fails at once.
void trial_create(Experiment *experiment, const TrialSeed *seed, const char *template_text);
// Loads the experiment's active trials, and adopts their attempts.
void trials_load(Experiment *experiment);
void trial_unload(Trial *trial);

// Has it saved in this turn, under a new resourceVersion.
void trial_changed(Trial *trial);
// The same, if only its summaries and its count of points have changed.
void trial_metrics_changed(Trial *trial);
void trial_save(Trial *trial);
// The Trial as the API shows it, with this turn's changes.
json_t *trial_show(Trial *trial);
// The same for a trial that may have finished.
json_t *trial_show_stored(Experiment *experiment, int64_t id);

// For TRIAL_PENDING and TRIAL_RUNNING. `message` may be NULL. Does nothing if that is how the trial stands.
void trial_set_state(Trial *trial, TrialState state, const char *message);
// Starts counting metrics anew, for another attempt.
void trial_start_over(Trial *trial);
// Records the result of a trial that has no attempt under way, and frees the trial. `message` may be NULL.
void trial_finish(Trial *trial, TrialState state, Outcome outcome, const char *message);
// Finishes a trial whose work succeeded: without the objective, as MetricsUnavailable, saying `hint`.
void trial_succeed(Trial *trial, const char *message, const char *hint);
// Stops it, at once or through its runner, so it may be freed. A stronger reason replaces a weaker one.
void trial_stop(Trial *trial, Stop stop, const char *message);
// Ends a trial that has no attempt under way as its `stop` says.
void trial_obey_stop(Trial *trial);

// Starts an external trial's lease anew, if the experiment has leases.
void trial_renew_lease(Trial *trial);
