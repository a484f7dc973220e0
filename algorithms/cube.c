#include "algorithms/cube.h"

#include <gsl/gsl_cdf.h>

#include "algorithms/where/where.h"
#include "base/memory.h"

// The normal distributions reach this many deviations either side of the middle, and are cut off there.
static const double NORMAL_REACH = 3;
// Limits on looking for an allowed point. The draws miss 1 such point in 10,000 with a chance of e^-40.
static const double MOST_DRAWS = 400000;
static const double MOST_OPERATIONS = 1e8; // in judging points
static const double DRAW_OPERATIONS = 4;   // what drawing one parameter counts as
enum { SKIPS_PER_DRAW = 5 };               // a walk may pass this many times more points

static bool is_list(const Parameter *parameter) {
    return parameter->type == PARAMETER_DISCRETE || parameter->type == PARAMETER_CATEGORICAL;
}

static bool is_logarithmic(const Parameter *parameter) {
    return parameter->distribution == DISTRIBUTION_LOG_UNIFORM || parameter->distribution == DISTRIBUTION_LOG_NORMAL;
}

static bool is_normal(const Parameter *parameter) {
    return parameter->distribution == DISTRIBUTION_NORMAL || parameter->distribution == DISTRIBUTION_LOG_NORMAL;
}

static double clamp(double value, double low, double high) {
    return value > low ? (value < high ? value : high) : low;
}

static int compare_choices(const void *a, const void *b, void *values) {
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    const double *value = values;
    if (value[first] != value[second])
        return value[first] < value[second] ? -1 : 1;
    return first < second ? -1 : 1;
}

static Axis list_axis(const Parameter *parameter) {
    size_t count = parameter->choice_count;
    Axis axis = {parameter, .categorical = !parameter->choice_values, .levels = (double)count,
                 .choice_at = NEW_ARRAY(size_t, count), .level_of = NEW_ARRAY(size_t, count)};
    for (size_t i = 0; i < count; i++)
        axis.choice_at[i] = i;
    if (parameter->choice_values)
        qsort_r(axis.choice_at, count, sizeof(size_t), compare_choices, parameter->choice_values);
    for (size_t i = 0; i < count; i++)
        axis.level_of[axis.choice_at[i]] = i;
    return axis;
}

static Axis range_axis(const Parameter *parameter) {
    Axis axis = {parameter, .levels = INFINITY, .low = parameter->min, .high = parameter->max};
    if (parameter->min == parameter->max)
        axis.levels = 1;
    else if (parameter->step > 0)
        axis.levels = parameter_step_count(parameter);
    if (isfinite(axis.levels) && axis.levels > 1) {
        // Half a step at each end gives the first and last values intervals as wide as the others'.
        axis.low = parameter->min - parameter->step / 2;
        axis.high = parameter_step_value(parameter, axis.levels - 1) + parameter->step / 2;
        if (is_logarithmic(parameter))
            axis.low = fmax(axis.low, parameter->min / 2);
    }
    if (is_logarithmic(parameter)) {
        axis.low = log(axis.low);
        axis.high = log(axis.high);
    }
    return axis;
}

static void place(Cube *cube, size_t parameter, bool *placed, size_t *count) {
    if (placed[parameter])
        return;
    placed[parameter] = true;
    for (size_t i = 0; i < cube->space->parameters[parameter].when_count; i++) {
        cube->conditional = true;
        place(cube, cube->space->parameters[parameter].when[i].parent, placed, count);
    }
    cube->order[(*count)++] = parameter;
}

static void list_restricted(Cube *cube) {
    const Space *space = cube->space;
    AUTO_FREE bool *needed = NEW_ARRAY(bool, cube->count);
    for (size_t rank = cube->count; rank-- > 0;) {
        size_t i = cube->order[rank];
        needed[i] |= where_names(space->where, i);
        for (size_t k = 0; needed[i] && k < space->parameters[i].when_count; k++)
            needed[space->parameters[i].when[k].parent] = true;
    }
    cube->restricted = NEW_ARRAY(size_t, cube->count);
    for (size_t rank = 0; rank < cube->count; rank++)
        if (needed[cube->order[rank]])
            cube->restricted[cube->restricted_count++] = cube->order[rank];
    double operations = 1 + (double)where_size(space->where) + DRAW_OPERATIONS * (double)cube->restricted_count;
    cube->most_draws = (size_t)fmin(MOST_DRAWS, MOST_OPERATIONS / operations);
}

Cube cube_make(const Space *space) {
    Cube cube = {space, space->count, NEW_ARRAY(Axis, space->count), NEW_ARRAY(size_t, space->count)};
    AUTO_FREE bool *placed = NEW_ARRAY(bool, space->count);
    size_t placed_count = 0;
    for (size_t i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        cube.axes[i] = is_list(parameter) ? list_axis(parameter) : range_axis(parameter);
        place(&cube, i, placed, &placed_count);
    }
    list_restricted(&cube);
    return cube;
}

void cube_free(Cube *cube) {
    for (size_t i = 0; i < cube->count; i++) {
        free(cube->axes[i].choice_at);
        free(cube->axes[i].level_of);
    }
    free(cube->axes);
    free(cube->order);
    free(cube->restricted);
}

double axis_level(const Axis *axis, double value) {
    const Parameter *parameter = axis->parameter;
    if (is_list(parameter))
        return (double)axis->level_of[(size_t)clamp(value, 0, axis->levels - 1)];
    if (axis->levels == 1)
        return 0;
    return clamp(rint(value / parameter->step - parameter->min / parameter->step), 0, axis->levels - 1);
}

double axis_value(const Axis *axis, double level) {
    const Parameter *parameter = axis->parameter;
    level = clamp(level, 0, axis->levels - 1);
    if (is_list(parameter))
        return (double)axis->choice_at[(size_t)level];
    return level == 0 ? parameter->min : fmin(parameter_step_value(parameter, level), parameter->max);
}

double axis_encode(const Axis *axis, double value) {
    const Parameter *parameter = axis->parameter;
    if (is_list(parameter) || axis->levels == 1)
        return (axis_level(axis, value) + 0.5) / axis->levels;
    value = clamp(value, parameter->min, parameter->max);
    if (is_logarithmic(parameter))
        value = log(value);
    // Halved, since the width of a range can overflow.
    double position = clamp((value / 2 - axis->low / 2) / (axis->high / 2 - axis->low / 2), 0, 1);
    if (!is_normal(parameter))
        return position;
    double tail = gsl_cdf_ugaussian_Q(NORMAL_REACH);
    return clamp((gsl_cdf_ugaussian_P((2 * position - 1) * NORMAL_REACH) - tail) / (1 - 2 * tail), 0, 1);
}

double axis_decode(const Axis *axis, double position) {
    const Parameter *parameter = axis->parameter;
    position = clamp(position, 0, 1);
    if (is_list(parameter) || axis->levels == 1)
        return axis_value(axis, floor(position * axis->levels));
    // A rounding error away from a bound is that bound, and no new point.
    if (!isfinite(axis->levels) && fmin(position, 1 - position) < 1e-12)
        return position < 0.5 ? parameter->min : parameter->max;
    if (is_normal(parameter)) {
        double tail = gsl_cdf_ugaussian_Q(NORMAL_REACH);
        position = (gsl_cdf_ugaussian_Pinv(tail + position * (1 - 2 * tail)) / NORMAL_REACH + 1) / 2;
    }
    double value = axis->low * (1 - position) + axis->high * position;
    if (is_logarithmic(parameter))
        value = exp(value);
    if (isfinite(axis->levels))
        return axis_value(axis, axis_level(axis, value));
    return clamp(value, parameter->min, parameter->max);
}

// The parents' values in `point` must be settled: NaN if they are inactive.
static bool is_active(const Cube *cube, const double *point, size_t index) {
    return !parameter_unmet_condition(cube->axes[index].parameter, point);
}

void cube_encode(const Cube *cube, const double *point, double *unit) {
    for (size_t i = 0; i < cube->count; i++)
        unit[i] = isnan(point[i]) ? NAN : axis_encode(&cube->axes[i], point[i]);
}

void cube_decode(const Cube *cube, const double *unit, double *point) {
    for (size_t rank = 0; rank < cube->count; rank++) {
        size_t i = cube->order[rank];
        point[i] = is_active(cube, point, i) ? axis_decode(&cube->axes[i], isnan(unit[i]) ? 0.5 : unit[i]) : NAN;
    }
}

void cube_deactivate(const Cube *cube, double *point) {
    for (size_t rank = 0; rank < cube->count; rank++)
        if (!is_active(cube, point, cube->order[rank]))
            point[cube->order[rank]] = NAN;
}

bool cube_allows(const Cube *cube, const double *point) {
    return !where_broken(cube->space->where, point);
}

bool cube_sample(const Cube *cube, Rng *rng, double *point) {
    AUTO_FREE double *unit = NEW_ARRAY(double, cube->count);
    for (size_t i = 0; i < cube->count; i++)
        unit[i] = rng_uniform(rng);
    cube_decode(cube, unit, point);
    if (cube_allows(cube, point))
        return true;
    bool allowed = false;
    for (size_t draw = 0; draw < cube->most_draws && !allowed; draw++) {
        for (const size_t *i = cube->restricted; i < cube->restricted + cube->restricted_count; i++) {
            unit[*i] = rng_uniform(rng);
            point[*i] = is_active(cube, point, *i) ? axis_decode(&cube->axes[*i], unit[*i]) : NAN;
        }
        allowed = cube_allows(cube, point);
    }
    cube_decode(cube, unit, point);
    return allowed;
}

static void reset_from(const Cube *cube, size_t first_rank, double *point) {
    for (size_t rank = first_rank; rank < cube->count; rank++) {
        size_t i = cube->order[rank];
        const Parameter *parameter = cube->axes[i].parameter;
        point[i] = !is_active(cube, point, i) ? NAN : is_list(parameter) ? 0 : parameter->min;
    }
}

// NaN after the last value. Lists go in declared order.
static double next_value(const Axis *axis, double value) {
    const Parameter *parameter = axis->parameter;
    if (is_list(parameter))
        return value + 1 < axis->levels ? value + 1 : NAN;
    double next = nextafter(value, INFINITY);
    if (isfinite(axis->levels)) {
        double level = axis_level(axis, value);
        if (level >= axis->levels - 1)
            return NAN;
        next = fmax(next, axis_value(axis, level + 1));
    }
    return next <= parameter->max ? next : NAN;
}

// Moves on to the next point that differs in the parameters before that rank. False if there is none.
static bool advance(const Cube *cube, size_t end, double *point) {
    for (size_t rank = end; rank-- > 0;) {
        size_t i = cube->order[rank];
        double next = isnan(point[i]) ? NAN : next_value(&cube->axes[i], point[i]);
        if (!isnan(next)) {
            point[i] = next;
            reset_from(cube, rank + 1, point);
            return true;
        }
    }
    return false;
}

// How many of its first parameters are enough to rule the point out. It leaves NaN in the rest.
static size_t blame(const Cube *cube, double *point) {
    for (size_t end = cube->count; end > 0; end--) {
        size_t i = cube->order[end - 1];
        double value = point[i];
        point[i] = NAN;
        if (where_names(cube->space->where, i) && cube_allows(cube, point)) {
            point[i] = value;
            return end;
        }
    }
    return 0;
}

// Whether one of the parameters before that rank is.
static bool is_continuous(const Cube *cube, size_t end) {
    for (size_t rank = 0; rank < end; rank++)
        if (isinf(cube->axes[cube->order[rank]].levels))
            return true;
    return false;
}

static Walk skip_to_allowed(const Cube *cube, double *point) {
    for (size_t skips = 0; !cube_allows(cube, point);) {
        size_t end = blame(cube, point);
        skips += 1 + (cube->count - end) / SKIPS_PER_DRAW;
        if (skips > SKIPS_PER_DRAW * cube->most_draws || is_continuous(cube, end))
            return WALK_LOST;
        if (!advance(cube, end, point))
            return WALK_ENDED;
    }
    return WALK_FOUND;
}

Walk cube_first(const Cube *cube, double *point) {
    reset_from(cube, 0, point);
    return skip_to_allowed(cube, point);
}

Walk cube_next(const Cube *cube, double *point) {
    return advance(cube, cube->count, point) ? skip_to_allowed(cube, point) : WALK_ENDED;
}
