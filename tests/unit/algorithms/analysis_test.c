// Advice and confirmation on small made-up histories. Their rates on searches are measured in tests/bench/analysis.
#include "algorithms/analysis/advice.h"
#include "algorithms/analysis/confirmation.h"
#include "algorithms/analysis/surface.h"
#include "tests/unit/algorithms/study.h"

enum { AXES = 3, MOST = 400 };

typedef struct {
    Parameter parameters[AXES];
    Space space;
    Rng rng;
    size_t count;
    Evaluation runs[MOST];
    double points[MOST][AXES];
} Runs;

typedef double Objective(const double *point, Rng *rng);

static void add(Runs *runs, Objective *objective, size_t key) {
    double loss = objective(runs->points[key], &runs->rng);
    runs->runs[runs->count++] =
        (Evaluation){runs->points[key], .key = key, .loss = loss, .eligible = isfinite(loss), .repeatable = true};
}

static Runs *random_runs(Objective *objective, size_t count, uint64_t seed) {
    Runs *runs = NEW(Runs);
    runs->rng = rng_stream(seed, 0);
    runs->space = (Space){runs->parameters, AXES};
    for (size_t j = 0; j < AXES; j++)
        runs->parameters[j] = (Parameter){"x", PARAMETER_DOUBLE, .max = 1};
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < AXES; j++)
            runs->points[i][j] = rng_uniform(&runs->rng);
        add(runs, objective, i);
    }
    return runs;
}

static double bowl(const double *x, Rng *rng) {
    return pow(x[0] - 0.4, 2) + pow(x[1] - 0.6, 2) + pow(x[2] - 0.5, 2);
}

static double slope(const double *x, Rng *rng) {
    return -x[0] + pow(x[1] - 0.5, 2);
}

static double noisy_bowl(const double *x, Rng *rng) {
    return bowl(x, rng) + 0.08 * rng_normal(rng);
}

static double bowl_with_a_limit(const double *x, Rng *rng) {
    return x[1] > 0.7 ? NAN : bowl(x, rng);
}

static double constant(const double *x, Rng *rng) {
    return 1;
}

static double extremes(const double *x, Rng *rng) {
    static const double values[] = {1e308, -1e308, 1e-308, 0, NAN, INFINITY, 1};
    return values[rng_below(rng, COUNT_OF(values))];
}

static Advice advice_on(Objective *objective, size_t count) {
    AUTO_FREE Runs *runs = random_runs(objective, count, 1);
    return advice_make(&runs->space, runs->runs, runs->count, true);
}

static void a_plain_bowl_gets_no_advice_on_its_parameters(void **state) {
    Advice advice = advice_on(bowl, 40);
    assert_int_equal(advice.bounds.count + advice.irrelevant.count + advice.failing.cut_count, 0);
    assert_true(advice.noise.deviation == 0);
}

static void a_slope_is_at_its_bound_and_ignores_a_parameter(void **state) {
    Advice advice = advice_on(slope, 40);
    assert_int_equal(advice.bounds.count, 1);
    assert_true(advice.bounds.items[0].parameter == 0 && advice.bounds.items[0].upper);
    assert_float_equal(advice.bounds.items[0].gain, 0.25, 0.05);
    assert_int_equal(advice.irrelevant.count, 1);
    assert_int_equal(advice.irrelevant.items[0].parameter, 2);
    advice_free(&advice);
}

static void noise_and_a_failing_region_are_measured(void **state) {
    assert_float_equal(advice_on(noisy_bowl, 60).noise.deviation, 0.08, 0.03);
    FailingRegion region = advice_on(bowl_with_a_limit, 40).failing;
    assert_true(region.cut_count == 1 && region.cuts[0].parameter == 1 && region.cuts[0].side == SIDE_AT_LEAST);
    assert_true(region.failed_inside == region.inside && region.failed_outside == 0);
}

static void an_outage_is_no_region(void **state) {
    AUTO_FREE Runs *runs = random_runs(bowl, 40, 1);
    for (size_t i = 30; i < 40; i++) {
        runs->points[i][0] = 0.999;
        runs->runs[i].loss = NAN;
    }
    assert_int_equal(advice_failing_region(&runs->space, runs->runs, runs->count).cut_count, 0);
}

static Estimate confirm(Runs *runs, Objective *objective, size_t repeats) {
    Estimate estimate = {.mean = NAN};
    for (size_t left = repeats + 1, run; left-- > 0;) {
        Confirmation *confirmation = confirmation_new(&runs->space, runs->runs, runs->count);
        if (confirmation && left && confirmation_next(confirmation, left, &run))
            add(runs, objective, run);
        else if (confirmation)
            confirmation_best(confirmation, &estimate);
        confirmation_free(confirmation);
    }
    return estimate;
}

static void a_lucky_run_does_not_win(void **state) {
    AUTO_FREE Runs *runs = random_runs(noisy_bowl, 40, 2);
    memcpy(runs->points[7], (double[]){0.8, 0.3, 0.5}, sizeof runs->points[7]);
    runs->runs[7].loss = -0.2;
    Estimate estimate = confirm(runs, noisy_bowl, 10);
    double truth = bowl(runs->runs[estimate.run].point, NULL);
    assert_true(truth < 0.1 && estimate.runs >= 2);
    assert_float_equal(estimate.mean, truth, 3 * estimate.standard_error);
}

static void without_noise_the_estimate_is_the_best_value(void **state) {
    AUTO_FREE Runs *runs = random_runs(bowl, 20, 3);
    Estimate estimate = confirm(runs, bowl, 5);
    assert_true(estimate.standard_error == 0);
    for (size_t i = 0; i < runs->count; i++)
        assert_true(estimate.mean <= runs->runs[i].loss);
}

static void only_eligible_points_win_and_only_repeatable_ones_run(void **state) {
    AUTO_FREE Runs *runs = random_runs(noisy_bowl, 20, 4);
    for (size_t i = 0; i < runs->count; i++) {
        runs->runs[i].eligible = runs->points[i][0] > 0.5;
        runs->runs[i].repeatable = i % 2;
    }
    assert_true(runs->runs[confirm(runs, noisy_bowl, 8).run].point[0] > 0.5);
    assert_int_equal(runs->count, 28);
    for (size_t i = 20; i < runs->count; i++)
        assert_true(runs->runs[i].key % 2 && runs->runs[i].point[0] > 0.5);
}

static void any_history_is_taken(void **state) {
    static const size_t counts[] = {0, 1, 2, 7, 30, SURFACE_ROWS + 60};
    for (size_t i = 0; i < 2 * COUNT_OF(counts); i++) {
        Objective *objective = i % 2 ? extremes : constant;
        AUTO_FREE Runs *runs = random_runs(objective, counts[i / 2], i);
        Advice advice = advice_make(&runs->space, runs->runs, runs->count, true);
        assert_int_equal(advice.bounds.count, 0);
        advice_free(&advice);
        Estimate estimate = confirm(runs, objective, 2);
        assert_true(isnan(estimate.mean) || runs->runs[estimate.run].eligible);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_bowl_gets_no_advice_on_its_parameters),
        cmocka_unit_test(a_slope_is_at_its_bound_and_ignores_a_parameter),
        cmocka_unit_test(noise_and_a_failing_region_are_measured),
        cmocka_unit_test(an_outage_is_no_region),
        cmocka_unit_test(a_lucky_run_does_not_win),
        cmocka_unit_test(without_noise_the_estimate_is_the_best_value),
        cmocka_unit_test(only_eligible_points_win_and_only_repeatable_ones_run),
        cmocka_unit_test(any_history_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
