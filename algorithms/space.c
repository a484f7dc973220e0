#include "algorithms/space.h"

#include <math.h>

#include "algorithms/where/where.h"
#include "base/memory.h"

enum { EXACT_POWERS_OF_TEN = 22 };

void space_free(Space *space) {
    for (size_t i = 0; i < space->count; i++) {
        Parameter *parameter = &space->parameters[i];
        for (size_t choice = 0; parameter->choices && choice < parameter->choice_count; choice++)
            free(parameter->choices[choice]);
        free(parameter->choices);
        free(parameter->choice_values);
        map_free(&parameter->positions);
        for (size_t condition = 0; condition < parameter->when_count; condition++)
            free(parameter->when[condition].values);
        free(parameter->when);
        free(parameter->name);
    }
    free(space->parameters);
    where_free(space->where);
    *space = (Space){0};
}

static bool holds(const ParentCondition *condition, const double *point) {
    for (size_t i = 0; i < condition->value_count; i++)
        if (condition->values[i] == point[condition->parent])
            return true;
    return false;
}

const ParentCondition *parameter_unmet_condition(const Parameter *parameter, const double *point) {
    for (size_t i = 0; i < parameter->when_count; i++)
        if (!holds(&parameter->when[i], point))
            return &parameter->when[i];
    return NULL;
}

// Several ways can lead to one ancestor, which is `visited` once.
static bool is_active(const Space *space, const double *point, size_t index, bool *visited) {
    const Parameter *parameter = &space->parameters[index];
    if (visited[index])
        return true;
    visited[index] = true;
    for (size_t i = 0; i < parameter->when_count; i++)
        if (!holds(&parameter->when[i], point) || !is_active(space, point, parameter->when[i].parent, visited))
            return false;
    return true;
}

bool space_is_active(const Space *space, const double *point, size_t parameter) {
    if (!space->parameters[parameter].when_count)
        return true;
    AUTO_FREE bool *visited = NEW_ARRAY(bool, space->count);
    return is_active(space, point, parameter, visited);
}

double parameter_step_value(const Parameter *parameter, double steps) {
    // Scaled until min and step are whole numbers, the sum is exact, and one division rounds it correctly.
    double scale = 1;
    for (int power = 0; power <= EXACT_POWERS_OF_TEN; power++) {
        double min = rint(parameter->min * scale), step = rint(parameter->step * scale);
        if (min / scale == parameter->min && step / scale == parameter->step)
            return (min + steps * step) / scale;
        scale *= 10;
    }
    return parameter->min + steps * parameter->step;
}

double parameter_step_count(const Parameter *parameter) {
    double last = rint(parameter->max / parameter->step - parameter->min / parameter->step);
    return parameter_step_value(parameter, last) <= parameter->max ? last + 1 : fmax(last, 1);
}

double parameter_snap(const Parameter *parameter, double value) {
    if (parameter->type == PARAMETER_DISCRETE || parameter->type == PARAMETER_CATEGORICAL)
        return fmin(fmax(rint(value), 0), (double)parameter->choice_count - 1);
    if (parameter->step > 0 && isfinite(parameter_step_count(parameter))) {
        double steps = rint(value / parameter->step - parameter->min / parameter->step);
        value = parameter_step_value(parameter, fmin(fmax(steps, 0), parameter_step_count(parameter) - 1));
    }
    return fmin(fmax(value, parameter->min), parameter->max);
}
