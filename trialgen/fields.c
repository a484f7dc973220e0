#include "trialgen/fields.h"

#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

static const double LARGEST_QUANTITY = 1e15;

PRINTF_LIKE(1) static Place place_format(const char *format, ...) {
    Place place;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(place.text, sizeof place.text, format, arguments);
    va_end(arguments);
    return place;
}

Place place_of(const char *parent, const char *name) {
    return place_format("%s%s%s", parent, *parent ? "." : "", name);
}

Place place_at(const char *parent, size_t index) {
    return place_format("%s[%zu]", parent, index);
}

bool quantity_read(const json_t *value, double *amount) {
    static const struct {
        const char *suffix;
        double scale;
    } units[] = {{"", 1},     {"m", 1e-3},    {"k", 1e3},     {"K", 1e3},     {"M", 1e6},    {"G", 1e9},
                 {"T", 1e12}, {"Ki", 0x1p10}, {"Mi", 0x1p20}, {"Gi", 0x1p30}, {"Ti", 0x1p40}};
    AUTO_FREE char *text = doc_scalar_text(value);
    for (size_t i = 0; text && i < COUNT_OF(units); i++) {
        if (!text_ends_with(text, units[i].suffix))
            continue;
        AUTO_FREE char *digits = text_slice(text, strlen(text) - strlen(units[i].suffix));
        if (number_parse(digits, amount) && (*amount *= units[i].scale) >= 0 && *amount <= LARGEST_QUANTITY)
            return true;
    }
    *amount = 0;
    return false;
}

static bool has_type(const json_t *value, JobFieldType type) {
    double amount;
    switch (type) {
    case HOLDS_TEXT:
        return json_is_string(value);
    case HOLDS_INTEGER:
        return json_is_integer(value);
    case HOLDS_BOOLEAN:
        return json_is_boolean(value);
    case HOLDS_MAP:
    case HOLDS_TEXT_MAP:
        return json_is_object(value);
    case HOLDS_LIST:
    case HOLDS_TEXT_LIST:
        return json_is_array(value);
    case HOLDS_QUANTITY:
        return quantity_read(value, &amount);
    default:
        return true;
    }
}

static bool expect(const Lowering *lowering, const json_t *value, JobFieldType type, const char *place) {
    static const char *const names[] = {[HOLDS_TEXT] = "text",
                                        [HOLDS_INTEGER] = "a whole number",
                                        [HOLDS_BOOLEAN] = "true or false",
                                        [HOLDS_MAP] = "a mapping",
                                        [HOLDS_LIST] = "a list",
                                        [HOLDS_TEXT_LIST] = "a list",
                                        [HOLDS_TEXT_MAP] = "a mapping",
                                        [HOLDS_QUANTITY] = "a quantity such as 2, 500m or 4Gi"};
    if (has_type(value, type))
        return true;
    AUTO_FREE char *text = doc_scalar_text(value);
    if (text && type == HOLDS_TEXT)
        faults_error(lowering->faults, place, "must be text; put %.80s in quotes", text);
    else if (text)
        faults_error(lowering->faults, place, "must be %s, not \"%.80s\"", names[type], text);
    else
        faults_error(lowering->faults, place, "must be %s, not %s", names[type], doc_type_name(value));
    return false;
}

static void check_value(const Lowering *lowering, const json_t *value, const JobField *field, const char *place) {
    if (!expect(lowering, value, field->type, place))
        return;
    int64_t most = field->most ? field->most : INT32_MAX, number = json_integer_value(value);
    if (field->type == HOLDS_INTEGER && (number < field->least || number > most))
        faults_error(lowering->faults, place, "must be from %" PRId64 " to %" PRId64 ", not %" PRId64, field->least,
                     most, number);
    if (field->choices && text_index(json_string_value(value), field->choices) < 0) {
        AUTO_FREE char *choices = text_join(field->choices, ", ");
        faults_error(lowering->faults, place, "must be one of %s, not \"%.80s\"", choices, json_string_value(value));
    }
    for (size_t i = 0; field->type == HOLDS_TEXT_LIST && i < json_array_size(value); i++)
        if (!json_is_string(json_array_get(value, i)))
            expect(lowering, json_array_get(value, i), HOLDS_TEXT, place_at(place, i).text);
    const char *key;
    json_t *member;
    if (field->type == HOLDS_TEXT_MAP)
        json_object_foreach ((json_t *)value, key, member)
            expect(lowering, member, HOLDS_TEXT, place_of(place, key).text);
}

static bool is_empty(const json_t *value) {
    return json_is_null(value) || text_equal(json_string_value(value), "") ||
           (json_is_array(value) && !json_array_size(value)) || (json_is_object(value) && !json_object_size(value));
}

char *suggest_key(const char *name, const json_t *object) {
    AUTO_FREE const char **keys = NEW_ARRAY(const char *, json_object_size(object) + 1);
    size_t count = 0;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value)
        keys[count++] = key;
    return schema_suggest(name, keys);
}

static void report_unknown(const Lowering *lowering, const char *name, const char *place, const JobField *fields,
                           const char *const *cluster_only) {
    ARRAY(const char *) known = {0};
    for (; fields->name; fields++)
        array_push(&known, fields->name);
    for (; cluster_only && *cluster_only; cluster_only++)
        array_push(&known, *cluster_only);
    array_push(&known, NULL);
    AUTO_FREE char *hint = schema_suggest(name, known.items);
    array_free(&known);
    (lowering->lenient ? faults_warning : faults_error)(lowering->faults, place, "unknown field%s", hint);
}

bool fields_check(const Lowering *lowering, const json_t *object, const char *place, const JobField *fields,
                  const char *const *cluster_only) {
    if (!expect(lowering, object, HOLDS_MAP, place))
        return false;
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)object, name, value) {
        const JobField *field = fields;
        while (field->name && !text_equal(field->name, name))
            field++;
        Place here = place_of(place, name);
        const char *unused = cluster_only && text_index(name, cluster_only) >= 0 ? CLUSTER_ONLY : field->unused;
        if (!field->name && !unused)
            report_unknown(lowering, name, here.text, fields, cluster_only);
        else if (!json_is_null(value))
            check_value(lowering, value, field, here.text);
        if (unused && !is_empty(value) && !json_is_false(value))
            faults_warning(&lowering->plan->gaps, here.text, "%s", unused);
    }
    for (const JobField *field = fields; field->name; field++) {
        value = field->required ? json_object_get(object, field->name) : NULL;
        if (field->required && (!value || is_empty(value)))
            faults_error(lowering->faults, place_of(place, field->name).text, "is required");
    }
    return true;
}

const json_t *fields_check_member(const Lowering *lowering, const json_t *parent, const char *place, const char *name,
                                  const JobField *fields) {
    const json_t *member = json_object_get(parent, name);
    if (!json_is_object(member))
        return NULL;
    fields_check(lowering, member, place_of(place, name).text, fields, NULL);
    return member;
}

bool variable_name_check(const Lowering *lowering, const char *name, const char *place) {
    if (*name && !strchr(name, '='))
        return true;
    faults_error(lowering->faults, place, "a variable's name cannot be empty or hold \"=\"");
    return false;
}

void variables_check(const Lowering *lowering, const json_t *variables, const char *place) {
    const char *name;
    json_t *value;
    json_object_foreach ((json_t *)variables, name, value)
        if (variable_name_check(lowering, name, place_of(place, name).text))
            expect(lowering, value, HOLDS_TEXT, place_of(place, name).text);
}

bool text_matches(const char *text, const char *pattern) {
    AUTO_FREE char *whole = text_format("^(%s)$", pattern);
    regex_t compiled;
    if (regcomp(&compiled, whole, REG_EXTENDED | REG_NOSUB))
        abort(); // the patterns are constants
    bool matches = !regexec(&compiled, text, 0, NULL, 0);
    regfree(&compiled);
    return matches;
}
