#include "store/attempts.h"

#include "store/connection.h"

static const Table attempts = {"attempts", sizeof(AttemptRow),
                               (const Column[]){
                                   FIXED(AttemptRow, id),
                                   FIXED(AttemptRow, trial),
                                   FIXED(AttemptRow, number),
                                   FIXED(AttemptRow, start_time),
                                   FIXED(AttemptRow, primary_log),
                                   FIXED(AttemptRow, gpus),
                                   FIXED(AttemptRow, cost_rate),
                                   FIXED(AttemptRow, metrics_path),
                                   FIXED(AttemptRow, worker),
                                   FIXED(AttemptRow, lease_seconds),
                                   CHANGING(AttemptRow, run_time),
                                   CHANGING(AttemptRow, needs_mark),
                                   CHANGING(AttemptRow, outcome),
                                   CHANGING(AttemptRow, completion_time),
                                   CHANGING(AttemptRow, exit_code),
                                   CHANGING(AttemptRow, message),
                                   CHANGING(AttemptRow, problem),
                                   CHANGING(AttemptRow, cursor),
                                   CHANGING(AttemptRow, memo),
                                   CHANGING(AttemptRow, provenance),
                                   {0},
                               }};

void attempt_row_clear(AttemptRow *row) {
    table_clear(&attempts, row);
}

void store_save_attempt(Store *store, AttemptRow *row) {
    if (row->id)
        table_update(store, &attempts, row);
    else
        table_insert(store, &attempts, row);
}

void store_remove_attempt(Store *store, int64_t id) {
    store_run(store, "DELETE FROM attempts WHERE id = ?", ARGUMENTS(INTEGER(id)));
}

void store_disown_attempts(Store *store, int64_t experiment, Micros time) {
    store_run(store,
              "UPDATE attempts SET memo = NULL, completion_time = iif(outcome = ?3, ?2, completion_time), "
              "outcome = iif(outcome = ?3, ?4, outcome) WHERE trial IN (SELECT id FROM trials WHERE experiment = ?1)",
              ARGUMENTS(INTEGER(experiment), INTEGER(time), INTEGER(ATTEMPT_RUNNING), INTEGER(ATTEMPT_DISRUPTED)));
}

bool store_find_attempt(Store *store, int64_t trial, int64_t number, AttemptRow *row) {
    return table_find(store, &attempts, "WHERE trial = ? AND number = ?", ARGUMENTS(INTEGER(trial), INTEGER(number)),
                      row);
}

Rows store_attempts_of(Store *store, int64_t trial) {
    return table_select(store, &attempts, "WHERE trial = ? ORDER BY number", ARGUMENTS(INTEGER(trial)));
}
