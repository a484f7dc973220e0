#include "server/spec/stored_points.h"

#include <math.h>

#include "base/number.h"
#include "server/spec/parameters.h"
#include "server/spec/points.h"

json_t *stored_point_make(const ExperimentSpec *spec, const double *point) {
    json_t *stored = json_object();
    for (size_t i = 0; i < spec->space.count; i++) {
        if (isnan(point[i]))
            continue;
        AUTO_FREE char *text = parameter_text(&spec->space.parameters[i], point[i]);
        json_object_set_new(stored, spec->space.parameters[i].name, json_string(text));
    }
    return stored;
}

static bool read_value(const Parameter *parameter, const char *text, double *value) {
    Error error;
    return parameter->choices ? parameter_read(parameter, text, value, &error) : number_parse(text, value);
}

bool stored_point_load(const ExperimentSpec *spec, const json_t *stored, double *point) {
    bool whole = true;
    for (size_t i = 0; i < spec->space.count; i++) {
        const Parameter *parameter = &spec->space.parameters[i];
        const char *text = json_string_value(json_object_get(stored, parameter->name));
        if (text && read_value(parameter, text, &point[i]))
            continue;
        point[i] = NAN;
        whole &= !text;
    }
    return whole;
}

static json_t *convert(const ExperimentSpec *spec, const json_t *stored,
                       json_t *(*show)(const ExperimentSpec *, const double *)) {
    AUTO_FREE double *point = NEW_ARRAY(double, spec->space.count);
    stored_point_load(spec, stored, point);
    return show(spec, point);
}

json_t *stored_point_assignments(const ExperimentSpec *spec, const json_t *stored) {
    if (spec->problem.layer_count)
        return convert(spec, stored, point_assignments);
    json_t *assignments = json_array(), *value;
    const char *name;
    json_object_foreach ((json_t *)stored, name, value)
        json_array_append_new(assignments, json_pack("{s:s, s:O}", "name", name, "value", value));
    return assignments;
}

json_t *stored_point_parameters(const ExperimentSpec *spec, const json_t *stored) {
    json_t *parameters = convert(spec, stored, point_parameters);
    if (!spec->problem.layer_count)
        json_object_update_missing(parameters, (json_t *)stored);
    return parameters;
}
