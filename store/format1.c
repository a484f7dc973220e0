#include "store/format1.h"

#include "store/connection.h"

#define POINT_COLUMNS FIXED(Format1Point, id), FIXED(Format1Point, point), CHANGING(Format1Point, parameters)

static const Table trials = {
    "trials", sizeof(Format1Point),
    (const Column[]){POINT_COLUMNS, CHANGING(Format1Point, note), CHANGING(Format1Point, seed), {0}}};
static const Table queued = {"queued_points", sizeof(Format1Point), (const Column[]){POINT_COLUMNS, {0}}};

int64_t store_next_experiment(Store *store, int64_t id) {
    return store_integer(store, "SELECT min(id) FROM experiments WHERE id > ?", ARGUMENTS(INTEGER(id)));
}

bool store_next_format1_trial(Store *store, int64_t experiment, Format1Point *row) {
    return table_find(store, &trials,
                      "WHERE experiment = ?1 AND number = coalesce((SELECT number + 1 FROM trials WHERE id = ?2), "
                      "(SELECT min(number) FROM trials WHERE experiment = ?1))",
                      ARGUMENTS(INTEGER(experiment), INTEGER(row->id)), row);
}

bool store_next_format1_queued(Store *store, int64_t experiment, Format1Point *row) {
    return table_find(store, &queued, "WHERE experiment = ? AND id > ? ORDER BY id",
                      ARGUMENTS(INTEGER(experiment), INTEGER(row->id)), row);
}

void store_convert_trial(Store *store, const Format1Point *row) {
    table_update(store, &trials, row);
}

void store_convert_queued(Store *store, const Format1Point *row) {
    table_update(store, &queued, row);
}

// The numbers are those of TrialState and AttemptOutcome. Only an interruption led to a further hand-out.
void store_convert_attempts(Store *store) {
    store_execute(store, "WITH RECURSIVE missing (trial, number) AS ("
                         "  SELECT id, attempt FROM trials WHERE attempt AND id NOT IN (SELECT trial FROM attempts)"
                         "  UNION ALL SELECT trial, number - 1 FROM missing WHERE number > 1) "
                         "INSERT INTO attempts (trial, number, outcome, start_time, completion_time, primary_log) "
                         "SELECT id, missing.number, CASE WHEN missing.number < attempt THEN 4 WHEN state = 1 THEN 0"
                         "  WHEN state IN (2, 6) THEN 1 WHEN state = 3 THEN 2 ELSE 4 END,"
                         "  start_time, iif(missing.number < attempt, 0, completion_time), 'main' "
                         "FROM missing JOIN trials ON id = trial;"
                         "UPDATE attempts SET run_time = (SELECT iif(trials.start_time, "
                         "  max(trials.start_time, attempts.start_time), 0) FROM trials WHERE trials.id = trial)");
}
