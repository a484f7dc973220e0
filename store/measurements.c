#include "store/measurements.h"

#include "store/connection.h"

static const Table measurements = {"measurements", sizeof(MeasurementRow),
                                   (const Column[]){
                                       FIXED(MeasurementRow, trial),
                                       FIXED(MeasurementRow, sequence),
                                       FIXED(MeasurementRow, attempt),
                                       FIXED(MeasurementRow, metric),
                                       FIXED(MeasurementRow, value),
                                       FIXED(MeasurementRow, text),
                                       FIXED(MeasurementRow, step),
                                       FIXED(MeasurementRow, time),
                                       FIXED(MeasurementRow, same_report),
                                       {0},
                                   }};

void measurement_row_clear(MeasurementRow *row) {
    table_clear(&measurements, row);
}

void store_add_measurement(Store *store, MeasurementRow *row) {
    table_insert(store, &measurements, row);
}

bool store_get_measurement(Store *store, int64_t trial, int64_t sequence, MeasurementRow *row) {
    return table_find(store, &measurements, "WHERE trial = ? AND sequence = ?",
                      ARGUMENTS(INTEGER(trial), INTEGER(sequence)), row);
}

Rows store_measurements_after(Store *store, int64_t trial, int64_t attempt, int64_t sequence) {
    return table_select(store, &measurements, "WHERE trial = ? AND attempt = ? AND sequence > ? ORDER BY sequence",
                        ARGUMENTS(INTEGER(trial), INTEGER(attempt), INTEGER(sequence)));
}

Rows store_measurements_of(Store *store, int64_t trial, int64_t attempt, const char *metric) {
    return table_select(store, &measurements, "WHERE trial = ? AND attempt = ? AND metric = ? ORDER BY sequence",
                        ARGUMENTS(INTEGER(trial), INTEGER(attempt), TEXT(metric)));
}

int64_t store_count_measurements(Store *store, int64_t trial, int64_t attempt, const char *metric) {
    return store_integer(store, "SELECT count(*) FROM measurements WHERE trial = ? AND attempt = ? AND metric = ?",
                         ARGUMENTS(INTEGER(trial), INTEGER(attempt), TEXT(metric)));
}

bool store_remove_measurements(Store *store, int64_t trial, int64_t most) {
    int64_t first =
        store_integer(store, "SELECT min(sequence) FROM measurements WHERE trial = ?", ARGUMENTS(INTEGER(trial)));
    if (first)
        store_run(store, "DELETE FROM measurements WHERE trial = ? AND sequence < ?",
                  ARGUMENTS(INTEGER(trial), INTEGER(first + most)));
    return first;
}

void store_remove_measurements_after(Store *store, int64_t trial, int64_t sequence) {
    store_run(store, "DELETE FROM measurements WHERE trial = ? AND sequence > ?",
              ARGUMENTS(INTEGER(trial), INTEGER(sequence)));
}
