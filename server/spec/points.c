#include "server/spec/points.h"

#include <math.h>

#include "algorithms/where/where.h"
#include "base/number.h"
#include "base/schema.h"
#include "base/text.h"
#include "server/spec/nas.h"
#include "server/spec/parameters.h"

// A discrete value is an integer or a float as it is spelled, which matters to some: 1 feature, or 1.0 of them all.
static json_t *typed_value(const Parameter *parameter, double value) {
    if (!parameter->choices)
        return parameter->type == PARAMETER_INT ? json_integer((json_int_t)value) : json_real(value);
    const char *spelling = parameter->choices[(size_t)value];
    if (!parameter->choice_values)
        return json_string(spelling);
    int64_t whole;
    return number_parse_integer(spelling, &whole) ? json_integer(whole)
                                                  : json_real(parameter->choice_values[(size_t)value]);
}

static json_t *text_value(const Parameter *parameter, double value) {
    AUTO_FREE char *text = parameter_text(parameter, value);
    return json_string(text);
}

static json_t *values_by_name(const ExperimentSpec *spec, const double *point,
                              json_t *(*convert)(const Parameter *, double)) {
    if (spec->problem.layer_count)
        return nas_assignments(spec, point);
    json_t *values = json_object();
    for (size_t i = 0; i < spec->space.count; i++)
        if (!isnan(point[i]))
            json_object_set_new(values, spec->space.parameters[i].name, convert(&spec->space.parameters[i], point[i]));
    return values;
}

json_t *point_assignments(const ExperimentSpec *spec, const double *point) {
    json_auto_t *values = values_by_name(spec, point, text_value);
    json_t *assignments = json_array(), *value;
    const char *name;
    json_object_foreach (values, name, value)
        json_array_append_new(assignments, json_pack("{s:s, s:O}", "name", name, "value", value));
    return assignments;
}

json_t *point_parameters(const ExperimentSpec *spec, const double *point) {
    return values_by_name(spec, point, typed_value);
}

double *point_at_end(const ExperimentSpec *spec, bool greatest) {
    double *point = NEW_ARRAY(double, spec->space.count);
    for (size_t i = 0; i < spec->space.count; i++) {
        const Parameter *parameter = &spec->space.parameters[i];
        if (parameter->choices)
            point[i] = greatest ? (double)(parameter->choice_count - 1) : 0;
        else
            point[i] = greatest ? parameter_snap(parameter, parameter->max) : parameter->min;
    }
    return point;
}

static bool refuse_unknown_name(const Space *space, const json_t *values, Error *error) {
    AUTO_FREE const char **names = space_names(space);
    void *member = json_object_iter((json_t *)values);
    while (text_index(json_object_iter_key(member), names) >= 0)
        member = json_object_iter_next((json_t *)values, member);
    const char *name = json_object_iter_key(member);
    AUTO_FREE char *advice = schema_suggest(name, names);
    return error_invalid(error, name, "there is no parameter \"%.100s\"%s", name, advice);
}

// Whether the parameter has a value exactly when its parents' values call for one.
static bool agrees_with_parents(const Space *space, const double *point, size_t position) {
    return !parameter_unmet_condition(&space->parameters[position], point) == !isnan(point[position]);
}

// Blames the highest ancestor that disagrees, since the others follow from it.
static bool refuse_activity(const Space *space, const double *point, size_t position, Error *error) {
    const Parameter *parameter = &space->parameters[position];
    for (size_t i = 0; i < parameter->when_count; i++)
        if (!agrees_with_parents(space, point, parameter->when[i].parent))
            return refuse_activity(space, point, parameter->when[i].parent, error);
    const ParentCondition *unmet = parameter_unmet_condition(parameter, point);
    if (!unmet)
        return error_invalid(error, parameter->name, "the parameter %s needs a value", parameter->name);
    return error_invalid(error, parameter->name, "%s is inactive with this value of %s; leave it out", parameter->name,
                         space->parameters[unmet->parent].name);
}

bool point_read(const ExperimentSpec *spec, const json_t *values, double *point, Error *error) {
    const Space *space = &spec->space;
    if (spec->problem.layer_count)
        return error_invalid(error, "", "an architecture search takes no points from outside");
    if (!json_is_object(values))
        return error_invalid(error, "", "must be a mapping from parameters' names to values, not %s",
                             doc_type_name(values));
    size_t known = 0;
    for (size_t i = 0; i < space->count; i++) {
        const Parameter *parameter = &space->parameters[i];
        const json_t *value = json_object_get(values, parameter->name);
        known += value != NULL;
        point[i] = NAN;
        if (!value || json_is_null(value))
            continue;
        AUTO_FREE char *text = doc_scalar_text(value);
        if (!text)
            return error_invalid(error, parameter->name, "%s takes text or a number, not %s", parameter->name,
                                 doc_type_name(value));
        if (!parameter_read(parameter, text, &point[i], error))
            return false;
    }
    if (known < json_object_size(values))
        return refuse_unknown_name(space, values, error);
    for (size_t i = 0; i < space->count; i++)
        if (!agrees_with_parents(space, point, i))
            return refuse_activity(space, point, i, error);
    const char *broken = where_broken(space->where, point);
    return !broken || error_invalid(error, "", "breaks a condition of spec.where: %.200s", broken);
}
