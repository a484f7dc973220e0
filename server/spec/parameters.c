#include "server/spec/parameters.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/schema.h"
#include "base/text.h"
#include "server/spec/schema.h"

// How far from a step, as a share of it, a value may lie through rounding in the user's own program.
static const double step_tolerance = 1e-6;

static double numeral(const json_t *written, const char *path, double otherwise) {
    const char *text = doc_text(written, path);
    double value;
    return text && number_parse(text, &value) ? value : otherwise;
}

// JSON has one spelling of each number and boolean, while a list may have another. NULL for other text.
static char *plain_spelling(const char *text) {
    double number;
    if (strcasecmp(text, "true") == 0 || strcasecmp(text, "false") == 0)
        return text_copy(strlen(text) == 4 ? "true" : "false");
    return number_parse(text, &number) ? text_copy(number_text(number).text) : NULL;
}

static void load_list(Parameter *parameter, const json_t *list) {
    parameter->choice_count = json_array_size(list);
    parameter->choices = NEW_ARRAY(char *, parameter->choice_count + 1);
    AUTO_FREE double *values = NEW_ARRAY(double, parameter->choice_count);
    bool numeric = parameter->type == PARAMETER_DISCRETE;
    for (size_t i = 0; i < parameter->choice_count; i++) {
        parameter->choices[i] = text_copy(json_string_value(json_array_get(list, i)));
        map_put(&parameter->positions, TEXT_KEY(parameter->choices[i]), &parameter->choices[i]);
        AUTO_FREE char *plain = plain_spelling(parameter->choices[i]);
        if (plain && !map_get(&parameter->positions, TEXT_KEY(plain)))
            map_put(&parameter->positions, TEXT_KEY(plain), &parameter->choices[i]);
        numeric = numeric && number_parse(parameter->choices[i], &values[i]) && isfinite(values[i]);
    }
    parameter->choice_values = numeric ? TAKE(values) : NULL;
}

static Parameter load_parameter(const json_t *written) {
    Parameter parameter = {.name = text_copy(doc_text(written, "name")),
                           .type = text_index(doc_text(written, "parameterType"), parameter_type_names)};
    if (parameter.type == PARAMETER_DISCRETE || parameter.type == PARAMETER_CATEGORICAL) {
        load_list(&parameter, doc_get(written, "feasibleSpace.list"));
        return parameter;
    }
    int distribution = text_index(doc_text(written, "feasibleSpace.distribution"), distribution_names);
    parameter.distribution = distribution < 0 ? DISTRIBUTION_UNIFORM : (Distribution)distribution;
    parameter.min = numeral(written, "feasibleSpace.min", 0);
    parameter.max = numeral(written, "feasibleSpace.max", 0);
    parameter.step = numeral(written, "feasibleSpace.step", parameter.type == PARAMETER_INT);
    return parameter;
}

json_t *parameter_conditions(const json_t *written) {
    json_t *when = doc_get(written, "when");
    return json_is_array(when) ? json_incref(when) : json_pack("[O*]", when);
}

static void load_conditions(Parameter *parameter, const Space *space, const json_t *written) {
    json_auto_t *conditions = parameter_conditions(written);
    if (!json_array_size(conditions))
        return;
    parameter->when = NEW_ARRAY(ParentCondition, json_array_size(conditions));
    json_t *when;
    size_t position;
    json_array_foreach (conditions, position, when) {
        ptrdiff_t parent = space_find(space, doc_text(when, "parameter"));
        if (parent < 0)
            continue;
        const json_t *values = doc_get(when, "in");
        ParentCondition condition = {parent, .values = NEW_ARRAY(double, json_array_size(values))};
        for (size_t i = 0; i < json_array_size(values); i++) {
            Error ignored;
            condition.value_count +=
                parameter_read(&space->parameters[parent], json_string_value(json_array_get(values, i)),
                               &condition.values[condition.value_count], &ignored);
        }
        parameter->when[parameter->when_count++] = condition;
    }
}

Space parameters_load(const json_t *parameters) {
    Space space = {NEW_ARRAY(Parameter, json_array_size(parameters)), json_array_size(parameters)};
    for (size_t i = 0; i < space.count; i++)
        space.parameters[i] = load_parameter(json_array_get(parameters, i));
    for (size_t i = 0; i < space.count; i++)
        load_conditions(&space.parameters[i], &space, json_array_get(parameters, i));
    return space;
}

json_t *parameters_by_name(const json_t *parameters) {
    json_t *named = json_object(), *parameter;
    size_t i;
    json_array_foreach (parameters, i, parameter)
        json_object_set(named, doc_text(parameter, "name"), parameter);
    return named;
}

json_t *parameters_defaults(const json_t *parameters) {
    json_t *defaults = json_object(), *parameter;
    size_t i;
    json_array_foreach (parameters, i, parameter)
        json_object_set(defaults, doc_text(parameter, "name"), doc_get(parameter, "default"));
    return defaults;
}

ptrdiff_t space_find(const Space *space, const char *name) {
    for (size_t i = 0; i < space->count; i++)
        if (text_equal(space->parameters[i].name, name))
            return (ptrdiff_t)i;
    return -1;
}

const char **space_names(const Space *space) {
    const char **names = NEW_ARRAY(const char *, space->count + 1);
    for (size_t i = 0; i < space->count; i++)
        names[i] = space->parameters[i].name;
    return names;
}

char *parameter_text(const Parameter *parameter, double value) {
    return text_copy(parameter->choices ? parameter->choices[(size_t)value] : number_text(value).text);
}

static bool read_choice(const Parameter *parameter, const char *text, double *value, Error *error) {
    char **choice = map_get(&parameter->positions, TEXT_KEY(text));
    AUTO_FREE char *plain = choice ? NULL : plain_spelling(text);
    if (plain)
        choice = map_get(&parameter->positions, TEXT_KEY(plain));
    if (choice) {
        *value = (double)(choice - parameter->choices);
        return true;
    }
    AUTO_FREE char *advice = schema_suggest(text, (const char *const *)parameter->choices);
    return error_invalid(error, parameter->name, "\"%.100s\" is not in the list of %s%s", text, parameter->name,
                         advice);
}

bool parameter_read(const Parameter *parameter, const char *text, double *value, Error *error) {
    if (parameter->choices)
        return read_choice(parameter, text, value, error);
    const char *name = parameter->name;
    double given, slack = parameter->type == PARAMETER_INT ? 0 : step_tolerance * parameter->step;
    if (!number_parse(text, &given) || !isfinite(given))
        return error_invalid(error, name, "%s takes a finite number, not \"%.100s\"", name, text);
    if (given < parameter->min - slack || given > parameter->max + slack)
        return error_invalid(error, name, "%.100s is outside the range of %s, %s to %s", text, name,
                             number_text(parameter->min).text, number_text(parameter->max).text);
    *value = parameter->step > 0 ? parameter_snap(parameter, given) : given;
    return fabs(*value - given) <= slack ||
           error_invalid(
               error, name, "%.100s is not a value of %s, which goes from %s in steps of %s; the nearest is %s", text,
               name, number_text(parameter->min).text, number_text(parameter->step).text, number_text(*value).text);
}
