// How often each type of advice is given to runs that deserve it, and to runs that do not. The truth about a run
// says which it is; a run that is clearly neither counts for neither.
#include <stdio.h>

#include "algorithms/analysis/advice.h"
#include "tests/bench/analysis/simulation.h"

enum { AT_BOUND, IRRELEVANT, FAILING, NOISY, PLATEAU, IMPROVING, TYPES };
static const char *const type_names[] = {"AtBound", "Irrelevant", "Failing", "Noisy", "Plateau", "Improving"};
static const double LEAST_HITS = 0.9, MOST_FALSE_ALARMS = 0.05;

static bool fails_above(Simulation *simulation, const double *point) {
    return point[0] > 0.7;
}

static bool fails_in_corner(Simulation *simulation, const double *point) {
    return point[0] + point[1] > 1.25;
}

static bool fails_by_chance(Simulation *simulation, const double *point) {
    return rng_uniform(&simulation->rng) < 0.25;
}

typedef struct {
    const char *name, *algorithm;
    Shape *shape;
    size_t parameters, trials;
    bool beyond; // the first parameter's best value is outside its range
    bool near;   // or just inside it
    bool faint;  // the last parameter has a twentieth of its usual effect
    bool idle;   // the last parameter does nothing
    double noise;
    bool (*fails)(Simulation *, const double *);
} Case;

static const Case cases[] = {
    {"bowl", "auto", shape_bowl, 2, 50},
    {"bowl", "auto", shape_bowl, 8, 20},
    {"bowl", "random", shape_bowl, 3, 40},
    {"cone", "auto", shape_cone, 6, 24},
    {"well", "tpe", shape_well, 4, 40},
    {"valley", "auto", shape_valley, 4, 40},
    {"rippled", "auto", shape_rippled, 3, 40},
    {"branin", "auto", shape_branin, 2, 60},
    {"bowl", "tpe", shape_bowl, 6, 20},
    {"well", "auto", shape_well, 10, 18},
    {"near", "auto", shape_bowl, 3, 30, .near = true},
    {"near", "tpe", shape_bowl, 2, 40, .near = true},
    {"faint", "auto", shape_bowl, 3, 40, .faint = true},
    {"beyond", "auto", shape_bowl, 3, 30, .beyond = true},
    {"beyond", "auto", shape_cone, 5, 40, .beyond = true, .idle = true},
    {"beyond", "auto", shape_bowl, 3, 40, .beyond = true, .noise = 0.03},
    {"beyond", "tpe", shape_bowl, 3, 40, .beyond = true},
    {"beyond", "random", shape_bowl, 2, 40, .beyond = true},
    {"idle", "auto", shape_bowl, 3, 30, .idle = true},
    {"idle", "auto", shape_branin, 3, 40, .idle = true},
    {"idle", "random", shape_well, 4, 40, .idle = true},
    {"idle", "auto", shape_bowl, 3, 50, .idle = true, .noise = 0.02},
    {"noisy", "auto", shape_bowl, 2, 50, .noise = 0.1},
    {"noisy", "auto", shape_well, 4, 50, .noise = 0.1},
    {"noisy", "random", shape_bowl, 2, 50, .noise = 0.2},
    {"limit", "auto", shape_bowl, 3, 40, .fails = fails_above},
    {"limit", "random", shape_bowl, 4, 40, .fails = fails_above},
    {"corner", "random", shape_bowl, 3, 60, .fails = fails_in_corner},
    {"flaky", "auto", shape_bowl, 3, 40, .fails = fails_by_chance},
    {"flaky", "random", shape_bowl, 4, 40, .fails = fails_by_chance},
};

typedef struct {
    int runs[2], fired[2]; // undeserving, deserving
} Rate;

static void count_run(Rate *rate, bool deserved, bool fired) {
    rate->runs[deserved]++;
    rate->fired[deserved] += fired;
}

static void judge_parameters(const Case *test, const Simulation *simulation, const Advice *advice, Rate *rates) {
    bool right = false, wrong = false;
    array_each (bound, &advice->bounds)
        *(test->beyond && bound->parameter == 0 && bound->upper == (simulation->centre[0] > 1) ? &right : &wrong) =
            true;
    if (test->beyond)
        count_run(&rates[AT_BOUND], true, right);
    count_run(&rates[AT_BOUND], false, wrong);
    right = wrong = false;
    array_each (idle, &advice->irrelevant)
        *(idle->parameter >= simulation->active ? &right : &wrong) = true;
    if (test->idle)
        count_run(&rates[IRRELEVANT], true, right);
    count_run(&rates[IRRELEVANT], false, wrong);
}

static void judge_faults(const Case *test, const Simulation *simulation, const Advice *advice, Rate *rates) {
    size_t failures = 0, close = 0, leader = simulation_leader(simulation, simulation->count);
    for (const Evaluation *run = simulation->runs; run < simulation->runs + simulation->count; run++) {
        failures += !run->eligible;
        close += run->loss < simulation->runs[leader].loss + 2 * test->noise;
    }
    if (test->fails && (test->fails == fails_by_chance || failures >= 5))
        count_run(&rates[FAILING], test->fails != fails_by_chance, advice->failing.cut_count > 0);
    if (test->noise == 0 || close > 1)
        count_run(&rates[NOISY], test->noise > 0, advice->noise.deviation > 0);
}

// By how much the true loss of the best point so far fell after `share` of the trials, against the whole fall from
// the mean of the first five.
static double late_gain(const Simulation *simulation, double share) {
    double opening = 0, before = INFINITY, after = INFINITY;
    for (size_t i = 0; i < simulation->count; i++) {
        opening += i < 5 ? simulation->truths[i] / 5 : 0;
        after = fmin(after, simulation->truths[i]);
        before = (double)i < share * (double)simulation->count ? after : before;
    }
    return (before - after) / (opening - after);
}

static void judge_trend(const Simulation *simulation, const Advice *advice, Rate *rates) {
    bool improving = late_gain(simulation, 0.8) > 0.1;
    if (improving || late_gain(simulation, 0.7) < 0.01)
        count_run(&rates[IMPROVING], improving, advice->trend.kind == TREND_IMPROVING);
    bool stopped = simulation->count >= 30 && late_gain(simulation, 0.6) < 1e-4;
    if (stopped || late_gain(simulation, 0.7) > 0.02)
        count_run(&rates[PLATEAU], stopped, advice->trend.kind == TREND_PLATEAU);
}

static void run_case(const Case *test, uint64_t seed, Rate *rates) {
    Simulation *simulation = simulation_new(test->algorithm, test->shape, test->parameters, seed);
    simulation->active -= test->idle;
    simulation->noise = test->noise;
    simulation->fails = test->fails;
    if (test->beyond)
        simulation->centre[0] =
            0.5 + copysign(0.65 + 0.5 * rng_uniform(&simulation->rng), rng_normal(&simulation->rng));
    if (test->near)
        simulation->centre[0] = 0.9;
    if (test->faint)
        simulation->weights[test->parameters - 1] /= 20;
    simulation_search(simulation, test->trials);
    Advice advice = advice_make(&simulation->space, simulation->runs, simulation->count, true);
    judge_parameters(test, simulation, &advice, rates);
    judge_faults(test, simulation, &advice, rates);
    judge_trend(simulation, &advice, rates);
    advice_free(&advice);
    simulation_free(simulation);
}

int main(int count, char **arguments) {
    int64_t seeds = 80, first = 0;
    if (!simulation_read_seeds(count, arguments, &seeds, &first))
        return 2;
    printf("%-21s", "deserved, undeserved");
    for (int type = 0; type < TYPES; type++)
        printf("  %13s", type_names[type]);
    Rate totals[TYPES] = {0};
    for (const Case *test = cases; test < cases + COUNT_OF(cases); test++) {
        Rate rates[TYPES] = {0};
        for (int64_t seed = first; seed < first + seeds; seed++)
            run_case(test, seed * COUNT_OF(cases) + (test - cases), rates);
        printf("\n%-8s %-6s %2zu %2zu", test->name, test->algorithm, test->parameters, test->trials);
        for (int type = 0; type < TYPES; type++)
            for (int deserved = 1; deserved >= 0; deserved--) {
                printf(" %*d/%-2d", 3 + deserved, rates[type].fired[deserved], rates[type].runs[deserved]);
                totals[type].fired[deserved] += rates[type].fired[deserved];
                totals[type].runs[deserved] += rates[type].runs[deserved];
            }
        fflush(stdout);
    }
    bool met = true;
    for (const Rate *rate = totals; rate < totals + TYPES; rate++) {
        double hits = (double)rate->fired[1] / rate->runs[1], alarms = (double)rate->fired[0] / rate->runs[0];
        printf("\n%-10s fires in %.1f%% of %d runs that deserve it, and %.1f%% of %d that do not",
               type_names[rate - totals], 100 * hits, rate->runs[1], 100 * alarms, rate->runs[0]);
        met &= hits >= LEAST_HITS && alarms < MOST_FALSE_ALARMS;
    }
    putchar('\n');
    return !met;
}
