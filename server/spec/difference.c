#include "server/spec/difference.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

enum { LONGEST_SHOWN = 160 };

char *difference_show(const json_t *value) {
    if (!value)
        return text_copy("nothing");
    AUTO_FREE char *text = doc_to_json(value);
    size_t length = strnlen(text, LONGEST_SHOWN);
    while ((text[length] & 0xC0) == 0x80) // not inside a character
        length--;
    return text_format("%.*s%s", (int)length, text, text[length] ? "..." : "");
}

// kubectl respells bare numbers, so a bound of 1e-3 may come back as 0.001.
static bool same_value(const json_t *before, const json_t *after, const char *field) {
    if (json_is_number(before) && json_is_number(after))
        return json_number_value(before) == json_number_value(after);
    double a, b;
    bool numeral = strstr(field, ".feasibleSpace.") || text_ends_with(field, "].default") ||
                   text_starts_with(field, "spec.initialTrials[");
    if (numeral && json_is_string(before) && json_is_string(after) && number_parse(json_string_value(before), &a) &&
        number_parse(json_string_value(after), &b) && a == b)
        return true;
    return before == after || json_equal(before, after);
}

static bool is_list_of_objects(const json_t *value) {
    return json_is_object(json_array_get(value, 0));
}

void difference_walk(const json_t *before, const json_t *after, const char *field, DifferenceVisitor *visit,
                     void *context) {
    if (json_is_object(before) && json_is_object(after)) {
        json_auto_t *both = json_copy((json_t *)before);
        json_object_update_missing(both, (json_t *)after);
        const char *key;
        json_t *member;
        json_object_foreach (both, key, member) {
            AUTO_FREE char *inner = text_format("%s.%.200s", field, key);
            difference_walk(json_object_get(before, key), json_object_get(after, key), inner, visit, context);
        }
    } else if (is_list_of_objects(before) && is_list_of_objects(after)) {
        for (size_t i = 0; i < json_array_size(before) || i < json_array_size(after); i++) {
            AUTO_FREE char *inner = text_format("%s[%zu]", field, i);
            difference_walk(json_array_get(before, i), json_array_get(after, i), inner, visit, context);
        }
    } else if (!same_value(before, after, field)) {
        visit(context, field, before, after);
    }
}

static void note_difference(void *found, const char *field, const json_t *before, const json_t *after) {
    *(bool *)found = true;
}

bool difference_exists(const json_t *before, const json_t *after, const char *field) {
    bool found = false;
    difference_walk(before, after, field, note_difference, &found);
    return found;
}
