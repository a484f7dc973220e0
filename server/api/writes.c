// Requests that change something. An edit reads the object, works out and admits the new one, and submits it with the
// version that it read; if another edit came between, it starts again.
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "server/api/admitting.h"
#include "server/api/patch.h"
#include "server/api/rights.h"
#include "server/api/routes.h"
#include "server/spec/difference.h"

#define APPLY_PATCH_TYPE "application/apply-patch+yaml"

enum { IDEMPOTENCY_KEY_BYTES = 255 };

static bool read_dry_run(Request *request, Error *error) {
    int choice = -1;
    bool ok = query_choice(request, "dryRun", (const char *const[]){"All", NULL}, &choice, error);
    request->command.dry_run = choice == 0;
    return ok;
}

// Edits work on a Secret as it is shown, so that no patch can copy or test a value. An empty value is then the old one.
static bool restore_secret_values(Request *request, Error *error) {
    json_auto_t *stored = views_secret(request->api->views, request->namespace, request->name, error);
    json_t *data = doc_get(request->submitted, "data"), *value;
    const char *key;
    json_object_foreach (doc_get(stored, "data"), key, value)
        if (text_equal(json_string_value(json_object_get(data, key)), ""))
            json_object_set(data, key, value);
    return stored != NULL;
}

// `current` is NULL for a new object.
static bool check_rights(const Request *request, const json_t *current, Error *error) {
    return request->route->type == &experiment_type
               ? rights_check_experiment(request, current, request->submitted, error)
               : rights_check_document(request, error);
}

static bool create(Request *request, Error *error) {
    if (!request_admit(request, request->body, false, error))
        return false;
    text_assign(&request->name, doc_text(request->submitted, "metadata.name"));
    if (!check_rights(request, NULL, error))
        return false;
    if (request->route->type == &config_map_type)
        request_check_template_users(request, NULL);
    return request_submit(request, COMMAND_CREATE, request->submitted, request_finish);
}

bool handle_create(Request *request, Error *error) {
    return read_dry_run(request, error) && request_parse_manifest(request, error) && create(request, error);
}

// 0 if there is none.
static bool read_version(const json_t *document, const char *field, int64_t *version, Error *error) {
    AUTO_FREE char *text = doc_scalar_text(doc_get(document, field));
    *version = 0;
    return !text || !*text || (number_parse_integer(text, version) && *version >= 0) ||
           error_invalid(error, field, "must be a resourceVersion that the service gave, not \"%.100s\"", text);
}

static bool check_uid(const json_t *current, const char *uid, Error *error) {
    return !uid || !*uid || text_equal(uid, doc_text(current, "metadata.uid")) ||
           error_set(error, ERROR_CONFLICT, "the uid %.100s is that of another object, perhaps a deleted one", uid);
}

// kubectl shows nothing else of a reply, so what an edit means for earlier trials is also sent as warnings.
static void finish_last_update(Command *command, json_t *reply, const Error *error) {
    Request *request = command->context;
    const json_t *edit = doc_get(reply, "status.lastEdit");
    json_t *change;
    size_t i;
    if (doc_integer(edit, "generation", 0) == request->generation + 1)
        json_array_foreach (doc_get(edit, "changes"), i, change)
            if (doc_text(change, "effect"))
                faults_warning(&request->faults, doc_text(change, "field"), "%s %s", doc_text(change, "message"),
                               doc_text(change, "effect"));
    request_finish(command, reply, error);
}

// Each conflict is another edit's success, so starting again ends when the others do.
static void finish_update(Command *command, json_t *reply, const Error *error) {
    Request *request = command->context;
    if (!reply && error->code == ERROR_CONFLICT)
        request_queue(request);
    else
        finish_last_update(command, reply, error);
}

static void add_changed_members(json_t *fields, const json_t *one, const json_t *other, const char *parent) {
    const char *key;
    json_t *value;
    json_object_foreach (doc_get(one, parent), key, value)
        if (!json_equal(value, json_object_get(doc_get(other, parent), key)))
            json_object_set_new(fields, key, json_sprintf("%s.%s", parent, key));
}

static void name_changed_fields(Request *request, const json_t *current) {
    json_auto_t *fields = json_object();
    add_changed_members(fields, request->submitted, current, "metadata");
    add_changed_members(fields, request->submitted, current, "spec");
    add_changed_members(fields, current, request->submitted, "spec");
    AUTO_BUFFER Buffer text = {0};
    const char *key;
    json_t *field;
    json_object_foreach (fields, key, field)
        buffer_format(&text, "%s%s", text.length ? ", " : "", json_string_value(field));
    text_assign(&request->changed_fields, text.data);
}

static bool changes_job(const json_t *current, const json_t *edited) {
    for (const char *const *field = CHOICES("spec.trialTemplate", "spec.parameters", "spec.metricsCollectorSpec");
         *field; field++)
        if (difference_exists(doc_get(current, *field), doc_get(edited, *field), *field))
            return true;
    return false;
}

// An edit that leaves the job alone must work even if the template's ConfigMap has gone or been spoilt since. Any other
// is checked like a new experiment.
static bool admit_edit(Request *request, const json_t *current, const json_t *wanted, Error *error) {
    request->ignores_config_maps = false;
    if (request_admit(request, wanted, true, error))
        return !changes_job(current, request->submitted) || request_admit(request, wanted, false, error);
    request->ignores_config_maps = doc_get(current, "spec.trialTemplate.configMap") && !changes_job(current, wanted);
    return request->ignores_config_maps && request_admit(request, wanted, true, error);
}

static bool update(Request *request, const json_t *current, const json_t *wanted, Error *error) {
    int64_t read, given;
    if (!read_version(current, "metadata.resourceVersion", &read, error) ||
        !read_version(wanted, "metadata.resourceVersion", &given, error) ||
        !check_uid(current, doc_text(wanted, "metadata.uid"), error))
        return false;
    if (given > read)
        return error_set(error, ERROR_CONFLICT, "metadata.resourceVersion is newer than the object; read it again");
    if (!admit_edit(request, current, wanted, error) || !check_rights(request, current, error))
        return false;
    name_changed_fields(request, current);
    if (request->route->type == &config_map_type)
        request_check_template_users(request, current);
    if (request->route->type == &secret_type && !restore_secret_values(request, error))
        return false;
    if (request->route->type == &experiment_type) {
        size_t first = request->faults.list.count;
        admit_update(current, request->submitted, &request->faults);
        source_locate(request->source, wanted, &request->faults, first);
        if (!faults_pass(&request->faults, error))
            return false;
    }
    // An older version is the client's own condition, which starting again cannot meet. If it gave the one just read,
    // that is the older one next time.
    bool conditional = given && given < read;
    // Nor can it help if the object is as it was at the last try.
    bool is_last_try = conditional || read == request->command.version;
    request->generation = doc_integer(current, "metadata.generation", 0);
    request->command.version = conditional ? given : read;
    return request_submit(request, COMMAND_UPDATE, request->submitted,
                          is_last_try ? finish_last_update : finish_update);
}

static json_t *read_current(const Request *request, Error *error) {
    return views_get(request->api->views, request->route->type->stored_as, request->namespace, request->name, error);
}

bool handle_replace(Request *request, Error *error) {
    if (!read_dry_run(request, error) || !request_parse_manifest(request, error))
        return false;
    json_auto_t *current = read_current(request, error);
    return current && update(request, current, request->body, error);
}

bool handle_patch(Request *request, Error *error) {
    bool operations = request_sends(request, "application/json-patch+json");
    bool strategic = request_sends(request, "application/strategic-merge-patch+json");
    bool applies = request_sends(request, APPLY_PATCH_TYPE);
    if (!operations && !strategic && !applies && !request_sends(request, "application/merge-patch+json") &&
        !request_sends(request, JSON_TYPE))
        return reply_refusal(
            request, 415, "UnsupportedMediaType",
            "a patch needs the Content-Type application/merge-patch+json, application/json-patch+json, "
            "application/strategic-merge-patch+json or " APPLY_PATCH_TYPE);
    if (!read_dry_run(request, error) || !request_parse_manifest(request, error))
        return false;
    if (!operations && !json_is_object(request->body))
        return error_set(error, ERROR_MALFORMED, "this kind of patch is a mapping, not %s",
                         doc_type_name(request->body));
    json_auto_t *current = read_current(request, error);
    if (!current)
        return applies && error->code == ERROR_NOT_FOUND && create(request, error);
    json_auto_t *wanted = operations
                              ? patch_operations(current, request->body, request->api->config->limits.document, error)
                              : (strategic ? patch_strategic : patch_merge)(current, request->body);
    return wanted && update(request, current, wanted, error);
}

static void finish_delete(Command *command, json_t *reply, const Error *error) {
    Request *request = command->context;
    json_auto_t *deleted = reply;
    json_t *status = deleted ? json_pack("{ss ss s{} ss s{so ss sO*}}", "kind", "Status", "apiVersion", "v1",
                                         "metadata", "status", "Success", "details", "name", doc_string(request->name),
                                         "kind", request->route->type->plural, "uid", doc_get(deleted, "metadata.uid"))
                             : NULL;
    request_finish(command, status, error);
}

bool handle_delete(Request *request, Error *error) {
    if (!read_dry_run(request, error) || !request_parse_body(request, error) ||
        !read_version(request->body, "preconditions.resourceVersion", &request->command.version, error))
        return false;
    if (request->body && !json_is_object(request->body) && !json_is_null(request->body))
        return error_set(error, ERROR_MALFORMED, "the options are a mapping, not %s", doc_type_name(request->body));
    const json_t *dry_run = doc_get(request->body, "dryRun");
    if (dry_run && !json_is_array(dry_run) && !json_is_null(dry_run))
        return error_invalid(error, "dryRun", "must be [\"All\"]");
    request->command.dry_run |= json_array_size(dry_run) > 0;
    const char *uid = doc_text(request->body, "preconditions.uid");
    json_auto_t *current = uid ? read_current(request, error) : NULL;
    if (uid && !(current && check_uid(current, uid, error)))
        return false;
    if (request->route->type != &experiment_type && !rights_check_document(request, error))
        return false;
    return request_submit(request, COMMAND_DELETE, NULL, finish_delete);
}

bool handle_action(Request *request, Error *error) {
    const char *key = http_header(request->http, "Idempotency-Key");
    if (key && strlen(key) > IDEMPOTENCY_KEY_BYTES)
        return error_set(error, ERROR_MALFORMED, "Idempotency-Key is longer than the limit of %d bytes",
                         IDEMPOTENCY_KEY_BYTES);
    request->command.idempotency_key = key && *key ? key : NULL;
    if (!request_refuse_dry_run(request, error) || !request_parse_body(request, error))
        return false;
    if (request->token_attempt)
        json_object_set_new(request->body, "attempt", json_integer(request->token_attempt));
    return request_submit(request, request->route->command, request->body, request_finish);
}
