// A survey by itself, on an objective whose ripples would trap a descent.
#include "algorithms/gp/survey.h"
#include "tests/unit/unit.h"

enum { AXES = 3, PROBES = 108 };

static const double BOTTOM = 0.3;
static const double PERIOD = 0.1;

static double rippled_bowl(const double *point) {
    double loss = 0;
    for (size_t j = 0; j < AXES; j++)
        loss += pow(point[j] - BOTTOM, 2) + 0.02 * pow(sin(M_PI * (point[j] - BOTTOM) / PERIOD), 2);
    return loss;
}

static TrialNumber run_trial(History *history, const double *point) {
    TrialNumber trial = history_add(history, point, false, NULL, 0);
    history_finish(history, trial, OUTCOME_COMPLETE, (double[]){rippled_bowl(point)}, NULL, NAN);
    return trial;
}

static void the_probes_leave_a_far_ripple_and_gather_at_the_bottom(void **state) {
    Parameter parameters[AXES];
    for (size_t j = 0; j < AXES; j++)
        parameters[j] = (Parameter){.type = PARAMETER_DOUBLE, .min = 0, .max = 1};
    Space space = {.parameters = parameters, .count = AXES};
    Cube cube = cube_make(&space);
    History history = history_make(&cube, 1, 0);
    run_trial(&history, (double[]){0.6, 0.7, 0.5});
    Rng rng = rng_stream(1, 0);
    TrialNumber probes[PROBES];
    double point[AXES];
    for (size_t i = 0; i < PROBES; i++) {
        Standings standings = standings_make(&history, false, &rng);
        survey_choose(&history, &standings, probes, i, &rng, point);
        standings_free(&standings);
        for (size_t j = 0; j < AXES; j++)
            assert_true(point[j] >= 0 && point[j] <= 1);
        probes[i] = run_trial(&history, point);
    }
    for (size_t j = 0; j < AXES; j++)
        assert_true(fabs(point[j] - BOTTOM) < 1.5 * PERIOD);
    history_free(&history);
    cube_free(&cube);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_probes_leave_a_far_ripple_and_gather_at_the_bottom)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
