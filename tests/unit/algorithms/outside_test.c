// Trials that an edit has left outside the space.
#include "algorithms/overhang.h"
#include "tests/unit/algorithms/study.h"

static void add_outside(Study *study, const double *point, const double *overhang, double loss) {
    TrialNumber trial = search_add_outside(study->search, point, overhang, false, NULL, 0);
    search_finish(study->search, trial, OUTCOME_COMPLETE, &loss, NULL, NAN);
}

static void a_stray_value_keeps_its_place_on_the_axis(void **state) {
    Study *study = study_new("random", 1);
    study_range(study, PARAMETER_DOUBLE, 2, 4, 0);
    study_range(study, PARAMETER_DOUBLE, 0.01, 1, 0)->distribution = DISTRIBUTION_LOG_UNIFORM;
    study_list(study, 3, (double[]){64, 16, 32});
    study_range(study, PARAMETER_DOUBLE, 5, 5, 0);
    assert_true(study_start(study, NULL));
    static const struct {
        size_t axis;
        double number, nearest, overhang;
    } cases[] = {{0, 5, 4, 0.5},      {0, 0, 2, -1},       {0, 1e300, 4, 4},   {1, 0.001, 0.01, -0.5},
                 {1, 0, 0.01, -0.25}, {2, 128, 0, 1. / 3}, {2, 4, 1, -2. / 3}, {3, 7, 5, 1}};
    Cube cube = cube_make(&study->space);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Stray stray = stray_number(&cube.axes[cases[i].axis], cases[i].number);
        assert_float_equal(stray.nearest, cases[i].nearest, 1e-9);
        assert_float_equal(stray.overhang, cases[i].overhang, 1e-6);
    }
    cube_free(&cube);
    study_free(study);
}

static void an_outside_trial_leaves_its_nearest_point_untried(void **state) {
    Study *study = study_new("grid", 1);
    study_range(study, PARAMETER_INT, 1, 1, 1);
    assert_true(study_start(study, NULL));
    add_outside(study, (double[]){1}, (double[]){1}, 0);
    assert_false(search_has_tried_all(study->search));
    study_free(study);
}

// They all lie in a bowl whose bottom, at 0.3, none has come near. Clamped to the ends, they would say nothing of it.
static void auto_learns_from_trials_beyond_both_ends(void **state) {
    Study *study = study_new("auto", 1);
    study_doubles(study, 1);
    assert_true(study_start(study, NULL));
    for (int step = 1; step <= 6; step++) {
        double overhang = 0.1 * step;
        add_outside(study, (double[]){0}, (double[]){-overhang}, pow(0.3 + overhang, 2));
        add_outside(study, (double[]){1}, &overhang, pow(0.7 + overhang, 2));
    }
    Proposal proposal;
    assert_int_equal(search_propose(study->search, &proposal), PROPOSAL_READY);
    assert_float_equal(proposal.point[0], 0.3, 0.15);
    proposal_free(&proposal);
    study_free(study);
}

static bool bowl(const double *point, double *results) {
    *results = pow(point[0] - 0.3, 2);
    return true;
}

static void after_an_edit_new_values_are_tried_at_the_best_point(void **state) {
    Study *study = study_new("auto", 1);
    study_doubles(study, 2);
    study_list(study, 2, NULL);
    assert_true(study_start(study, NULL));
    for (int i = 0; i <= 10; i++)
        study_import(study, (double[]){i / 10.0, 0, 0}, false, bowl);
    search_set_edit(study->search, 11);
    const double *first = study_point(study, study_ask(study, &(ProposalStatus){0}));
    assert_true(fabs(first[0] - 0.3) < 1e-9 && first[1] > 0.2 && first[2] == 0);
    const double *second = study_point(study, study_ask(study, &(ProposalStatus){0}));
    assert_true(fabs(second[0] - 0.3) < 1e-9 && second[2] == 1);
    study_free(study);
}

// The best second parameter depends on the first.
static bool slanted_well(const double *point, double *results) {
    *results = -expm1(-3 * pow(point[0] - 0.8, 2) - 2 * pow(point[1] + point[0] - 1.3, 2) - pow(point[2] - 0.4, 2));
    return true;
}

static void after_a_widening_the_search_descends_to_the_new_bottom(void **state) {
    for (uint64_t seed = 0; seed < 3; seed++) {
        Study *before = study_new("auto", seed), *after = study_new("auto", seed);
        study_range(before, PARAMETER_DOUBLE, 0, 0.4, 0);
        study_doubles(before, 2);
        study_doubles(after, 3);
        assert_true(study_start(before, NULL) && study_start(after, NULL));
        study_run(before, slanted_well, 30, 1);
        for (TrialNumber trial = 0; trial < 30; trial++)
            study_import(after, study_point(before, trial), false, slanted_well);
        search_set_edit(after->search, 30);
        study_run(after, slanted_well, 15, 1);
        assert_true(study_best(after) < 1e-5);
        study_free(before);
        study_free(after);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stray_value_keeps_its_place_on_the_axis),
        cmocka_unit_test(an_outside_trial_leaves_its_nearest_point_untried),
        cmocka_unit_test(after_an_edit_new_values_are_tried_at_the_best_point),
        cmocka_unit_test(after_a_widening_the_search_descends_to_the_new_bottom),
        cmocka_unit_test(auto_learns_from_trials_beyond_both_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
