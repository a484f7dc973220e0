#include "server/api/patch.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

enum { MOST_OPERATIONS = 10000 };

static void retain_keys(json_t *object, const json_t *keys) {
    json_auto_t *retained = json_object();
    size_t i;
    json_t *key;
    json_array_foreach (keys, i, key)
        json_object_set(retained, json_string_value(key), json_object_get(object, json_string_value(key) ?: ""));
    json_object_clear(object);
    json_object_update(object, retained);
}

static json_t *merge(const json_t *target, const json_t *patch, bool strategic) {
    if (!json_is_object(patch))
        return json_incref((json_t *)patch);
    const char *directive = strategic ? doc_text(patch, "$patch") : NULL;
    if (text_equal(directive, "delete"))
        return json_null();
    bool keeps = json_is_object(target) && !text_equal(directive, "replace");
    json_t *result = keeps ? json_copy((json_t *)target) : json_object();
    const char *key;
    json_t *change;
    json_object_foreach ((json_t *)patch, key, change) {
        if (strategic && key[0] == '$')
            continue;
        json_auto_t *merged = merge(json_object_get(result, key), change, strategic);
        if (json_is_null(merged))
            json_object_del(result, key);
        else
            json_object_set(result, key, merged);
    }
    if (strategic && json_is_array(doc_get(patch, "$retainKeys")))
        retain_keys(result, doc_get(patch, "$retainKeys"));
    return result;
}

json_t *patch_merge(const json_t *target, const json_t *patch) {
    return merge(target, patch, false);
}

json_t *patch_strategic(const json_t *target, const json_t *patch) {
    return merge(target, patch, true);
}

// The document is the member "" of a holder, so that the root has a parent like every other value.
typedef struct {
    json_t *parent; // NULL if the pointer leads nowhere
    char *key;
    size_t index, depth;
} Place;

static void place_free(Place *place) {
    free(place->key);
}

#define AUTO_PLACE __attribute__((cleanup(place_free)))

static json_t *value_at(const Place *place) {
    return json_is_array(place->parent) ? json_array_get(place->parent, place->index)
                                        : json_object_get(place->parent, place->key);
}

static Place locate(json_t *holder, const char *pointer) {
    Place place = {*pointer && *pointer != '/' ? NULL : holder, text_copy("")};
    for (size_t length; *pointer && place.parent; pointer += length + 1, place.depth++) {
        length = strcspn(pointer + 1, "/");
        AUTO_FREE char *escaped = text_slice(pointer + 1, length), *half = text_replace(escaped, "~1", "/");
        place.parent = value_at(&place);
        free(place.key);
        place.key = text_replace(half, "~0", "~");
        int64_t index = -1;
        if (text_equal(place.key, "-"))
            index = json_array_size(place.parent);
        else if (text_equal(place.key, "0") || (*place.key >= '1' && *place.key <= '9'))
            index = number_parse_integer(place.key, &index) ? index : -1;
        place.index = index;
    }
    return place;
}

static bool insert_at(const Place *place, json_t *value) {
    return (json_is_array(place->parent) ? json_array_insert(place->parent, place->index, value)
                                         : json_object_set(place->parent, place->key, value)) == 0;
}

static bool replace_at(const Place *place, json_t *value) {
    return value_at(place) && (json_is_array(place->parent) ? json_array_set(place->parent, place->index, value) == 0
                                                            : insert_at(place, value));
}

static bool remove_at(const Place *place) {
    return (json_is_array(place->parent) ? json_array_remove(place->parent, place->index)
                                         : json_object_del(place->parent, place->key)) == 0;
}

// Takes the value's size from what is `left`. Copies could otherwise double the document with each operation.
static bool spend(DocLimits *left, const json_t *value, size_t depth) {
    if (!left->nodes || left->bytes < json_string_length(value) || depth > left->depth)
        return false;
    left->nodes--;
    left->bytes -= json_string_length(value);
    size_t i;
    const char *key;
    json_t *member;
    json_array_foreach (value, i, member)
        if (!spend(left, member, depth + 1))
            return false;
    json_object_foreach ((json_t *)value, key, member) {
        if (left->bytes < strlen(key))
            return false;
        left->bytes -= strlen(key);
        if (!spend(left, member, depth + 1))
            return false;
    }
    return true;
}

static bool same_value(const json_t *a, const json_t *b) {
    return json_is_number(a) && json_is_number(b) ? json_number_value(a) == json_number_value(b) : json_equal(a, b);
}

static bool apply(json_t *holder, const json_t *operation, DocLimits *left, Error *error) {
    enum { ADD, REPLACE, TEST, REMOVE, COPY, MOVE };
    static const char *const names[] = {"add", "replace", "test", "remove", "copy", "move", NULL};
    const char *path = doc_text(operation, "path"), *from = doc_text(operation, "from");
    int verb = text_index(doc_text(operation, "op") ?: "", names);
    json_auto_t *value = json_incref(doc_get(operation, "value"));
    if (verb < 0)
        return error_set(error, ERROR_MALFORMED, "\"op\" must be add, remove, replace, move, copy or test");
    const char *missing = !path ? "path" : verb <= TEST && !value ? "value" : verb >= COPY && !from ? "from" : NULL;
    if (missing)
        return error_set(error, ERROR_MALFORMED, "%s needs \"%s\"", names[verb], missing);
    if (verb >= COPY) {
        AUTO_PLACE Place source = locate(holder, from);
        json_decref(value);
        value = json_incref(value_at(&source));
        if (!value)
            return error_set(error, ERROR_INVALID, "there is nothing at \"%s\"", from);
        if (verb == MOVE && text_starts_with(path, from) && path[strlen(from)] == '/')
            return error_set(error, ERROR_INVALID, "cannot move \"%s\" into itself", from);
        if (verb == MOVE)
            remove_at(&source);
    }
    AUTO_PLACE Place place = locate(holder, path);
    if (verb == TEST)
        return same_value(value_at(&place), value) ||
               error_set(error, ERROR_INVALID, "the test of \"%s\" failed", path);
    if (verb != REMOVE && !spend(left, value, place.depth))
        return error_set(error, ERROR_TOO_LARGE, "the patched document would pass the limits on size or nesting");
    json_auto_t *copy = verb == REMOVE ? NULL : json_deep_copy(value);
    return (verb == REMOVE    ? remove_at(&place)
            : verb == REPLACE ? replace_at(&place, copy)
                              : insert_at(&place, copy)) ||
           error_set(error, ERROR_INVALID, "cannot %s at \"%s\": there is no such place", names[verb], path);
}

json_t *patch_operations(const json_t *target, const json_t *operations, DocLimits limits, Error *error) {
    if (!json_is_array(operations) || json_array_size(operations) > MOST_OPERATIONS) {
        error_fill(error, ERROR_MALFORMED, "", "a JSON patch is a list of at most %d operations", MOST_OPERATIONS);
        return NULL;
    }
    json_auto_t *holder = json_pack("{so}", "", json_deep_copy(target));
    size_t i;
    json_t *operation;
    json_array_foreach (operations, i, operation)
        if (!apply(holder, operation, &limits, error)) {
            error_fill(error, error->code, "", "operation %zu of the patch: %s", i + 1, error->message);
            return NULL;
        }
    return json_incref(json_object_get(holder, "") ?: json_null());
}
