#include "tests/unit/algorithms/study.h"

#include "base/buffer.h"

// Points are (x, resource).
static Study *hyperband(const char *most_resource, const char *eta) {
    Study *study = study_new("hyperband", 1);
    study_doubles(study, 1);
    study_range(study, PARAMETER_INT, 1, 1000, 1);
    study_set(study, "resource_name", "x1");
    study_set(study, "r_l", most_resource);
    study_set(study, "eta", eta);
    return study;
}

static bool plain(const double *point, double *loss) {
    *loss = point[0];
    return true;
}

// Runs the study to its end, and compares its runs of "trials@resource".
static void assert_schedule(Study *study, size_t parallel, const char *expected) {
    study_start(study, NULL);
    size_t count = study_run(study, plain, 10000, parallel), run = 0;
    AUTO_BUFFER Buffer text = {0};
    for (size_t i = 0; i < count; i++) {
        const Proposal *trial = &study->trials.items[i];
        run++;
        if (i + 1 < count && memcmp(trial[0].labels, trial[1].labels, sizeof trial->labels) == 0)
            continue;
        buffer_format(&text, "%zu@%g ", run, trial->point[1]);
        run = 0;
    }
    assert_string_equal(buffer_text(&text), expected);
    study_free(study);
}

static void brackets_and_rungs_follow_the_paper_at_any_parallelism(void **state) {
    const size_t parallel[] = {1, 2, 3, 500};
    for (size_t i = 0; i < COUNT_OF(parallel); i++) {
        assert_schedule(hyperband("4", "2"), parallel[i], "4@1 2@2 1@4 3@2 1@4 3@4 ");
        assert_schedule(hyperband("81", "3"), parallel[i],
                        "81@1 27@3 9@9 3@27 1@81 34@3 11@9 3@27 1@81 15@9 5@27 1@81 8@27 2@81 5@81 ");
    }
}

static void awkward_settings_give_whole_resources(void **state) {
    assert_schedule(hyperband("10", "0"), 2, "9@1 3@3 1@10 5@3 1@10 3@10 ");
    assert_schedule(hyperband("1000", "10"), 50,
                    "1000@1 100@10 10@100 1@1000 134@10 13@100 1@1000 20@100 2@1000 4@1000 ");
    assert_schedule(hyperband("0.5", "3"), 2, "1@1 ");
    assert_schedule(hyperband("3", "1.5"), 2, "3@1 2@2 1@3 3@2 2@3 3@3 ");
}

static void the_best_are_promoted_past_failures_and_a_restart(void **state) {
    Study *study = hyperband("4", "2");
    study_start(study, NULL);
    ProposalStatus status;
    while (study_ask(study, &status) != NO_TRIAL)
        continue;
    assert_int_equal(status, PROPOSAL_WAIT);
    study_tell(study, 3, OUTCOME_STOPPED, &(double){0.5});
    study_tell(study, 0, OUTCOME_CRASHED, NULL);
    study_restart(study);
    study_tell(study, 1, OUTCOME_COMPLETE, &(double){0.2});
    study_tell(study, 2, OUTCOME_COMPLETE, &(double){NAN});
    const TrialNumber parents[] = {1, 3};
    for (size_t i = 0; i < 2; i++) {
        TrialNumber child = study_ask(study, NULL);
        assert_int_equal(study->trials.items[child].parent, parents[i]);
        assert_true(study_point(study, child)[0] == study_point(study, parents[i])[0]);
        study_restart(study);
        study_tell(study, child, OUTCOME_ABANDONED, NULL);
    }
    TrialNumber next = study_ask(study, NULL); // nothing to promote, so the second bracket begins
    assert_true(study->trials.items[next].parent == NO_TRIAL && study_point(study, next)[1] == 2);
    study_free(study);
}

static bool excellent(const double *point, double *loss) {
    *loss = -1;
    return true;
}

static void a_retried_trial_keeps_its_place(void **state) {
    Study *study = hyperband("4", "2");
    study_start(study, NULL);
    study_tell(study, study_ask(study, NULL), OUTCOME_ABANDONED, NULL);
    study_import(study, study_point(study, 0), false, excellent);
    study_run(study, plain, 4, 1);
    assert_int_equal(study->trials.items[5].parent, 1);
    study_free(study);
}

static void parallel_brackets_fill_idle_workers(void **state) {
    Study *study = hyperband("4", "2");
    study_set(study, "parallel_brackets", "2");
    study_start(study, NULL);
    while (study_ask(study, NULL) != NO_TRIAL)
        continue;
    assert_int_equal(study->trials.count, 4 + 3);
    for (TrialNumber trial = 0; trial < 7; trial++)
        study_tell(study, trial, OUTCOME_COMPLETE, study_point(study, trial));
    assert_int_equal(study_run(study, plain, 100, 8), 7);
    study_free(study);
}

static void assert_refused(Study *study, const char *reason) {
    AUTO_FAULTS Faults faults = {0};
    assert_false(study_start(study, &faults));
    assert_contains(faults.list.items[0].message, reason);
    study_free(study);
}

static void impossible_schedules_are_refused(void **state) {
    assert_refused(hyperband("9", "1"), "above 1");
    assert_refused(hyperband("9", "1.001"), "brackets");
    assert_refused(hyperband("1e300", "3"), "brackets");
    Study *study = hyperband("9", "3");
    study->settings.items[0].value = "epochs";
    assert_refused(study, "none called epochs");
}

static void an_unknown_setting_only_warns_as_in_katib(void **state) {
    Study *study = hyperband("9", "3");
    study_set(study, "b_l", "27");
    AUTO_FAULTS Faults faults = {0};
    assert_true(study_start(study, &faults));
    assert_int_equal(faults.warnings, 1);
    study_free(study);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(brackets_and_rungs_follow_the_paper_at_any_parallelism),
        cmocka_unit_test(awkward_settings_give_whole_resources),
        cmocka_unit_test(the_best_are_promoted_past_failures_and_a_restart),
        cmocka_unit_test(a_retried_trial_keeps_its_place),
        cmocka_unit_test(parallel_brackets_fill_idle_workers),
        cmocka_unit_test(impossible_schedules_are_refused),
        cmocka_unit_test(an_unknown_setting_only_warns_as_in_katib),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
