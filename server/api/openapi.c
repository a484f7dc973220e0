// The OpenAPI document, made from the route table, the manifests' schemas and components.yaml.
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "server/api/routes.h"
#include "server/spec/schema.h"

static const unsigned char components_yaml[] = {
#include "components.inc"
};

static json_t *reference(const char *section, const char *name) {
    return json_pack("{ss+++}", "$ref", "#/components/", section, "/", name);
}

static json_t *group_version_kind(const ResourceType *type) {
    const char *slash = strchr(type->api_version, '/');
    return json_pack("{ss# ss ss}", "group", type->api_version, slash ? (int)(slash - type->api_version) : 0, "version",
                     slash ? slash + 1 : type->api_version, "kind", type->kind);
}

static void add_medium(json_t *content, const char *type, const char *schema) {
    json_object_set_new(content, type, json_pack("{so}", "schema", reference("schemas", schema)));
}

// `forms` is a route's `sends` or `returns`.
static json_t *describe_content(const Route *route, const char *forms) {
    json_t *content = json_object();
    AUTO_FREE char *copy = text_copy(forms);
    for (char *rest = copy, *form; (form = strsep(&rest, " "));) {
        AUTO_FREE char *name = *form == '-' ? text_format("%s%s", route->type->kind, form + 1) : text_copy(form);
        if (strchr(name, '/')) {
            add_medium(content, name, text_equal(name, BYTES_TYPE) ? "Bytes" : "Text");
        } else if (text_equal(name, "Patch")) {
            // Strategic merge is left out: kubectl would choose it, and look for merge keys in a trial's free-form job.
            add_medium(content, "application/merge-patch+json", "Object");
            add_medium(content, "application/json-patch+json", "JsonPatch");
            add_medium(content, "application/apply-patch+yaml", "Object");
        } else {
            add_medium(content, JSON_TYPE, name);
            if (text_equal(form, "-"))
                add_medium(content, "application/yaml", name);
        }
    }
    return content;
}

// In place and not by reference, since kubectl looks for fieldValidation by name.
static json_t *describe_parameters(const Route *route, const json_t *known) {
    json_t *parameters = json_array();
    for (const char *brace = route->path; (brace = strchr(brace, '{')); brace++)
        json_array_append(parameters, json_object_getn(known, brace + 1, strcspn(brace + 1, "}")));
    AUTO_FREE char *names = text_copy(route->parameters);
    for (char *rest = names, *name; (name = strsep(&rest, " "));)
        json_array_append(parameters, json_object_get(known, name));
    return parameters;
}

static json_t *describe_route(const Route *route, const json_t *parameters) {
    const char *role = route->access == ACCESS_PUBLIC ? "anyone" : role_names[access_least_role(route->access)];
    AUTO_FREE char *needs = route->access == ACCESS_PUBLIC
                                ? text_copy("Needs no token.")
                                : text_format("Needs at least the role %s%s.", role,
                                              route->access == ACCESS_TRIAL ? ", or this trial's token" : "");
    const char *kind = route->type ? route->type->kind : "";
    json_t *responses =
        json_pack("{s{ss so} so}", text_starts_with(route->verb, "create") ? "201" : "200", "description", "Success",
                  "content", describe_content(route, route->returns), "default", reference("responses", "Failure"));
    json_t *operation = json_pack("{ss+ ss ss s[s] so so}", "operationId", route->verb, kind, "summary", route->summary,
                                  "description", needs, "tags", *kind ? kind : "Service", "parameters",
                                  describe_parameters(route, parameters), "responses", responses);
    json_object_set_new(operation, "x-trimpot-role", json_string(role));
    if (route->sends)
        json_object_set_new(operation, "requestBody",
                            json_pack("{sb so}", "required", route->handler != handle_delete, "content",
                                      describe_content(route, route->sends)));
    if (route->access == ACCESS_PUBLIC)
        json_object_set_new(operation, "security", json_array());
    if (route->type &&
        text_index(route->verb, CHOICES("read", "list", "listAll", "create", "replace", "patch", "delete")) >= 0)
        json_object_set_new(operation, "x-kubernetes-group-version-kind", group_version_kind(route->type));
    return operation;
}

static void add_type(json_t *schemas, const ResourceType *type) {
    json_object_set_new(json_object_get(schemas, type->kind), "x-kubernetes-group-version-kind",
                        json_pack("[o]", group_version_kind(type)));
    json_t *list = json_deep_copy(doc_get(schemas, "List"));
    json_object_set_new(doc_get(list, "properties.items"), "items", reference("schemas", type->kind));
    AUTO_FREE char *name = text_format("%sList", type->kind);
    json_object_set_new(schemas, name, list);
}

bool handle_openapi(Request *request, Error *error) {
    json_auto_t *parsed =
        doc_parse_all((const char *)components_yaml, sizeof components_yaml, DOC_DEFAULT_LIMITS, NULL, error);
    json_t *document = json_array_get(parsed, 0);
    if (!document)
        return false;
    json_t *schemas = doc_get(document, "components.schemas"), *paths = doc_ensure_object(document, "paths");
    const Field *const manifests[] = {&experiment_schema, &config_map_schema, &secret_schema};
    for (size_t i = 0; i < COUNT_OF(manifests); i++)
        json_object_set_new(schemas, manifests[i]->name, schema_describe(manifests[i], false));
    json_object_set_new(doc_get(schemas, "Experiment.properties"), "status", reference("schemas", "ExperimentStatus"));
    for (const Route *route = routes; route->verb; route++) {
        if (!json_object_get(paths, route->path))
            json_object_set_new(paths, route->path, json_object());
        AUTO_FREE char *method = text_copy(route->method);
        for (char *c = method; *c; c++)
            *c = tolower(*c);
        json_object_set_new(json_object_get(paths, route->path), method,
                            describe_route(route, doc_get(document, "components.parameters")));
        if (text_equal(route->verb, "listAll"))
            add_type(schemas, route->type);
    }
    json_object_del(schemas, "List");
    json_object_del(doc_get(document, "components"), "parameters");
    json_object_set_new(doc_get(document, "info"), "version", json_string(TRIMPOT_VERSION));
    return reply_document(request, 200, document);
}

bool handle_openapi_index(Request *request, Error *error) {
    return reply_result(request,
                        json_pack("{s{s{ss} s{ss}}}", "paths", "api/v1", "serverRelativeURL", "/openapi/v3/api/v1",
                                  "apis/" KATIB_API, "serverRelativeURL", "/openapi/v3/apis/" KATIB_API));
}

// An empty protobuf document. kubectl needs one for files of `kind: List`, and then leaves checking to the service.
bool handle_openapi_v2(Request *request, Error *error) {
    return reply_bytes(request, BYTES_TYPE, &(Buffer){0});
}

bool handle_manifest_schema(Request *request, Error *error) {
    return reply_result(request, experiment_json_schema());
}
