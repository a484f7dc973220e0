// The rules of parameters.h. A value that had the wrong shape is absent here, or null in a list.
#include <ctype.h>
#include <math.h>

#include "base/number.h"
#include "base/schema.h"
#include "base/text.h"
#include "server/spec/parameters.h"

static const double largest_exact_integer = 0x1p53;

// NaN if it is absent or faulty.
static double check_bound(const json_t *space, const char *key, bool whole, Faults *faults) {
    AUTO_FREE char *field = text_format("feasibleSpace.%s", key);
    const char *text = doc_text(space, key);
    double value;
    if (!text || !number_parse(text, &value))
        return NAN;
    if (whole && value != trunc(value))
        faults_error(faults, field, "must be a whole number for an int, not %s; is the parameter a double?", text);
    else if (whole && fabs(value) >= largest_exact_integer)
        faults_error(faults, field, "an int must lie within ±%.0f", largest_exact_integer - 1);
    else
        return value;
    return NAN;
}

static void check_range(const json_t *space, const char *type, Faults *faults) {
    if (json_array_size(doc_get(space, "list"))) {
        faults_error(faults, "feasibleSpace.list",
                     "a parameter of type %s takes min and max, not a list; for a list of numbers use parameterType: "
                     "discrete",
                     type);
        return;
    }
    if (!doc_get(space, "min"))
        faults_error(faults, "feasibleSpace.min", "is required for a parameter of type %s", type);
    if (!doc_get(space, "max"))
        faults_error(faults, "feasibleSpace.max", "is required for a parameter of type %s", type);
    bool whole = text_equal(type, "int");
    double min = check_bound(space, "min", whole, faults), max = check_bound(space, "max", whole, faults);
    double step = check_bound(space, "step", whole, faults);
    const char *distribution = doc_text(space, "distribution");
    if (min > max)
        faults_error(faults, "feasibleSpace.min", "%s is greater than max, %s", doc_text(space, "min"),
                     doc_text(space, "max"));
    if (isinf(max - min))
        faults_error(faults, "feasibleSpace.max", "the range is too wide to compute with");
    if (step <= 0)
        faults_error(faults, "feasibleSpace.step", "must be positive, not %s", doc_text(space, "step"));
    else if (fmax(fabs(min), fabs(max)) / step > largest_exact_integer)
        faults_error(faults, "feasibleSpace.step", "is too small to tell values of this range apart; leave it out");
    if (max > min && step > 0 && parameter_step_count(&(Parameter){.min = min, .max = max, .step = step}) == 1)
        faults_warning(faults, "feasibleSpace.step", "leaves only the value %s, since a step is added to min%s",
                       doc_text(space, "min"),
                       distribution && text_starts_with(distribution, "log")
                           ? ", also on a log scale; for multiples, list them in a discrete parameter"
                           : "");
    if (min <= 0 && distribution && text_starts_with(distribution, "log"))
        faults_error(faults, "feasibleSpace.min", "must be positive for the distribution %s, not %s", distribution,
                     doc_text(space, "min"));
}

static void drop_repeats(json_t *space, bool by_number, Faults *faults) {
    json_auto_t *seen = json_object(), *kept = json_array();
    json_t *entry;
    size_t i;
    json_array_foreach (doc_get(space, "list"), i, entry) {
        const char *text = json_string_value(entry);
        if (!text) {
            AUTO_FREE char *field = text_format("feasibleSpace.list[%zu]", i);
            faults_error(faults, field, "must be text or a number");
            return;
        }
        double number;
        AUTO_FREE char *key = text_copy(by_number && number_parse(text, &number) ? number_text(number).text : text);
        if (json_object_get(seen, key))
            faults_warning(faults, "feasibleSpace.list", "\"%.100s\" is listed more than once, and counts once", text);
        else
            json_array_append(kept, entry);
        json_object_set(seen, key, json_true());
    }
    json_object_set(space, "list", kept);
}

static void check_list(json_t *space, const char *type, Faults *faults) {
    for (const char *const *key = CHOICES("min", "max", "step"); *key; key++) {
        AUTO_FREE char *field = text_format("feasibleSpace.%s", *key);
        if (doc_get(space, *key))
            faults_error(faults, field, "a %s parameter takes only a list; for a range use int or double", type);
    }
    if (!json_array_size(doc_get(space, "list")))
        faults_error(faults, "feasibleSpace.list", "a %s parameter needs a list with at least one value", type);
    else
        drop_repeats(space, text_equal(type, "discrete"), faults);
    const char *distribution = doc_text(space, "distribution");
    if (distribution && !text_equal(distribution, "uniform"))
        faults_warning(faults, "feasibleSpace.distribution", "has no effect on a list");
}

static bool has_control_character(const char *text) {
    while (*text && !iscntrl((unsigned char)*text))
        text++;
    return *text;
}

// It says what earlier trials had, such as no weight decay at all, so it need not be a value that is now searched.
static bool check_default(json_t *checked, const char *text, Faults *faults) {
    json_auto_t *list = json_pack("[O]", checked);
    Space space = parameters_load(list);
    const Parameter *parameter = space.parameters;
    Error error;
    double value;
    bool fits = parameter_read(parameter, text, &value, &error),
         is_number = number_parse(text, &value) && isfinite(value);
    bool sound =
        fits || (parameter->choices ? is_number || !parameter->choice_values
                                    : is_number && (parameter->type != PARAMETER_INT || value == trunc(value)));
    if (!sound)
        faults_error(faults, "default", "%s takes %s number, not \"%.100s\"", parameter->name,
                     parameter->type == PARAMETER_INT ? "a whole" : "a finite", text);
    else if (!fits)
        faults_warning(faults, "default", "puts the trials that lack this parameter outside the space: %s",
                       error.message);
    space_free(&space);
    return sound;
}

// The parameter without its condition, or NULL if it cannot be loaded.
static json_t *check_parameter(json_t *written, Faults *faults) {
    const char *name = doc_text(written, "name"), *type = doc_text(written, "parameterType");
    json_t *space = doc_get(written, "feasibleSpace");
    if (name && has_control_character(name))
        faults_error(faults, "name", "must not hold control characters");
    if (!type || !space)
        return NULL;
    if (text_equal(type, "int") || text_equal(type, "double"))
        check_range(space, type, faults);
    else
        check_list(space, type, faults);
    if (faults->errors || !name)
        return NULL;
    json_t *checked = json_pack("{s:s, s:s, s:O}", "name", name, "parameterType", type, "feasibleSpace", space);
    if (doc_text(written, "default") && check_default(checked, doc_text(written, "default"), faults))
        json_object_set(checked, "default", doc_get(written, "default"));
    return checked;
}

// Takes a faulty parameter's place, so that the rest can still be checked.
static json_t *placeholder_parameter(const char *name) {
    return json_pack("{s:s, s:s, s:{s:s, s:s}, s:b}", "name", name, "parameterType", "int", "feasibleSpace", "min", "1",
                     "max", "2", "faulty", true);
}

// Whether the parameter `name` is `wanted`, or depends on it.
static bool leads_to(const json_t *parameters, const json_t *positions, const char *name, size_t wanted,
                     bool *visited) {
    const json_t *position = json_object_get(positions, name);
    size_t at = json_integer_value(position), i;
    if (!position || visited[at])
        return false;
    visited[at] = true;
    json_auto_t *conditions = parameter_conditions(json_array_get(parameters, at));
    json_t *when;
    json_array_foreach (conditions, i, when)
        if (at != wanted && leads_to(parameters, positions, doc_text(when, "parameter"), wanted, visited))
            return true;
    return at == wanted;
}

static void check_condition_values(const Parameter *parent, const json_t *values, Faults *faults) {
    if (parent->type == PARAMETER_DOUBLE && parent->step == 0) {
        faults_error(faults, "parameter", "%s is continuous, so it would never equal a listed value", parent->name);
        return;
    }
    for (size_t i = 0; i < json_array_size(values) && faults->errors < FAULTS_KEPT; i++) {
        const char *text = json_string_value(json_array_get(values, i));
        AUTO_FREE char *field = text_format("in[%zu]", i);
        Error error;
        double value;
        if (!parameter_read(parent, text ? text : "", &value, &error))
            faults_error(faults, field, "%s", error.message);
    }
}

static void report_unknown_parent(const Space *space, const char *name, Faults *faults) {
    AUTO_FREE const char **names = space_names(space);
    AUTO_FREE char *advice = schema_suggest(name, names);
    faults_error(faults, "parameter", "there is no parameter \"%.100s\"%s", name, advice);
}

typedef struct {
    const json_t *written, *positions, *usable;
    Space space; // of `usable`, without conditions
} ParameterList;

// The conditions of parameter `child` that are sound. `field` is the parameter's.
static json_t *sound_conditions(const ParameterList *list, size_t child, const char *field, Faults *faults) {
    const json_t *written = json_array_get(list->written, child);
    json_auto_t *conditions = parameter_conditions(written), *parents = json_object();
    AUTO_FREE bool *visited = NEW_ARRAY(bool, list->space.count);
    json_t *sound = json_array(), *when;
    size_t i;
    json_array_foreach (conditions, i, when) {
        const char *name = doc_text(when, "parameter");
        if (!name || !doc_get(when, "in") || faults->errors >= FAULTS_KEPT)
            continue;
        AUTO_FAULTS Faults found = {0};
        const json_t *parent = json_object_get(list->positions, name);
        if (!parent)
            report_unknown_parent(&list->space, name, &found);
        else if (json_object_get(parents, name))
            faults_error(&found, "parameter", "%.100s has a condition already; list its values in one", name);
        else if (leads_to(list->written, list->positions, name, child, visited))
            faults_error(&found, "parameter", "makes a cycle: %s would depend on itself",
                         list->space.parameters[child].name);
        else if (doc_get(json_array_get(list->usable, json_integer_value(parent)), "faulty"))
            continue;
        else
            check_condition_values(&list->space.parameters[json_integer_value(parent)], doc_get(when, "in"), &found);
        json_object_set(parents, name, json_true());
        AUTO_FREE char *prefix = json_is_array(doc_get(written, "when")) ? text_format("%s.when[%zu]", field, i)
                                                                         : text_format("%s.when", field);
        faults_merge(faults, prefix, &found);
        if (found.errors) { // the search for a cycle may have been cut short, so the rest cannot be trusted
            json_array_clear(sound);
            break;
        }
        json_array_append(sound, when);
    }
    return sound;
}

// Gives the entries of `usable` the conditions that are sound.
static void check_conditions(const json_t *parameters, const json_t *positions, json_t *usable, const char *field,
                             Faults *faults) {
    ParameterList list = {parameters, positions, usable, parameters_load(usable)};
    for (size_t i = 0; i < list.space.count; i++) {
        if (!doc_get(json_array_get(parameters, i), "when"))
            continue;
        AUTO_FREE char *prefix = text_format("%s[%zu]", field, i);
        json_object_set_new(json_array_get(usable, i), "when", sound_conditions(&list, i, prefix, faults));
    }
    space_free(&list.space);
}

json_t *parameters_check(json_t *parameters, const char *field, Faults *faults) {
    json_auto_t *positions = json_object();
    json_t *usable = json_array(), *written;
    size_t i;
    json_array_foreach (parameters, i, written) {
        AUTO_FAULTS Faults found = {0};
        AUTO_FREE char *prefix = text_format("%s[%zu]", field, i);
        const char *name = doc_text(written, "name");
        const json_t *earlier = json_object_get(positions, name);
        if (earlier)
            faults_error(&found, "name", "\"%.100s\" is already the name of %s[%lld]", name, field,
                         json_integer_value(earlier));
        else
            json_object_set_new(positions, name, json_integer((json_int_t)i));
        json_t *checked = check_parameter(written, &found);
        json_array_append_new(usable, checked ? checked : placeholder_parameter(name && !earlier ? name : prefix));
        faults_merge(faults, prefix, &found);
    }
    check_conditions(parameters, positions, usable, field, faults);
    return usable;
}
