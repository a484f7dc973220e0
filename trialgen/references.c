// Variables whose values are kept in Secrets and ConfigMaps.
#include "trialgen/references.h"

#include <string.h>

#include "base/text.h"
#include "trialgen/building.h"

enum { SHORTEST_HIDDEN = 6 }; // a shorter value, such as 1 or true, would be found in text that does not give it away

typedef struct {
    json_t *(*lookup)(void *context, bool secret, const char *name);
    void *context;
    json_t *found[2]; // ConfigMaps and Secrets by name, so that each is looked up once; null if there is none
} Resolver;

static const json_t *find_object(Resolver *resolver, bool secret, const char *name) {
    if (!json_object_get(resolver->found[secret], name)) {
        json_t *object = resolver->lookup(resolver->context, secret, name);
        json_object_set_new(resolver->found[secret], name, object ? object : json_null());
    }
    return json_object_get(resolver->found[secret], name);
}

static bool add_resolved(Resolver *resolver, const PlanVariable *reference, PlanProcess *process, Error *error) {
    bool secret = reference->source == VARIABLE_SECRET;
    const char *kind = secret ? "Secret" : "ConfigMap";
    const json_t *object = find_object(resolver, secret, reference->object);
    if (!json_is_object(object))
        return reference->optional || error_set(error, ERROR_NOT_FOUND, "%s \"%s\" not found", kind, reference->object);
    if (reference->key && !json_object_get(object, reference->key))
        return reference->optional || error_set(error, ERROR_NOT_FOUND, "%s \"%s\" has no key \"%s\"", kind,
                                                reference->object, reference->key);
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value)
        if (json_is_string(value) && (!reference->key || text_equal(key, reference->key)))
            array_push(&process->environment, {.name = text_format("%s%s", reference->name, reference->key ? "" : key),
                                               .value = text_copy(json_string_value(value)),
                                               .source = reference->source});
    return true;
}

static bool resolve_process(Resolver *resolver, PlanProcess *process, Error *error) {
    PlanProcess before = *process;
    memset(&process->environment, 0, sizeof process->environment);
    bool resolved = true;
    array_each (variable, &before.environment) {
        if (!variable->object) {
            array_push(&process->environment, *variable);
            continue;
        }
        resolved = resolved && add_resolved(resolver, variable, process, error);
        variable_free(variable);
    }
    array_free(&before.environment);
    return resolved;
}

bool plan_resolve_references(Plan *plan, json_t *(*lookup)(void *context, bool secret, const char *name), void *context,
                             Error *error) {
    Resolver resolver = {lookup, context, {json_object(), json_object()}};
    PlanProcesses processes = plan_processes(plan);
    bool resolved = true;
    array_each (process, &processes)
        resolved = resolved && resolve_process(&resolver, *process, error);
    array_free(&processes);
    json_decref(resolver.found[0]);
    json_decref(resolver.found[1]);
    return resolved;
}

static void gather(Resolver *resolver, const PlanVariable *reference, json_t *gathered) {
    bool secret = reference->source == VARIABLE_SECRET;
    json_t *object = (json_t *)find_object(resolver, secret, reference->object), *value;
    json_t *objects = json_object_get(gathered, secret ? "secrets" : "configMaps");
    if (json_is_object(object) && !json_object_get(objects, reference->object))
        json_object_set_new(objects, reference->object, json_object());
    const char *key;
    json_object_foreach (object, key, value)
        if (!reference->key || text_equal(key, reference->key))
            json_object_set(json_object_get(objects, reference->object), key, value);
}

json_t *plan_gather_references(Plan *plan, json_t *(*lookup)(void *context, bool secret, const char *name),
                               void *context) {
    Resolver resolver = {lookup, context, {json_object(), json_object()}};
    json_t *gathered = json_pack("{s{} s{}}", "secrets", "configMaps");
    PlanProcesses processes = plan_processes(plan);
    array_each (process, &processes)
        array_each (variable, &(*process)->environment)
            if (variable->object)
                gather(&resolver, variable, gathered);
    array_free(&processes);
    json_decref(resolver.found[0]);
    json_decref(resolver.found[1]);
    return gathered;
}

// Overwrites `out` wherever `text` has the value, so that values that overlap are hidden whole.
static void hide(char *out, const char *text, const char *value) {
    size_t length = strlen(value);
    for (const char *found = text; length >= SHORTEST_HIDDEN && (found = strstr(found, value)); found++)
        memset(out + (found - text), '*', length);
}

void plan_hide_secrets(const Plan *plan, char *text) {
    if (!plan || !text)
        return;
    AUTO_FREE char *original = text_copy(text);
    PlanProcesses processes = plan_processes((Plan *)plan);
    array_each (process, &processes)
        array_each (variable, &(*process)->environment)
            if (variable->source == VARIABLE_SECRET && variable->value)
                hide(text, original, variable->value);
    array_free(&processes);
}
