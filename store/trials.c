#include "store/trials.h"

#include "store/connection.h"

#define OUTLINE_COLUMNS FIXED(TrialRow, id), FIXED(TrialRow, name), CHANGING(TrialRow, state)
#define RANK_COLUMNS CHANGING(TrialRow, provisional), CHANGING(TrialRow, losses)
#define RESULT_COLUMNS                                                                                                 \
    OUTLINE_COLUMNS, RANK_COLUMNS, CHANGING(TrialRow, loss), FIXED(TrialRow, number), FIXED(TrialRow, origin),         \
        CHANGING(TrialRow, result), CHANGING(TrialRow, outcome), CHANGING(TrialRow, attempt),                          \
        CHANGING(TrialRow, measurement_count), CHANGING(TrialRow, cost), CHANGING(TrialRow, earlier_cost),             \
        CHANGING(TrialRow, invalidated), CHANGING(TrialRow, on_front), FIXED(TrialRow, repeat)
#define HISTORY_COLUMNS                                                                                                \
    RESULT_COLUMNS, FIXED(TrialRow, results_before), FIXED(TrialRow, parameters), FIXED(TrialRow, note)
#define METADATA_COLUMNS                                                                                               \
    FIXED(TrialRow, uid), FIXED(TrialRow, labels), FIXED(TrialRow, revision), FIXED(TrialRow, created_time),           \
        CHANGING(TrialRow, version)

static const Table outlines = {"trials", sizeof(TrialRow), (const Column[]){OUTLINE_COLUMNS, {0}}};
static const Table metadata = {"trials", sizeof(TrialRow),
                               (const Column[]){OUTLINE_COLUMNS, METADATA_COLUMNS, FIXED(TrialRow, origin), {0}}};
static const Table front = {"trials", sizeof(TrialRow),
                            (const Column[]){FIXED(TrialRow, id), FIXED(TrialRow, name), RANK_COLUMNS, {0}}};
static const Table results = {"trials", sizeof(TrialRow), (const Column[]){RESULT_COLUMNS, {0}}};
static const Table history = {"trials", sizeof(TrialRow), (const Column[]){HISTORY_COLUMNS, {0}}};
static const Table trials = {"trials", sizeof(TrialRow),
                             (const Column[]){
                                 HISTORY_COLUMNS,
                                 METADATA_COLUMNS,
                                 FIXED(TrialRow, seed),
                                 FIXED(TrialRow, experiment),
                                 FIXED(TrialRow, position),
                                 FIXED(TrialRow, parent),
                                 FIXED(TrialRow, lost_leases),
                                 FIXED(TrialRow, created_version),
                                 CHANGING(TrialRow, start_time),
                                 CHANGING(TrialRow, job_start_time),
                                 CHANGING(TrialRow, completion_time),
                                 CHANGING(TrialRow, stop),
                                 CHANGING(TrialRow, reason),
                                 CHANGING(TrialRow, message),
                                 CHANGING(TrialRow, failures),
                                 CHANGING(TrialRow, observation),
                                 CHANGING(TrialRow, told),
                                 CHANGING(TrialRow, attributes),
                                 CHANGING(TrialRow, has_files),
                                 FIXED(TrialRow, import_id),
                                 {0},
                             }};
static const Table metrics = {"trials", sizeof(TrialRow),
                              (const Column[]){FIXED(TrialRow, id),
                                               CHANGING(TrialRow, version),
                                               CHANGING(TrialRow, measurement_count),
                                               CHANGING(TrialRow, cost),
                                               CHANGING(TrialRow, observation),
                                               {0}}};
static const Table identities = {"trials", sizeof(TrialRow),
                                 (const Column[]){FIXED(TrialRow, id),
                                                  CHANGING(TrialRow, name),
                                                  CHANGING(TrialRow, origin),
                                                  CHANGING(TrialRow, revision),
                                                  CHANGING(TrialRow, parameters),
                                                  {0}}};
static const Table messages = {"trials", sizeof(TrialRow),
                               (const Column[]){OUTLINE_COLUMNS, CHANGING(TrialRow, message), {0}}};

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

void store_save_trial_identity(Store *store, const TrialRow *row) {
    table_update(store, &identities, row);
}

void store_set_front(Store *store, int64_t id, bool on_front) {
    store_run(store, "UPDATE trials SET on_front = ? WHERE id = ?", ARGUMENTS(INTEGER(on_front), INTEGER(id)));
}

void store_forget_files(Store *store, int64_t id) {
    store_run(store, "UPDATE trials SET has_files = 0 WHERE id = ?", ARGUMENTS(INTEGER(id)));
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

Rows store_trials_after(Store *store, int64_t id) {
    return table_select(store, &trials, "WHERE id > ? AND origin IN (0, 3) ORDER BY id", ARGUMENTS(INTEGER(id)));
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
    return table_select(store, &results, "WHERE experiment = ? AND result > ? ORDER BY result",
                        ARGUMENTS(INTEGER(experiment), INTEGER(result)));
}

bool store_get_result(Store *store, int64_t id, TrialRow *row) {
    return table_find(store, &results, "WHERE id = ?", ARGUMENTS(INTEGER(id)), row);
}

bool store_get_numbered_result(Store *store, int64_t experiment, int64_t number, TrialRow *row) {
    return table_find(store, &results, "WHERE experiment = ? AND number = ?",
                      ARGUMENTS(INTEGER(experiment), INTEGER(number)), row);
}

bool store_find_result(Store *store, int64_t experiment, int64_t result, TrialRow *row) {
    return table_find(store, &results, "WHERE experiment = ? AND result = ?",
                      ARGUMENTS(INTEGER(experiment), INTEGER(result)), row);
}

Rows store_latest_failures(Store *store, int64_t experiment, int64_t revision, int64_t most) {
    return table_select(store, &messages,
                        "WHERE experiment = ? AND origin = 0 AND revision = ? AND state IN (?, ?) AND invalidated IS "
                        "NULL ORDER BY number DESC LIMIT ?",
                        ARGUMENTS(INTEGER(experiment), INTEGER(revision), INTEGER(TRIAL_FAILED),
                                  INTEGER(TRIAL_METRICS_UNAVAILABLE), INTEGER(most)));
}

bool store_has_import(Store *store, int64_t experiment, const char *import_id) {
    return store_integer(store, "SELECT id FROM trials WHERE experiment = ? AND import_id = ?",
                         ARGUMENTS(INTEGER(experiment), TEXT(import_id)));
}

Rows store_trial_outlines(Store *store, int64_t experiment) {
    return table_select(store, &outlines, "WHERE experiment = ? AND origin = 0 ORDER BY number",
                        ARGUMENTS(INTEGER(experiment)));
}

Rows store_trial_metadata(Store *store, int64_t experiment) {
    return table_select(store, &metadata, "WHERE experiment = ? AND name IS NOT NULL ORDER BY number",
                        ARGUMENTS(INTEGER(experiment)));
}

Rows store_front(Store *store, int64_t experiment) {
    return table_select(store, &front, "INDEXED BY trials_on_front WHERE experiment = ? AND on_front ORDER BY number",
                        ARGUMENTS(INTEGER(experiment)));
}

Rows store_trials_to_prune(Store *store, int64_t experiment, int64_t kept, int64_t most) {
    return table_select(store, &outlines,
                        "INDEXED BY trials_to_prune WHERE experiment = ?1 AND has_files AND NOT on_front AND id NOT IN "
                        "(SELECT id FROM trials INDEXED BY trials_with_files WHERE experiment = ?1 AND has_files "
                        "ORDER BY loss IS NULL, provisional, loss, id LIMIT ?2) LIMIT ?3",
                        ARGUMENTS(INTEGER(experiment), INTEGER(kept), INTEGER(most)));
}

void store_save_job(Store *store, int64_t trial, json_t *job) {
    store_run(store, "DELETE FROM jobs WHERE trial = ?", ARGUMENTS(INTEGER(trial)));
    table_insert(store, &jobs, &(JobRow){trial, job});
}

json_t *store_get_job(Store *store, int64_t trial) {
    JobRow row = {0};
    table_find(store, &jobs, "WHERE trial = ?", ARGUMENTS(INTEGER(trial)), &row);
    return row.job;
}
