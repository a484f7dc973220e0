#include "server/runners/point_text.h"

#include <string.h>

#include "base/text.h"

static bool has_text(json_t *value, const char *text) {
    bool found = text_equal(json_string_value(value), text);
    size_t index;
    const char *key;
    json_t *member;
    json_array_foreach (value, index, member)
        found = found || has_text(member, text);
    json_object_foreach (value, key, member)
        found = found || has_text(member, text);
    return found;
}

bool point_text_varies(const Run *run, const char *text) {
    const char *parameters = doc_text(run->environment, "TRIMPOT_PARAMETERS"), *name;
    if (!text || !parameters || text_starts_with(text, run->cache_folder) || has_text((json_t *)run->template, text))
        return false;
    json_auto_t *point = json_loads(parameters, 0, NULL);
    json_t *value;
    json_object_foreach (point, name, value) {
        AUTO_FREE char *written = doc_scalar_text(value);
        if (written && strstr(text, written))
            return true;
    }
    return false;
}

static bool has_placeholder(json_t *value, bool counts) {
    static const char *const FIELDS[] = {
        "resources",   "resourcesPerNode", "ResourceConfig", "replicas",   "completions",
        "parallelism", "numNodes",         "PodCount",       "Parameters", NULL};
    bool found = counts && json_is_string(value) && strstr(json_string_value(value), "${");
    size_t index;
    const char *key;
    json_t *member;
    json_array_foreach (value, index, member)
        found = found || has_placeholder(member, counts);
    json_object_foreach (value, key, member)
        found = found || has_placeholder(member, counts || text_index(key, FIELDS) >= 0);
    return found;
}

bool point_text_in_resources(const Run *run) {
    return doc_get(run->template, "configMap") || has_placeholder((json_t *)run->template, false);
}
