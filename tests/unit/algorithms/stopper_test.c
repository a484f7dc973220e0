// What every registered stopper must do with its default settings, and then the rules of each.
#include "tests/unit/unit.h"

#include <math.h>

#include "algorithms/stopper.h"

enum { STEPS = 30 };

static const Settings defaults = {0};

// Reports `first` at step 1 and `then` from there on. Returns the step at which the trial was stopped, or 0.
static int run(Stopper *stopper, TrialNumber trial, double first, double then) {
    for (int step = 1; step <= STEPS; step++) {
        Verdict verdict = stopper_report(stopper, trial, step, step == 1 ? first : then);
        if (verdict.stop) {
            assert_non_null(verdict.rule);
            assert_true(isfinite(verdict.threshold));
            assert_true(!isfinite(verdict.loss) || verdict.loss > verdict.threshold);
            stopper_finish(stopper, trial, OUTCOME_STOPPED);
            return step;
        }
    }
    stopper_finish(stopper, trial, OUTCOME_COMPLETE);
    return 0;
}

// Trials 0 to 2 have completed, with losses that start at 1000 and settle at 3, 2 and 1.
static Stopper *with_three_peers(const char *name) {
    Stopper *stopper = stopper_new(name, &defaults);
    for (int trial = 0; trial < 3; trial++)
        assert_int_equal(run(stopper, trial, 1000, 3 - trial), 0);
    return stopper;
}

static void a_shared_bad_start_does_not_hide_a_poor_trial(void **state) {
    for (const char *const *name = stopper_algorithms(); *name; name++) {
        Stopper *stopper = with_three_peers(*name);
        assert_in_range(run(stopper, 3, 1000, 50), 2, 4);
        stopper_free(stopper);
    }
}

static void the_leader_survives_peers_that_are_not_finite(void **state) {
    for (const char *const *name = stopper_algorithms(); *name; name++) {
        Stopper *stopper = with_three_peers(*name);
        const double bad[] = {NAN, INFINITY, -INFINITY, NAN, NAN};
        for (int i = 0; i < 5; i++)
            assert_true(run(stopper, 3 + i, bad[i], bad[i]));
        assert_int_equal(run(stopper, 8, 1000, 0.5), 0);
        assert_int_equal(run(stopper, 9, 0.1, NAN), 0);
        stopper_free(stopper);
    }
}

static void equal_trials_all_go_on(void **state) {
    for (const char *const *name = stopper_algorithms(); *name; name++) {
        Stopper *stopper = stopper_new(*name, &defaults);
        for (int trial = 0; trial < 20; trial++)
            assert_int_equal(run(stopper, trial, 1, 1), 0);
        stopper_free(stopper);
    }
}

static void failed_and_restarted_trials_leave_no_trace(void **state) {
    for (const char *const *name = stopper_algorithms(); *name; name++) {
        Stopper *stopper = stopper_new(*name, &defaults);
        for (int trial = 0; trial < 9; trial++) {
            for (int step = 1; step <= STEPS; step++)
                stopper_report(stopper, trial, step, 0);
            if (trial % 3 == 0)
                stopper_forget(stopper, trial);
            else
                stopper_finish(stopper, trial, trial % 3 == 1 ? OUTCOME_CRASHED : OUTCOME_ABANDONED);
        }
        stopper_forget(stopper, 77);
        stopper_finish(stopper, 78, OUTCOME_COMPLETE);
        for (TrialNumber trial = 10; trial < 14; trial++)
            assert_int_equal(run(stopper, trial, 5, 5), 0);
        assert_true(run(stopper, 0, 6, 6));
        stopper_free(stopper);
    }
}

static void steps_may_be_anything_and_the_best_trial_is_never_stopped(void **state) {
    const int64_t steps[] = {INT64_MIN, -1, 0, 1, 7, 7, 1000, 3, INT64_MAX};
    for (const char *const *name = stopper_algorithms(); *name; name++) {
        Stopper *stopper = stopper_new(*name, &defaults);
        uint64_t random = 1;
        for (int i = 0; i < 3000; i++) {
            TrialNumber trial = unit_random(&random) % 700;
            bool leads = trial % 50 == 0;
            int64_t step = steps[unit_random(&random) % COUNT_OF(steps)];
            Verdict verdict = stopper_report(stopper, trial, step, leads ? 0 : 1 + unit_random(&random) % 100);
            assert_false(leads && verdict.stop);
        }
        stopper_free(stopper);
    }
}

static void an_unknown_setting_is_refused(void **state) {
    for (const char *const *name = stopper_algorithms(); *name; name++) {
        AUTO_FAULTS Faults faults = {0};
        stopper_check(*name, &defaults, &faults);
        assert_int_equal(faults.errors, 0);
        stopper_check(*name, &(Settings){&(Setting){"patience", "3"}, 1}, &faults);
        assert_int_equal(faults.errors, 1);
        assert_contains(faults.list.items[0].field, "earlyStopping.algorithmSettings[0]");
    }
}

static void medianstop_takes_a_true_median_at_every_step_from_the_start(void **state) {
    Stopper *stopper = stopper_new("medianstop", &defaults);
    const double peers[] = {1000, 4, 2, 1};
    for (int trial = 0; trial < 4; trial++) {
        stopper_report(stopper, trial, 1, peers[trial]);
        stopper_report(stopper, trial, 10, peers[trial] / 10);
        if (trial == 1)
            assert_false(stopper_report(stopper, 4, 4, 1e6).stop); // two peers are too few
    }
    stopper_forget(stopper, 4);
    assert_false(stopper_report(stopper, 4, 3, 5).stop);
    Verdict verdict = stopper_report(stopper, 4, 4, 7);
    assert_true(verdict.stop && verdict.loss == 5 && verdict.threshold == 3);
    stopper_forget(stopper, 4);
    assert_false(stopper_report(stopper, 4, 9, 3).stop);
    assert_true(stopper_report(stopper, 4, 10, 3).stop);
    assert_false(stopper_report(stopper, 4, 11, 3).stop); // no peer has come this far
    for (int trial = 0; trial < 3; trial++)
        stopper_finish(stopper, trial, OUTCOME_COMPLETE);
    assert_true(stopper_report(stopper, 4, 12, 3).threshold == 0.4);
    stopper_free(stopper);
}

static void medianstop_follows_a_very_long_curve(void **state) {
    Stopper *stopper = stopper_new("medianstop", &(Settings){&(Setting){"min_trials_required", "1"}, 1});
    for (int step = 1; step <= 20000; step++)
        stopper_report(stopper, 0, step, -step);
    assert_true(stopper_report(stopper, 1, 20000, 0).threshold == -20000);
    assert_in_range(-stopper_report(stopper, 2, 9000, 0).threshold, 8900, 9000);
    stopper_free(stopper);
}

static void asha_judges_at_its_rungs_only(void **state) {
    const Setting settings[] = {{"min_resource", "2"}, {"reduction_factor", "4"}};
    Stopper *stopper = stopper_new("asha", &(Settings){settings, 2});
    for (int trial = 0; trial < 7; trial++)
        assert_int_equal(run(stopper, trial, 17 - trial, 7 - trial), 0);
    assert_int_equal(run(stopper, 7, 1.5, 1.5), 0); // second of eight
    assert_int_equal(run(stopper, 8, 1.6, 1.6), 2); // third of nine
    assert_false(stopper_report(stopper, 9, 2, 1.2).stop);
    stopper_report(stopper, 10, 8, 0);
    assert_false(stopper_report(stopper, 9, 7, 1.2).stop);
    assert_true(stopper_report(stopper, 9, 8, 1.2).threshold == 1);
    stopper_free(stopper);
}

static void a_forecast_is_never_worse_than_what_was_reached(void **state) {
    for (const char *const *name = stopper_algorithms(); *name; name++) {
        Stopper *stopper = with_three_peers(*name);
        assert_true(stopper_forecast(stopper, 3, 7) == 7);
        assert_true(run(stopper, 3, 1000, 50));
        double forecast = stopper_forecast(stopper, 3, 50);
        assert_true(forecast > 2 && forecast <= 50);
        assert_true(isnan(stopper_forecast(stopper, 3, NAN)));
        stopper_free(stopper);
    }
}

static void asha_expects_a_slow_starter_to_improve_as_the_others_did(void **state) {
    Stopper *stopper = with_three_peers("asha");
    assert_int_equal(run(stopper, 3, 1010, 0), 1);
    assert_true(fabs(stopper_forecast(stopper, 3, 1010) - 5) < 1e-9);
    stopper_free(stopper);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shared_bad_start_does_not_hide_a_poor_trial),
        cmocka_unit_test(the_leader_survives_peers_that_are_not_finite),
        cmocka_unit_test(equal_trials_all_go_on),
        cmocka_unit_test(failed_and_restarted_trials_leave_no_trace),
        cmocka_unit_test(steps_may_be_anything_and_the_best_trial_is_never_stopped),
        cmocka_unit_test(an_unknown_setting_is_refused),
        cmocka_unit_test(medianstop_takes_a_true_median_at_every_step_from_the_start),
        cmocka_unit_test(medianstop_follows_a_very_long_curve),
        cmocka_unit_test(asha_judges_at_its_rungs_only),
        cmocka_unit_test(a_forecast_is_never_worse_than_what_was_reached),
        cmocka_unit_test(asha_expects_a_slow_starter_to_improve_as_the_others_did),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
