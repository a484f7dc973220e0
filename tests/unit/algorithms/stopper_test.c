// What every registered stopper must do with its default settings, and then the rules of each.
#include "algorithms/forecast.h"
#include "base/text.h"
#include "tests/unit/algorithms/race.h"

static int run(Study *study, TrialNumber trial, double first, double then) {
    return race_run(study, trial, (double[]){first, then}, 2, NULL);
}

static Verdict report(Study *study, TrialNumber trial, int64_t step, double loss) {
    return race_report(study, trial, step, &loss);
}

static Study *started(const char *stopper, size_t objectives, size_t constraints) {
    Study *study = race_new(stopper);
    study->problem.objective_count = objectives;
    study->problem.constraint_count = constraints;
    study_start(study, NULL);
    return study;
}

// Trials 0 to 2 complete, with losses that start at 1000 and settle at 3, 2 and 1.
static Study *with_three_peers(Study *study, double other) {
    for (int trial = 0; trial < 3; trial++)
        assert_int_equal(race_run(study, trial, (double[]){1000, 3 - trial}, 2, &other), 0);
    return study;
}

static void a_shared_bad_start_does_not_hide_a_poor_trial(void **state) {
    Study *study = with_three_peers(started(*state, 1, 0), 0);
    assert_in_range(run(study, 3, 1000, 50), 2, 4);
    study_free(study);
}

static void the_leader_survives_peers_that_are_not_finite(void **state) {
    Study *study = with_three_peers(started(*state, 1, 0), 0);
    const double bad[] = {NAN, INFINITY, -INFINITY, NAN, NAN};
    for (int i = 0; i < 5; i++)
        assert_true(run(study, 3 + i, bad[i], bad[i]));
    assert_int_equal(run(study, 8, 1000, 0.5), 0);
    assert_int_equal(run(study, 9, 0.1, NAN), 0);
    study_free(study);
}

static void equal_trials_all_go_on(void **state) {
    Study *study = started(*state, 1, 0);
    for (int trial = 0; trial < 20; trial++)
        assert_int_equal(run(study, trial, 1, 1), 0);
    study_free(study);
}

static void failed_and_restarted_trials_leave_no_trace(void **state) {
    Study *study = started(*state, 1, 0);
    for (int trial = 0; trial < 9; trial++) {
        for (int step = 1; step <= RACE_STEPS; step++)
            report(study, trial, step, 0);
        if (trial % 3 == 0)
            search_restart(study->search, trial);
        else
            study_tell(study, trial, trial % 3 == 1 ? OUTCOME_CRASHED : OUTCOME_ABANDONED, NULL);
    }
    for (TrialNumber trial = 9; trial < 14; trial++)
        assert_int_equal(run(study, trial, 5, 5), 0);
    assert_true(run(study, 0, 6, 6));
    study_free(study);
}

static void steps_may_be_anything_and_the_best_trial_is_never_stopped(void **state) {
    const int64_t steps[] = {INT64_MIN, -1, 0, 1, 7, 7, 1000, 3, INT64_MAX};
    Study *study = started(*state, 1, 0);
    uint64_t random = 1;
    for (int i = 0; i < 400; i++) {
        TrialNumber trial = unit_random(&random) % 100;
        bool leads = trial % 10 == 0;
        int64_t step = steps[unit_random(&random) % COUNT_OF(steps)];
        assert_false(report(study, trial, step, leads ? 0 : 1 + unit_random(&random) % 100).stop && leads);
    }
    study_free(study);
}

static void under_latest_a_good_start_protects_no_one_and_stops_no_one(void **state) {
    Study *study = race_new(*state);
    study->problem.ranks_by_latest = true;
    study_start(study, NULL);
    for (int trial = 0; trial < 3; trial++)
        assert_int_equal(race_run(study, trial, (double[]){0.1, 0.3, 0.5, 0.6}, 4, NULL), 0);
    assert_int_equal(race_run(study, 3, (double[]){0.1, 0.3, 0.4}, 3, NULL), 0);
    assert_true(race_run(study, 4, (double[]){0.01, 0.5, 0.8, 0.9}, 4, NULL));
    assert_true(race_run(study, 5, (double[]){0.01, NAN}, 2, NULL));
    study_free(study);
}

static void a_trial_that_breaks_a_constraint_or_has_not_shown_it_stops_no_one(void **state) {
    const double violations[] = {800, NAN};
    for (size_t i = 0; i < COUNT_OF(violations); i++) {
        Study *study = with_three_peers(started(*state, 1, 1), violations[i]);
        for (int trial = 3; trial < 6; trial++)
            assert_int_equal(race_run(study, trial, (double[]){2000, 50 - trial}, 2, (double[]){-50}), 0);
        study_free(study);
    }
}

static void a_constraint_that_is_broken_at_the_end_counts_from_the_start(void **state) {
    Study *study = started(*state, 1, 1);
    for (int trial = 0; trial < 3; trial++) {
        for (int step = 1; step <= RACE_STEPS; step++)
            race_report(study, trial, step, (double[]){1, -1});
        study_tell(study, trial, OUTCOME_COMPLETE, (double[]){1, 800});
    }
    assert_int_equal(race_run(study, 3, (double[]){50}, 1, (double[]){-1}), 0);
    study_free(study);
}

static void feasible_trials_stop_poor_and_infeasible_ones(void **state) {
    Study *study = with_three_peers(started(*state, 1, 1), -1);
    assert_true(race_run(study, 3, (double[]){1000, 50}, 2, (double[]){-1}));
    assert_true(race_run(study, 4, (double[]){0}, 1, (double[]){800}));
    study_free(study);
}

static void only_a_dominated_trial_is_stopped(void **state) {
    Study *study = with_three_peers(started(*state, 2, 0), 10);
    assert_true(race_run(study, 3, (double[]){1000, 50}, 2, (double[]){11}));
    assert_int_equal(race_run(study, 4, (double[]){1000, 50}, 2, (double[]){9}), 0);
    assert_int_equal(race_run(study, 5, (double[]){1000, 50}, 2, (double[]){NAN}), 0);
    assert_int_equal(race_run(study, 6, (double[]){1000, 0.5}, 2, (double[]){99}), 0);
    study_free(study);
}

static void an_unknown_setting_is_refused(void **state) {
    AUTO_FAULTS Faults faults = {0};
    stopper_check(*state, &(Settings){0}, &faults);
    assert_int_equal(faults.errors, 0);
    stopper_check(*state, &(Settings){&(Setting){"patience", "3"}, 1}, &faults);
    assert_int_equal(faults.errors, 1);
    assert_contains(faults.list.items[0].field, "earlyStopping.algorithmSettings[0]");
}

static void medianstop_takes_a_true_median_at_every_step_from_the_start(void **state) {
    Study *study = started("medianstop", 1, 0);
    const double peers[] = {1000, 4, 2, 1};
    for (int trial = 0; trial < 4; trial++) {
        report(study, trial, 1, peers[trial]);
        report(study, trial, 10, peers[trial] / 10);
        if (trial == 1)
            assert_false(report(study, 4, 4, 1e6).stop); // two peers are too few
    }
    search_restart(study->search, 4);
    assert_false(report(study, 4, 3, 5).stop);
    Verdict verdict = report(study, 4, 4, 5);
    AUTO_FREE char *message = verdict_explain(&verdict, "gain", true);
    assert_string_equal(message, "Stopped early by medianstop at step 4: gain -5 is worse than the threshold -3, the "
                                 "median of the other trials");
    search_restart(study->search, 4);
    assert_false(report(study, 4, 9, 3).stop);
    assert_true(report(study, 4, 10, 3).stop);
    assert_false(report(study, 4, 11, 3).stop); // no peer has come this far
    for (int trial = 0; trial < 3; trial++)
        study_tell(study, trial, OUTCOME_COMPLETE, (double[]){peers[trial] / 10});
    assert_true(report(study, 4, 12, 3).threshold == 0.4);
    study_free(study);
}

static void medianstop_follows_a_very_long_curve(void **state) {
    Study *study = race_new("medianstop");
    const Setting setting = {"min_trials_required", "1"};
    study->problem.stopper_settings = (Settings){&setting, 1};
    study_start(study, NULL);
    for (int step = 1; step <= 20000; step++)
        report(study, 0, step, -step);
    assert_true(report(study, 1, 20000, 0).threshold == -20000);
    search_restart(study->search, 1);
    assert_in_range(-report(study, 1, 9000, 0).threshold, 8960, 9000);
    study_free(study);
}

static void asha_judges_at_its_rungs_only(void **state) {
    const Setting settings[] = {{"min_resource", "2"}, {"reduction_factor", "4"}};
    Study *study = race_new("asha");
    study->problem.stopper_settings = (Settings){settings, 2};
    study_start(study, NULL);
    for (int trial = 0; trial < 7; trial++)
        assert_int_equal(run(study, trial, 17 - trial, 7 - trial), 0);
    assert_int_equal(run(study, 7, 1.5, 1.5), 0); // second of eight
    assert_int_equal(run(study, 8, 1.6, 1.6), 2); // third of nine
    assert_false(report(study, 9, 2, 1.2).stop);
    report(study, 10, 8, 0);
    assert_false(report(study, 9, 7, 1.2).stop);
    assert_true(report(study, 9, 8, 1.2).threshold == 1);
    assert_false(report(study, 9, 9, 1.2).stop);
    study_free(study);
}

// Of a trial that was stopped at its first step, after one that went from `first` to `last`.
static double forecast(bool ranks_by_latest, double first, double last, double reached) {
    Cube cube = cube_make(&(Space){0});
    History history = history_make(&cube, 1, 0);
    for (int i = 0; i < 2; i++)
        history_add(&history, NULL, false, NULL, 0);
    history_report(&history, 0, &(Progress){1, &first});
    history_report(&history, 0, &(Progress){2, &last});
    history_finish(&history, 0, OUTCOME_COMPLETE, &last, NULL, NAN);
    history_report(&history, 1, &(Progress){1, &reached});
    double loss = forecast_loss(&(SearchProblem){.ranks_by_latest = ranks_by_latest}, &history, 1, reached);
    history_free(&history);
    cube_free(&cube);
    return loss;
}

static void a_stopped_trial_is_expected_to_change_as_the_others_did(void **state) {
    assert_true(fabs(forecast(false, 1000, 2, 1010) - 5) < 1e-9);
    assert_true(forecast(false, 1000, 2, 1) == 1);
    assert_true(forecast(true, 0.1, 0.6, 0.2) > 0.6);
    assert_true(isnan(forecast(false, 1000, 2, NAN)));
}

#define OF_EACH(test) cmocka_unit_test_prestate(test, (void *)*name)

int main(void) {
    int failures = 0;
    for (const char *const *name = stopper_algorithms(); *name; name++) {
        const struct CMUnitTest tests[] = {
            OF_EACH(a_shared_bad_start_does_not_hide_a_poor_trial),
            OF_EACH(the_leader_survives_peers_that_are_not_finite),
            OF_EACH(equal_trials_all_go_on),
            OF_EACH(failed_and_restarted_trials_leave_no_trace),
            OF_EACH(steps_may_be_anything_and_the_best_trial_is_never_stopped),
            OF_EACH(under_latest_a_good_start_protects_no_one_and_stops_no_one),
            OF_EACH(a_trial_that_breaks_a_constraint_or_has_not_shown_it_stops_no_one),
            OF_EACH(a_constraint_that_is_broken_at_the_end_counts_from_the_start),
            OF_EACH(feasible_trials_stop_poor_and_infeasible_ones),
            OF_EACH(only_a_dominated_trial_is_stopped),
            OF_EACH(an_unknown_setting_is_refused),
        };
        print_message("%s\n", *name);
        failures += cmocka_run_group_tests_name(*name, tests, NULL, NULL);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(medianstop_takes_a_true_median_at_every_step_from_the_start),
        cmocka_unit_test(medianstop_follows_a_very_long_curve),
        cmocka_unit_test(asha_judges_at_its_rungs_only),
        cmocka_unit_test(a_stopped_trial_is_expected_to_change_as_the_others_did),
    };
    return failures + cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
