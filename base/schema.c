#include "base/schema.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"

enum { MOST_NAMES_LISTED = 20, SHORTEST_STEM = 4 };

static const char *const *choices_of(const Field *field) {
    return field->list_choices ? field->list_choices() : field->choices;
}

// For a name that is half remembered rather than misspelled: `type` for parameterType, maxTrials for maxTrialCount.
static const char *only_relative(const char *name, const char *const *known) {
    const char *found = NULL;
    for (; strlen(name) >= SHORTEST_STEM && *known; known++) {
        if (!strcasestr(*known, name) && strncasecmp(*known, name, SHORTEST_STEM + 1) != 0)
            continue;
        if (found)
            return NULL;
        found = *known;
    }
    return found;
}

char *schema_suggest(const char *name, const char *const *known) {
    const char *nearest = text_nearest(name, known);
    nearest = nearest ? nearest : only_relative(name, known);
    if (nearest)
        return text_format("; did you mean \"%s\"?", nearest);
    size_t count = 0;
    while (known[count])
        count++;
    if (!count || count > MOST_NAMES_LISTED)
        return text_copy("");
    AUTO_FREE char *all = text_join(known, ", ");
    return text_format("; use one of: %s", all);
}

static json_t *wrong_type(const SchemaReader *reader, const char *path, const char *wanted, const json_t *value) {
    AUTO_FREE char *text = doc_scalar_text(value);
    if (text)
        faults_error(reader->faults, path, "must be %s, not \"%.100s\"", wanted, text);
    else
        faults_error(reader->faults, path, "must be %s, not %s", wanted, doc_type_name(value));
    return NULL;
}

static json_t *read_text(const Field *field, Slot slot, const char *path, const SchemaReader *reader) {
    AUTO_FREE char *text = source_text(reader->source, slot);
    if (!text)
        return wrong_type(reader, path, "text", slot_value(slot));
    if (!choices_of(field) || text_index(text, choices_of(field)) >= 0)
        return json_string(text);
    AUTO_FREE char *advice = schema_suggest(text, choices_of(field));
    faults_error(reader->faults, path, "unknown value \"%.100s\"%s", text, advice);
    return NULL;
}

static json_t *read_number(const Field *field, Slot slot, const char *path, const SchemaReader *reader) {
    const json_t *value = slot_value(slot);
    AUTO_FREE char *text = source_text(reader->source, slot);
    double number;
    if (json_is_number(value) && !number_parse(text, &number)) { // such as 1_000 or 0x10
        free(text);
        text = doc_scalar_text(value);
    }
    if (!text || !number_parse(text, &number) || !isfinite(number)) {
        bool comma = text && strchr(text, ',');
        return wrong_type(reader, path, comma ? "a number without commas, such as 0.5" : "a finite number", value);
    }
    if (field->type == FIELD_NUMERAL)
        return json_string(text);
    // A whole number is an integer, as it is once written and read again.
    if (field->type == FIELD_NUMBER && (number != trunc(number) || fabs(number) > 0x1p53))
        return json_real(number);
    bool bounded = field->min || field->max;
    if (number != trunc(number))
        return wrong_type(reader, path, "a whole number", value);
    if (bounded && number < (double)field->min)
        faults_error(reader->faults, path, "must be at least %lld, not %.100s", (long long)field->min, text);
    else if (fabs(number) > 0x1p53 || (bounded && number > (double)field->max))
        faults_error(reader->faults, path, "must be at most %lld, not %.100s",
                     bounded ? (long long)field->max : 1LL << 53, text);
    else
        return json_integer((json_int_t)number);
    return NULL;
}

static json_t *read_boolean(const json_t *value, const char *path, const SchemaReader *reader) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on"};
    AUTO_FREE char *text = doc_scalar_text(value);
    for (size_t i = 0; text && i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return json_boolean(i % 2);
    return wrong_type(reader, path, "true or false", value);
}

static json_t *read_value(const Field *field, Slot slot, const char *path, const SchemaReader *reader);

static char *member_path(const char *path, const char *name) {
    int length = (int)strnlen(name, 200);
    return *path ? text_format("%s.%.*s", path, length, name) : text_slice(name, (size_t)length);
}

static void report_unknown(const Field *members, const char *name, const char *path, const SchemaReader *reader) {
    size_t *count = reader->unknown == FIELDS_STRICT ? &reader->faults->errors : &reader->faults->warnings;
    if (*count >= FAULTS_KEPT) {
        ++*count; // it would not be listed, so spare the search for the nearest name
        return;
    }
    ARRAY(const char *) names = {0};
    for (; members->name; members++)
        if (!members->ignored)
            array_push(&names, members->name);
    array_push(&names, NULL);
    AUTO_FREE char *advice = schema_suggest(name, names.items);
    (reader->unknown == FIELDS_STRICT ? faults_error : faults_warning)(reader->faults, path, "unknown field%s", advice);
    array_free(&names);
}

// Generated clients write null for what is not set, and Go's write "" for a choice or a bound that is not.
static bool is_unset(const Field *field, const json_t *value) {
    bool empty = text_equal(json_string_value(value), "") || (json_is_array(value) && !json_array_size(value));
    return !value || json_is_null(value) ||
           (empty && (field->required || choices_of(field) || field->type == FIELD_NUMERAL));
}

static json_t *read_object(const Field *members, const json_t *value, const char *path, const SchemaReader *reader) {
    json_t *result = json_object(), *member;
    const char *key;
    json_object_foreach ((json_t *)value, key, member) {
        const Field *field = members;
        while (field->name && !text_equal(field->name, key))
            field++;
        AUTO_FREE char *inner = member_path(path, key);
        if (!field->name && reader->unknown != FIELDS_IGNORE)
            report_unknown(members, key, inner, reader);
        if (field->name && !field->ignored && !is_unset(field, member))
            json_object_set_new(result, key, read_value(field, (Slot){value, key}, inner, reader));
    }
    for (const Field *field = members; field->name; field++) {
        if ((!field->required && !field->otherwise) || !is_unset(field, json_object_get(value, field->name)))
            continue;
        AUTO_FREE char *inner = member_path(path, field->name);
        if (field->otherwise) {
            json_auto_t *holder = json_pack("[o]", json_loads(field->otherwise, JSON_DECODE_ANY, NULL));
            json_object_set_new(result, field->name, read_value(field, (Slot){holder}, inner, reader));
        } else {
            AUTO_FREE char *advice = choices_of(field) ? schema_suggest("", choices_of(field)) : text_copy("");
            faults_error(reader->faults, inner, "is required%s", advice);
        }
    }
    return result;
}

static json_t *read_list(const Field *field, const json_t *value, const char *path, const SchemaReader *reader) {
    json_t *result = json_array();
    for (size_t i = 0; i < json_array_size(value); i++) {
        AUTO_FREE char *inner = text_format("%s[%zu]", path, i);
        json_t *entry = read_value(field->item, (Slot){value, NULL, i}, inner, reader);
        json_array_append_new(result, entry ? entry : json_null());
    }
    return result;
}

static json_t *read_map(const Field *field, const json_t *value, const char *path, const SchemaReader *reader) {
    json_t *result = json_object(), *member;
    const char *key;
    json_object_foreach ((json_t *)value, key, member) {
        AUTO_FREE char *inner = member_path(path, key);
        if (!json_is_null(member))
            json_object_set_new(result, key, read_value(field->item, (Slot){value, key}, inner, reader));
    }
    return result;
}

// What the value should have been, or NULL if it is that.
static const char *exact_type_missed(const Field *field, const json_t *value) {
    if (field->type == FIELD_TEXT && !json_is_string(value))
        return "text in quotes";
    if ((field->type == FIELD_INTEGER || field->type == FIELD_NUMBER) && !json_is_number(value))
        return "a number without quotes";
    return field->type == FIELD_BOOLEAN && !json_is_boolean(value) ? "true or false, without quotes" : NULL;
}

// Such a value needs no reading, and may be larger than a double can hold exactly.
static bool is_plain_integer(const Field *field, const json_t *value) {
    return field->type == FIELD_INTEGER && json_is_integer(value) && json_integer_value(value) >= field->min &&
           json_integer_value(value) <= field->max;
}

// NULL if it adds an error about this very value.
static json_t *read_value(const Field *field, Slot slot, const char *path, const SchemaReader *reader) {
    const json_t *value = slot_value(slot);
    if (field->or_list && json_is_array(value))
        return read_list(&(Field){.item = ITEM(FIELD_OBJECT, .members = field->members)}, value, path, reader);
    const char *wanted = reader->exact_types ? exact_type_missed(field, value) : NULL;
    if (wanted)
        return wrong_type(reader, path, wanted, value);
    if (reader->exact_types && is_plain_integer(field, value))
        return json_integer(json_integer_value(value));
    switch (field->type) {
    case FIELD_TEXT:
        return read_text(field, slot, path, reader);
    case FIELD_NUMERAL:
    case FIELD_INTEGER:
    case FIELD_NUMBER:
        return read_number(field, slot, path, reader);
    case FIELD_BOOLEAN:
        return read_boolean(value, path, reader);
    case FIELD_LIST:
        return json_is_array(value) ? read_list(field, value, path, reader) : wrong_type(reader, path, "a list", value);
    case FIELD_OBJECT:
    case FIELD_MAP:
        if (!json_is_object(value))
            return wrong_type(reader, path, "a mapping", value);
        if (field->type == FIELD_MAP)
            return read_map(field, value, path, reader);
        if (field->members)
            return read_object(field->members, value, path, reader);
        break;
    case FIELD_ANY:
        break;
    }
    return source_copy(reader->source, value);
}

json_t *schema_read(const Field *members, const json_t *document, const SchemaReader *reader) {
    if (json_is_object(document))
        return read_object(members, document, "", reader);
    faults_error(reader->faults, "", "the document must be a mapping, not %s", doc_type_name(document));
    return json_object();
}

static json_t *describe_type(const Field *field, bool as_written) {
    static const char *const names[] = {
        [FIELD_TEXT] = "string",   [FIELD_NUMERAL] = "string",  [FIELD_INTEGER] = "integer",
        [FIELD_NUMBER] = "number", [FIELD_BOOLEAN] = "boolean", [FIELD_OBJECT] = "object",
        [FIELD_LIST] = "array",    [FIELD_MAP] = "object",      [FIELD_ANY] = NULL};
    if (as_written && field->type == FIELD_TEXT && !choices_of(field))
        return json_pack("[sss]", "string", "number", "boolean");
    if (as_written && (field->type == FIELD_NUMERAL || field->type == FIELD_NUMBER || field->type == FIELD_INTEGER))
        return json_pack("[ss]", field->type == FIELD_INTEGER ? "integer" : "number", "string");
    return doc_string(names[field->type]);
}

static void describe_members(json_t *schema, const Field *members, bool as_written) {
    json_t *properties = doc_ensure_object(schema, "properties");
    json_auto_t *required = json_array();
    for (const Field *member = members; member->name; member++) {
        json_object_set_new(properties, member->name, schema_describe(member, as_written));
        if (member->required)
            json_array_append_new(required, json_string(member->name));
    }
    if (json_array_size(required))
        json_object_set(schema, "required", required);
    json_object_set_new(schema, "additionalProperties", json_false());
}

json_t *schema_describe(const Field *field, bool as_written) {
    if (field->or_list) {
        json_auto_t *one = schema_describe(ITEM(FIELD_OBJECT, .members = field->members), as_written);
        return json_pack("{s:s*, s:[O, {s:s, s:O}]}", "description", field->description, "oneOf", one, "type", "array",
                         "items", one);
    }
    json_t *schema =
        json_pack("{s:s*, s:o*}", "description", field->description, "type", describe_type(field, as_written));
    if (field->members)
        describe_members(schema, field->members, as_written);
    else if (field->item)
        json_object_set_new(schema, field->type == FIELD_LIST ? "items" : "additionalProperties",
                            schema_describe(field->item, as_written));
    else if (!as_written && (field->type == FIELD_OBJECT || field->type == FIELD_ANY))
        json_object_set_new(schema, "x-kubernetes-preserve-unknown-fields", json_true());
    if (choices_of(field)) {
        json_t *choices = json_array();
        for (const char *const *choice = choices_of(field); *choice; choice++)
            json_array_append_new(choices, json_string(*choice));
        json_object_set_new(schema, "enum", choices);
    }
    if (field->min || field->max)
        json_object_update_new(
            schema, json_pack("{s:I, s:I}", "minimum", (json_int_t)field->min, "maximum", (json_int_t)field->max));
    if (field->otherwise && field->type != FIELD_OBJECT)
        json_object_set_new(schema, "default", json_loads(field->otherwise, JSON_DECODE_ANY, NULL));
    return schema;
}
