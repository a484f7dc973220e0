// From an HTTP request to its handler. Access is decided on the headers, so a stranger's body is never kept.
#include "base/text.h"
#include "server/api/routes.h"

enum { QUICK_BODY_BYTES = 8 << 10 }; // parsed on the server's thread

static void *begin(void *context, HttpExchange *exchange) {
    Request *request = NEW(Request);
    request->api = context;
    request->http = exchange;
    request->accept = http_header(exchange, "Accept") ?: "";
    routes_match(request);
    Error error;
    if (!access_check(request, &error))
        request->refusal = memory_copy(&error, sizeof error);
    if (request->refusal || !request->route || request->route->access == ACCESS_PUBLIC ||
        request->route->access == ACCESS_READER)
        http_skip_body(exchange);
    return request;
}

static void run_handler(void *argument) {
    Request *request = argument;
    Error error = {0};
    // The token may have ended while the body was on its way.
    if (!access_check_valid(request->caller, &error) || !request->route->handler(request, &error))
        reply_error(request, &error);
}

void request_queue(Request *request) {
    bool reads = text_equal(request->route->method, "GET");
    workers_run(reads ? request->api->readers : request->api->writers, run_handler, request);
}

static void reply_no_route(Request *request) {
    const char *method = http_method(request->http), *path = http_path(request->http);
    AUTO_FREE char *allowed = routes_methods(path);
    if (*allowed) {
        AUTO_FREE char *message = text_format("%.300s takes %s, not %.20s", path, allowed, method);
        http_add_header(request->http, "Allow", allowed);
        reply_refusal(request, 405, "MethodNotAllowed", message);
    } else {
        AUTO_FREE char *message = text_format("there is nothing at %.300s", path);
        reply_refusal(request, 404, "NotFound", message);
    }
}

static void handle(void *state) {
    Request *request = state;
    const Buffer *body = http_body(request->http);
    if (request->refusal) {
        reply_error(request, request->refusal);
    } else if (!request->route) {
        reply_no_route(request);
    } else if (body->overflowed) {
        Error error;
        error_fill(&error, ERROR_TOO_LARGE, "", "the body is larger than the limit of %zu bytes", body->limit);
        reply_error(request, &error);
    } else if (request->route->quick && body->length <= QUICK_BODY_BYTES) {
        run_handler(request);
    } else {
        request_queue(request);
    }
}

static void end(void *state) {
    Request *request = state;
    free(request->namespace);
    free(request->name);
    free(request->file);
    free(request->refusal);
    free(request->foreign_namespace);
    free(request->changed_fields);
    json_decref(request->body);
    json_decref(request->submitted);
    json_decref(request->config_maps);
    source_free(request->source);
    faults_free(&request->faults);
    free(request);
}

HttpHandler api_handler(const Api *api) {
    return (HttpHandler){begin, handle, end, (void *)api, api->config->limits.document.bytes};
}
