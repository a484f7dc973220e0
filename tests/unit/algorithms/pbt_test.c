#include "tests/unit/algorithms/study.h"

enum { POPULATION = 10 };

static Study *pbt(uint64_t seed) {
    Study *study = study_new("pbt", seed);
    study_set(study, "n_population", "10");
    study_set(study, "truncation_threshold", "0.2");
    return study;
}

static bool plain(const double *point, double *loss) {
    *loss = point[0];
    return true;
}

static void ask_for_a_generation(Study *study) {
    ProposalStatus status;
    for (int i = 0; i < POPULATION; i++)
        assert_int_not_equal(study_ask(study, NULL), NO_TRIAL);
    study_ask(study, &status);
    assert_int_equal(status, PROPOSAL_WAIT);
}

static void the_weak_copy_a_winner_and_the_rest_are_perturbed(void **state) {
    Study *study = pbt(1);
    study_range(study, PARAMETER_DOUBLE, 1, 100, 0);
    study_range(study, PARAMETER_INT, 0, 2, 1);
    study_list(study, 4, NULL);
    study_start(study, NULL);
    ask_for_a_generation(study);
    for (TrialNumber trial = 0; trial < POPULATION; trial++)
        study_tell(study, trial, OUTCOME_COMPLETE, &(double){-trial});
    ask_for_a_generation(study);
    assert_int_equal(study->trials.items[0].parent, NO_TRIAL);
    assert_string_equal(study->trials.items[0].labels[0].value, "0");
    for (int rank = 0; rank < POPULATION; rank++) {
        const Proposal *child = &study->trials.items[POPULATION + rank];
        const double *before = study_point(study, child->parent), *after = child->point;
        assert_string_equal(child->labels[0].name, "pbt.suggestion.katib.kubeflow.org/generation");
        assert_string_equal(child->labels[0].value, "1");
        assert_string_equal(child->parent_label, "pbt.suggestion.katib.kubeflow.org/parent");
        if (rank >= 8) {
            assert_in_range(child->parent, 8, 9);
            assert_memory_equal(before, after, 3 * sizeof(double));
            continue;
        }
        assert_int_equal(child->parent, POPULATION - 1 - rank);
        assert_true(fabs(fabs(after[0] / before[0] - 1) - 0.2) < 1e-9 || after[0] == 1 || after[0] == 100);
        assert_true(fabs(after[1] - before[1]) == 1 || before[1] != 1);
        assert_true(fmod(fabs(after[2] - before[2]), 2) == 1);
    }
    study_free(study);
}

static void resampling_redraws_or_keeps(void **state) {
    Study *study = pbt(1);
    study_set(study, "resample_probability", "0.25");
    study_doubles(study, 50);
    study_start(study, NULL);
    study_run(study, plain, POPULATION + 8, 3);
    size_t changed = 0;
    for (TrialNumber trial = POPULATION; trial < POPULATION + 8; trial++)
        for (size_t i = 0; i < 50; i++)
            changed += study_point(study, trial)[i] != study_point(study, study->trials.items[trial].parent)[i];
    assert_in_range(changed, 70, 130);
    study_free(study);
}

static void a_failed_member_runs_again_and_then_counts_as_weak(void **state) {
    Study *study = pbt(1);
    study_doubles(study, 1);
    study_start(study, NULL);
    study_run(study, plain, POPULATION, 1);
    TrialNumber failed = study_ask(study, NULL);
    study_tell(study, failed, OUTCOME_CRASHED, NULL);
    study_restart(study);
    TrialNumber again = study_ask(study, NULL);
    assert_true(study_point(study, again)[0] == study_point(study, failed)[0]);
    assert_int_equal(study->trials.items[again].parent, study->trials.items[failed].parent);
    study_tell(study, again, OUTCOME_CRASHED, NULL);
    study_run(study, plain, 2 * POPULATION - 1, 4);
    for (size_t trial = 2 * POPULATION + 1; trial < study->trials.count; trial++) {
        assert_string_equal(study->trials.items[trial].labels[0].value, "2");
        assert_in_range(study->trials.items[trial].parent, again + 1, 2 * POPULATION);
    }
    study_free(study);
}

// The expected loss after 20 steps of noisy gradient descent on a parabola. A high rate is best at first, and a lower
// one as the noise comes to dominate.
static double descend(double loss, double rate) {
    for (int step = 0; step < 20; step++)
        loss = pow(1 - rate, 2) * loss + rate * rate;
    return loss;
}

static void it_beats_the_best_fixed_rate_at_equal_cost(void **state) {
    enum { GENERATIONS = 15, RATES = 200, SEEDS = 100 };
    const double first_loss = 1000;
    double best_fixed = INFINITY;
    for (int i = 1; i <= RATES; i++) { // far more fixed rates than the population's cost would pay for
        double loss = first_loss;
        for (int generation = 0; generation < GENERATIONS; generation++)
            loss = descend(loss, 0.001 * pow(500, (double)i / RATES));
        best_fixed = fmin(best_fixed, loss);
    }
    int wins = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        Study *study = pbt(seed);
        study_range(study, PARAMETER_DOUBLE, 0.001, 0.5, 0)->distribution = DISTRIBUTION_LOG_UNIFORM;
        study_start(study, NULL);
        double checkpoints[GENERATIONS * POPULATION];
        for (size_t trial = 0; trial < COUNT_OF(checkpoints); trial++) {
            study_ask(study, NULL);
            const Proposal *member = &study->trials.items[trial];
            checkpoints[trial] =
                descend(member->parent == NO_TRIAL ? first_loss : checkpoints[member->parent], member->point[0]);
            study_tell(study, trial, OUTCOME_COMPLETE, &checkpoints[trial]);
        }
        wins += study_best(study) < best_fixed;
        study_free(study);
    }
    print_message("PBT beat the best fixed rate with %d of %d seeds\n", wins, SEEDS);
    assert_true(wins > 0.6 * SEEDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_weak_copy_a_winner_and_the_rest_are_perturbed),
        cmocka_unit_test(resampling_redraws_or_keeps),
        cmocka_unit_test(a_failed_member_runs_again_and_then_counts_as_weak),
        cmocka_unit_test(it_beats_the_best_fixed_rate_at_equal_cost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
