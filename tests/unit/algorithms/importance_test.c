#include "tests/unit/algorithms/study.h"

#include "algorithms/importance.h"

// x3 is a dummy. The true shares are 0.91, 0.08 and 0.01.
static bool bowl(const double *x, double *loss) {
    *loss = 10 * pow(x[0] - 0.3, 2) + 3 * pow(x[1] - 0.7, 2) + pow(x[2] - 0.3, 2);
    return true;
}

static bool only_together(const double *x, double *loss) {
    *loss = (x[1] - 0.5) * (x[2] - 0.5);
    return true;
}

static bool crashes_by_x2(const double *x, double *loss) {
    *loss = 1;
    return x[2] < 0.6;
}

// x0 is a category, x1 a dummy category, and x2 and the dummy x3 exist only for one choice of x0.
static bool branching(const double *x, double *loss) {
    *loss = x[0] == 0 ? 4 : x[0] == 1 ? 0 : 3 * x[2];
    return true;
}

// Runs and frees the study.
static Importance estimate(Study *study, StudyFunction *function, size_t count, double *shares) {
    study_start(study, NULL);
    study_run(study, function, count, 1);
    size_t axes = study->space.count;
    AUTO_FREE double *losses = NEW_ARRAY(double, count *(axes + 1));
    for (size_t i = 0; i < count; i++) {
        memcpy(losses + count + i * axes, study_point(study, i), axes * sizeof(double));
        if (!function(study_point(study, i), &losses[i]))
            losses[i] = NAN;
    }
    Importance told = importance_estimate(&study->space, &(ImportanceTrials){count, losses + count, losses}, shares);
    study_free(study);
    return told;
}

static Study *four_doubles(const char *algorithm) {
    Study *study = study_new(algorithm, 1);
    study_doubles(study, 4);
    return study;
}

static void known_effects_are_ranked_whoever_chose_the_points(void **state) {
    const char *const algorithms[] = {"random", "multivariate-tpe", "cmaes", "auto"};
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        double shares[4];
        assert_int_equal(estimate(four_doubles(algorithms[i]), bowl, 70, shares), IMPORTANCE_SOUND);
        assert_true(shares[0] > 0.6 && shares[1] > shares[2] && shares[2] > shares[3] && shares[3] < 0.01);
        assert_true(fabs(shares[0] + shares[1] + shares[2] + shares[3] - 1) < 1e-9);
    }
}

static void an_interaction_counts_for_both_even_in_a_long_history(void **state) {
    double shares[4];
    assert_true(estimate(four_doubles("random"), only_together, 5000, shares));
    assert_true(shares[1] > 0.4 && shares[2] > 0.4);
}

static void causing_crashes_is_an_effect(void **state) {
    double shares[4];
    assert_true(estimate(four_doubles("random"), crashes_by_x2, 60, shares));
    assert_true(shares[2] > 0.9);
}

static void categories_and_conditions_are_understood(void **state) {
    Study *study = study_new("tpe", 1);
    study_list(study, 3, NULL);
    study_list(study, 4, NULL);
    study_condition(study_range(study, PARAMETER_DOUBLE, 0, 1, 0), 0, 2);
    study_condition(study_range(study, PARAMETER_DOUBLE, 0, 1, 0), 0, 2);
    study_range(study, PARAMETER_INT, 7, 7, 1);
    double shares[5];
    assert_true(estimate(study, branching, 60, shares));
    assert_true(shares[0] > 0.7 && shares[2] > 0.04 && shares[1] < 0.02 && shares[3] < 0.02 && shares[4] == 0);
}

static bool only_noise(const double *x, double *loss) {
    *loss = fmod(1e9 * (x[0] + x[1] + x[2] + x[3]), 1);
    return true;
}

static void noise_or_a_lone_bad_trial_leaves_it_unsure(void **state) {
    double shares[4], points[20][4], losses[20];
    Study *study = four_doubles("random");
    Rng rng = rng_stream(1, 0);
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        for (size_t axis = 0; axis < COUNT_OF(shares); axis++)
            points[i][axis] = rng_uniform(&rng);
        losses[i] = i == 7 ? 1 : 0.01 * points[i][0];
    }
    Space space = {study->parameters.items, study->parameters.count};
    assert_int_not_equal(importance_estimate(&space, &(ImportanceTrials){20, (double *)points, losses}, shares),
                         IMPORTANCE_SOUND);
    assert_int_equal(estimate(study, only_noise, 25, shares), IMPORTANCE_UNSURE);
}

static void too_few_or_equal_results_tell_nothing(void **state) {
    Space space = {&(Parameter){.max = 1}, 1};
    const double points[] = {0, 0.2, 0.5, 0.7, 1};
    double share;
    assert_false(importance_estimate(&space, &(ImportanceTrials){3, points, points}, &share));
    assert_false(importance_estimate(&space, &(ImportanceTrials){5, points, (double[]){2, 2, 2, 2, 2}}, &share));
    assert_false(
        importance_estimate(&space, &(ImportanceTrials){5, points, (double[]){NAN, NAN, INFINITY, NAN, NAN}}, &share));
    assert_true(importance_estimate(&space, &(ImportanceTrials){5, points, points}, &share) && share == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(known_effects_are_ranked_whoever_chose_the_points),
        cmocka_unit_test(an_interaction_counts_for_both_even_in_a_long_history),
        cmocka_unit_test(causing_crashes_is_an_effect),
        cmocka_unit_test(categories_and_conditions_are_understood),
        cmocka_unit_test(noise_or_a_lone_bad_trial_leaves_it_unsure),
        cmocka_unit_test(too_few_or_equal_results_tell_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
