// Spaces, the cube, and the samplers that only draw from them.
#include <dirent.h>
#include <sched.h>
#include <unistd.h>

#include "algorithms/sobol.h"
#include "base/number.h"
#include "base/text.h"
#include "tests/unit/algorithms/study.h"

static bool nothing(const double *point, double *results) {
    return true;
}

static void steps_are_exact_in_decimal(void **state) {
    uint64_t random = 1;
    for (int i = 0; i < 2000; i++) {
        int64_t min = (int64_t)(unit_random(&random) % 2000) - 1000, step = 1 + unit_random(&random) % 300;
        int64_t count = 1 + unit_random(&random) % 50, chosen = unit_random(&random) % count;
        int exponent = -(int)(unit_random(&random) % 12);
        int64_t digits[] = {min, step, min + (count - 1) * step, min + chosen * step};
        double values[COUNT_OF(digits)];
        for (size_t k = 0; k < COUNT_OF(digits); k++) {
            AUTO_FREE char *text = text_format("%llde%d", (long long)digits[k], exponent);
            assert_true(number_parse(text, &values[k]));
        }
        Parameter parameter = {.min = values[0], .step = values[1], .max = values[2]};
        assert_int_equal(parameter_step_count(&parameter), count);
        assert_true(parameter_snap(&parameter, values[3] + 0.4 * parameter.step) == values[3]);
        assert_true(parameter_snap(&parameter, 1e9) == parameter.max);
    }
}

static void encoding_is_undone_by_decoding(void **state) {
    Study *study = study_new("random", 0);
    for (Distribution distribution = DISTRIBUTION_UNIFORM; distribution <= DISTRIBUTION_LOG_NORMAL; distribution++) {
        study_range(study, PARAMETER_INT, 1, 5000, 3)->distribution = distribution;
        study_range(study, PARAMETER_DOUBLE, 0.001, 1, 0.01)->distribution = distribution;
    }
    study_list(study, 4, (double[]){8, 1, 4, 2});
    Cube cube = cube_make(&study->space);
    for (const Axis *axis = cube.axes; axis < cube.axes + cube.count; axis++)
        for (int level = 0; level < axis->levels; level++) {
            double value = axis_value(axis, level);
            assert_true(axis_decode(axis, axis_encode(axis, value)) == value);
            assert_true(level == 0 || axis_encode(axis, value) > axis_encode(axis, axis_value(axis, level - 1)));
        }
    assert_int_equal(axis_decode(&cube.axes[8], 0), 1);
    assert_int_equal(axis_decode(&cube.axes[8], 1), 0);
    cube_free(&cube);
    study_free(study);
}

static void random_follows_steps_and_distributions(void **state) {
    enum { DRAWS = 8000 };
    Study *study = study_new("random", 1);
    study_range(study, PARAMETER_INT, 2, 20, 6);
    study_range(study, PARAMETER_DOUBLE, 1e-4, 1, 0)->distribution = DISTRIBUTION_LOG_UNIFORM;
    study_range(study, PARAMETER_DOUBLE, -3, 3, 0)->distribution = DISTRIBUTION_NORMAL;
    study_range(study, PARAMETER_DOUBLE, 1, 1e6, 0)->distribution = DISTRIBUTION_LOG_NORMAL;
    study_start(study, NULL);
    study_run(study, nothing, DRAWS, 1);
    size_t ints[21] = {0}, lowest_decade = 0, within_deviation = 0, within_log_deviation = 0;
    array_each (trial, &study->trials) {
        ints[(size_t)trial->point[0]]++;
        lowest_decade += trial->point[1] < 1e-3;
        within_deviation += fabs(trial->point[2]) < 1;
        within_log_deviation += trial->point[3] > 1e2 && trial->point[3] < 1e4;
    }
    for (size_t value = 2; value <= 20; value += 6)
        assert_in_range(ints[value], 0.23 * DRAWS, 0.27 * DRAWS);
    assert_in_range(lowest_decade, 0.23 * DRAWS, 0.27 * DRAWS);
    assert_in_range(within_deviation, 0.665 * DRAWS, 0.705 * DRAWS);
    assert_in_range(within_log_deviation, 0.665 * DRAWS, 0.705 * DRAWS);
    study_free(study);
}

static void a_grid_goes_in_order_and_once_through_a_restart(void **state) {
    Study *study = study_new("grid", 0);
    study_range(study, PARAMETER_INT, 1, 3, 1);
    study_list(study, 2, NULL);
    study_start(study, NULL);
    study_run(study, nothing, 2, 1);
    study_ask(study, NULL);
    study_restart(study);
    assert_int_equal(study_run(study, nothing, 10, 2), 3);
    for (int i = 0; i < 6; i++) {
        assert_int_equal(study_point(study, i)[0], 1 + i / 2);
        assert_int_equal(study_point(study, i)[1], i % 2);
    }
    study_free(study);
}

static void a_huge_grid_starts_at_once(void **state) {
    Study *study = study_new("grid", 0);
    for (int i = 0; i < 30; i++)
        study_range(study, PARAMETER_DOUBLE, 0.1, 1, 0.1);
    study_start(study, NULL);
    study_run(study, nothing, 13, 1);
    assert_memory_equal(study_point(study, 12) + 27, ((double[]){0.1, 0.2, 0.3}), 3 * sizeof(double));
    study_free(study);
}

static void a_grid_needs_steps(void **state) {
    Study *study = study_new("grid", 0);
    study_list(study, 2, NULL);
    study_doubles(study, 1);
    AUTO_FAULTS Faults faults = {0};
    assert_false(study_start(study, &faults));
    assert_string_equal(faults.list.items[0].field, "parameters[1].feasibleSpace.step");
    study_free(study);
}

static void sobol_is_even_in_a_thousand_dimensions(void **state) {
    enum { DIMENSIONS = 1000, POINTS = 256 };
    AUTO_FREE Sobol *sobol = sobol_new(DIMENSIONS, 7);
    AUTO_FREE double *points = NEW_ARRAY(double, POINTS *DIMENSIONS);
    for (uint32_t i = 0; i < POINTS; i++)
        sobol_point(sobol, i, points + i * DIMENSIONS);
    size_t even_planes = 0;
    for (size_t j = 0; j < DIMENSIONS; j++) {
        int slices[POINTS] = {0}, squares[4][4] = {0};
        for (const double *point = points; point < points + POINTS * DIMENSIONS; point += DIMENSIONS) {
            assert_int_equal(++slices[(int)(point[j] * POINTS)], 1);
            squares[(int)(point[j] * 4)][(int)(point[j ? j - 1 : 1] * 4)]++;
        }
        bool even = true;
        for (int square = 0; square < 16; square++)
            even &= squares[square / 4][square % 4] == POINTS / 16;
        assert_true(even || j >= 40);
        even_planes += even;
    }
    assert_in_range(even_planes, 0.97 * DIMENSIONS, DIMENSIONS);
}

static void settings_are_checked_all_at_once(void **state) {
    Study *study = study_new("bayesianoptimization", 0);
    study_doubles(study, 1);
    study_set(study, "n_initial_point", "5");
    study_set(study, "base_estimator", "RF");
    study_set(study, "acq_func", "best");
    study_set(study, "random_state", "1.5");
    study_set(study, "random_state", "1");
    AUTO_FAULTS Faults faults = {0};
    assert_false(study_start(study, &faults));
    const char *expected[] = {"did you mean n_initial_points?", "RF is accepted but not acted on",
                              "must be one of gp_hedge, LCB", "must be a whole number that is at least 0, not \"1.5\"",
                              "random_state is set twice"};
    assert_int_equal(faults.list.count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_contains(faults.list.items[i].message, expected[i]);
        assert_int_equal(faults.list.items[i].warning, i == 1);
    }
    study_free(study);
}

static void linear_algebra_starts_no_threads(void **state) {
    Study *study = study_new("auto", 0);
    study_doubles(study, 2);
    study_start(study, NULL);
    study_run(study, nothing, 12, 1);
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    int threads = 0;
    for (const struct dirent *entry; (entry = readdir(tasks));)
        threads += entry->d_name[0] != '.';
    closedir(tasks);
    assert_int_equal(threads, 1);
    study_free(study);
}

static void the_process_keeps_its_processors(void **state) {
    cpu_set_t own, parents;
    assert_int_equal(sched_getaffinity(0, sizeof own, &own), 0);
    assert_int_equal(sched_getaffinity(getppid(), sizeof parents, &parents), 0);
    assert_true(CPU_EQUAL(&own, &parents));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_are_exact_in_decimal),
        cmocka_unit_test(encoding_is_undone_by_decoding),
        cmocka_unit_test(random_follows_steps_and_distributions),
        cmocka_unit_test(a_grid_goes_in_order_and_once_through_a_restart),
        cmocka_unit_test(a_huge_grid_starts_at_once),
        cmocka_unit_test(a_grid_needs_steps),
        cmocka_unit_test(sobol_is_even_in_a_thousand_dimensions),
        cmocka_unit_test(settings_are_checked_all_at_once),
        cmocka_unit_test(linear_algebra_starts_no_threads),
        cmocka_unit_test(the_process_keeps_its_processors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
