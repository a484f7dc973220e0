// An active trial in memory.
#pragma once

#include "server/controller/core/experiment.h"
#include "server/spec/trial.h"
#include "server/values/summary.h"

// What a pending trial has been told that it waits for, so that the scheduler can pass over it until that changes.
typedef enum { LACK_NOTHING, LACK_SLOT, LACK_GPUS, LACK_DOCUMENT } Lack;

typedef struct {
    Experiment *experiment;
    TrialRow row;
    ExperimentSpec *earlier_spec; // that of its revision, once an edit has ended that; else NULL
    Summary *summaries;           // of the latest attempt, by metric
    struct Attempt *attempt;      // NULL while there is none under way
    int64_t judged;               // the sequence of the last measurement that has had its verdict
    size_t waiting_reports;
    bool may_have_files; // it has run as a job, or on a worker that gave its name and so may upload some
    json_t *job;         // NULL until it is rendered
    TrialLaunch launch;
    bool lowered; // `launch` is whole, and fit for the next attempt
    Lack lack;
    // A worker that names no attempt was told to stop, at this value of the objective, and has not told since.
    bool tell_is_owed;
    double value_at_stop;
    json_t **shown_at_end; // where to leave the trial as the API shows it, if it finishes; may be NULL
    enum { UNSAVED_NOTHING, UNSAVED_METRICS, UNSAVED_ALL } unsaved;
} Trial;

// What a new trial is made from; all borrowed, and as in TrialRow.
typedef struct {
    json_t *parameters;
    Blob note;
    json_t *labels;
    int64_t parent, lost_leases, results_before;
    bool repeat;
} NewTrial;

// What its job is made and read by. Its summaries always go by the experiment's spec.
static inline ExperimentSpec *trial_job_spec(const Trial *trial) {
    return trial->earlier_spec ?: trial->experiment->spec;
}

// It has an attempt under way, or one that ran. Until then, it follows edits.
static inline bool trial_has_begun(const Trial *trial) {
    return trial->attempt || trial->row.start_time;
}

// Makes a pending trial.
Trial *trial_create(Experiment *experiment, const NewTrial *new);
// Gives a new row its name, uid, position and first version.
void trial_row_identify(Experiment *experiment, TrialRow *row);
// Takes the fields of a stored active trial.
Trial *trial_load(Experiment *experiment, TrialRow *row);
// It has no attempt under way.
void trial_unload(Trial *trial);

// Has it saved in this turn, under a new resourceVersion.
void trial_changed(Trial *trial);
// The same, if only its summaries, cost and count of measurements have changed.
void trial_metrics_changed(Trial *trial);
void trial_save(Trial *trial);
// `message` may be NULL. Does nothing if that is how the trial stands.
void trial_set_state(Trial *trial, TrialState state, const char *message);
// Has the search read its curve again.
void trial_curve_changed(Trial *trial);

// The Trial as the API shows it, with this turn's changes.
json_t *trial_show(Trial *trial);
// The same for a trial that may have finished; NULL if it has been withdrawn.
json_t *trial_show_stored(Experiment *experiment, int64_t id);
