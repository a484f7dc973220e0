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
    return json_pack("{s:s, s:s, s:O}", "name", name, "parameterType", type, "feasibleSpace", space);
}

static json_t *stand_in(const char *name) {
    return json_pack("{s:s, s:s, s:{s:s, s:s}, s:b}", "name", name, "parameterType", "int", "feasibleSpace", "min", "1",
                     "max", "2", "faulty", true);
}

static bool is_own_ancestor(const json_t *parameters, const json_t *positions, size_t start) {
    size_t at = start;
    for (size_t steps = json_array_size(parameters); steps; steps--) {
        const char *parent = doc_text(json_array_get(parameters, at), "when.parameter");
        const json_t *position = json_object_get(positions, parent);
        if (!position)
            return false;
        if ((at = json_integer_value(position)) == start)
            return true;
    }
    return false;
}

static void check_condition_values(const Parameter *parent, const json_t *values, Faults *faults) {
    if (parent->type == PARAMETER_DOUBLE && parent->step == 0) {
        faults_error(faults, "when.parameter", "%s is continuous, so it would never equal a listed value",
                     parent->name);
        return;
    }
    for (size_t i = 0; i < json_array_size(values) && faults->errors < FAULTS_KEPT; i++) {
        const char *text = json_string_value(json_array_get(values, i));
        AUTO_FREE char *field = text_format("when.in[%zu]", i);
        Error error;
        double value;
        if (!parameter_read(parent, text ? text : "", &value, &error))
            faults_error(faults, field, "%s", error.message);
    }
}

static void report_unknown_parent(const Space *space, const char *name, Faults *faults) {
    AUTO_FREE const char **names = space_names(space);
    AUTO_FREE char *advice = schema_suggest(name, names);
    faults_error(faults, "when.parameter", "there is no parameter \"%.100s\"%s", name, advice);
}

// Gives the entries of `usable` the conditions that are sound.
static void check_conditions(const json_t *parameters, const json_t *positions, json_t *usable, const char *field,
                             Faults *faults) {
    Space space = parameters_load(usable);
    for (size_t i = 0; i < space.count && faults->errors < FAULTS_KEPT; i++) {
        json_t *when = doc_get(json_array_get(parameters, i), "when");
        const char *name = doc_text(when, "parameter");
        if (!name || !doc_get(when, "in"))
            continue;
        AUTO_FAULTS Faults found = {0};
        ptrdiff_t parent = space_find(&space, name);
        if (parent < 0)
            report_unknown_parent(&space, name, &found);
        else if (is_own_ancestor(parameters, positions, i))
            faults_error(&found, "when.parameter", "makes a cycle: %s would depend on itself",
                         space.parameters[i].name);
        else if (doc_get(json_array_get(usable, parent), "faulty"))
            continue;
        else
            check_condition_values(&space.parameters[parent], doc_get(when, "in"), &found);
        if (!found.errors)
            json_object_set(json_array_get(usable, i), "when", when);
        AUTO_FREE char *prefix = text_format("%s[%zu]", field, i);
        faults_merge(faults, prefix, &found);
    }
    space_free(&space);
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
        json_array_append_new(usable, checked ? checked : stand_in(name && !earlier ? name : prefix));
        faults_merge(faults, prefix, &found);
    }
    check_conditions(parameters, positions, usable, field, faults);
    return usable;
}
