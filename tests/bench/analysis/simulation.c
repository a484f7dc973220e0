#include "tests/bench/analysis/simulation.h"

#include <stdio.h>

#include "base/number.h"

double shape_bowl(const Simulation *simulation, const double *point) {
    double sum = 0;
    for (size_t j = 0; j < simulation->active; j++)
        sum += simulation->weights[j] * pow(point[j] - simulation->centre[j], 2);
    return 4 * sum;
}

double shape_cone(const Simulation *simulation, const double *point) {
    return sqrt(shape_bowl(simulation, point));
}

double shape_well(const Simulation *simulation, const double *point) {
    return -expm1(-shape_bowl(simulation, point));
}

double shape_valley(const Simulation *simulation, const double *point) {
    double across = point[1] - simulation->centre[1] - sin(2 * (point[0] - simulation->centre[0])) / 2;
    return shape_bowl(simulation, point) / 2 + 8 * across * across;
}

double shape_rippled(const Simulation *simulation, const double *point) {
    double sum = shape_bowl(simulation, point);
    for (size_t j = 0; j < simulation->active; j++)
        sum += 0.05 * (1 - cos(20 * (point[j] - simulation->centre[j])));
    return sum;
}

double shape_branin(const Simulation *simulation, const double *point) {
    double x = 15 * point[0] - 5, y = 15 * point[1];
    double value = pow(y - 5.1 * x * x / (4 * M_PI * M_PI) + 5 * x / M_PI - 6, 2) + 10 * (1 - 1 / (8 * M_PI)) * cos(x);
    return (value + 10 - 0.397887) / 20;
}

double shape_hartmann(const Simulation *simulation, const double *point) {
    static const double heights[] = {1, 1.2, 3, 3.2};
    static const double widths[4][3] = {{3, 10, 30}, {0.1, 10, 35}, {3, 10, 30}, {0.1, 10, 35}};
    static const double centres[4][3] = {
        {0.3689, 0.117, 0.2673}, {0.4699, 0.4387, 0.747}, {0.1091, 0.8732, 0.5547}, {0.0381, 0.5743, 0.8828}};
    double value = 3.86278;
    for (size_t i = 0; i < COUNT_OF(heights); i++) {
        double distance = 0;
        for (size_t j = 0; j < COUNT_OF(widths[i]); j++)
            distance += widths[i][j] * pow(point[j] - centres[i][j], 2);
        value -= heights[i] * exp(-distance);
    }
    return value / 3;
}

Simulation *simulation_new(const char *algorithm, Shape *shape, size_t parameters, uint64_t seed) {
    Simulation *simulation = NEW(Simulation);
    simulation->shape = shape;
    simulation->active = parameters;
    simulation->rng = rng_stream(seed, UINT64_MAX);
    for (size_t j = 0; j < parameters; j++) {
        simulation->centre[j] = 0.15 + 0.7 * rng_uniform(&simulation->rng);
        simulation->weights[j] = pow(0.2, rng_uniform(&simulation->rng));
        simulation->parameters[j] = (Parameter){"x", PARAMETER_DOUBLE, .max = 1};
    }
    simulation->space = (Space){simulation->parameters, parameters};
    simulation->problem = (SearchProblem){algorithm, .space = &simulation->space, .objective_count = 1, .seed = seed,
                                          .max_cost = INFINITY};
    simulation->search = search_new(&simulation->problem);
    return simulation;
}

void simulation_free(Simulation *simulation) {
    search_free(simulation->search);
    free(simulation);
}

static double run_point(Simulation *simulation, const double *point, uint64_t key) {
    size_t index = simulation->count++;
    memcpy(simulation->points[index], point, simulation->space.count * sizeof(double));
    bool fails = simulation->fails && simulation->fails(simulation, point);
    simulation->truths[index] = fails ? NAN : simulation->shape(simulation, point);
    double loss = simulation->truths[index] + simulation->noise * rng_normal(&simulation->rng);
    simulation->runs[index] =
        (Evaluation){simulation->points[index], .key = key, .loss = loss, .eligible = !fails, .repeatable = true};
    return loss;
}

void simulation_search(Simulation *simulation, size_t count) {
    for (Proposal next; simulation->count < count && search_propose(simulation->search, &next) == PROPOSAL_READY;) {
        TrialNumber trial = search_add(simulation->search, next.point, next.note, next.note_count);
        double loss = run_point(simulation, next.point, simulation->count);
        search_finish(simulation->search, trial, isnan(loss) ? OUTCOME_CRASHED : OUTCOME_COMPLETE, &loss, NULL, NAN);
        proposal_free(&next);
    }
}

void simulation_repeat(Simulation *simulation, size_t earlier) {
    run_point(simulation, simulation->points[earlier], simulation->runs[earlier].key);
}

size_t simulation_leader(const Simulation *simulation, size_t count) {
    size_t leader = 0;
    for (size_t i = 1; i < count; i++)
        if (simulation->runs[i].loss < simulation->runs[leader].loss || isnan(simulation->runs[leader].loss))
            leader = i;
    return leader;
}

bool simulation_read_seeds(int count, char **arguments, int64_t *seeds, int64_t *first) {
    bool valid = count <= 3 && (count < 2 || (number_parse_integer(arguments[1], seeds) && *seeds > 0)) &&
                 (count < 3 || number_parse_integer(arguments[2], first));
    if (!valid)
        fprintf(stderr, "usage: %s [SEEDS [FIRST_SEED]]\n", arguments[0]);
    return valid;
}
