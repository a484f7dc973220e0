// Katib's gRPC service DBManager, on the commands and views of the metrics routes.
//
// Its protocol has no credentials. But gRPC clients honour `grpc_proxy`, and give a proxy its password. So we answer a
// CONNECT request as a proxy would, take the password as a token, and serve the tunnel ourselves: nothing is relayed.
#include <string.h>

#include "base/base64.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/text.h"
#include "server/api/observation_log.h"
#include "server/api/routes.h"
#include "server/runners/katib_proxy.h"

#define SERVICE "/api.v1.beta1.DBManager/"

// By ObservationMethod.
static const char *const methods[] = {SERVICE "ReportObservationLog", SERVICE "GetObservationLog",
                                      SERVICE "DeleteObservationLog", NULL};
static const Access needs[] = {ACCESS_WORKER, ACCESS_READER, ACCESS_EDITOR};

typedef struct {
    const Api *api;
    GrpcCall *grpc;
    const char *token; // NULL on the listener without tokens
    const Caller *caller;
    ObservationMethod method;
    ObservationRequest request;
    char *namespace, *key;
    json_t *points; // for a reply
    Command command;
} Call;

static GrpcStatus status_of(ErrorCode code) {
    switch (code) {
    case ERROR_MALFORMED:
    case ERROR_INVALID:
        return GRPC_INVALID_ARGUMENT;
    case ERROR_UNAUTHORIZED:
        return GRPC_UNAUTHENTICATED;
    case ERROR_FORBIDDEN:
        return GRPC_PERMISSION_DENIED;
    case ERROR_NOT_FOUND:
        return GRPC_NOT_FOUND;
    case ERROR_CONFLICT:
        return GRPC_FAILED_PRECONDITION;
    case ERROR_TOO_LARGE:
        return GRPC_RESOURCE_EXHAUSTED;
    case ERROR_NO_SPACE:
    case ERROR_UNAVAILABLE:
        return GRPC_UNAVAILABLE;
    default:
        return GRPC_INTERNAL;
    }
}

// `error` is NULL on success. Deleting what is not there succeeds, so that it can be repeated.
static void finish(Call *call, const Error *error) {
    GrpcCall *grpc = call->grpc;
    if (error && !(call->method == OBSERVATION_DELETE && error->code == ERROR_NOT_FOUND)) {
        grpc->status = status_of(error->code);
        buffer_format(&grpc->reply, "%s%s%s", error->field, *error->field ? ": " : "", error->message);
    }
    observation_request_free(&call->request);
    free(call->namespace);
    free(call->key);
    json_decref(call->points);
    free(call);
    grpc_reply(grpc);
}

static bool keep_namespace(void *context, json_t *trial, Change change, int64_t position) {
    ((Call *)context)->namespace = text_copy(doc_text(trial, "metadata.namespace"));
    return false;
}

// Requests name no namespace, and need none: no two trials have one name.
static bool find_trial(Call *call, Error *error) {
    const char *name = call->request.trial;
    if (!views_list(call->api->views, &(ViewQuery){RESOURCE_TRIAL, .name = name, .brief = true}, keep_namespace, call,
                    &(int64_t){0}, error))
        return false;
    bool allowed = !call->token || (call->namespace && (call->caller->role == ROLE_TRIAL
                                                            ? tokens_names_trial(call->token, call->namespace, name)
                                                            : caller_reaches(call->caller, call->namespace)));
    // Only a token for all namespaces learns which trials exist.
    if (!call->namespace && (!call->token || (call->caller->role != ROLE_TRIAL && !call->caller->namespaces)))
        return error_set(error, ERROR_NOT_FOUND, "there is no trial \"%.100s\"", name);
    return allowed || error_set(error, ERROR_FORBIDDEN, "the token is not for the trial \"%.100s\"", name);
}

// A connection can outlast its token.
static bool check_token(Call *call, Error *error) {
    if (!call->token)
        return true;
    const Caller *caller = call->caller = tokens_identify(call->api->tokens, call->token);
    if (caller->role == ROLE_NONE)
        return error_set(error, ERROR_UNAUTHORIZED, "the token has been revoked");
    return caller->role == ROLE_TRIAL || access_check_role(caller, needs[call->method], error);
}

static bool keep_point(void *context, json_t *point) {
    Call *call = context;
    if (observation_is_wanted(&call->request, point))
        json_array_append(call->points, point);
    return json_array_size(call->points) <= observation_most_entries(call->api->config->limits.document);
}

static bool get(Call *call, Error *error) {
    ViewStream *points = views_measurements(call->api->views, call->namespace, call->request.trial, 0, 0, error);
    if (!points)
        return false;
    call->points = json_array();
    bool ended = false, read = view_stream_read(points, keep_point, call, &ended, error);
    view_stream_free(points);
    if (!read)
        return false;
    if (!ended)
        return error_set(error, ERROR_TOO_LARGE, "there are more than the limit of %zu metric logs; ask for fewer",
                         observation_most_entries(call->api->config->limits.document));
    observation_reply_write(&call->grpc->reply, call->points);
    finish(call, NULL);
    return true;
}

static void on_done(Command *command, json_t *reply, const Error *error) {
    Call *call = command->context;
    if (reply && call->method == OBSERVATION_DELETE)
        log_write(LOG_INFO, call->request.trial, "its metric points were deleted by %s",
                  !call->token                       ? "a client without a token"
                  : call->caller->role == ROLE_TRIAL ? "itself"
                                                     : call->caller->name);
    json_decref(reply);
    finish(call, reply ? NULL : error);
}

static bool submit(Call *call, Error *error) {
    ObservationRequest *request = &call->request;
    const GrpcCall *grpc = call->grpc;
    if (!call->api->controller)
        return error_set(error, ERROR_FORBIDDEN, "no service is running on this data folder, so it can only be read");
    int64_t attempt = call->token && call->caller->role == ROLE_TRIAL ? tokens_attempt(call->token) : 0;
    request->report = request->report ?: json_object();
    if (attempt)
        json_object_set_new(request->report, "attempt", json_integer(attempt));
    if (request->is_unique && !grpc->idempotency_key)
        call->key =
            text_format("grpc-%016llx", (unsigned long long)hash_bytes(grpc->message.data, grpc->message.length));
    call->command = (Command){.kind = call->method == OBSERVATION_REPORT ? COMMAND_METRICS : COMMAND_ERASE_METRICS,
                              .resource = RESOURCE_TRIAL,
                              .namespace = call->namespace,
                              .name = request->trial,
                              .body = request->report,
                              .idempotency_key = grpc->idempotency_key ?: call->key,
                              .skips_undeclared = true,
                              .done = on_done,
                              .context = call};
    controller_submit(call->api->controller, &call->command);
    return true;
}

static void run(void *argument) {
    Call *call = argument;
    Error error;
    if (!check_token(call, &error) ||
        !observation_request_read(&call->request, call->method, call->grpc->message, call->api->config->limits.document,
                                  &error) ||
        !find_trial(call, &error) || !(call->method == OBSERVATION_GET ? get : submit)(call, &error))
        finish(call, &error);
}

static void handle(void *context, GrpcCall *grpc, const char *token) {
    const Api *api = context;
    int method = text_index(grpc->method, methods);
    if (method < 0) {
        grpc->status = GRPC_UNIMPLEMENTED;
        buffer_format(&grpc->reply, "only Katib's DBManager is served here, not %.200s", grpc->method);
        grpc_reply(grpc);
        return;
    }
    workers_run(method == OBSERVATION_GET ? api->readers : api->writers, run,
                memory_copy(&(Call){api, grpc, token, .method = method}, sizeof(Call)));
}

GrpcHandler db_manager_handler(const Api *api) {
    return (GrpcHandler){handle, (void *)api, api->config->limits.document.bytes};
}

// The password of Basic authentication, for the caller to free; or NULL.
static char *proxy_password(const Request *request) {
    const char *header = http_header(request->http, "Proxy-Authorization") ?: "";
    AUTO_BUFFER Buffer pair = {0};
    if (strncasecmp(header, "Basic ", strlen("Basic ")) != 0 || !base64_decode(header + strlen("Basic "), &pair))
        return NULL;
    const char *colon = strchr(buffer_text(&pair), ':');
    return colon ? text_copy(colon + 1) : NULL;
}

bool handle_tunnel(Request *request, Error *error) {
    AUTO_FREE char *token = proxy_password(request);
    const Caller *caller = token ? tokens_identify(request->api->tokens, token) : NULL;
    if (!caller || caller->role == ROLE_NONE || !caller_is_valid(caller)) {
        http_add_header(request->http, "Proxy-Authenticate", "Basic realm=\"trimpot\"");
        return reply_refusal(request, 407, "Unauthorized", "give a token as the proxy's password");
    }
    if (!text_starts_with(request->name, KATIB_DB_MANAGER) && !text_ends_with(request->name, KATIB_DB_PORT))
        return error_set(error, ERROR_FORBIDDEN, "this is no proxy: only Katib's DBManager is served here");
    if (http_is_tls(request->http))
        return error_set(error, ERROR_MALFORMED, "gRPC is served only on a port without TLS");
    if (!http_has_room_for_stream(request->api->http, error))
        return false;
    grpc_serve_tunnel(request->api->grpc, request->http, token);
    return true;
}
