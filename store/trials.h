// Trials, and the jobs rendered for them.
#pragma once

#include "base/clock.h"
#include "store/rows.h"

// These enums are stored: only append.
typedef enum {
    TRIAL_PENDING,
    TRIAL_RUNNING,
    TRIAL_SUCCEEDED,
    TRIAL_FAILED,
    TRIAL_KILLED,
    TRIAL_EARLY_STOPPED,
    TRIAL_METRICS_UNAVAILABLE,
    TRIAL_STATES,
} TrialState;

// Only trials that ran here or were adopted are listed. The others have no name and no version: imported and warm-start
// ones inform the sampler, and one that an edit withdrew before it began only keeps its number.
typedef enum { ORIGIN_RUN, ORIGIN_IMPORT, ORIGIN_WARM_START, ORIGIN_ADOPTED, ORIGIN_WITHDRAWN } Origin;

// Why an active trial is being stopped.
typedef enum {
    STOP_NONE,
    STOP_INTERRUPT,
    STOP_EARLY,
    STOP_EARLY_TOLD, // and the trial was answered "stop"
    STOP_KILL,
} Stop;

typedef struct {
    int64_t id, experiment;
    // The sampler's history. Trials are numbered from 0, and their results from 1 as they arrive (0 until then); the
    // sampler had seen `results_before` of those when this trial was added.
    int64_t number, results_before, result;
    Origin origin;
    unsigned outcome;          // an Outcome, once there is a result
    json_t *parameters;        // its point: see server/spec/stored_points.h
    Blob note;                 // the sampler's list of numbers
    Blob losses;               // a list of numbers: one per objective, then a violation per constraint
    double loss;               // the main objective's; NaN if the trial does not rank
    double cost, earlier_cost; // of all its attempts, or NaN if unknown; of those before the latest

    char *name, *uid;
    int64_t position;    // among the experiment's own trials
    int64_t revision;    // the experiment's, when the trial was made
    int64_t seed;        // TRIMPOT_SEED
    int64_t parent;      // the id of the trial that it continues from, or 0
    int64_t lost_leases; // how often this point's lease expired before this trial
    json_t *labels;      // the sampler's, or NULL
    int64_t created_version, version;
    Micros created_time, start_time, completion_time;
    Micros job_start_time; // since when the job's deadline counts; 0 before that, and after an interruption

    TrialState state;
    Stop stop;
    char *reason, *message;    // the reason is the job's own, or NULL
    int64_t attempt, failures; // the latest attempt's number; how many count against backoffLimit
    int64_t measurement_count; // over all attempts
    json_t *observation;       // of the latest attempt
    json_t *told;              // what an outside worker told, to recognise a repeat
    json_t *attributes;        // the worker's own, or NULL
    bool provisional;          // it ranks only while no other kind of trial does: see server/values/ranking.h
    bool on_front;             // no other trial dominates it; only with several objectives
    bool has_files;            // finished, and its folder has not been pruned
    bool repeat;               // `confirm` made it
    json_t *invalidated;       // {reason, time}, or NULL while it is valid
    char *import_id;           // or NULL
} TrialRow;

void trial_row_clear(TrialRow *row);
#define AUTO_TRIAL __attribute__((cleanup(trial_row_clear)))

static inline bool trial_is_finished(const TrialRow *row) {
    return row->state > TRIAL_RUNNING;
}

// Inserts the row if its id is 0.
void store_save_trial(Store *store, TrialRow *row);
// Writes only the version, measurement_count, cost and observation, and so spares most of the indexes.
void store_save_trial_metrics(Store *store, const TrialRow *row);
// Writes what store_save_trial takes to be fixed, and an edit may change: name, origin, revision and parameters.
void store_save_trial_identity(Store *store, const TrialRow *row);
void store_set_front(Store *store, int64_t id, bool on_front);
void store_forget_files(Store *store, int64_t id);
// With its job, attempts and measurements.
void store_remove_trial(Store *store, int64_t id);

bool store_get_trial(Store *store, int64_t id, TrialRow *row);
bool store_get_numbered_trial(Store *store, int64_t experiment, int64_t number, TrialRow *row);
// Names are unique over all namespaces. 0 if there is no such trial; a NULL namespace matches any, and also the trials
// of deleted experiments.
int64_t store_trial_id(Store *store, const char *namespace, const char *name);

// TrialRows of every origin.
Rows store_trials_from(Store *store, int64_t experiment, int64_t number); // in order of number
Rows store_trials_newest_first(Store *store, int64_t experiment);
// TrialRows of ORIGIN_RUN.
Rows store_active_trials(Store *store, int64_t experiment); // in order of number
Rows store_trials_after(Store *store, int64_t id);          // of all experiments, in order of id
Rows store_trials_since(Store *store, int64_t experiment,
                        int64_t version); // in order of version; 0 for all experiments

// TrialRows with only their id, name, state, result and rank, and for a history also what the sampler is given.
Rows store_history_from(Store *store, int64_t experiment, int64_t number);  // in order of number
Rows store_results_after(Store *store, int64_t experiment, int64_t result); // in order of result
bool store_get_result(Store *store, int64_t id, TrialRow *row);
bool store_get_numbered_result(Store *store, int64_t experiment, int64_t number, TrialRow *row);
bool store_find_result(Store *store, int64_t experiment, int64_t result, TrialRow *row);
// Up to `most` valid trials of ORIGIN_RUN that failed or gave no metrics, newest first, with only their name and
// message.
Rows store_latest_failures(Store *store, int64_t experiment, int64_t revision, int64_t most);
bool store_has_import(Store *store, int64_t experiment, const char *import_id);
// TrialRows of ORIGIN_RUN with only their id, name and state, in order of number.
Rows store_trial_outlines(Store *store, int64_t experiment);
// The same with what their metadata shows, and with the adopted ones.
Rows store_trial_metadata(Store *store, int64_t experiment);
// TrialRows with only their id, name, losses and `provisional`, in order of number.
Rows store_front(Store *store, int64_t experiment);
// Outlines of up to `most` trials that have files, but are neither on the front nor among the `kept` best that do.
Rows store_trials_to_prune(Store *store, int64_t experiment, int64_t kept, int64_t most);

// Replaces the one that the trial had.
void store_save_job(Store *store, int64_t trial, json_t *job);
// For the caller to release; NULL if the trial has none.
json_t *store_get_job(Store *store, int64_t trial);
