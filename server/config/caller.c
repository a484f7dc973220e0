#include "server/config/caller.h"

#include "base/memory.h"
#include "base/text.h"

const char *const role_names[] = {"none", "trial", "reader", "worker", "editor", "owner", NULL};

bool caller_is_valid(const Caller *caller) {
    return !caller->revoked && (!caller->expires || clock_now() < caller->expires);
}

bool caller_reaches(const Caller *caller, const char *namespace) {
    return !caller->namespaces || text_index(namespace, (const char *const *)caller->namespaces) >= 0;
}

static json_t *time_to_json(Micros time) {
    return time ? json_string(clock_text(time).text) : NULL;
}

json_t *caller_to_json(const Caller *caller) {
    json_t *namespaces = caller->namespaces ? json_array() : NULL;
    for (char **each = caller->namespaces; each && *each; each++)
        json_array_append_new(namespaces, json_string(*each));
    return json_pack("{ss* ss so* so* so* ss*}", "name", caller->name, "role", role_names[caller->role], "namespaces",
                     namespaces, "expires", time_to_json(caller->expires), "created", time_to_json(caller->created),
                     "createdBy", caller->created_by);
}

static bool time_from_json(const json_t *value, Micros *time) {
    return !value || (json_is_string(value) && clock_parse(json_string_value(value), time));
}

bool caller_from_json(Caller *caller, const json_t *document) {
    const json_t *namespaces = doc_get(document, "namespaces");
    int role = text_index(doc_text(document, "role"), role_names);
    *caller = (Caller){0};
    if (role < ROLE_READER || !doc_text(document, "name") || (namespaces && !json_is_array(namespaces)) ||
        !time_from_json(doc_get(document, "expires"), &caller->expires) ||
        !time_from_json(doc_get(document, "created"), &caller->created))
        return false;
    caller->role = role;
    caller->name = text_copy(doc_text(document, "name"));
    caller->created_by = text_copy(doc_text(document, "createdBy"));
    caller->namespaces = namespaces ? NEW_ARRAY(char *, json_array_size(namespaces) + 1) : NULL;
    for (size_t i = 0; namespaces && i < json_array_size(namespaces); i++)
        caller->namespaces[i] = text_copy(json_string_value(json_array_get(namespaces, i)));
    return true;
}

void caller_clear(Caller *caller) {
    for (char **each = caller->namespaces; each && *each; each++)
        free(*each);
    free(caller->namespaces);
    free(caller->name);
    free(caller->created_by);
}
