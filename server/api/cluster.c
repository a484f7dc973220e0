// What Kubernetes clients expect of any cluster: discovery, namespaces and events.
#include <string.h>

#include "base/text.h"
#include "server/api/routes.h"

bool handle_version(Request *request, Error *error) {
    // The release of Kubernetes whose conventions the API follows.
    return reply_result(request, json_pack("{ss ss ss ss ss ss ss ss ss}", "major", "1", "minor", "34", "gitVersion",
                                           "v1.34.0+trimpot-" TRIMPOT_VERSION, "gitCommit", "", "gitTreeState", "",
                                           "buildDate", "", "goVersion", "", "compiler", "", "platform", "linux"));
}

bool handle_core_versions(Request *request, Error *error) {
    return reply_result(
        request, json_pack("{ss s[s] s[]}", "kind", "APIVersions", "versions", "v1", "serverAddressByClientCIDRs"));
}

static json_t *describe_group(const char *api_version) {
    const char *slash = strchr(api_version, '/');
    json_auto_t *version = json_pack("{ss ss}", "groupVersion", api_version, "version", slash + 1);
    return json_pack("{ss ss ss# s[O] sO}", "kind", "APIGroup", "apiVersion", "v1", "name", api_version,
                     (int)(slash - api_version), "versions", version, "preferredVersion", version);
}

bool handle_group(Request *request, Error *error) {
    return reply_result(request, describe_group(strstr(request->route->path, TRAINER_GROUP) ? TRAINER_API : KATIB_API));
}

bool handle_groups(Request *request, Error *error) {
    return reply_result(request, json_pack("{ss ss s[oo]}", "kind", "APIGroupList", "apiVersion", "v1", "groups",
                                           describe_group(KATIB_API), describe_group(TRAINER_API)));
}

static json_t *describe_type(const ResourceType *type) {
    static const struct {
        const char *ours, *theirs;
    } verb_names[] = {{"read", "get"},       {"listAll", "list"}, {"create", "create"},
                      {"replace", "update"}, {"patch", "patch"},  {"delete", "delete"}};
    json_t *verbs = json_array();
    for (const Route *route = routes; route->method; route++) {
        for (size_t i = 0; route->type == type && i < COUNT_OF(verb_names); i++)
            if (text_equal(route->verb, verb_names[i].ours))
                json_array_append_new(verbs, json_string(verb_names[i].theirs));
        if (route->type == type && route->handler == handle_list && text_equal(route->verb, "list"))
            json_array_append_new(verbs, json_string("watch"));
    }
    bool is_katib = text_equal(type->api_version, KATIB_API);
    return json_pack("{ss ss# sb ss so s[s*] so}", "name", type->plural, "singularName", type->plural,
                     (int)strlen(type->plural) - 1, "namespaced", !type->cluster_wide, "kind", type->kind, "verbs",
                     verbs, "shortNames", type->short_name, "categories",
                     is_katib ? json_pack("[sss]", "all", "kubeflow", "katib") : json_array());
}

bool handle_resources(Request *request, Error *error) {
    const char *api_version = strchr(request->route->path + 1, '/') + 1;
    json_t *resources = json_array();
    for (const Route *route = routes; route->method; route++)
        if (text_equal(route->verb, "listAll") && text_equal(route->type->api_version, api_version))
            json_array_append_new(resources, describe_type(route->type));
    return reply_result(request, json_pack("{ss ss ss so}", "kind", "APIResourceList", "apiVersion", "v1",
                                           "groupVersion", api_version, "resources", resources));
}

static json_t *make_namespace(const char *name) {
    return json_pack("{ss ss s{so} s{ss}}", "kind", "Namespace", "apiVersion", "v1", "metadata", "name",
                     doc_string(name), "status", "phase", "Active");
}

// For a read, and for the writes that scripts make before they use a namespace.
bool handle_namespace(Request *request, Error *error) {
    if (request->name) {
        json_auto_t *namespace = make_namespace(request->name);
        bool as_table = request_accepts(request, "as=Table");
        return reply_result(request,
                            as_table ? resource_table(&namespace_type, namespace, false) : json_incref(namespace));
    }
    if (!request_parse_manifest(request, error))
        return false;
    if (!doc_text(request->body, "metadata.name"))
        return error_invalid(error, "metadata.name", "is required");
    if (!access_check_namespace(request->caller, doc_text(request->body, "metadata.name"), error))
        return false;
    json_auto_t *namespace = make_namespace(doc_text(request->body, "metadata.name"));
    return reply_document(request, 201, namespace);
}

bool reply_list(Request *request, json_t *objects) {
    const ResourceType *type = request->route->type;
    bool as_table = request_accepts(request, "as=Table");
    json_t *list = as_table ? resource_columns(type)
                            : json_pack("{ss+ ss}", "kind", type->kind, "List", "apiVersion", type->api_version);
    json_t *items = json_array(), *object;
    const char *name;
    json_object_foreach (objects, name, object)
        json_array_append_new(items, as_table ? resource_row(type, object, false) : json_incref(object));
    json_object_set_new(list, as_table ? "rows" : "items", items);
    json_object_set_new(list, "metadata", json_object());
    return reply_result(request, list);
}

static bool note_namespace(void *namespaces, json_t *object, Change change, int64_t position) {
    const char *name = doc_text(object, "metadata.namespace");
    json_object_set_new(namespaces, name, make_namespace(name));
    return true;
}

bool handle_namespaces(Request *request, Error *error) {
    static const Resource holders[] = {RESOURCE_EXPERIMENT, RESOURCE_CONFIG_MAP, RESOURCE_SECRET};
    char **own = request->caller->namespaces;
    json_auto_t *namespaces = own ? json_object() : json_pack("{so}", "default", make_namespace("default"));
    for (char **name = own; name && *name; name++)
        json_object_set_new(namespaces, *name, make_namespace(*name));
    for (size_t i = 0; !own && i < COUNT_OF(holders); i++)
        if (!views_list(request->api->views, &(ViewQuery){holders[i], .brief = true}, note_namespace, namespaces,
                        &(int64_t){0}, error))
            return false;
    return reply_list(request, namespaces);
}

// Conditions say what events would.
bool handle_events(Request *request, Error *error) {
    return reply_list(request, NULL);
}
