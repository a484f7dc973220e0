#include "algorithms/gp/minimise.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

enum { REMEMBERED = 8, BACKTRACKS = 8 };

// The latest moves, and how the gradient changed over each.
typedef struct {
    size_t count, stored;
    double *moves, *changes;
} Curvature;

static double dot(const double *a, const double *b, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void add_scaled(double *to, double factor, const double *from, size_t count) {
    for (size_t i = 0; i < count; i++)
        to[i] += factor * from[i];
}

// Multiplies `direction` by the estimate of the inverse Hessian.
static void apply_curvature(const Curvature *curvature, double *direction) {
    size_t count = curvature->count, used = curvature->stored < REMEMBERED ? curvature->stored : REMEMBERED;
    double weights[REMEMBERED], scale = 1 / fmax(sqrt(dot(direction, direction, count)), 1e-300);
    for (size_t age = 0; age < used; age++) {
        size_t row = (curvature->stored - 1 - age) % REMEMBERED * count;
        const double *move = curvature->moves + row, *change = curvature->changes + row;
        double bend = dot(move, change, count);
        weights[age] = dot(move, direction, count) / bend;
        add_scaled(direction, -weights[age], change, count);
        if (age == 0)
            scale = bend / dot(change, change, count);
    }
    for (size_t i = 0; i < count; i++)
        direction[i] *= scale;
    for (size_t age = used; age-- > 0;) {
        size_t row = (curvature->stored - 1 - age) % REMEMBERED * count;
        const double *move = curvature->moves + row, *change = curvature->changes + row;
        add_scaled(direction, weights[age] - dot(change, direction, count) / dot(move, change, count), move, count);
    }
}

static void remember(Curvature *curvature, const double *move, const double *change) {
    size_t count = curvature->count;
    if (!(dot(move, change, count) > 1e-8 * sqrt(dot(move, move, count) * dot(change, change, count))))
        return;
    size_t row = curvature->stored++ % REMEMBERED * count;
    memcpy(curvature->moves + row, move, count * sizeof(double));
    memcpy(curvature->changes + row, change, count * sizeof(double));
}

static bool is_held(const Minimisation *problem, const double *at, const double *gradient, size_t i) {
    return gradient[i] > 0 ? at[i] <= problem->lower[i] : at[i] >= problem->upper[i];
}

// Looks along `direction` for a place well below `value`. Returns its value, or NaN.
static double search_line(const Minimisation *problem, const double *at, double value, const double *gradient,
                          const double *direction, double *next) {
    double length = 1;
    for (size_t i = 0; i < problem->count; i++)
        length = fmin(length, 2 / fabs(direction[i]));
    for (int attempt = 0; attempt < BACKTRACKS; attempt++) {
        double slope = 0;
        for (size_t i = 0; i < problem->count; i++) {
            next[i] = fmin(fmax(at[i] + length * direction[i], problem->lower[i]), problem->upper[i]);
            slope += gradient[i] * (next[i] - at[i]);
        }
        double found = problem->value(problem->argument, next);
        if (found < value + 1e-4 * fmin(slope, 0))
            return found;
        // To the bottom of the parabola through what is known.
        length *= fmin(fmax(-slope / (2 * (found - value - slope)), 0.1), 0.5);
    }
    return NAN;
}

double minimise(const Minimisation *problem, double *at) {
    size_t count = problem->count;
    AUTO_FREE double *space = NEW_ARRAY(double, (4 + 2 * REMEMBERED) * count);
    double *gradient = space, *direction = space + count, *next = space + 2 * count, *change = space + 3 * count;
    Curvature curvature = {count, 0, space + 4 * count, space + (4 + REMEMBERED) * count};

    for (size_t i = 0; i < count; i++)
        at[i] = fmin(fmax(at[i], problem->lower[i]), problem->upper[i]);
    double value = problem->value(problem->argument, at);
    if (!isfinite(value) || problem->steps == 0)
        return value;
    problem->gradient(problem->argument, at, gradient);
    for (int step = 1;; step++) {
        for (size_t i = 0; i < count; i++)
            direction[i] = is_held(problem, at, gradient, i) ? 0 : -gradient[i];
        if (!(dot(direction, direction, count) > 0))
            return value;
        apply_curvature(&curvature, direction);
        for (size_t i = 0; i < count; i++)
            direction[i] = is_held(problem, at, gradient, i) ? 0 : direction[i];
        double found = search_line(problem, at, value, gradient, direction, next);
        if (isnan(found))
            return value;
        for (size_t i = 0; i < count; i++) {
            direction[i] = next[i] - at[i];
            at[i] = next[i];
        }
        if (step == problem->steps || (step > 2 && value - found < problem->tolerance))
            return found;
        value = found;
        problem->gradient(problem->argument, at, next);
        for (size_t i = 0; i < count; i++) {
            change[i] = direction[i] == 0 ? 0 : next[i] - gradient[i];
            gradient[i] = next[i];
        }
        remember(&curvature, direction, change);
    }
}
