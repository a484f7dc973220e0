// Reading a request's query and body.
#include "server/api/request.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "server/api/envelope.h"
#include "server/api/routes.h"

const char *query_text(const Request *request, const char *name) {
    const char *text = http_query(request->http, name);
    return text && *text ? text : NULL;
}

bool query_flag(const Request *request, const char *name, bool *value, Error *error) {
    const char *text = query_text(request, name);
    if (!text)
        return true;
    *value = strcasecmp(text, "true") == 0 || text_equal(text, "1");
    return *value || strcasecmp(text, "false") == 0 || text_equal(text, "0") ||
           error_set(error, ERROR_MALFORMED, "%s must be true or false, not \"%.100s\"", name, text);
}

bool query_count(const Request *request, const char *name, int64_t most, int64_t *value, Error *error) {
    const char *text = query_text(request, name);
    return !text || (number_parse_integer(text, value) && *value >= 0 && *value <= most) ||
           error_set(error, ERROR_MALFORMED, "%s must be a whole number from 0 to %" PRId64 ", not \"%.100s\"", name,
                     most, text);
}

bool query_choice(const Request *request, const char *name, const char *const *choices, int *value, Error *error) {
    const char *text = query_text(request, name);
    if (!text || (*value = text_index(text, choices)) >= 0)
        return true;
    AUTO_FREE char *known = text_join(choices, " or ");
    return error_set(error, ERROR_MALFORMED, "%s must be %s, not \"%.100s\"", name, known, text);
}

bool request_refuse_dry_run(const Request *request, Error *error) {
    return !query_text(request, "dryRun") ||
           error_set(error, ERROR_MALFORMED, "dryRun works only for create, replace, patch and delete of manifests");
}

bool request_accepts(const Request *request, const char *part) {
    return strstr(request->accept, part) != NULL;
}

bool request_sends(const Request *request, const char *type) {
    const char *sent = http_header(request->http, "Content-Type") ?: "";
    return strcspn(sent, "; ") == strlen(type) && strncasecmp(sent, type, strlen(type)) == 0;
}

// Takes the document, which may be NULL.
static json_t *list_of(json_t *document) {
    return document ? json_pack("[o]", document) : NULL;
}

static json_t *parse_all(Request *request, bool keep_source, Error *error) {
    const Buffer *text = http_body(request->http);
    DocLimits limits = request->api->config->limits.document;
    if (request_sends(request, "application/vnd.kubernetes.protobuf"))
        return list_of(envelope_read((Bytes){(const uint8_t *)text->data, text->length}, limits, error));
    request->body_is_yaml = strcasestr(http_header(request->http, "Content-Type") ?: "", "yaml") != NULL;
    if (!request->body_is_yaml) {
        json_t *document = doc_parse_json(text->data, text->length, limits, error);
        if (!document && strstr(text->data, "apiVersion:"))
            error_fill(error, ERROR_MALFORMED, "",
                       "the body is not JSON; for YAML, send Content-Type: application/yaml");
        if (!document || !keep_source)
            return list_of(document);
        json_decref(document);
    }
    return doc_parse_all(text->data, text->length, limits, &request->source, error);
}

static bool parse(Request *request, bool keep_source, Error *error) {
    json_auto_t *documents = parse_all(request, keep_source, error);
    if (json_array_size(documents) > 1)
        return error_set(error, ERROR_MALFORMED, "the body has %zu documents; send each in a request of its own",
                         json_array_size(documents));
    request->body = json_incref(json_array_get(documents, 0));
    return documents != NULL;
}

json_t *request_parse_documents(Request *request, Error *error) {
    return http_body(request->http)->length ? parse_all(request, true, error) : json_array();
}

bool request_parse_body(Request *request, Error *error) {
    return request->body || !http_body(request->http)->length || parse(request, false, error);
}

bool request_parse_manifest(Request *request, Error *error) {
    if (!request->body && http_body(request->http)->length && !parse(request, true, error))
        return false;
    return request->body || error_set(error, ERROR_MALFORMED, "the request has no body");
}

bool request_submit(Request *request, CommandKind kind, const json_t *body,
                    void (*done)(Command *command, json_t *reply, const Error *error)) {
    Command *command = &request->command;
    command->kind = kind;
    command->resource = request->route->type->stored_as;
    command->caller = request->caller;
    command->namespace = request->namespace;
    command->name = request->name;
    command->body = (json_t *)body;
    command->done = done;
    command->context = request;
    controller_submit(request->api->controller, command);
    return true;
}

// Who changed what. A worker's asks and reports are too many, and its attempts name it.
static void log_change(const Request *request) {
    const Route *route = request->route;
    if (access_least_role(route->access) < ROLE_EDITOR || request->command.dry_run)
        return;
    log_write(LOG_INFO, NULL, "%s: %s %s %s/%s%s%s", request->caller->name, route->verb, route->type->kind,
              request->namespace, request->name, request->changed_fields ? ": " : "", request->changed_fields ?: "");
}

// The controller leaves out an experiment's lists of trials, which take as long to read as they are.
static void reply_with_trial_lists(void *argument) {
    Request *request = argument;
    Error error;
    if (!views_add_trial_lists(request->api->views, request->submitted, &error))
        log_write(LOG_ERROR, request->name, "%s", error.message); // the change is made, so it is still a success
    reply_document(request, 200, request->submitted);
}

void request_finish(Command *command, json_t *reply, const Error *error) {
    Request *request = command->context;
    json_auto_t *outcome = reply;
    // The controller may share it, and ThreadSanitizer cannot follow jansson's reference counts to another thread.
    json_decref(TAKE(request->submitted));
    if (outcome)
        log_change(request);
    if (!outcome) {
        reply_error(request, error);
    } else if (text_equal(doc_text(outcome, "kind"), "Experiment") && doc_get(outcome, "status.trials")) {
        request->submitted = json_deep_copy(outcome);
        workers_run(request->api->writers, reply_with_trial_lists, request);
    } else {
        reply_document(request, command->kind == COMMAND_CREATE ? 201 : 200, outcome);
    }
}
