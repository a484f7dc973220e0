#include "tests/unit/unit.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "store/experiments.h"
#include "store/measurements.h"
#include "store/versions.h"

static Store *open_with_experiment(const char *folder, int64_t *id) {
    Error error;
    Store *store = store_open_writer(folder, NULL, &error);
    assert_non_null(store);
    json_auto_t *empty = json_object();
    ExperimentRow row = {.uid = "u", .namespace = "default", .name = "demo", .folder = "f", .manifest = empty};
    store_add_experiment(store, &row, &(ProgressRow){.conditions = empty});
    assert_true(store_commit(store, &error));
    *id = row.id;
    return store;
}

static int64_t add_trial(Store *store, int64_t experiment, int64_t number) {
    TrialRow row = {.experiment = experiment, .number = number};
    store_save_trial(store, &row);
    return row.id;
}

static void any_double_reads_back_exactly(void **state) {
    int64_t experiment;
    Store *store = open_with_experiment(*state, &experiment);
    int64_t trial = add_trial(store, experiment, 0);
    double values[500] = {NAN, INFINITY, -INFINITY, 5e-324};
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        if (i >= 4)
            memcpy(&values[i], &(uint64_t){unit_random(&seed)}, sizeof(double));
        store_add_measurement(store, &(MeasurementRow){trial, i + 1, 1, "it's \"loss\"; --", values[i]});
    }
    size_t count = 0;
    Rows rows = store_measurements_of(store, trial, 1, "it's \"loss\"; --");
    for (MeasurementRow point = {0}; rows_next(&rows, &point); count++)
        assert_true(isnan(values[count]) ? isnan(point.value) : point.value == values[count]);
    assert_int_equal(count, COUNT_OF(values));
    store_close(store);
}

static void one_failure_undoes_the_whole_transaction(void **state) {
    int64_t experiment;
    Error error;
    Store *store = open_with_experiment(*state, &experiment);
    add_trial(store, experiment, 0);
    add_trial(store, experiment, 0);
    add_trial(store, experiment, 1);
    assert_false(store_commit(store, &error));
    assert_contains(error.message, "UNIQUE");
    AUTO_TRIAL TrialRow row = {0};
    assert_false(store_get_numbered_trial(store, experiment, 0, &row));
    assert_false(store_get_numbered_trial(store, experiment, 1, &row));
    add_trial(store, experiment, 0);
    assert_true(store_commit(store, &error));
    store_close(store);
}

static void a_reader_keeps_its_snapshot(void **state) {
    int64_t experiment;
    Error error;
    Store *writer = open_with_experiment(*state, &experiment), *reader = store_open_reader(*state, &error);
    int64_t before = store_latest_version(reader);
    store_set_latest_version(writer, before + 7);
    assert_true(store_commit(writer, &error));
    assert_int_equal(store_latest_version(reader), before);
    assert_true(store_commit(reader, &error));
    assert_int_equal(store_latest_version(reader), before + 7);
    store_close(reader);
    store_close(writer);
}

static void only_the_newest_deletions_are_kept(void **state) {
    int64_t experiment;
    Store *store = open_with_experiment(*state, &experiment);
    json_auto_t *metadata = json_object();
    for (int64_t version = 1; version <= DELETIONS_KEPT + 5; version++)
        store_add_deletion(store, &(DeletionRow){version, RESOURCE_TRIAL, metadata});
    store_forget_deletions(store, 0);
    assert_int_equal(store_forgotten_version(store), 5);
    DeletionRow oldest = {0};
    Rows rows = store_deletions_since(store, RESOURCE_TRIAL, 0);
    assert_true(rows_next(&rows, &oldest));
    assert_int_equal(oldest.version, 6);
    deletion_row_clear(&oldest);
    rows_close(&rows);
    store_close(store);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, unit_make_folder, unit_remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(any_double_reads_back_exactly),
        IN_FOLDER(one_failure_undoes_the_whole_transaction),
        IN_FOLDER(a_reader_keeps_its_snapshot),
        IN_FOLDER(only_the_newest_deletions_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
