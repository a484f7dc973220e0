// A sweep's parameters. Nested ones get dotted names, and still reach the program as one mapping, as from W&B's agent.
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "server/cli/sweep/conversion.h"

enum { LONGEST_NAME = 200 };

static const Field parameter_fields[] = {
    {"distribution", FIELD_TEXT},
    {"value", FIELD_ANY},
    {"values", FIELD_LIST, .item = ITEM(FIELD_ANY), .ignored = true},
    {"probabilities", FIELD_LIST, .item = ITEM(FIELD_NUMBER)},
    {"min", FIELD_NUMBER},
    {"max", FIELD_NUMBER},
    {"q", FIELD_NUMBER},
    {"mu", FIELD_NUMBER},
    {"sigma", FIELD_NUMBER},
    {"a", FIELD_NUMBER},
    {"b", FIELD_NUMBER},
    {"parameters", FIELD_OBJECT, .ignored = true},
    {0},
};

// Whether quotes around it are enough to make it a string in either notation.
static bool is_plain_text(const json_t *value) {
    const char *text = json_string_value(value);
    while (text && (unsigned char)*text >= ' ' && !strchr("'\"\\", *text))
        text++;
    return text && !*text;
}

static void write_text(Buffer *out, const char *text, Notation notation) {
    json_auto_t *string = json_string(text);
    if (notation == NOTATION_PYTHON && is_plain_text(string))
        buffer_format(out, "'%s'", text);
    else
        doc_write_json(out, string, 0);
}

// A float keeps its point, since the program may read it with int() or tell the two apart.
static void write_number(Buffer *out, const json_t *number, const SourceMap *source) {
    AUTO_FREE char *text = doc_to_json(number);
    const char *spelling = source_spelling(source, number);
    bool is_float = json_is_real(number) || (spelling && !strpbrk(spelling, "xX") && strpbrk(spelling, ".eE"));
    buffer_format(out, "%s%s", text, is_float && !strpbrk(text, ".eE") ? ".0" : "");
}

static void write_literal(Buffer *out, const json_t *value, const Conversion *conversion) {
    bool python = conversion->notation == NOTATION_PYTHON;
    const char *key, *separator = "";
    json_t *member;
    size_t i;
    if (json_is_object(value)) {
        buffer_format(out, "{");
        json_object_foreach ((json_t *)value, key, member) {
            buffer_format(out, "%s", separator);
            write_text(out, key, conversion->notation);
            buffer_format(out, ": ");
            write_literal(out, member, conversion);
            separator = ", ";
        }
        buffer_format(out, "}");
    } else if (json_is_array(value)) {
        buffer_format(out, "[");
        json_array_foreach (value, i, member) {
            buffer_format(out, "%s", i ? ", " : "");
            write_literal(out, member, conversion);
        }
        buffer_format(out, "]");
    } else if (json_is_string(value)) {
        write_text(out, json_string_value(value), conversion->notation);
    } else if (json_is_number(value)) {
        write_number(out, value, conversion->source);
    } else if (python) {
        buffer_format(out, "%s", json_is_true(value) ? "True" : json_is_false(value) ? "False" : "None");
    } else {
        doc_write_json(out, value, 0);
    }
}

void notation_write_templates(Buffer *out, const json_t *templates, Notation notation) {
    const char *name, *separator = "";
    json_t *template;
    buffer_format(out, "{");
    json_object_foreach ((json_t *)templates, name, template) {
        buffer_format(out, "%s", separator);
        write_text(out, name, notation);
        buffer_format(out, ": ");
        if (json_is_object(template))
            notation_write_templates(out, template, notation);
        else
            buffer_format(out, "%s", json_string_value(template));
        separator = ", ";
    }
    buffer_format(out, "}");
}

// The values that can be drawn, as a new list.
static json_t *choices_of(const json_t *written, const json_t *read, const char *field, Faults *faults) {
    const json_t *values = doc_get(written, "values"), *probabilities = doc_get(read, "probabilities");
    if (!values)
        return json_pack("[O]", json_object_get(written, "value"));
    if (probabilities && json_array_size(probabilities) != json_array_size(values))
        faults_error(faults, field, "needs as many probabilities as values");
    else if (probabilities)
        faults_warning(faults, field, "probabilities have no equivalent: every value that has one is searched alike");
    json_t *choices = json_array(), *value;
    size_t i;
    json_array_foreach (values, i, value)
        if (!probabilities || json_number_value(json_array_get(probabilities, i)) > 0)
            json_array_append(choices, value);
    if (!json_array_size(choices))
        faults_error(faults, field, "values must be a list with at least one value that can be drawn");
    return choices;
}

typedef struct {
    const char *name, *field;
    bool nested;
} Place;

// Sets *needs_quotes if the entries are bare text.
static json_t *convert_list(Conversion *conversion, const json_t *choices, Place place, bool *needs_quotes) {
    bool numbers = true, switches = false, in_literal = place.nested || conversion->notation == NOTATION_JSON;
    json_t *list = json_array(), *value;
    size_t i;
    *needs_quotes = true;
    json_array_foreach (choices, i, value) {
        numbers &= json_is_number(value);
        switches |= json_is_boolean(value);
        *needs_quotes &= is_plain_text(value);
        if (text_index(json_string_value(value), CHOICES("yes", "no", "on", "off", "Yes", "No", "On", "Off")) >= 0)
            faults_warning(conversion->faults, place.field,
                           "%s stays text; if it has no quotes, W&B reads it as true or false",
                           json_string_value(value));
    }
    json_array_foreach (choices, i, value) {
        AUTO_BUFFER Buffer text = {0};
        if (json_is_string(value) && (*needs_quotes || !in_literal))
            buffer_format(&text, "%s", json_string_value(value));
        else
            write_literal(&text, value, conversion);
        json_array_append_new(list, doc_string(buffer_text(&text)));
    }
    conversion->has_literals |= !numbers && !*needs_quotes;
    if (switches && !place.nested)
        json_array_append_new(conversion->switches, json_string(place.name));
    return json_pack("{s:s, s:{s:o}}", "parameterType", numbers ? "discrete" : "categorical", "feasibleSpace", "list",
                     list);
}

static bool is_list(const json_t *written, const json_t *read, const char *field, Faults *faults) {
    const char *distribution = doc_text(read, "distribution");
    bool named = text_index(distribution, CHOICES("constant", "categorical", "categorical_w_probabilities")) >= 0;
    bool listed = doc_get(written, "values") || json_object_get(written, "value");
    if (named && !listed)
        faults_error(faults, field, "%s needs %s", distribution,
                     text_equal(distribution, "constant") ? "a value" : "values");
    else if (listed && ((distribution && !named) || doc_get(read, "min") || doc_get(read, "max")))
        faults_error(faults, field, "has both values and a range or its distribution; keep one");
    else if (doc_get(written, "values") && json_object_get(written, "value"))
        faults_error(faults, field, "has both value and values; keep one");
    return named || listed;
}

static json_t *convert_group(Conversion *conversion, const json_t *group, Place place);

// Returns its template, or a mapping of those of its members; NULL if it is faulty.
static json_t *convert_parameter(Conversion *conversion, const json_t *written, Place place) {
    Faults *faults = conversion->faults;
    size_t errors = faults->errors;
    if (!json_object_size(written)) {
        faults_error(faults, place.field, "must be a mapping with value, values, min and max, or parameters");
        return NULL;
    }
    json_auto_t *read = conversion_read(conversion, parameter_fields, written, place.field);
    if (doc_get(written, "parameters")) {
        AUTO_FREE char *field = text_format("%s.parameters", place.field);
        if (json_object_size(written) > 1)
            faults_error(faults, place.field, "holds parameters, and so can hold nothing else");
        return convert_group(conversion, doc_get(written, "parameters"), (Place){place.name, field, true});
    }
    bool listed = is_list(written, read, place.field, faults), needs_quotes = false;
    if (faults->errors > errors)
        return NULL;
    json_auto_t *choices = listed ? choices_of(written, read, place.field, faults) : NULL;
    json_t *space = listed ? convert_list(conversion, choices, place, &needs_quotes)
                           : range_convert(conversion, written, read, place.field);
    json_t *entry = json_pack("{s:s}", "name", place.name);
    json_object_update_new(entry, space);
    json_array_append_new(conversion->parameters, entry);
    const char *quote = !needs_quotes ? "" : conversion->notation == NOTATION_JSON ? "\"" : "'";
    return json_sprintf("%s${trialParameters.%s}%s", quote, place.name, quote);
}

static json_t *convert_group(Conversion *conversion, const json_t *group, Place place) {
    if (!json_object_size(group))
        faults_error(conversion->faults, place.field, "must be a mapping with at least one parameter");
    json_t *templates = json_object(), *written;
    const char *key;
    json_object_foreach ((json_t *)group, key, written) {
        AUTO_FREE char *name = place.name ? text_format("%s.%s", place.name, key) : text_copy(key);
        AUTO_FREE char *field = text_format("%s.%s", place.field, key);
        if (!*key || strlen(name) > LONGEST_NAME || strpbrk(key, "{}$"))
            faults_error(conversion->faults, field, "a name has 1 to %d characters, and none of { } $", LONGEST_NAME);
        else
            json_object_set_new(templates, key,
                                convert_parameter(conversion, written, (Place){name, field, place.nested}));
    }
    return templates;
}

json_t *parameters_convert(Conversion *conversion, const json_t *parameters) {
    return convert_group(conversion, parameters, (Place){.field = "parameters"});
}
