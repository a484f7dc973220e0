// Searching by compute: what is learnt from curves, costs and failures.
#include "algorithms/horizon.h"
#include "tests/unit/algorithms/study.h"

enum { EPOCHS = 20 };

// x0 sets the final loss, and x1 the cost. With x2 high, a training starts slowly but ends better.
static double loss_at(const double *point, int epoch) {
    double left = 1 - (double)epoch / EPOCHS;
    return 4 * pow(point[0] - 0.7, 2) + 0.3 * (1 - point[2]) + (1 + point[2]) * left * left;
}

static Study *frugal_study(const char *algorithm, double max_cost, uint64_t seed) {
    Study *study = study_new(algorithm, seed);
    study_doubles(study, 3);
    study->problem.stopper = "auto";
    study->problem.weighs_cost = true;
    study->problem.max_cost = max_cost;
    return study;
}

typedef struct {
    double spent, spent_on_sketching; // the second is the total at the last stop of the opening
    size_t stopped, sketched;
} Usage;

// One worker trains until the budget is gone. Steps count `stride` for each epoch, from 0.
static Usage train(Study *study, int64_t stride) {
    Usage usage = {0};
    while (usage.spent < study->problem.max_cost) {
        search_set_spent(study->search, usage.spent);
        TrialNumber trial = study_ask(study, NULL);
        const double *point = study_point(study, trial);
        double pace = exp(3 * point[1]), loss = NAN;
        bool stop = false;
        for (int epoch = 1; epoch <= EPOCHS && !stop; epoch++) {
            loss = loss_at(point, epoch);
            study_report(study, trial, (epoch - 1) * stride, &loss, pace * epoch);
            search_set_spent(study->search, usage.spent += pace);
            Verdict verdict = search_judge(study->search, trial);
            stop = verdict.stop;
            if (stop && verdict.reason == STOP_SKETCHED) {
                usage.sketched++;
                usage.spent_on_sketching = usage.spent;
            }
            assert_false(stop && epoch == EPOCHS);
            stop |= usage.spent >= study->problem.max_cost;
        }
        usage.stopped += stop;
        study_tell(study, trial, stop ? OUTCOME_STOPPED : OUTCOME_COMPLETE, &loss);
    }
    assert_int_equal(study->fallbacks, 0);
    return usage;
}

// The budget buys 9 whole trainings at the middle of the space.
static void a_slow_starter_is_found_among_the_cheap_points_whatever_the_steps(void **state) {
    size_t cheap = 0, count = 0;
    for (int64_t stride = 1; stride <= 1000000; stride *= 1000) {
        Study *study = frugal_study("auto", 800, (uint64_t)stride);
        study_start(study, NULL);
        Usage usage = train(study, stride);
        assert_true(study_best(study) < 0.08);
        assert_true(usage.stopped >= 3);
        array_each (trial, &study->trials)
            cheap += trial->point[1] < 0.25;
        count += study->trials.count;
        study_free(study);
    }
    assert_in_range(cheap, count / 2, count); // at random, a quarter would be
}

// The budget buys 45 whole trainings at the middle of the space.
static void only_a_sampler_that_learns_opens_with_short_trials(void **state) {
    for (int guided = 0; guided < 2; guided++) {
        Study *study = frugal_study(guided ? "auto" : "random", 4000, 1);
        study_start(study, NULL);
        Usage usage = train(study, 1);
        assert_int_equal(usage.sketched > 0, guided);
        assert_true(usage.spent_on_sketching < 0.2 * study->problem.max_cost);
        assert_true(study_best(study) < (guided ? 0.03 : 0.2));
        study_free(study);
    }
}

static void the_stopper_serves_a_sampler_that_has_no_model(void **state) {
    Study *study = frugal_study("random", 2000, 1);
    study_start(study, NULL);
    Usage usage = train(study, 1);
    assert_true(usage.stopped > study->trials.count / 2);
    assert_true(study_best(study) < 0.2);
    study_free(study);
}

static void a_replay_of_curves_and_costs_gives_the_same_point(void **state) {
    Study *study = frugal_study("auto", 500, 2);
    study_start(study, NULL);
    train(study, 1);
    TrialNumber running = study_ask(study, NULL);
    study_report(study, running, 0, (double[]){1}, 2);
    Proposal proposals[2];
    for (int i = 0; i < 2; i++) {
        search_set_spent(study->search, 300);
        assert_int_equal(search_propose(study->search, &proposals[i]), PROPOSAL_READY);
        study_restart(study);
    }
    assert_memory_equal(proposals[0].point, proposals[1].point, 3 * sizeof(double));
    proposal_free(&proposals[0]);
    proposal_free(&proposals[1]);
    study_free(study);
}

static void odd_losses_and_costs_break_nothing(void **state) {
    const double odd[] = {NAN, INFINITY, -INFINITY, 0, -1, 1e300, 1e-300, 1, 2, 3, 4, 5};
    Study *study = frugal_study("auto", 1000, 3);
    study->problem.ranks_by_latest = true;
    study_start(study, NULL);
    uint64_t random = 3;
    for (int count = 0; count < 30; count++) {
        TrialNumber trial = study_ask(study, NULL);
        double loss = 0;
        bool stop = false;
        for (int64_t step = -2, last = (int64_t)(unit_random(&random) % 12); step < last && !stop; step++) {
            loss = odd[unit_random(&random) % COUNT_OF(odd)];
            study_report(study, trial, step, &loss, odd[unit_random(&random) % COUNT_OF(odd)]);
            stop = search_judge(study->search, trial).stop;
        }
        if (count % 7 != 6)
            study_tell(study, trial, stop ? OUTCOME_STOPPED : OUTCOME_COMPLETE, &loss);
    }
    assert_int_equal(study->fallbacks, 0);
    study_free(study);
}

static void a_length_that_follows_parameters_and_a_starting_cost_are_recognised(void **state) {
    Study *study = study_new("random", 0);
    for (int i = 0; i < 3; i++)
        study_range(study, PARAMETER_INT, 1, 100, 1);
    Cube cube = cube_make(&study->space);
    History history = history_make(&cube, 1, 0);
    const double points[][3] = {{5, 7, 2}, {80, 9, 4}, {12, 50, 1}, {40, 3, 2}, {3, 20, 4}, {60, 1, 4}};
    for (size_t i = 0; i < COUNT_OF(points); i++) {
        TrialNumber trial = history_add(&history, points[i], false, NULL, 0);
        bool last = i + 1 == COUNT_OF(points);
        int64_t steps = last ? 10 : (int64_t)(100 * points[i][0] / points[i][2]);
        for (int64_t step = 5; step <= steps; step += 5)
            history_report(&history, trial, &(Progress){step, (double[]){1}, NULL, 30 + 2.0 * (double)step});
        if (!last)
            history_finish(&history, trial, OUTCOME_COMPLETE, (double[]){1}, NULL, 30 + 2.0 * (double)steps);
    }
    Horizon horizon = horizon_make(&history);
    assert_true(fabs(horizon_length(&horizon, 5) - 1500) < 1e-6);
    assert_true(fabs(horizon_cost(&horizon, 5) - 3030) < 1e-6);
    assert_true(fabs(horizon.start_cost - 30) < 1e-6);
    history_free(&history);
    cube_free(&cube);
    study_free(study);
}

static bool runs_out_of_memory(const double *point, double *results) {
    results[0] = 1 / log(point[0] * point[1]) + pow(log10(point[2]) + 3, 2) / 50;
    results[1] = point[0] * point[1] - 60000;
    return results[1] <= 0;
}

static bool breaks_the_limit(const double *point, double *results) {
    if (!runs_out_of_memory(point, results))
        results[0] = NAN;
    return true;
}

static void a_failing_region_beside_the_optimum_is_mostly_avoided(void **state) {
    for (uint64_t seed = 0; seed < 6; seed++) {
        Study *study = study_new("auto", seed);
        study_range(study, PARAMETER_INT, 8, 1024, 1)->distribution = DISTRIBUTION_LOG_UNIFORM;
        study_range(study, PARAMETER_INT, 32, 2048, 1)->distribution = DISTRIBUTION_LOG_UNIFORM;
        study_range(study, PARAMETER_DOUBLE, 1e-5, 1, 0)->distribution = DISTRIBUTION_LOG_UNIFORM;
        study->problem.constraint_count = seed % 2;
        study_start(study, NULL);
        study_run(study, seed % 2 ? breaks_the_limit : runs_out_of_memory, 40, 1);
        size_t failures = 0;
        for (TrialNumber trial = 10; trial < 40; trial++)
            failures += !runs_out_of_memory(study_point(study, trial), (double[2]){0});
        assert_in_range(failures, 0, 7);
        assert_true(study_best(study) < 1.01 / log(60000));
        study_free(study);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_starter_is_found_among_the_cheap_points_whatever_the_steps),
        cmocka_unit_test(only_a_sampler_that_learns_opens_with_short_trials),
        cmocka_unit_test(the_stopper_serves_a_sampler_that_has_no_model),
        cmocka_unit_test(a_replay_of_curves_and_costs_gives_the_same_point),
        cmocka_unit_test(odd_losses_and_costs_break_nothing),
        cmocka_unit_test(a_length_that_follows_parameters_and_a_starting_cost_are_recognised),
        cmocka_unit_test(a_failing_region_beside_the_optimum_is_mostly_avoided),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
