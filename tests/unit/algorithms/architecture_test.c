// ENAS and DARTS.
#include "tests/unit/algorithms/study.h"

#include "algorithms/samplers/policy.h"

enum { LAYERS = 4, OPERATIONS = 6, CHOICES = LAYERS * (LAYERS + 1) / 2 };

static const double best_architecture[CHOICES] = {4, 1, 1, 5, 0, 1, 2, 1, 0, 0};

static bool mistakes(const double *architecture, double *loss) {
    *loss = 0;
    for (size_t i = 0; i < CHOICES; i++)
        *loss += architecture[i] != best_architecture[i];
    return architecture[0] != 0;
}

static Study *layered(const char *algorithm, uint64_t seed, size_t layer_count) {
    Study *study = study_new(algorithm, seed);
    study->problem.layer_count = layer_count;
    for (size_t layer = 0; layer < LAYERS; layer++) {
        study_list(study, OPERATIONS, NULL);
        for (size_t skip = 0; skip < layer; skip++)
            study_range(study, PARAMETER_INT, 0, 1, 1);
    }
    return study;
}

static double mean_mistakes(Study *study) {
    enum { TRIALS = 60, LAST = 20 };
    study_start(study, NULL);
    study_run(study, mistakes, TRIALS, 2);
    double total = 0, loss;
    for (size_t trial = TRIALS - LAST; trial < TRIALS; trial++, total += loss)
        mistakes(study_point(study, trial), &loss);
    study_free(study);
    return total / LAST;
}

static void enas_beats_random_architectures(void **state) {
    Study *enas = layered("enas", 1, LAYERS);
    study_set(enas, "controller_hidden_size", "32");
    assert_true(mean_mistakes(enas) < 0.6 * mean_mistakes(layered("random", 1, 0)));
}

static void gradients_match_finite_differences(void **state) {
    const PolicyShape shapes[] = {
        {LAYERS, OPERATIONS, 3, .temperature = 5, .tanh_constant = 2.25, .entropy_weight = 0.3, .skip_weight = 0.8,
         0.4},
        {LAYERS, OPERATIONS, 2, .temperature = 1, .skip_target = 1},
        {1, OPERATIONS, 2, .temperature = 2, .entropy_weight = 0.1, .skip_weight = 0.8, 0.4},
    };
    for (const PolicyShape *shape = shapes; shape < shapes + COUNT_OF(shapes); shape++) {
        Rng rng = rng_stream(1, 1);
        Policy policy = policy_make(*shape, &rng);
        for (size_t i = 0; i < policy.count; i++)
            policy.weights[i] += 0.3 * rng_normal(&rng);
        policy_gradient(&policy, best_architecture, -0.7);
        AUTO_FREE double *gradient = memory_copy(policy.gradient, policy.count * sizeof(double));
        size_t sloped = 0;
        for (size_t i = 0; i < policy.count; i++) {
            const double step = 1e-5;
            policy.weights[i] += step;
            double above = policy_gradient(&policy, best_architecture, -0.7);
            policy.weights[i] -= 2 * step;
            double below = policy_gradient(&policy, best_architecture, -0.7);
            policy.weights[i] += step;
            assert_true(fabs((above - below) / (2 * step) - gradient[i]) < 1e-6 * (1 + fabs(gradient[i])));
            sloped += fabs(gradient[i]) > 1e-5;
        }
        assert_true(sloped > policy.count / 3);
        policy_free(&policy);
    }
}

static void enas_takes_none_for_its_optional_terms(void **state) {
    Study *study = layered("enas", 1, LAYERS);
    study_set(study, "controller_hidden_size", "4");
    study_set(study, "controller_temperature", "None");
    study_set(study, "controller_tanh_const", "None");
    study_set(study, "controller_entropy_weight", "None");
    study_set(study, "controller_skip_weight", "None");
    study_set(study, "controller_learning_rate", "1");
    study_start(study, NULL);
    assert_int_equal(study_run(study, mistakes, 20, 1), 20);
    assert_distinct_points(study);
    study_free(study);
}

static void darts_has_one_trial_however_often_it_is_asked(void **state) {
    Study *study = study_new("darts", 1);
    study->problem.layer_count = 3;
    study_set(study, "batch_size", "None");
    study_start(study, NULL);
    assert_int_equal(study_ask(study, NULL), 0);
    for (int i = 0; i < 2; i++) {
        ProposalStatus status;
        study_ask(study, &status);
        assert_int_equal(status, PROPOSAL_EXHAUSTED);
        study_restart(study);
    }
    study_free(study);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(enas_beats_random_architectures),
        cmocka_unit_test(gradients_match_finite_differences),
        cmocka_unit_test(enas_takes_none_for_its_optional_terms),
        cmocka_unit_test(darts_has_one_trial_however_often_it_is_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
