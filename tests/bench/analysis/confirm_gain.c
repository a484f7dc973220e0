// What `confirm` gains on noisy problems: 45 trials of search and 15 repeats, against 60 trials of search.
#include <stdio.h>

#include "algorithms/analysis/confirmation.h"
#include "tests/bench/analysis/simulation.h"

enum { TRIALS = 60, REPEATS = 15, PARALLEL = 3 };
static const double LEAST_COVERAGE = 0.85, MOST_REGRET = 0.8;

typedef struct {
    const char *name, *algorithm;
    Shape *shape;
    size_t parameters;
    double noise;
} Case;

static const Case cases[] = {
    {"bowl", "auto", shape_bowl, 2, 0.1},     {"bowl", "auto", shape_bowl, 6, 0.2},
    {"cone", "auto", shape_cone, 3, 0.2},     {"well", "auto", shape_well, 4, 0.1},
    {"valley", "auto", shape_valley, 3, 0.3}, {"rippled", "auto", shape_rippled, 3, 0.1},
    {"branin", "auto", shape_branin, 2, 0.1}, {"hartmann", "auto", shape_hartmann, 3, 0.1},
    {"bowl", "tpe", shape_bowl, 3, 0.2},      {"bowl", "random", shape_bowl, 2, 0.2},
};

typedef struct {
    double runs, covered, regret, plain_regret, optimism, plain_optimism;
} Tally;

static Estimate confirm(Simulation *simulation) {
    Estimate estimate;
    for (;;) {
        Confirmation *confirmation = confirmation_new(&simulation->space, simulation->runs, simulation->count);
        confirmation_best(confirmation, &estimate);
        bool done = simulation->count == TRIALS;
        for (size_t i = 0, run;
             !done && i < PARALLEL && confirmation_next(confirmation, TRIALS - simulation->count, &run); i++)
            simulation_repeat(simulation, run);
        confirmation_free(confirmation);
        if (done)
            return estimate;
    }
}

static Simulation *search(const Case *test, uint64_t seed, size_t repeats) {
    Simulation *simulation = simulation_new(test->algorithm, test->shape, test->parameters, seed);
    simulation->noise = test->noise;
    simulation->problem.max_trials = TRIALS;
    simulation->problem.repeats = repeats;
    simulation_search(simulation, TRIALS - repeats);
    return simulation;
}

static void run_case(const Case *test, uint64_t seed, Tally *tally) {
    Simulation *simulation = search(test, seed, 0);
    size_t leader = simulation_leader(simulation, TRIALS);
    tally->plain_regret += simulation->truths[leader];
    tally->plain_optimism += simulation->truths[leader] - simulation->runs[leader].loss;
    simulation_free(simulation);

    simulation = search(test, seed, REPEATS);
    Estimate estimate = confirm(simulation);
    double truth = simulation->truths[estimate.run];
    tally->runs++;
    tally->covered += fabs(truth - estimate.mean) <= 2 * estimate.standard_error;
    tally->regret += truth;
    tally->optimism += truth - estimate.mean;
    simulation_free(simulation);
}

int main(int count, char **arguments) {
    int64_t seeds = 40, first = 0;
    if (!simulation_read_seeds(count, arguments, &seeds, &first))
        return 2;
    puts("problem   sampler  size  within 2 SE  mean regret / without  optimism, in deviations (without)");
    double coverage = 0, regret = 0, share = 1 / (double)(int)COUNT_OF(cases);
    for (const Case *test = cases; test < cases + COUNT_OF(cases); test++) {
        Tally tally = {0};
        for (int64_t seed = first; seed < first + seeds; seed++)
            run_case(test, seed * COUNT_OF(cases) + (test - cases), &tally);
        printf("%-9s %-8s %4zu  %11.2f  %21.2f  %5.2f (%.2f)\n", test->name, test->algorithm, test->parameters,
               tally.covered / tally.runs, tally.regret / tally.plain_regret, tally.optimism / tally.runs / test->noise,
               tally.plain_optimism / tally.runs / test->noise);
        fflush(stdout);
        coverage += share * tally.covered / tally.runs;
        regret += share * tally.regret / tally.plain_regret;
    }
    printf("%-23s  %11.2f  %21.2f\n", "mean", coverage, regret);
    return coverage < LEAST_COVERAGE || regret > MOST_REGRET;
}
