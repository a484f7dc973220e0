// Replies: documents, streams, and errors as Kubernetes Status objects.
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/text.h"
#include "server/api/routes.h"

enum { MOST_WARNINGS = 20, WARNING_BYTES = 1000 }; // clients limit headers
enum { USUAL_REPLY_BYTES = 2048 };

static const struct {
    int code;
    const char *reason;
} statuses[] = {
    [ERROR_NONE] = {500, "InternalError"},
    [ERROR_MALFORMED] = {400, "BadRequest"},
    [ERROR_INVALID] = {422, "Invalid"},
    [ERROR_UNAUTHORIZED] = {401, "Unauthorized"},
    [ERROR_FORBIDDEN] = {403, "Forbidden"},
    [ERROR_NOT_FOUND] = {404, "NotFound"},
    [ERROR_EXISTS] = {409, "AlreadyExists"},
    [ERROR_CONFLICT] = {409, "Conflict"},
    [ERROR_EXPIRED] = {410, "Expired"},
    [ERROR_TOO_LARGE] = {413, "RequestEntityTooLarge"},
    [ERROR_NO_SPACE] = {507, "InsufficientStorage"},
    [ERROR_UNAVAILABLE] = {503, "ServiceUnavailable"},
    [ERROR_SYSTEM] = {500, "InternalError"},
};

static void describe(Buffer *out, const char *field, const char *message, int line) {
    if (line)
        buffer_format(out, "line %d: ", line);
    buffer_format(out, "%s%s%s", field, *field ? ": " : "", message);
}

static int line_of(const Request *request, const Fault *fault) {
    return request->body_is_yaml ? fault->line : 0;
}

static void add_warnings(Request *request) {
    size_t sent = 0;
    array_each (fault, &request->faults.list) {
        if (!fault->warning || sent++ >= MOST_WARNINGS)
            continue;
        AUTO_BUFFER Buffer text = {0};
        describe(&text, fault->field, fault->message, line_of(request, fault));
        json_auto_t *cut = doc_string_of(text.data, text.length < WARNING_BYTES ? text.length : WARNING_BYTES);
        AUTO_FREE char *quoted = doc_to_json(cut), *header = text_format("299 - %s", quoted);
        http_add_header(request->http, "Warning", header);
    }
}

// Only a GET can put a reply on a browser's screen, or into another site's page.
static void add_headers(Request *request) {
    add_warnings(request);
    if (!text_equal(http_method(request->http), "GET"))
        return;
    bool is_page = request->route && request->route->handler == handle_asset;
    http_add_header(request->http, "X-Content-Type-Options", "nosniff");
    http_add_header(request->http, "Cross-Origin-Resource-Policy", "same-origin");
    http_add_header(request->http, "Cache-Control", is_page ? "no-cache" : "no-store");
    http_add_header(request->http, "Content-Security-Policy",
                    is_page ? "default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
                              "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
                            : "default-src 'none'; frame-ancestors 'none'; sandbox");
}

bool reply_document(Request *request, int status, const json_t *document) {
    bool as_yaml = status < 300 && request_accepts(request, "application/yaml");
    Buffer body = {0};
    buffer_reserve(&body, USUAL_REPLY_BYTES);
    if (as_yaml) {
        doc_write_yaml(&body, document);
    } else {
        doc_write_json(&body, document, 0);
        buffer_add_char(&body, '\n');
    }
    add_headers(request);
    http_reply(request->http, status, as_yaml ? "application/yaml" : JSON_TYPE, &body);
    return true;
}

bool reply_result(Request *request, json_t *result) {
    json_auto_t *taken = result;
    return taken && reply_document(request, 200, taken);
}

bool reply_bytes(Request *request, const char *type, Buffer *body) {
    add_headers(request);
    http_reply(request->http, 200, type, body);
    return true;
}

typedef struct {
    HttpStream stream;
    const Caller *caller;
} GuardedStream;

static HttpNext fill_while_valid(void *source, Buffer *out) {
    const GuardedStream *guarded = source;
    const Caller *caller = guarded->caller;
    if (!caller_is_valid(caller))
        return (HttpNext){.end = true, .failed = !guarded->stream.endless};
    HttpNext next = guarded->stream.fill(guarded->stream.source, out);
    if (caller->expires)
        next.latest = MIN(next.latest, MAX(caller->expires - clock_now(), 0));
    return next;
}

static void release_guarded(void *source) {
    AUTO_FREE GuardedStream *guarded = source;
    guarded->stream.release(guarded->stream.source);
}

bool reply_stream(Request *request, const char *type, Buffer *start, HttpStream stream) {
    stream.source = memory_copy(&(GuardedStream){stream, request->caller}, sizeof(GuardedStream));
    stream.fill = fill_while_valid;
    stream.release = release_guarded;
    add_headers(request);
    http_add_header(request->http, "X-Accel-Buffering", "no"); // for nginx
    http_stream(request->http, type, start, stream);
    return true;
}

void reply_as_download(Request *request, const char *name) {
    AUTO_BUFFER Buffer header = {0};
    buffer_add(&header, "attachment; filename*=UTF-8''");
    for (; *name; name++)
        buffer_format(&header, strchr("abcdefghijklmnopqrstuvwxyz0123456789-_.", *name) ? "%c" : "%%%02X",
                      (unsigned char)*name);
    http_add_header(request->http, "Content-Disposition", header.data);
}

static json_t *make_status(int code, const char *reason, const char *message) {
    return json_pack("{ss ss s{} ss so ss si}", "kind", "Status", "apiVersion", "v1", "metadata", "status", "Failure",
                     "message", doc_string(message), "reason", reason, "code", code);
}

json_t *status_document(const Error *error) {
    AUTO_BUFFER Buffer message = {0};
    describe(&message, error->field, error->message, error->line);
    return make_status(statuses[error->code].code, statuses[error->code].reason, buffer_text(&message));
}

static json_t *make_cause(const char *field, const char *message, int line) {
    return json_pack("{ss so so so*}", "reason", "FieldValueInvalid", "field", doc_string(field), "message",
                     doc_string(message), "line", line ? json_integer(line) : NULL);
}

json_t *request_causes(const Request *request, bool warnings) {
    json_t *causes = json_array();
    array_each (fault, &request->faults.list)
        if (fault->warning == warnings)
            json_array_append_new(causes, make_cause(fault->field, fault->message, line_of(request, fault)));
    return causes;
}

// Many clients show nothing of an error but its message.
static json_t *describe_all(const json_t *causes, size_t count) {
    AUTO_BUFFER Buffer message = {0};
    size_t i;
    json_t *cause;
    json_array_foreach (causes, i, cause) {
        buffer_add(&message, i ? "; " : "");
        describe(&message, doc_text(cause, "field"), doc_text(cause, "message"), doc_integer(cause, "line", 0));
    }
    if (count > i)
        buffer_format(&message, "; and %zu more", count - i);
    return json_string(buffer_text(&message));
}

void reply_error(Request *request, const Error *error) {
    json_auto_t *status = status_document(error), *causes = request_causes(request, false);
    if (request->faults.errors)
        json_object_set_new(status, "message", describe_all(causes, request->faults.errors));
    else if (*error->field || error->line || error->code == ERROR_INVALID)
        json_array_append_new(causes, make_cause(error->field, error->message, error->line));
    if (json_array_size(causes)) {
        const ResourceType *type = request->route ? request->route->type : NULL;
        const char *name = request->name ?: doc_text(request->body, "metadata.name");
        json_object_set_new(
            status, "details",
            json_pack("{ss* so* sO}", "kind", type ? type->kind : NULL, "name", doc_string(name), "causes", causes));
    }
    if (error->code == ERROR_UNAUTHORIZED)
        http_add_header(request->http, "WWW-Authenticate", "Bearer");
    if (error->code == ERROR_UNAVAILABLE)
        http_add_header(request->http, "Retry-After", "1");
    log_write(statuses[error->code].code == 500 ? LOG_ERROR : LOG_DEBUG, NULL, "%s %s: %s", http_method(request->http),
              request->route ? request->route->path : "(no route)", error->message);
    reply_document(request, statuses[error->code].code, status);
}

bool reply_refusal(Request *request, int status, const char *reason, const char *message) {
    json_auto_t *document = make_status(status, reason, message);
    return reply_document(request, status, document);
}
