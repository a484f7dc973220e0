// Which edits an Experiment allows.
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "server/spec/admit.h"

enum { LONGEST_SHOWN = 160 };

static const char *const editable[] = {"parallelTrialCount",
                                       "maxTrialCount",
                                       "maxFailedTrialCount",
                                       "suspend",
                                       "activeDeadlineSeconds",
                                       "initialTrials",
                                       NULL};

static char *shown(const json_t *value) {
    if (!value)
        return text_copy("nothing");
    AUTO_FREE char *text = doc_to_json(value);
    size_t length = strnlen(text, LONGEST_SHOWN);
    while ((text[length] & 0xC0) == 0x80) // not inside a character
        length--;
    return text_format("%.*s%s", (int)length, text, text[length] ? "..." : "");
}

// kubectl respells bare numbers, so a bound of 1e-3 may come back as 0.001.
static bool same_scalar(const json_t *before, const json_t *after, const char *field) {
    if (json_is_number(before) && json_is_number(after))
        return json_number_value(before) == json_number_value(after);
    double a, b;
    bool numeral = (strstr(field, ".feasibleSpace.") && !strstr(field, ".list[")) ||
                   text_starts_with(field, "spec.initialTrials[");
    if (numeral && json_is_string(before) && json_is_string(after) && number_parse(json_string_value(before), &a) &&
        number_parse(json_string_value(after), &b) && a == b)
        return true;
    return json_equal(before, after);
}

static void compare(const json_t *before, const json_t *after, const char *field, Faults *faults);

static void compare_members(const json_t *before, const json_t *after, const char *field, Faults *faults) {
    json_auto_t *both = json_copy((json_t *)before);
    json_object_update_missing(both, (json_t *)after);
    const char *key;
    json_t *member;
    json_object_foreach (both, key, member) {
        AUTO_FREE char *inner = text_format("%s.%.200s", field, key);
        if (!text_equal(field, "spec") || text_index(key, editable) < 0)
            compare(json_object_get(before, key), json_object_get(after, key), inner, faults);
    }
}

static void compare_entries(const json_t *before, const json_t *after, const char *field, size_t count,
                            Faults *faults) {
    for (size_t i = 0; i < count; i++) {
        AUTO_FREE char *inner = text_format("%s[%zu]", field, i);
        compare(json_array_get(before, i), json_array_get(after, i), inner, faults);
    }
}

static void compare(const json_t *before, const json_t *after, const char *field, Faults *faults) {
    if (json_is_object(before) && json_is_object(after)) {
        compare_members(before, after, field, faults);
    } else if (json_is_array(before) && json_is_array(after)) {
        size_t a = json_array_size(before), b = json_array_size(after);
        compare_entries(before, after, field, a > b ? a : b, faults);
    } else if (!same_scalar(before, after, field) && faults->errors < FAULTS_KEPT) {
        AUTO_FREE char *was = shown(before), *now = shown(after);
        faults_error(faults, field, "cannot be changed after creation: it was %s, and would be %s", was, now);
    }
}

void admit_update(const json_t *before, const json_t *after, Faults *faults) {
    for (const char *const *field = CHOICES("metadata.name", "metadata.namespace", "spec"); *field; field++)
        compare(doc_get(before, *field), doc_get(after, *field), *field, faults);
    const json_t *points = doc_get(before, "spec.initialTrials");
    compare_entries(points, doc_get(after, "spec.initialTrials"), "spec.initialTrials", json_array_size(points),
                    faults);
}
