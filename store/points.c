#include "store/points.h"

#include "store/connection.h"

static const Table points = {"points", sizeof(PointRow),
                             (const Column[]){
                                 FIXED(PointRow, trial),
                                 FIXED(PointRow, sequence),
                                 FIXED(PointRow, attempt),
                                 FIXED(PointRow, metric),
                                 FIXED(PointRow, value),
                                 FIXED(PointRow, text),
                                 FIXED(PointRow, step),
                                 FIXED(PointRow, time),
                                 {0},
                             }};

void point_row_clear(PointRow *row) {
    table_clear(&points, row);
}

void store_add_point(Store *store, PointRow *row) {
    table_insert(store, &points, row);
}

Rows store_points_of(Store *store, int64_t trial, int64_t attempt, const char *metric) {
    return table_select(store, &points,
                        "WHERE trial = ?1 AND attempt = ?2 AND (?3 IS NULL OR metric = ?3) ORDER BY sequence",
                        ARGUMENTS(INTEGER(trial), INTEGER(attempt), TEXT(metric)));
}

int64_t store_count_points(Store *store, int64_t trial, int64_t attempt, const char *metric) {
    return store_integer(store, "SELECT count(*) FROM points WHERE trial = ? AND attempt = ? AND metric = ?",
                         ARGUMENTS(INTEGER(trial), INTEGER(attempt), TEXT(metric)));
}
