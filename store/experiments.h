// Experiments. What changes with every trial is a small row of its own, apart from the manifest.
#pragma once

#include "store/trials.h"

typedef struct {
    int64_t id;
    char *uid, *namespace, *name;
    int64_t seed;
    char *folder; // of its trials; relative to the data folder if it is inside it, so that folder can be moved
    Micros created_time;
    int64_t created_version, edit_version, generation;
    int64_t revision; // of its space, template and collector, from 1
    bool deleted;     // hidden, with its name free, while its trials stop and its files and rows are removed
    json_t *manifest;
    char *created_by;   // the name of its author's token, or NULL
    int64_t notes_from; // earlier trials' notes are of another space or algorithm
    json_t *edits;      // the status's {lastEdit, revisions}, and `lacking` as in EditSubject; or NULL
} ExperimentRow;

typedef struct {
    int64_t experiment, version;
    Micros changed_time, completion_time; // the latter 0 while unfinished
    int64_t counts[TRIAL_STATES];
    int64_t imported;
    int64_t numbered, results; // how many trials have a number, and a result: see TrialRow
    int64_t first_failures;    // among the first few trials
    int64_t queued;            // points
    int64_t best_trial;        // its id, or 0
    double best_loss;          // NaN without a best trial, or if that one's objective is text
    bool exhausted;            // the sampler has no more points
    bool settled;              // finished with no active trial or pending event, so a starting service need not load it
    char *fallback;            // why the latest point came from a simpler method, or NULL
    double cost, finished_cost; // of all attempts when it was last saved; of the finished trials
    json_t *runner_memo;        // Run.experiment_memo
    json_t *warm_start; // an entry for each experiment that warmStart names, or NULL; see the controller's warm_start.h
    json_t *warnings;   // {topic: text}, or NULL
    int64_t unbudgeted; // trials that took a position, and are not in `counts`: adopted and withdrawn ones
    int64_t first_position; // from which `first_failures` counts
    int64_t invalidated;
    int64_t since_best, patience_from; // results in a row with no new optimum; of those after this result
    int64_t repeats;                   // the trials that `confirm` has made
    int64_t estimated_results;         // how many results `estimate` has seen; -1 after a review
    json_t *estimate;                  // as the status shows it, or NULL. With one, `best_loss` is its mean
    json_t *review;                    // see the controller's review_plan.h; NULL if none is due
    json_t *conditions;
    json_t *notifications; // {a hook's key: {host, delivered, pending, dropped, lastError}}, or NULL
    bool stalled;          // that event was raised, and no trial has run since
} ProgressRow;

// A point that runs before the sampler is asked: an initial one, a retry, or one whose lease expired.
typedef struct {
    int64_t id, experiment;
    // As in TrialRow.
    json_t *parameters;
    int64_t parent, lost_leases;
    json_t *labels;
} QueuedPointRow;

void experiment_row_clear(ExperimentRow *row);
void progress_row_clear(ProgressRow *row);
void queued_point_row_clear(QueuedPointRow *row);
#define AUTO_EXPERIMENT __attribute__((cleanup(experiment_row_clear)))
#define AUTO_PROGRESS __attribute__((cleanup(progress_row_clear)))
#define AUTO_QUEUED_POINT __attribute__((cleanup(queued_point_row_clear)))

// How many of the experiment's own trials there are, in any state.
static inline int64_t progress_trial_total(const ProgressRow *progress) {
    int64_t total = 0;
    for (int state = 0; state < TRIAL_STATES; state++)
        total += progress->counts[state];
    return total;
}

// The position of the next listed trial.
static inline int64_t progress_next_position(const ProgressRow *progress) {
    return progress_trial_total(progress) + progress->unbudgeted;
}

static inline int64_t progress_finished_total(const ProgressRow *progress) {
    return progress_trial_total(progress) - progress->counts[TRIAL_PENDING] - progress->counts[TRIAL_RUNNING];
}

void store_add_experiment(Store *store, ExperimentRow *row, ProgressRow *progress);
void store_update_experiment(Store *store, const ExperimentRow *row);
void store_update_progress(Store *store, const ProgressRow *progress);
void store_set_experiment_folder(Store *store, int64_t id, const char *folder);
// Its trials are already removed.
void store_remove_experiment(Store *store, int64_t id);

// 0 if there is none that is not deleted.
int64_t store_experiment_id(Store *store, const char *namespace, const char *name);
bool store_get_experiment(Store *store, int64_t id, ExperimentRow *row, ProgressRow *progress);
// ProgressRows in order of id, or of version, of the experiments that are not deleted. NULL matches any name.
Rows store_progress_after(Store *store, const char *namespace, const char *name, int64_t id);
Rows store_progress_since(Store *store, const char *namespace, const char *name, int64_t version);
// ExperimentRows with only their id and folder, of those whose folder is outside the data folder.
Rows store_experiments_outside(Store *store);
// ProgressRows of the experiments that need the controller.
Rows store_unsettled_progress(Store *store);

void store_queue_point(Store *store, QueuedPointRow *row);
// Oldest first.
Rows store_queued_points(Store *store, int64_t experiment);
// False if there is none.
bool store_remove_queued_point(Store *store, int64_t experiment, int64_t id);
// Removes the oldest.
bool store_take_queued_point(Store *store, int64_t experiment, QueuedPointRow *row);
