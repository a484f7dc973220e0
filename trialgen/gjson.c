// Evaluates paths as tidwall/gjson 1.14 does, oddities included; scripts/test-gjson compares the two.
#include "trialgen/gjson.h"

#include <string.h>
#include <strings.h>

#include "base/number.h"
#include "base/text.h"
#include "trialgen/gjson_path.h"

enum { MOST_WORK = 2000000 }; // multipaths can double a value at every step; a path that needs more yields nothing

// One descent through keys and indexes. A pipe takes effect only if the descent gets as far as the step before it.
typedef struct {
    json_t *found;
    const Step *pipe, *end;
    long *work;
} Descent;

static json_t *evaluate(const json_t *value, const Step *step, const Step *end, long *work);
static bool descend(Descent *descent, const json_t *value, const Step *step);

static json_t *evaluate_path(const json_t *value, const GjsonPath *path, long *work) {
    return path->steps.count ? evaluate(value, path->steps.items, path->steps.items + path->steps.count, work) : NULL;
}

static const char *next_character(const char *text) {
    do
        text++;
    while ((*text & 0xc0) == 0x80);
    return text;
}

static bool is_like(const char *text, const char *pattern) {
    const char *after_star = NULL, *retry = NULL;
    while (*text) {
        const char *literal = pattern + (*pattern == '\\');
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = text;
        } else if (*pattern == '?') {
            pattern++;
            text = next_character(text);
        } else if (*literal == *text) {
            pattern = literal + 1;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = retry = next_character(retry);
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

static bool order_fits(Operator comparison, int order) {
    return (order == 0 && (comparison == IS_EQUAL || comparison == IS_AT_MOST || comparison == IS_AT_LEAST)) ||
           (order < 0 && (comparison == IS_UNEQUAL || comparison == IS_AT_MOST || comparison == IS_LESS)) ||
           (order > 0 && (comparison == IS_UNEQUAL || comparison == IS_AT_LEAST || comparison == IS_MORE));
}

static bool boolean_fits(bool value, Operator comparison, const char *operand) {
    bool same = text_equal(operand, value ? "true" : "false"), opposite = text_equal(operand, value ? "false" : "true");
    return (comparison == IS_EQUAL && same) || (comparison == IS_UNEQUAL && !same) ||
           (comparison == (value ? IS_MORE : IS_LESS) && opposite) || comparison == (value ? IS_AT_LEAST : IS_AT_MOST);
}

static bool is_truthy(const json_t *value) {
    const char *text = json_string_value(value);
    if (text)
        return !strcasecmp(text, "true") || !strcasecmp(text, "t") || text_equal(text, "1");
    return json_is_true(value) || json_number_value(value) != 0;
}

static bool value_fits(const json_t *value, Operator comparison, const char *operand) {
    if (comparison == IS_PRESENT)
        return value != NULL;
    if (*operand == '~')
        return boolean_fits(is_truthy(value), comparison, operand + 1);
    if (json_is_boolean(value))
        return boolean_fits(json_is_true(value), comparison, operand);
    if (json_is_string(value) && (comparison == IS_LIKE || comparison == IS_UNLIKE))
        return is_like(json_string_value(value), operand) == (comparison == IS_LIKE);
    if (json_is_string(value))
        return order_fits(comparison, strcmp(json_string_value(value), operand));
    double left = json_number_value(value), right;
    if (!number_parse(operand, &right))
        right = 0;
    return json_is_number(value) && order_fits(comparison, (left > right) - (left < right));
}

static bool element_fits(const json_t *element, const Step *query, long *work) {
    const GjsonPath *path = query->members.items;
    if (!json_is_object(element) && !json_is_array(element))
        return !path->steps.count && value_fits(element, query->comparison, query->text);
    json_auto_t *value = evaluate_path(element, path, work);
    return value_fits(value, query->comparison, query->text);
}

// Where the steps that apply to each element end: at the first pipe that GJSON sees.
static const Step *end_of_mapping(const Step *first, const Step *end) {
    if (first->type == STEP_OBJECT)
        return first + 1 < end && first[1].piped && !first->starts_nested ? first + 1 : end;
    for (const Step *step = first + 1; step < end; step++)
        if (step->piped && !(step[-1].type == STEP_COUNT && step - 1 > first && !step[-1].piped))
            return step;
    return end;
}

static void set_found(Descent *descent, json_t *value) {
    json_decref(descent->found);
    descent->found = value;
}

// `step` is # or a query, and `maps` says whether a dot follows it.
static bool select_elements(Descent *descent, const json_t *array, const Step *step, bool maps) {
    const Step *last = maps ? end_of_mapping(step + 1, descent->end) : step + 1;
    json_auto_t *selected = json_array();
    if (step->type == STEP_COUNT && last < descent->end)
        descent->pipe = last;
    for (size_t i = 0; i < json_array_size(array) && --*descent->work > 0; i++) {
        const json_t *element = json_array_get(array, i);
        if (step->type != STEP_COUNT && !element_fits(element, step, descent->work))
            continue;
        if (last < descent->end)
            descent->pipe = last;
        json_t *value = evaluate(element, step + 1, last, descent->work);
        if (step->type == STEP_FIRST) {
            set_found(descent, value);
            return true;
        }
        if (value)
            json_array_append_new(selected, value);
    }
    if (step->type == STEP_COUNT || (step->type == STEP_ALL && !descent->found))
        set_found(descent, json_incref(selected));
    return step->type == STEP_COUNT;
}

static bool enter(Descent *descent, const json_t *member, const Step *step, bool more) {
    if (more)
        return descend(descent, member, step + 1);
    if (member)
        set_found(descent, json_incref((json_t *)member));
    return member != NULL;
}

static bool enter_matching(Descent *descent, const json_t *object, const Step *step, bool more) {
    const char *key;
    json_t *member;
    json_object_foreach ((json_t *)object, key, member)
        if (is_like(key, step->text) && enter(descent, member, step, more))
            return true;
    return false;
}

// True once the search is over.
static bool descend(Descent *descent, const json_t *value, const Step *step) {
    bool array = json_is_array(value), query = step->type == STEP_FIRST || step->type == STEP_ALL;
    // GJSON cuts a query short on an object, and a key on an array, at a separator that they hold.
    if ((!array && !json_is_object(value)) || (step->has_separator && array != query) || --*descent->work <= 0)
        return false;
    bool selects = array && step->type != STEP_KEY, more = step + 1 < descent->end;
    if (more && (step[1].piped || (!selects && step[1].type >= STEP_THIS))) {
        descent->pipe = step + 1;
        more = false;
    }
    if (selects && (query || more))
        return select_elements(descent, value, step, more);
    if (selects) {
        set_found(descent, json_integer((json_int_t)json_array_size(value)));
        return true;
    }
    if (array)
        return !step->text[strspn(step->text, "0123456789")] &&
               enter(descent, json_array_get(value, strtoul(step->text, NULL, 10)), step, more);
    if (step->wild)
        return enter_matching(descent, value, step, more);
    return !query && enter(descent, json_object_get(value, step->type == STEP_COUNT ? "#" : step->text), step, more);
}

static json_t *gather(const json_t *value, const Step *step, long *work) {
    json_t *gathered = step->type == STEP_ARRAY ? json_array() : json_object();
    array_each (member, &step->members) {
        json_auto_t *part = evaluate_path(value, member, work);
        if (part && step->type == STEP_ARRAY)
            json_array_append(gathered, part);
        else if (part && !json_object_get(gathered, member->name))
            json_object_set(gathered, member->name, part);
    }
    return gathered;
}

static json_t *evaluate(const json_t *value, const Step *step, const Step *end, long *work) {
    json_t *current = json_incref((json_t *)value);
    while (step && step < end && --*work > 0) {
        if (step->type == STEP_THIS) {
            step++;
            continue;
        }
        Descent descent = {.end = end, .work = work};
        if (step->type == STEP_ARRAY || step->type == STEP_OBJECT)
            descent = (Descent){gather(current, step, work), step + 1};
        else
            descend(&descent, current, step);
        json_decref(current);
        current = descent.found;
        step = descent.pipe;
    }
    return current;
}

bool gjson_check(const char *path, Error *error) {
    GjsonPath parsed;
    bool valid = gjson_parse(&parsed, path, error);
    gjson_path_free(&parsed);
    return valid;
}

json_t *gjson_get(const json_t *document, const char *path) {
    GjsonPath parsed;
    Error error;
    long work = MOST_WORK;
    json_auto_t *result = gjson_parse(&parsed, path, &error) ? evaluate_path(document, &parsed, &work) : NULL;
    gjson_path_free(&parsed);
    return work > 0 ? TAKE(result) : NULL;
}
