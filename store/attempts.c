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
                                   CHANGING(AttemptRow, outcome),
                                   CHANGING(AttemptRow, completion_time),
                                   CHANGING(AttemptRow, exit_code),
                                   CHANGING(AttemptRow, message),
                                   CHANGING(AttemptRow, problem),
                                   CHANGING(AttemptRow, cursor),
                                   CHANGING(AttemptRow, memo),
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

bool store_find_attempt(Store *store, int64_t trial, int64_t number, AttemptRow *row) {
    return table_find(store, &attempts, "WHERE trial = ? AND number = ?", ARGUMENTS(INTEGER(trial), INTEGER(number)),
                      row);
}

Rows store_attempts_of(Store *store, int64_t trial) {
    return table_select(store, &attempts, "WHERE trial = ? ORDER BY number", ARGUMENTS(INTEGER(trial)));
}
