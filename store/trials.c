#include "store/trials.h"

#include "store/connection.h"

#define OUTLINE_COLUMNS                                                                                                \
    FIXED(TrialRow, id), FIXED(TrialRow, name), CHANGING(TrialRow, state), CHANGING(TrialRow, loss),                   \
        CHANGING(TrialRow, losses)
#define HISTORY_COLUMNS                                                                                                \
    OUTLINE_COLUMNS, FIXED(TrialRow, number), FIXED(TrialRow, origin), FIXED(TrialRow, results_before),                \
        CHANGING(TrialRow, result), CHANGING(TrialRow, outcome), FIXED(TrialRow, point), FIXED(TrialRow, note)

static const Table outlines = {"trials", sizeof(TrialRow), (const Column[]){OUTLINE_COLUMNS, {0}}};
static const Table history = {"trials", sizeof(TrialRow), (const Column[]){HISTORY_COLUMNS, {0}}};
static const Table trials = {"trials", sizeof(TrialRow),
                             (const Column[]){
                                 HISTORY_COLUMNS,
                                 FIXED(TrialRow, experiment),
                                 FIXED(TrialRow, uid),
                                 FIXED(TrialRow, position),
                                 FIXED(TrialRow, parent),
                                 FIXED(TrialRow, lapses),
                                 FIXED(TrialRow, labels),
                                 FIXED(TrialRow, created_version),
                                 FIXED(TrialRow, created_time),
                                 CHANGING(TrialRow, version),
                                 CHANGING(TrialRow, start_time),
                                 CHANGING(TrialRow, job_start_time),
                                 CHANGING(TrialRow, completion_time),
                                 CHANGING(TrialRow, stop),
                                 CHANGING(TrialRow, reason),
                                 CHANGING(TrialRow, message),
                                 CHANGING(TrialRow, attempt),
                                 CHANGING(TrialRow, failures),
                                 CHANGING(TrialRow, point_count),
                                 CHANGING(TrialRow, observation),
                                 CHANGING(TrialRow, told),
                                 CHANGING(TrialRow, has_files),
                                 {0},
                             }};
static const Table metrics = {"trials", sizeof(TrialRow),
                              (const Column[]){FIXED(TrialRow, id),
                                               CHANGING(TrialRow, version),
                                               CHANGING(TrialRow, point_count),
                                               CHANGING(TrialRow, observation),
                                               {0}}};

typedef struct {
    int64_t trial;
    json_t *job;
} JobRow;

static const Table jobs = {"jobs", sizeof(JobRow), (const Column[]){FIXED(JobRow, trial), FIXED(JobRow, job), {0}}};

void trial_row_clear(TrialRow *row) {
    table_clear(&trials, row);
}

void store_save_trial(Store *store, TrialRow *row) {
    if (row->id)
        table_update(store, &trials, row);
    else
        table_insert(store, &trials, row);
}

void store_save_trial_metrics(Store *store, const TrialRow *row) {
    table_update(store, &metrics, row);
}

void store_remove_trial(Store *store, int64_t id) {
    store_run(store, "DELETE FROM trials WHERE id = ?", ARGUMENTS(INTEGER(id)));
}

bool store_get_trial(Store *store, int64_t id, TrialRow *row) {
    return table_find(store, &trials, "WHERE id = ?", ARGUMENTS(INTEGER(id)), row);
}

bool store_get_numbered_trial(Store *store, int64_t experiment, int64_t number, TrialRow *row) {
    return table_find(store, &trials, "WHERE experiment = ? AND number = ?",
                      ARGUMENTS(INTEGER(experiment), INTEGER(number)), row);
}

int64_t store_trial_id(Store *store, const char *namespace, const char *name) {
    return store_integer(store,
                         "SELECT trials.id FROM trials JOIN experiments ON experiments.id = experiment "
                         "WHERE trials.name = ?1 AND (?2 IS NULL OR (namespace = ?2 AND NOT deleted))",
                         ARGUMENTS(TEXT(name), TEXT(namespace)));
}

#define FROM_NUMBER "WHERE experiment = ? AND number >= ? ORDER BY number"

Rows store_trials_from(Store *store, int64_t experiment, int64_t number) {
    return table_select(store, &trials, FROM_NUMBER, ARGUMENTS(INTEGER(experiment), INTEGER(number)));
}

Rows store_trials_newest_first(Store *store, int64_t experiment) {
    return table_select(store, &trials, "WHERE experiment = ? ORDER BY number DESC", ARGUMENTS(INTEGER(experiment)));
}

Rows store_active_trials(Store *store, int64_t experiment) {
    return table_select(store, &trials, "WHERE experiment = ? AND result = 0 ORDER BY id",
                        ARGUMENTS(INTEGER(experiment)));
}

Rows store_trials_with_files(Store *store, int64_t experiment) {
    return table_select(store, &trials,
                        "INDEXED BY trials_with_files WHERE experiment = ? AND has_files ORDER BY loss NULLS LAST, id",
                        ARGUMENTS(INTEGER(experiment)));
}

Rows store_trials_after(Store *store, int64_t id) {
    return table_select(store, &trials, "WHERE id > ? AND origin = 0 ORDER BY id", ARGUMENTS(INTEGER(id)));
}

Rows store_trials_since(Store *store, int64_t experiment, int64_t version) {
    return table_select(store, &trials,
                        "INDEXED BY trials_by_version WHERE version > ?2 AND ?1 IN (0, experiment) "
                        "ORDER BY version",
                        ARGUMENTS(INTEGER(experiment), INTEGER(version)));
}

Rows store_history_from(Store *store, int64_t experiment, int64_t number) {
    return table_select(store, &history, FROM_NUMBER, ARGUMENTS(INTEGER(experiment), INTEGER(number)));
}

Rows store_results_after(Store *store, int64_t experiment, int64_t result) {
    return table_select(store, &history, "WHERE experiment = ? AND result > ? ORDER BY result",
                        ARGUMENTS(INTEGER(experiment), INTEGER(result)));
}

Rows store_trial_outlines(Store *store, int64_t experiment) {
    return table_select(store, &outlines, "WHERE experiment = ? AND origin = 0 ORDER BY number",
                        ARGUMENTS(INTEGER(experiment)));
}

void store_add_job(Store *store, int64_t trial, json_t *job) {
    table_insert(store, &jobs, &(JobRow){trial, job});
}

json_t *store_get_job(Store *store, int64_t trial) {
    JobRow row = {0};
    table_find(store, &jobs, "WHERE trial = ?", ARGUMENTS(INTEGER(trial)), &row);
    return row.job;
}
