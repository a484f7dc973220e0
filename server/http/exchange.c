// The life of one request: headers, body, suspension while it is handled, reply.
#include <string.h>

#include "base/text.h"
#include "server/http/internal.h"

// A client that is still sending may never see a reply, so a refused body is read and dropped, up to this much more.
enum { DRAINED_BYTES = 64 << 20 };

void exchange_suspend(HttpExchange *exchange) {
    if (!exchange->connection->evicted)
        TAILQ_REMOVE(&exchange->server->idle, exchange->connection, link);
    exchange->server->suspended++;
    MHD_suspend_connection(exchange->mhd);
}

void exchange_resume(HttpExchange *exchange) {
    if (!exchange->connection->evicted)
        TAILQ_INSERT_TAIL(&exchange->server->idle, exchange->connection, link);
    exchange->server->suspended--;
    MHD_resume_connection(exchange->mhd);
    exchange->daemon->due = true; // without a thread of its own, it does not notice by itself
}

static enum MHD_Result hand_over(HttpExchange *exchange) {
    if (exchange->server->stopping)
        return MHD_NO;
    exchange_suspend(exchange);
    exchange->server->handler.handle(exchange->state);
    return MHD_YES;
}

static enum MHD_Result begin(HttpExchange *exchange) {
    HttpServer *server = exchange->server;
    server->exchanges++;
    exchange->request.limit = server->handler.body_limit;
    exchange->state = server->handler.begin(server->handler.context, exchange);
    const char *declared = http_header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    size_t length = declared ? strtoull(declared, NULL, 10) : 0;
    exchange->request.overflowed = length > exchange->request.limit;
    bool refused = exchange->skip_body || exchange->request.overflowed;
    if (refused && (length > exchange->request.limit + DRAINED_BYTES || http_header(exchange, MHD_HTTP_HEADER_EXPECT)))
        return hand_over(exchange);
    return MHD_YES;
}

static enum MHD_Result receive(HttpExchange *exchange, const char *data, size_t *length) {
    if (!exchange->skip_body)
        buffer_append(&exchange->request, data, *length);
    if (exchange->request.overflowed) {
        buffer_free(&exchange->request);
        exchange->request.overflowed = true;
    }
    exchange->received += *length;
    *length = 0;
    return exchange->received <= exchange->server->handler.body_limit + DRAINED_BYTES ? MHD_YES : MHD_NO;
}

static enum MHD_Result send_reply(HttpExchange *exchange) {
    struct MHD_Response *response =
        exchange->stream.fill
            ? stream_open(exchange)
            : MHD_create_response_from_buffer(exchange->reply.length, exchange->reply.data, MHD_RESPMEM_PERSISTENT);
    if (!response)
        return MHD_NO;
    array_each (header, &exchange->headers)
        MHD_add_response_header(response, header->name, header->value);
    enum MHD_Result queued = MHD_queue_response(exchange->mhd, exchange->status, response);
    MHD_destroy_response(response);
    exchange->server->replies[exchange->status / 100]++;
    return queued;
}

enum MHD_Result exchange_step(void *context, struct MHD_Connection *mhd, const char *path, const char *method,
                              const char *version, const char *data, size_t *length, void **slot) {
    Daemon *daemon = context;
    HttpExchange *exchange = *slot;
    if (exchange ? exchange->was_tunnel : daemon->only_tunnels && !text_equal(method, MHD_HTTP_METHOD_CONNECT))
        return MHD_NO;
    if (exchange)
        return *length            ? receive(exchange, data, length)
               : exchange->status ? send_reply(exchange)
                                  : hand_over(exchange);
    *slot = exchange = NEW(HttpExchange);
    *exchange = (HttpExchange){
        .server = daemon->server,
        .mhd = mhd,
        .connection = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context,
        .method = method,
        .path = path,
        .daemon = daemon,
    };
    return begin(exchange);
}

void exchange_complete(void *context, struct MHD_Connection *mhd, void **slot, enum MHD_RequestTerminationCode why) {
    AUTO_FREE HttpExchange *exchange = TAKE(*slot);
    if (!exchange)
        return;
    if (exchange->stream.fill)
        stream_close(exchange);
    exchange->server->handler.end(exchange->state);
    exchange->server->exchanges--;
    array_each (header, &exchange->headers) {
        free(header->name);
        free(header->value);
    }
    array_free(&exchange->headers);
    buffer_free(&exchange->request);
    buffer_free(&exchange->reply);
}

const char *http_method(const HttpExchange *exchange) {
    return exchange->method;
}

const char *http_path(const HttpExchange *exchange) {
    return exchange->path;
}

bool http_is_tls(const HttpExchange *exchange) {
    return exchange->daemon->tls;
}

const char *http_header(const HttpExchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->mhd, MHD_HEADER_KIND, name);
}

const char *http_query(const HttpExchange *exchange, const char *name) {
    const char *value = NULL;
    if (!MHD_lookup_connection_value_n(exchange->mhd, MHD_GET_ARGUMENT_KIND, name, strlen(name), &value, NULL))
        return NULL;
    return value ? value : "";
}

const char *http_cookie(const HttpExchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->mhd, MHD_COOKIE_KIND, name);
}

const Buffer *http_body(const HttpExchange *exchange) {
    return &exchange->request;
}

void http_skip_body(HttpExchange *exchange) {
    exchange->skip_body = true;
}

void http_add_header(HttpExchange *exchange, const char *name, const char *value) {
    Header header = {text_copy(name), text_copy(value)};
    for (char *c = header.value; *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = ' ';
    array_push(&exchange->headers, header);
}

static void resume_task(void *exchange) {
    exchange_resume(exchange);
}

void http_reply(HttpExchange *exchange, int status, const char *type, Buffer *body) {
    http_add_header(exchange, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    exchange->status = status;
    exchange->reply = *body;
    *body = (Buffer){0};
    loop_post(exchange->server->loop, resume_task, exchange);
}

// libmicrohttpd leaves a suspended connection's socket alone.
int http_open_tunnel(HttpExchange *exchange) {
    exchange->was_tunnel = true;
    exchange->server->stream_count++;
    return exchange->connection->socket;
}

void http_close_tunnel(HttpExchange *exchange) {
    exchange->server->stream_count--;
    loop_post(exchange->server->loop, resume_task, exchange);
}
