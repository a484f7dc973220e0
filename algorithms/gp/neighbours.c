#include "algorithms/gp/neighbours.h"

static const double LEADERS = 2;
static const double LEADER_BIAS = 1.5; // a power; above 1, it favours the best of them
enum { DRAWS_PER_AXIS = 40 };

static double step_along(const Axis *axis, double position, Rng *rng) {
    if (axis->categorical)
        return rng_uniform(rng);
    double level = axis_level(axis, axis_decode(axis, position)) + (rng_below(rng, 2) ? 1 : -1);
    return axis_encode(axis, axis_value(axis, level));
}

bool neighbours_choose(const History *history, const Standings *standings, Rng *rng, double *unit) {
    const Cube *cube = history->cube;
    AUTO_FREE double *point = NEW_ARRAY(double, cube->count);
    for (size_t draw = 0; draw < DRAWS_PER_AXIS * cube->count; draw++) {
        size_t rank = (size_t)(pow(rng_uniform(rng), LEADER_BIAS) * fmin(LEADERS, (double)standings->usable));
        size_t j = rng_below(rng, cube->count);
        memcpy(unit, history_unit(history, standings->trials[rank]), cube->count * sizeof(double));
        if (isnan(unit[j]))
            continue;
        unit[j] = step_along(&cube->axes[j], unit[j], rng);
        cube_decode(cube, unit, point);
        if (history_is_open(history, point))
            return true;
    }
    return false;
}
