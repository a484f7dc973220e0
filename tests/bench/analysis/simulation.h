// Seeded searches of made-up problems on the unit cube, whose true losses are known.
#pragma once

#include "algorithms/analysis/evaluation.h"
#include "algorithms/rng.h"
#include "algorithms/search.h"
#include "base/memory.h"

enum { MOST_PARAMETERS = 12, MOST_TRIALS = 200 };

typedef struct Simulation Simulation;
typedef double Shape(const Simulation *simulation, const double *point);

// All have a least value of 0, and all but `branin` and `hartmann` take it at the simulation's centre.
Shape shape_bowl, shape_cone, shape_well, shape_valley, shape_rippled, shape_branin, shape_hartmann;

struct Simulation {
    Shape *shape;
    size_t active; // parameters that the shape reads; the others do nothing
    double noise;  // a deviation
    bool (*fails)(Simulation *simulation, const double *point);
    double centre[MOST_PARAMETERS], weights[MOST_PARAMETERS];
    Rng rng;

    Parameter parameters[MOST_PARAMETERS];
    Space space;
    SearchProblem problem;
    Search *search;
    size_t count;
    Evaluation runs[MOST_TRIALS];
    double points[MOST_TRIALS][MOST_PARAMETERS], truths[MOST_TRIALS];
};

// Draws a centre well inside the cube, and weights. The caller may then change the fields up to `rng`.
Simulation *simulation_new(const char *algorithm, Shape *shape, size_t parameters, uint64_t seed);
void simulation_free(Simulation *simulation);
// Searches until there are `count` runs.
void simulation_search(Simulation *simulation, size_t count);
// Finishes a further run of the point of run `earlier`.
void simulation_repeat(Simulation *simulation, size_t earlier);
// The run that looks best among the first `count`.
size_t simulation_leader(const Simulation *simulation, size_t count);

// The seeds to run, from the arguments [SEEDS [FIRST]]. False after printing the usage.
bool simulation_read_seeds(int count, char **arguments, int64_t *seeds, int64_t *first);
