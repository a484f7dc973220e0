#include "server/api/selector.h"

#include <string.h>

#include "base/number.h"
#include "base/text.h"

#define SPACES " \t"

static bool take(const char **cursor, const char *symbol) {
    *cursor += strspn(*cursor, SPACES);
    if (!text_starts_with(*cursor, symbol))
        return false;
    *cursor += strlen(symbol);
    return true;
}

static char *take_word(const char **cursor) {
    const char *start = *cursor + strspn(*cursor, SPACES);
    *cursor = start + strcspn(start, SPACES ",=!()<>");
    return text_slice(start, *cursor - start);
}

// These return what was expected at the cursor, or NULL.
static const char *parse_set(Requirement *requirement, const char **cursor) {
    if (!take(cursor, "("))
        return "\"(\"";
    do
        array_push(&requirement->values, take_word(cursor));
    while (take(cursor, ","));
    return take(cursor, ")") ? NULL : "\")\"";
}

static const char *parse_requirement(Requirement *requirement, const char **cursor) {
    static const struct {
        const char *symbol;
        SelectorTest test;
    } comparisons[] = {{"==", TEST_IN}, {"=", TEST_IN}, {"!=", TEST_NOT_IN}, {">", TEST_ABOVE}, {"<", TEST_BELOW}};

    requirement->test = !requirement->is_field && take(cursor, "!") ? TEST_ABSENT : TEST_PRESENT;
    requirement->key = take_word(cursor);
    if (!*requirement->key)
        return "a name";
    if (requirement->test == TEST_ABSENT)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(comparisons); i++) {
        bool orders = comparisons[i].test >= TEST_ABOVE;
        if ((orders && requirement->is_field) || !take(cursor, comparisons[i].symbol))
            continue;
        requirement->test = comparisons[i].test;
        array_push(&requirement->values, take_word(cursor));
        return orders && !number_parse_integer(requirement->values.items[0], &(int64_t){0}) ? "a whole number" : NULL;
    }
    if (requirement->is_field)
        return "= or !=";
    requirement->test = take(cursor, "in") ? TEST_IN : take(cursor, "notin") ? TEST_NOT_IN : TEST_PRESENT;
    return requirement->test == TEST_PRESENT ? NULL : parse_set(requirement, cursor);
}

// `fields` is NULL for labels.
static bool add(Selector *selector, const char *text, const char *const *fields, Error *error) {
    const char *parameter = fields ? "fieldSelector" : "labelSelector", *cursor = text, *expected;
    if (!text || !text[strspn(text, SPACES)])
        return true;
    do {
        Requirement requirement = {.is_field = fields != NULL};
        expected = parse_requirement(&requirement, &cursor);
        array_push(selector, requirement);
        if (!expected && fields && text_index(requirement.key, fields) < 0) {
            AUTO_FREE char *known = text_join(fields, ", ");
            return error_set(error, ERROR_MALFORMED, "%s: cannot select by \"%.100s\", only by %s", parameter,
                             requirement.key, known);
        }
    } while (!expected && take(&cursor, ","));
    if (!expected && !*cursor)
        return true;
    return error_set(error, ERROR_MALFORMED, "%s: expected %s after \"%.*s\"", parameter,
                     expected ? expected : "an operator or a comma", (int)(cursor - text), text);
}

bool selector_add_labels(Selector *selector, const char *text, Error *error) {
    return add(selector, text, NULL, error);
}

bool selector_add_fields(Selector *selector, const char *text, const char *const *fields, Error *error) {
    return add(selector, text, fields, error);
}

void selector_free(Selector *selector) {
    array_each (requirement, selector) {
        free(requirement->key);
        array_each (value, &requirement->values)
            free(*value);
        array_free(&requirement->values);
    }
    array_free(selector);
}

static bool holds(const Requirement *requirement, const char *value) {
    if (requirement->test == TEST_PRESENT || requirement->test == TEST_ABSENT)
        return (value != NULL) == (requirement->test == TEST_PRESENT);
    if (requirement->test == TEST_IN || requirement->test == TEST_NOT_IN) {
        bool listed = false;
        array_each (allowed, &requirement->values)
            listed |= text_equal(*allowed, value);
        return listed == (requirement->test == TEST_IN);
    }
    int64_t number, bound;
    return value && number_parse_integer(value, &number) &&
           number_parse_integer(requirement->values.items[0], &bound) &&
           (requirement->test == TEST_ABOVE ? number > bound : number < bound);
}

bool selector_matches(const Selector *selector, const json_t *object) {
    array_each (requirement, selector) {
        const json_t *value = requirement->is_field
                                  ? doc_get(object, requirement->key)
                                  : json_object_get(doc_get(object, "metadata.labels"), requirement->key);
        if (!holds(requirement, json_string_value(value)))
            return false;
    }
    return true;
}

static const char *only_value(const Selector *selector, const char *key, bool is_field) {
    array_each (requirement, selector)
        if (requirement->is_field == is_field && requirement->test == TEST_IN && requirement->values.count == 1 &&
            text_equal(requirement->key, key))
            return requirement->values.items[0];
    return NULL;
}

const char *selector_label(const Selector *selector, const char *label) {
    return only_value(selector, label, false);
}

const char *selector_field(const Selector *selector, const char *field) {
    return only_value(selector, field, true);
}
