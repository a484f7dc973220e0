// The last trials of a search that ends with repeats. Their gain is measured in tests/bench/analysis.
#include "tests/unit/algorithms/study.h"

enum { SEARCHED = 45, REPEATS = 15, FIRST_BEARING = 27 };

static double truth(const double *point) {
    return 4 * pow(point[0] - 0.35, 2) + 2 * pow(point[1] - 0.6, 2);
}

static bool bowl(const double *point, double *results) {
    *results = truth(point);
    return true;
}

static bool noisy_bowl(const double *point, double *results) {
    Rng rng = rng_stream((uint64_t)(point[0] * 1e15), (uint64_t)(point[1] * 1e15));
    *results = truth(point) + 0.1 * rng_normal(&rng);
    return true;
}

// It fails just past the bottom.
static bool noisy_cliff(const double *point, double *results) {
    return noisy_bowl(point, results) && point[0] > 0.3;
}

static Study *start(uint64_t seed, size_t repeats) {
    Study *study = study_new("auto", seed);
    study_doubles(study, 2);
    study->problem.max_trials = SEARCHED + REPEATS;
    study->problem.repeats = repeats;
    assert_true(study_start(study, NULL));
    return study;
}

static TrialNumber first_difference(StudyFunction *function) {
    Study *plain = start(1, 0), *confirmed = start(1, REPEATS);
    study_run(plain, function, SEARCHED, 1);
    study_run(confirmed, function, SEARCHED, 1);
    TrialNumber trial = 0;
    while (trial < SEARCHED && study_point(plain, trial)[0] == study_point(confirmed, trial)[0] &&
           study_point(plain, trial)[1] == study_point(confirmed, trial)[1])
        trial++;
    study_free(plain);
    study_free(confirmed);
    return trial;
}

static void only_the_end_of_a_noisy_search_changes(void **state) {
    assert_int_equal(first_difference(noisy_bowl), FIRST_BEARING);
    assert_int_equal(first_difference(bowl), SEARCHED);
}

static void the_last_but_one_lies_at_the_bottom(void **state) {
    double regret = 0;
    for (uint64_t seed = 0; seed < 8; seed++) {
        Study *study = start(seed, REPEATS);
        study_run(study, noisy_bowl, SEARCHED, 1);
        regret += truth(study_point(study, SEARCHED - 2)) / 8;
        study_free(study);
    }
    assert_true(regret < 0.02);
}

static void parallel_trials_keep_clear_of_failures_and_survive_a_restart(void **state) {
    Study *studies[2];
    for (size_t i = 0; i < 2; i++) {
        studies[i] = study_new("auto", 2);
        study_doubles(studies[i], 2);
        study_list(studies[i], 2, NULL);
        study_condition(study_range(studies[i], PARAMETER_INT, 1, 5, 1), 2, 1);
        studies[i]->problem.max_trials = SEARCHED + REPEATS;
        studies[i]->problem.repeats = REPEATS;
        assert_true(study_start(studies[i], NULL));
        study_run(studies[i], noisy_cliff, 36, 4);
        if (i)
            study_restart(studies[i]);
        study_run(studies[i], noisy_cliff, SEARCHED - 36, 4);
    }
    size_t failures = 0;
    for (TrialNumber trial = FIRST_BEARING; trial < SEARCHED; trial++) {
        assert_memory_equal(study_point(studies[0], trial), study_point(studies[1], trial), 3 * sizeof(double));
        failures += study_point(studies[0], trial)[0] <= 0.3;
    }
    assert_true(failures <= (SEARCHED - FIRST_BEARING) / 3);
    assert_distinct_points(studies[0]);
    study_free(studies[0]);
    study_free(studies[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_end_of_a_noisy_search_changes),
        cmocka_unit_test(the_last_but_one_lies_at_the_bottom),
        cmocka_unit_test(parallel_trials_keep_clear_of_failures_and_survive_a_restart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
