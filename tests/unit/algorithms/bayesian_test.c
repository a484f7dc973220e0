// What auto and bayesianoptimization make of constraints, conditions, objectives, and other trials than their own.
#include "tests/unit/algorithms/study.h"

static Study *on_doubles(const char *algorithm, size_t count) {
    Study *study = study_new(algorithm, 1);
    study_doubles(study, count);
    return study;
}

static void assert_reaches(Study *study, StudyFunction *function, size_t trials, double loss) {
    study_start(study, NULL);
    study_run(study, function, trials, 1);
    if (!(study_best(study) <= loss))
        fail_msg("%s reached %g, not %g", study->problem.algorithm, study_best(study), loss);
    assert_int_equal(study->fallbacks, 0);
    study_free(study);
}

static bool bowl(const double *point, double *results) {
    results[0] = pow(point[0] - 0.8, 2) + pow(point[1] - 0.25, 2) + pow(point[2] - 0.65, 2);
    return true;
}

static void every_acquisition_function_descends(void **state) {
    const char *functions[] = {"gp_hedge", "LCB", "EI", "PI"};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        Study *study = on_doubles("bayesianoptimization", 3);
        study_set(study, "acq_func", functions[i]);
        study_set(study, "n_initial_points", i % 2 ? "0" : "8");
        assert_reaches(study, bowl, 35, 2e-3);
    }
}

static bool wild_bowl(const double *point, double *results) {
    bowl(point, results);
    results[0] = expm1(40 * results[0]);
    return true;
}

static void huge_losses_do_not_hide_the_small_ones(void **state) {
    assert_reaches(on_doubles("auto", 3), wild_bowl, 45, 0.01);
}

static bool fenced_bowl(const double *point, double *results) {
    results[1] = point[0] - 0.2;
    results[2] = point[1] > 0.9 ? NAN : 0.6 - point[1];
    return bowl(point, results);
}

static void the_best_feasible_point_is_found_on_the_boundary(void **state) {
    Study *study = on_doubles("auto", 3);
    study->problem.constraint_count = 2;
    assert_reaches(study, fenced_bowl, 45, 0.6 * 0.6 + 0.35 * 0.35 + 0.02);
}

static bool flaky_bowl(const double *point, double *results) {
    return bowl(point, results) && hash_bytes(point, 3 * sizeof(double)) % 4 != 0;
}

static void crashes_by_chance_do_not_drive_the_search_off(void **state) {
    assert_reaches(on_doubles("auto", 3), flaky_bowl, 50, 1e-3);
}

static bool branches(const double *point, double *results) {
    results[0] = pow(point[0] - 0.3, 2) + (point[3] == 0   ? 0.2 + point[1]
                                           : point[3] == 1 ? 4 * pow(point[2] - 0.8, 2)
                                                           : 0.25);
    return true;
}

static void a_conditional_parameter_is_tuned_within_its_branch(void **state) {
    Study *study = on_doubles("auto", 3);
    study_condition(&study->parameters.items[1], 3, 0);
    study_condition(&study->parameters.items[2], 3, 1);
    study_list(study, 3, NULL);
    assert_reaches(study, branches, 45, 1e-3);
}

static bool parabola(const double *point, double *results) {
    results[0] = pow(point[0] - 1, 2);
    return true;
}

static void parallel_points_lie_well_apart(void **state) {
    const char *algorithms[] = {"auto", "bayesianoptimization"};
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        Study *study = study_new(algorithms[i], 2);
        study_range(study, PARAMETER_DOUBLE, -3, 3, 0);
        study_start(study, NULL);
        study_run(study, parabola, 24, 4);
        assert_true(study_best(study) < 1e-5);
        for (TrialNumber trial = 24; trial < 28; trial++) {
            study_ask(study, NULL);
            for (TrialNumber other = 24; other < trial; other++)
                assert_true(fabs(study_point(study, trial)[0] - study_point(study, other)[0]) > 0.15);
        }
        study_free(study);
    }
}

static bool trade_off(const double *point, double *results) {
    double detour = pow(point[1] - 0.8, 2) + pow(point[2] - 0.2, 2);
    results[0] = point[0] + detour;
    results[1] = 1000 * (1 - point[0] * point[0] + detour);
    return true;
}

static void a_concave_front_is_covered_from_end_to_end(void **state) {
    Study *study = on_doubles("auto", 3);
    study->problem.objective_count = 2;
    study_start(study, NULL);
    study_run(study, trade_off, 45, 2);
    unsigned fifths = 0;
    array_each (trial, &study->trials)
        if (hypot(trial->point[1] - 0.8, trial->point[2] - 0.2) < 0.07)
            fifths |= 1U << (int)(trial->point[0] * 4.999);
    assert_int_equal(fifths, 0x1f);
    study_free(study);
}

static double best_after_import(StudyFunction *past, size_t imported, bool prior, size_t trials) {
    Study *study = on_doubles("auto", 6);
    study_start(study, NULL);
    Rng rng = rng_stream(3, 0);
    for (size_t i = 0; i < imported; i++) {
        double point[6];
        for (size_t j = 0; j < COUNT_OF(point); j++)
            point[j] = rng_uniform(&rng);
        study_import(study, point, prior, past);
    }
    study_run(study, bowl, trials, 1);
    double best = study_best(study);
    assert_int_equal(study->fallbacks, 0);
    study_free(study);
    return best;
}

static void thousands_of_imported_trials_are_improved_on_at_once(void **state) {
    assert_true(best_after_import(bowl, 5000, false, 5) < best_after_import(bowl, 5000, false, 0) / 10);
}

static bool moved_bowl(const double *point, double *results) {
    bowl((double[]){point[0] + 0.04, point[1] - 0.04, point[2]}, results);
    results[0] = 50 * results[0] - 1000;
    return true;
}

static bool opposite_bowl(const double *point, double *results) {
    return bowl((double[]){1 - point[0], 1 - point[1], 1 - point[2]}, results);
}

static void a_warm_start_helps_though_its_scale_differs(void **state) {
    assert_true(best_after_import(moved_bowl, 60, true, 10) < best_after_import(NULL, 0, true, 10) / 4);
}

static void a_misleading_warm_start_is_outgrown(void **state) {
    assert_true(best_after_import(opposite_bowl, 60, true, 45) < 1e-3);
}

// A bowl under ripples that are steeper than it is. Some trials crash.
static bool rippled_bowl(const double *point, double *results) {
    results[0] = 0;
    for (size_t j = 0; j < 4; j++)
        results[0] += pow(point[j] - 0.37, 2) + 0.05 * pow(sin(40 * (point[j] + point[(j + 1) % 4] / 3)), 2);
    return hash_bytes(point, sizeof(double)) % 16 != 0;
}

static void a_survey_goes_on_after_a_restart_as_it_would_have(void **state) {
    Study *studies[2];
    for (size_t i = 0; i < COUNT_OF(studies); i++) {
        study_start(studies[i] = on_doubles("auto", 4), NULL);
        study_run(studies[i], rippled_bowl, 210, 2);
        if (i == 1)
            study_restart(studies[i]);
        study_run(studies[i], rippled_bowl, 10, 2);
    }
    size_t probes = 0;
    for (TrialNumber trial = 210; trial < 220; trial++) {
        probes += studies[0]->trials.items[trial].note_count == 1;
        assert_memory_equal(study_point(studies[0], trial), study_point(studies[1], trial), 4 * sizeof(double));
    }
    assert_true(probes > 0);
    study_free(studies[0]);
    study_free(studies[1]);
}

// Its best point is a step from where every model expects it.
static bool dented_bowl(const double *point, double *results) {
    results[0] = 0;
    for (size_t j = 0; j < 5; j++)
        results[0] += pow(point[j] - 4, 2) * (j ? 1 : 30);
    if (results[0] == 30 && point[0] == 5)
        results[0] = -1;
    return true;
}

static void the_neighbours_of_the_best_point_of_a_coarse_space_are_tried(void **state) {
    Study *study = study_new("auto", 1);
    for (size_t j = 0; j < 5; j++)
        study_range(study, PARAMETER_INT, 0, 10, 1);
    assert_reaches(study, dented_bowl, 100, -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_acquisition_function_descends),
        cmocka_unit_test(huge_losses_do_not_hide_the_small_ones),
        cmocka_unit_test(the_best_feasible_point_is_found_on_the_boundary),
        cmocka_unit_test(crashes_by_chance_do_not_drive_the_search_off),
        cmocka_unit_test(a_conditional_parameter_is_tuned_within_its_branch),
        cmocka_unit_test(parallel_points_lie_well_apart),
        cmocka_unit_test(a_concave_front_is_covered_from_end_to_end),
        cmocka_unit_test(thousands_of_imported_trials_are_improved_on_at_once),
        cmocka_unit_test(a_warm_start_helps_though_its_scale_differs),
        cmocka_unit_test(a_misleading_warm_start_is_outgrown),
        cmocka_unit_test(a_survey_goes_on_after_a_restart_as_it_would_have),
        cmocka_unit_test(the_neighbours_of_the_best_point_of_a_coarse_space_are_tried),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
