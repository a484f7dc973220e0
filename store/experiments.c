#include "store/experiments.h"

#include "store/connection.h"

static const Table experiments = {"experiments", sizeof(ExperimentRow),
                                  (const Column[]){
                                      FIXED(ExperimentRow, id),
                                      FIXED(ExperimentRow, uid),
                                      FIXED(ExperimentRow, namespace),
                                      FIXED(ExperimentRow, name),
                                      FIXED(ExperimentRow, seed),
                                      FIXED(ExperimentRow, folder),
                                      FIXED(ExperimentRow, created_time),
                                      FIXED(ExperimentRow, created_version),
                                      CHANGING(ExperimentRow, edit_version),
                                      CHANGING(ExperimentRow, generation),
                                      CHANGING(ExperimentRow, revision),
                                      CHANGING(ExperimentRow, notes_from),
                                      CHANGING(ExperimentRow, edits),
                                      CHANGING(ExperimentRow, deleted),
                                      CHANGING(ExperimentRow, manifest),
                                      FIXED(ExperimentRow, created_by),
                                      {0},
                                  }};

#define COUNT(name, state) COLUMN(ProgressRow, name, counts[state], true)

static const Table progresses = {"progress", sizeof(ProgressRow),
                                 (const Column[]){
                                     FIXED(ProgressRow, experiment),
                                     CHANGING(ProgressRow, version),
                                     CHANGING(ProgressRow, changed_time),
                                     CHANGING(ProgressRow, completion_time),
                                     COUNT("pending", TRIAL_PENDING),
                                     COUNT("running", TRIAL_RUNNING),
                                     COUNT("succeeded", TRIAL_SUCCEEDED),
                                     COUNT("failed", TRIAL_FAILED),
                                     COUNT("killed", TRIAL_KILLED),
                                     COUNT("early_stopped", TRIAL_EARLY_STOPPED),
                                     COUNT("metrics_unavailable", TRIAL_METRICS_UNAVAILABLE),
                                     CHANGING(ProgressRow, imported),
                                     CHANGING(ProgressRow, numbered),
                                     CHANGING(ProgressRow, results),
                                     CHANGING(ProgressRow, first_failures),
                                     CHANGING(ProgressRow, queued),
                                     CHANGING(ProgressRow, best_trial),
                                     CHANGING(ProgressRow, best_loss),
                                     CHANGING(ProgressRow, exhausted),
                                     CHANGING(ProgressRow, settled),
                                     CHANGING(ProgressRow, fallback),
                                     CHANGING(ProgressRow, cost),
                                     CHANGING(ProgressRow, finished_cost),
                                     CHANGING(ProgressRow, warm_start),
                                     CHANGING(ProgressRow, runner_memo),
                                     CHANGING(ProgressRow, warnings),
                                     CHANGING(ProgressRow, unbudgeted),
                                     CHANGING(ProgressRow, first_position),
                                     CHANGING(ProgressRow, invalidated),
                                     CHANGING(ProgressRow, since_best),
                                     CHANGING(ProgressRow, patience_from),
                                     CHANGING(ProgressRow, repeats),
                                     CHANGING(ProgressRow, estimated_results),
                                     CHANGING(ProgressRow, estimate),
                                     CHANGING(ProgressRow, review),
                                     CHANGING(ProgressRow, conditions),
                                     CHANGING(ProgressRow, notifications),
                                     CHANGING(ProgressRow, stalled),
                                     {0},
                                 }};

static const Table queued_points = {"queued_points", sizeof(QueuedPointRow),
                                    (const Column[]){
                                        FIXED(QueuedPointRow, id),
                                        FIXED(QueuedPointRow, experiment),
                                        FIXED(QueuedPointRow, parameters),
                                        FIXED(QueuedPointRow, parent),
                                        FIXED(QueuedPointRow, lost_leases),
                                        FIXED(QueuedPointRow, labels),
                                        {0},
                                    }};

void experiment_row_clear(ExperimentRow *row) {
    table_clear(&experiments, row);
}

void progress_row_clear(ProgressRow *row) {
    table_clear(&progresses, row);
}

void queued_point_row_clear(QueuedPointRow *row) {
    table_clear(&queued_points, row);
}

void store_add_experiment(Store *store, ExperimentRow *row, ProgressRow *progress) {
    table_insert(store, &experiments, row);
    progress->experiment = row->id;
    table_insert(store, &progresses, progress);
}

void store_update_experiment(Store *store, const ExperimentRow *row) {
    table_update(store, &experiments, row);
}

void store_update_progress(Store *store, const ProgressRow *progress) {
    table_update(store, &progresses, progress);
}

void store_set_experiment_folder(Store *store, int64_t id, const char *folder) {
    store_run(store, "UPDATE experiments SET folder = ? WHERE id = ?", ARGUMENTS(TEXT(folder), INTEGER(id)));
}

Rows store_experiments_outside(Store *store) {
    static const Column columns[] = {FIXED(ExperimentRow, id), FIXED(ExperimentRow, folder), {0}};
    static const Table folders = {"experiments", sizeof(ExperimentRow), columns};
    return table_select(store, &folders, "WHERE folder LIKE '/%'", NULL);
}

void store_remove_experiment(Store *store, int64_t id) {
    store_run(store, "DELETE FROM experiments WHERE id = ?", ARGUMENTS(INTEGER(id)));
}

int64_t store_experiment_id(Store *store, const char *namespace, const char *name) {
    return store_integer(store, "SELECT id FROM experiments WHERE namespace = ? AND name = ? AND NOT deleted",
                         ARGUMENTS(TEXT(namespace), TEXT(name)));
}

bool store_get_experiment(Store *store, int64_t id, ExperimentRow *row, ProgressRow *progress) {
    return table_find(store, &experiments, "WHERE id = ?", ARGUMENTS(INTEGER(id)), row) &&
           table_find(store, &progresses, "WHERE experiment = ?", ARGUMENTS(INTEGER(id)), progress);
}

#define MATCHING                                                                                                       \
    "JOIN experiments ON id = experiment WHERE NOT deleted AND (?1 IS NULL OR namespace = ?1) AND "                    \
    "(?2 IS NULL OR name = ?2) "

Rows store_progress_after(Store *store, const char *namespace, const char *name, int64_t id) {
    return table_select(store, &progresses, MATCHING "AND experiment > ?3 ORDER BY experiment",
                        ARGUMENTS(TEXT(namespace), TEXT(name), INTEGER(id)));
}

Rows store_progress_since(Store *store, const char *namespace, const char *name, int64_t version) {
    return table_select(store, &progresses, MATCHING "AND version > ?3 ORDER BY version",
                        ARGUMENTS(TEXT(namespace), TEXT(name), INTEGER(version)));
}

Rows store_unsettled_progress(Store *store) {
    return table_select(store, &progresses, "WHERE NOT settled ORDER BY experiment", NULL);
}

void store_queue_point(Store *store, QueuedPointRow *row) {
    table_insert(store, &queued_points, row);
}

Rows store_queued_points(Store *store, int64_t experiment) {
    return table_select(store, &queued_points, "WHERE experiment = ? ORDER BY id", ARGUMENTS(INTEGER(experiment)));
}

bool store_remove_queued_point(Store *store, int64_t experiment, int64_t id) {
    return store_run(store, "DELETE FROM queued_points WHERE experiment = ? AND id = ?",
                     ARGUMENTS(INTEGER(experiment), INTEGER(id))) > 0;
}

bool store_take_queued_point(Store *store, int64_t experiment, QueuedPointRow *row) {
    if (!table_find(store, &queued_points, "WHERE experiment = ? ORDER BY id", ARGUMENTS(INTEGER(experiment)), row))
        return false;
    store_remove_queued_point(store, experiment, row->id);
    return true;
}
