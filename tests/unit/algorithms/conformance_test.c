// What every sampler must do. Each test runs for each entry of the registry that it applies to; study_ask checks
// bounds, steps and conditions throughout.
#include <float.h>
#include <pthread.h>

#include "base/text.h"
#include "tests/unit/algorithms/study.h"

static Study *new_study(void **state, uint64_t seed) {
    return study_new(((const SamplerType *)*state)->name, seed);
}

static bool repeats(void **state) {
    return ((const SamplerType *)*state)->capabilities & SAMPLER_REPEATS;
}

// Some samplers refuse continuous parameters; those get fine steps.
static void start(Study *study) {
    AUTO_FAULTS Faults faults = {0};
    if (study_start(study, &faults))
        return;
    array_each (parameter, &study->parameters)
        if (parameter->type == PARAMETER_DOUBLE && parameter->step == 0)
            parameter->step = parameter->max / 1000 - parameter->min / 1000;
    study_start(study, NULL);
}

static bool bowl(const double *point, double *results) {
    results[0] = pow(point[0] - 0.8, 2) + pow(point[1] - 0.3, 2);
    results[1] = pow(point[0] - 0.2, 2) + pow(point[1] - 0.3, 2);
    results[2] = point[0] - 0.7;
    return true;
}

static Study *mixed_study(void **state, uint64_t seed) {
    Study *study = new_study(state, seed);
    if (((const SamplerType *)*state)->capabilities & SAMPLER_LAYERS) {
        study->problem.layer_count = 4;
        for (size_t layer = 0; layer < study->problem.layer_count; layer++) {
            study_list(study, 3, NULL);
            for (size_t skip = 0; skip < layer; skip++)
                study_range(study, PARAMETER_INT, 0, 1, 1);
        }
        return study;
    }
    study_doubles(study, 2);
    study_condition(study_range(study, PARAMETER_INT, 1, 1000, 1), 3, 1);
    study_list(study, 3, NULL);
    study_list(study, 4, (double[]){64, 8, 32, 16});
    return study;
}

static void every_type_stays_within_bounds_and_on_its_steps(void **state) {
    Study *study = new_study(state, 1);
    study_doubles(study, 2);
    for (Distribution distribution = DISTRIBUTION_UNIFORM; distribution <= DISTRIBUTION_LOG_NORMAL; distribution++) {
        study_range(study, PARAMETER_DOUBLE, 1e-6, 10, 0)->distribution = distribution;
        study_range(study, PARAMETER_DOUBLE, 0.1, 0.95, 0.3)->distribution = distribution;
        study_range(study, PARAMETER_INT, 2, 21, 6)->distribution = distribution;
    }
    study_range(study, PARAMETER_DOUBLE, -3, 3, 0);
    study_range(study, PARAMETER_DOUBLE, -1e300, 1e300, 0);
    study_range(study, PARAMETER_INT, -1e15, 1e15, 1);
    study_list(study, 3, (double[]){10, -1, 0.5});
    study_list(study, 40, NULL);
    start(study);
    assert_int_equal(study_run(study, bowl, 30, 3), 30);
    assert_int_equal(study->fallbacks, 0);
    study_free(study);
}

static void constants_stay_constant(void **state) {
    Study *study = new_study(state, 2);
    study_doubles(study, 2);
    study_range(study, PARAMETER_DOUBLE, 0.25, 0.25, 0)->distribution = DISTRIBUTION_LOG_UNIFORM;
    study_range(study, PARAMETER_INT, 7, 7, 1);
    study_range(study, PARAMETER_INT, 3, 5, 10);
    study_list(study, 1, NULL);
    start(study);
    assert_int_equal(study_run(study, bowl, 25, 2), 25);
    assert_memory_equal(study_point(study, 24) + 2, ((double[]){0.25, 7, 3, 0}), 4 * sizeof(double));
    assert_int_equal(study->fallbacks, 0);
    study_free(study);
}

static void assert_runs_out(void **state, Study *study, size_t points) {
    start(study);
    size_t ran = study_run(study, bowl, points + 5, 3);
    if (!repeats(state)) {
        assert_int_equal(ran, points);
        assert_distinct_points(study);
        ProposalStatus status;
        study_ask(study, &status);
        assert_int_equal(status, PROPOSAL_EXHAUSTED);
    }
    study_free(study);
}

static void a_space_of_constants_has_one_point(void **state) {
    Study *study = new_study(state, 3);
    study_range(study, PARAMETER_DOUBLE, 1, 1, 0);
    study_list(study, 1, NULL);
    assert_runs_out(state, study, 1);
}

static void categories_are_all_tried_once(void **state) {
    Study *study = new_study(state, 4);
    study_list(study, 3, NULL);
    study_list(study, 4, NULL);
    assert_runs_out(state, study, 12);
}

static void a_conditional_space_runs_out_after_its_distinct_points(void **state) {
    Study *study = new_study(state, 5);
    study_range(study, PARAMETER_DOUBLE, 0.1, 0.3, 0.1);
    study_list(study, 3, NULL);
    study_condition(study_range(study, PARAMETER_INT, 1, 4, 1), 3, 2); // declared before its parent
    study_condition(study_range(study, PARAMETER_INT, 1, 2, 1), 1, 0);
    assert_runs_out(state, study, 3 * (2 + (1 + 4)));
}

static void bad_results_never_stall_the_search(void **state) {
    const double losses[] = {NAN, 1, INFINITY, 1, -INFINITY, DBL_MAX, -DBL_MAX, 1e-320, 0};
    Study *study = mixed_study(state, 6);
    study->problem.constraint_count = 1;
    start(study);
    uint64_t random = 6;
    for (size_t i = 0; i < 50; i++) {
        TrialNumber trial = study_ask(study, NULL);
        assert_int_not_equal(trial, NO_TRIAL);
        double results[] = {losses[unit_random(&random) % COUNT_OF(losses)],
                            losses[unit_random(&random) % COUNT_OF(losses)]};
        study_tell(study, trial,
                   i < 12  ? OUTCOME_CRASHED
                   : i % 2 ? OUTCOME_COMPLETE
                           : unit_random(&random) % 4,
                   results);
    }
    if (!repeats(state))
        assert_distinct_points(study);
    study_free(study);
}

static bool flat(const double *point, double *results) {
    results[0] = 3;
    return true;
}

static void equal_results_give_new_points(void **state) {
    Study *study = mixed_study(state, 7);
    start(study);
    assert_int_equal(study_run(study, flat, 30, 1), 30);
    assert_int_equal(study->fallbacks, 0);
    if (!repeats(state))
        assert_distinct_points(study);
    study_free(study);
}

static bool have_same_points(const Study *a, const Study *b) {
    bool same = a->trials.count == b->trials.count;
    for (size_t i = 0; same && i < a->trials.count; i++)
        same = memcmp(study_point(a, i), study_point(b, i), a->space.count * sizeof(double)) == 0;
    return same;
}

static void *run_in_thread(void *study) {
    study_run(study, bowl, 25, 3);
    return NULL;
}

static void the_seed_alone_decides_the_points_on_any_thread(void **state) {
    Study *studies[] = {mixed_study(state, 8), mixed_study(state, 8), mixed_study(state, 8 + (1ULL << 32))};
    pthread_t threads[COUNT_OF(studies)];
    for (size_t i = 0; i < COUNT_OF(studies); i++) {
        start(studies[i]);
        assert_int_equal(pthread_create(&threads[i], NULL, run_in_thread, studies[i]), 0);
    }
    for (size_t i = 0; i < COUNT_OF(studies); i++)
        pthread_join(threads[i], NULL);
    assert_true(have_same_points(studies[0], studies[1]));
    assert_int_equal(have_same_points(studies[0], studies[2]), text_equal(studies[0]->problem.algorithm, "grid"));
    for (size_t i = 0; i < COUNT_OF(studies); i++)
        study_free(studies[i]);
}

// Past results first, then trials that finish out of order and in every way.
static Study *run_eventfully(void **state, size_t objectives, size_t priors, bool restarts) {
    Study *study = mixed_study(state, 9);
    study->problem.objective_count = objectives;
    study->problem.constraint_count = objectives - 1;
    start(study);
    Cube cube = cube_make(&study->space);
    Rng rng = rng_stream(9, 0);
    AUTO_FREE double *point = NEW_ARRAY(double, cube.count);
    for (size_t i = 0; i < priors + 3; i++) {
        cube_sample(&cube, &rng, point);
        study_import(study, point, i < priors, bowl);
    }
    cube_free(&cube);
    TrialNumber running[4] = {0};
    size_t count = 0;
    for (int step = 0; step < 36; step++) {
        while (count < COUNT_OF(running) && (running[count] = study_ask(study, NULL)) != NO_TRIAL)
            count++;
        assert_true(count > 0);
        size_t chosen = rng_below(&rng, count);
        double results[STUDY_RESULTS];
        bowl(study_point(study, running[chosen]), results);
        study_tell(study, running[chosen], step % 4 ? OUTCOME_COMPLETE : rng_below(&rng, 4), results);
        running[chosen] = running[--count];
        if (restarts && step % 3 == 0)
            study_restart(study);
    }
    return study;
}

static void assert_restarts_change_nothing(void **state, size_t objectives, size_t priors) {
    Study *steady = run_eventfully(state, objectives, priors, false);
    Study *restarted = run_eventfully(state, objectives, priors, true);
    assert_true(have_same_points(steady, restarted));
    assert_int_equal(steady->fallbacks, 0);
    study_free(steady);
    study_free(restarted);
}

static void a_restart_changes_no_point(void **state) {
    assert_restarts_change_nothing(state, 1, 0);
}

static void a_restart_changes_no_point_after_a_warm_start(void **state) {
    assert_restarts_change_nothing(state, 1, 15);
}

static void a_restart_changes_no_point_with_several_objectives(void **state) {
    assert_restarts_change_nothing(state, 2, 0);
}

static void imported_points_count_as_tried_and_prior_ones_do_not(void **state) {
    Study *study = new_study(state, 10);
    study_range(study, PARAMETER_INT, 0, 1, 1);
    study_range(study, PARAMETER_INT, 0, 2, 1);
    start(study);
    study_import(study, (double[]){0, 0}, true, bowl);
    study_import(study, (double[]){0, 1}, true, bowl);
    study_import(study, (double[]){1, 2}, false, bowl);
    assert_int_equal(study_run(study, bowl, 10, 1), 5);
    assert_distinct_points(study);
    study_free(study);
}

static void hundreds_of_trials_may_run_at_once(void **state) {
    Study *study = mixed_study(state, 11);
    start(study);
    study_run(study, bowl, 15, 1);
    for (int i = 0; i < 200; i++)
        assert_int_not_equal(study_ask(study, NULL), NO_TRIAL);
    assert_distinct_points(study);
    assert_int_equal(study->fallbacks, 0);
    study_free(study);
}

static void the_largest_space_is_searched(void **state) {
    Study *study = new_study(state, 12);
    study_doubles(study, 999);
    start(study);
    assert_int_equal(study_run(study, bowl, 13, 1), 13);
    assert_int_equal(study->fallbacks, 0);
    study_free(study);
}

static bool crashing_bowl(const double *point, double *results) {
    return bowl(point, results) && point[0] > 0.5;
}

// Chance would put 20% of the trials this near the bottom, and crash half.
static void later_trials_gather_at_the_bottom_and_away_from_crashes(void **state) {
    size_t near = 0, crashed = 0, counted = 0;
    for (uint64_t seed = 0; seed < 2; seed++) {
        Study *study = new_study(state, seed);
        study_doubles(study, 2);
        start(study);
        study_run(study, crashing_bowl, 100, 2);
        for (TrialNumber trial = 50; trial < 100; trial++, counted++) {
            double results[STUDY_RESULTS];
            crashed += !crashing_bowl(study_point(study, trial), results);
            near += results[0] < 0.067;
        }
        study_free(study);
    }
    assert_in_range(near, counted * 35 / 100, counted);
    assert_in_range(crashed, 0, counted * 30 / 100);
}

static void only_allowed_points_are_proposed(void **state) {
    Study *study = mixed_study(state, 14);
    study->where = "x0 + x1 < 0.9 && x2 % 3 == 0 && (x3 == 2 ? x4 > 8 : x4 != 32)";
    start(study);
    assert_int_equal(study_run(study, bowl, 45, 3), 45);
    assert_int_equal(study->fallbacks, 0);
    study_free(study);
}

static void one_allowed_point_in_ten_thousand_is_enough(void **state) {
    Study *study = new_study(state, 15);
    study_doubles(study, 2);
    study->where = "x0 > 0.4 && x0 < 0.41 && x1 > 0.99";
    start(study);
    assert_int_equal(study_run(study, bowl, 14, 2), 14);
    study_free(study);
}

static void a_restricted_space_runs_out_after_its_allowed_points(void **state) {
    const char *const conditions[] = {"x0 * x1 == 77 * 91", "x0 == 99 && x1 >= 97", "x0 + x1 < 0"};
    const size_t allowed[] = {2, 4, 0};
    for (size_t i = 0; i < COUNT_OF(conditions); i++) {
        Study *study = new_study(state, 16);
        study_range(study, PARAMETER_INT, 1, 100, 1);
        study_range(study, PARAMETER_INT, 1, 100, 1);
        study->where = conditions[i];
        start(study);
        assert_int_equal(study_run(study, bowl, 10, 1), allowed[i]);
        assert_true(search_has_tried_all(study->search));
        study_free(study);
    }
}

static void points_from_before_an_edit_may_repeat_or_lie_outside(void **state) {
    Study *study = new_study(state, 17);
    study_doubles(study, 2);
    study->where = "x0 > 0.2";
    start(study);
    for (int i = 0; i < 24; i++)
        study_import(study, (double[]){i % 4 - 1.5, i % 3 * 0.9, 1}, false, bowl); // the last is for a resource
    assert_int_equal(study_run(study, bowl, 12, 2), 12);
    assert_int_equal(study->fallbacks, 0);
    study_free(study);
}

static void foreign_notes_are_ignored(void **state) {
    Study *study = mixed_study(state, 18);
    start(study);
    assert_int_equal(study_run(study, bowl, 1, 1), 1);
    for (int i = 0; i < 32; i++) {
        double note[] = {i % 8, i % 3 ? 1e12 : -1, 0, 0};
        TrialNumber trial = search_add(study->search, study_point(study, 0), note, 1 + i / 8);
        search_finish(study->search, trial, OUTCOME_COMPLETE, (double[]){i}, NULL, NAN);
    }
    Proposal proposal;
    assert_int_equal(search_propose(study->search, &proposal), PROPOSAL_READY);
    proposal_free(&proposal);
    study_free(study);
}

static void bad_settings_are_refused(void **state) {
    Study *study = mixed_study(state, 13);
    study_set(study, "random_state", "-1");
    AUTO_FAULTS Faults faults = {0};
    assert_false(study_start(study, &faults));
    assert_string_equal(faults.list.items[0].field, "algorithm.algorithmSettings[0].value");
    study_free(study);
}

#define CHECK(test, needed, excluded)                                                                                  \
    { #test, test, needed, excluded }

static const struct {
    const char *name;
    CMUnitTestFunction run;
    unsigned needed, excluded;
} checks[] = {
    CHECK(every_type_stays_within_bounds_and_on_its_steps, 0, SAMPLER_LAYERS),
    CHECK(constants_stay_constant, 0, SAMPLER_LAYERS),
    CHECK(a_space_of_constants_has_one_point, 0, SAMPLER_LAYERS),
    CHECK(categories_are_all_tried_once, 0, SAMPLER_LAYERS),
    CHECK(a_conditional_space_runs_out_after_its_distinct_points, 0, SAMPLER_LAYERS),
    CHECK(bad_results_never_stall_the_search, 0, 0),
    CHECK(equal_results_give_new_points, 0, 0),
    CHECK(the_seed_alone_decides_the_points_on_any_thread, 0, 0),
    CHECK(a_restart_changes_no_point, 0, 0),
    CHECK(a_restart_changes_no_point_after_a_warm_start, 0, 0),
    CHECK(a_restart_changes_no_point_with_several_objectives, SAMPLER_OBJECTIVES, 0),
    CHECK(imported_points_count_as_tried_and_prior_ones_do_not, 0, SAMPLER_LAYERS | SAMPLER_REPEATS),
    CHECK(hundreds_of_trials_may_run_at_once, 0, SAMPLER_REPEATS),
    CHECK(the_largest_space_is_searched, 0, SAMPLER_LAYERS),
    CHECK(later_trials_gather_at_the_bottom_and_away_from_crashes, SAMPLER_LEARNS, 0),
    CHECK(only_allowed_points_are_proposed, 0, SAMPLER_LAYERS),
    CHECK(one_allowed_point_in_ten_thousand_is_enough, 0, SAMPLER_LAYERS),
    CHECK(a_restricted_space_runs_out_after_its_allowed_points, 0, SAMPLER_LAYERS | SAMPLER_REPEATS),
    CHECK(points_from_before_an_edit_may_repeat_or_lie_outside, 0, SAMPLER_LAYERS),
    CHECK(foreign_notes_are_ignored, 0, 0),
    CHECK(bad_settings_are_refused, 0, 0),
};

int main(void) {
    int failures = 0;
    for (const SamplerType *const *type = sampler_types; *type; type++) {
        unsigned capabilities = (*type)->capabilities;
        if ((capabilities & SAMPLER_LAYERS) && (capabilities & SAMPLER_REPEATS))
            continue; // it searches inside its trial, and has no space
        struct CMUnitTest tests[COUNT_OF(checks)];
        size_t count = 0;
        for (size_t i = 0; i < COUNT_OF(checks); i++)
            if ((capabilities & checks[i].needed) == checks[i].needed && !(capabilities & checks[i].excluded))
                tests[count++] = (struct CMUnitTest){checks[i].name, checks[i].run, .initial_state = (void *)*type};
        print_message("%s\n", (*type)->name);
        failures += _cmocka_run_group_tests((*type)->name, tests, count, NULL, NULL);
    }
    return failures != 0;
}
