// What the Parzen and evolutionary samplers learn, beyond what the conformance suite asks of every sampler.
#include "tests/unit/algorithms/study.h"

static const char *const samplers[] = {"tpe", "multivariate-tpe", "cmaes", "nsga2", NULL};

static Study *started(const char *algorithm, uint64_t seed, size_t doubles, size_t objectives, size_t constraints) {
    Study *study = study_new(algorithm, seed);
    study->problem.objective_count = objectives;
    study->problem.constraint_count = constraints;
    study_doubles(study, doubles);
    study_start(study, NULL);
    return study;
}

static bool bowl(const double *x, double *results) {
    results[0] = pow(x[0] - 0.8, 2) + pow(x[1] - 0.15, 2) + pow(x[2] - 0.85, 2);
    results[1] = x[0] - 0.3; // as a constraint, it puts the best loss at 0.25
    return true;
}

static bool related_bowl(const double *x, double *results) {
    bowl((double[]){x[0] + 0.03, x[1] - 0.03, x[2]}, results);
    results[0] = 50 * results[0] - 100;
    return true;
}

static void the_best_feasible_point_is_sought(void **state) {
    for (const char *const *name = samplers; *name; name++) {
        Study *study = started(*name, 1, 3, 1, 1);
        study_run(study, bowl, 250, 3);
        assert_true(study_best(study) < 0.28);
        study_free(study);
    }
}

static double mean_loss(const char *name, size_t known, bool prior, StudyFunction *known_function) {
    Study *study = started(name, 1, 3, 1, 0);
    Rng rng = rng_stream(1, 1);
    for (size_t i = 0; i < known; i++)
        study_import(study, (double[]){rng_uniform(&rng), rng_uniform(&rng), rng_uniform(&rng)}, prior, known_function);
    study_run(study, bowl, 10, 1);
    double total = 0, results[2];
    for (size_t trial = known; trial < known + 10; trial++, total += results[0])
        bowl(study_point(study, trial), results);
    study_free(study);
    return total / 10;
}

static void imported_and_related_trials_give_a_head_start(void **state) {
    for (const char *const *name = samplers; *name; name++) {
        double cold = mean_loss(*name, 0, false, NULL);
        assert_true(mean_loss(*name, 200, false, bowl) < cold / 2);
        assert_true(mean_loss(*name, 200, true, related_bowl) < cold / 2);
    }
}

static void stopped_trials_teach_too(void **state) {
    for (const char *const *name = samplers; *name; name++) {
        Study *study = started(*name, 1, 3, 1, 0);
        double results[2], least = INFINITY;
        for (int i = 0; i < 200; i++, least = fmin(least, results[0])) {
            TrialNumber trial = study_ask(study, NULL);
            bowl(study_point(study, trial), results);
            study_tell(study, trial, OUTCOME_STOPPED, results);
        }
        assert_true(least < 0.002);
        study_free(study);
    }
}

static bool zdt1(const double *x, double *losses) {
    double g = 1 + 9 * (x[1] + x[2] + x[3]) / 3;
    losses[0] = x[0];
    losses[1] = g * (1 - sqrt(x[0] / g));
    return true;
}

static void a_whole_front_is_covered(void **state) {
    const char *const names[] = {"tpe", "multivariate-tpe", "nsga2"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Study *study = started(names[i], 1, 4, 2, 0);
        study_run(study, zdt1, 400, 4);
        unsigned quarters = 0;
        array_each (trial, &study->trials)
            if (trial->point[1] + trial->point[2] + trial->point[3] < 0.1)
                quarters |= 1U << (int)(3.999 * trial->point[0]);
        assert_int_equal(quarters, 15);
        study_free(study);
    }
}

static bool narrow_valley(const double *x, double *loss) {
    *loss = 1e4 * pow(x[0] - x[1] - 0.1, 2) + 100 * pow(x[1] - x[2], 2) + pow(x[0] + x[1] + x[2] - 1, 2);
    return true;
}

static void cmaes_learns_a_slanted_valley_from_results_out_of_order(void **state) {
    Study *study = started("cmaes", 1, 3, 1, 0);
    TrialNumber running[4];
    for (size_t i = 0; i < COUNT_OF(running); i++)
        running[i] = study_ask(study, NULL);
    for (uint64_t random = 1; study->trials.count < 1200;) {
        TrialNumber *trial = &running[unit_random(&random) % COUNT_OF(running)];
        double loss;
        narrow_valley(study_point(study, *trial), &loss);
        study_tell(study, *trial, OUTCOME_COMPLETE, &loss);
        *trial = study_ask(study, NULL);
    }
    assert_true(study_best(study) < 1e-8);
    study_free(study);
}

static bool decoy(const double *x, double *loss) {
    *loss = fmin(1 + hypot(x[0] - 0.5, x[1] - 0.5), 8 * hypot(x[0] - 0.1, x[1] - 0.9));
    return true;
}

static void cmaes_restarts_out_of_a_local_minimum(void **state) {
    const char *const strategies[] = {"none", "ipop", "bipop"};
    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        Study *study = study_new("cmaes", 1);
        study_doubles(study, 2);
        study_set(study, "sigma", "0.05");
        study_set(study, "restart_strategy", strategies[i]);
        study_start(study, NULL);
        study_run(study, decoy, 150, 1);
        assert_true(fabs(study_best(study) - 1) < 0.01);
        while (study_best(study) > 0.5)
            assert_true(study_run(study, decoy, 500, 1) && study->trials.count < 40000);
        study_free(study);
    }
}

static bool mixed(const double *x, double *loss) {
    *loss = pow(x[0] - 0.3, 2) + fabs(x[1] - 7) + fabs(x[2] - 1) + (x[3] != 3) + (x[4] != 0);
    return true;
}

static void integers_and_categories_are_found(void **state) {
    for (const char *const *name = samplers; *name; name++) {
        Study *study = study_new(*name, 1);
        study_doubles(study, 1);
        study_range(study, PARAMETER_INT, 0, 9, 1);
        study_range(study, PARAMETER_INT, 0, 3, 1);
        study_list(study, 6, NULL);
        study_list(study, 3, NULL);
        study_start(study, NULL);
        study_run(study, mixed, 250, 2);
        if (study_best(study) > 0.005)
            fail_msg("%s reached only %g", *name, study_best(study));
        study_free(study);
    }
}

static bool wrong_categories(const double *point, double *results) {
    results[0] = 0;
    for (int j = 0; j < 10; j++)
        results[0] += point[j] != j % 4;
    return true;
}

static void categories_are_learned_without_a_number_beside_them(void **state) {
    for (const char *const *name = samplers; *name; name++) {
        Study *study = study_new(*name, 1);
        for (int j = 0; j < 10; j++)
            study_list(study, 4, NULL);
        study_start(study, NULL);
        study_run(study, wrong_categories, 300, 2);
        if (study_best(study) > 1) // at random, the best of 300 has 3 or 4 wrong
            fail_msg("%s reached only %g", *name, study_best(study));
        study_free(study);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_feasible_point_is_sought),
        cmocka_unit_test(imported_and_related_trials_give_a_head_start),
        cmocka_unit_test(stopped_trials_teach_too),
        cmocka_unit_test(a_whole_front_is_covered),
        cmocka_unit_test(cmaes_learns_a_slanted_valley_from_results_out_of_order),
        cmocka_unit_test(cmaes_restarts_out_of_a_local_minimum),
        cmocka_unit_test(integers_and_categories_are_found),
        cmocka_unit_test(categories_are_learned_without_a_number_beside_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
