// Streamed replies. A stream is asked for more only when its client has taken all that there was, so a stalled client
// costs one piece of memory and no work. Between pieces the connection is suspended, and watched for a hang-up.
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "server/http/internal.h"

enum {
    BLOCK_BYTES = 16 << 10,
    // A signalled stream rests this many times as long as its last piece took, queueing included, so that many or
    // costly streams slow each other down and not the rest of the process.
    REST_FACTOR = 4,
};

static void stop_waiting(HttpExchange *exchange) {
    if (exchange->waiting)
        loop_unwatch(exchange->server->loop, exchange->connection->socket);
    loop_cancel_timer(exchange->server->loop, &exchange->timer);
    exchange->waiting = false;
}

static void after_fill(void *argument) {
    HttpExchange *exchange = argument;
    exchange->filled = clock_steady();
    exchange_resume(exchange);
}

static void fill(void *argument) {
    HttpExchange *exchange = argument;
    exchange->next = exchange->stream.fill(exchange->stream.source, &exchange->reply);
    loop_post(exchange->server->loop, after_fill, exchange);
}

static void ask_for_more(void *argument) {
    HttpExchange *exchange = argument;
    stop_waiting(exchange);
    exchange->signalled = false;
    exchange->asked = clock_steady();
    workers_run(exchange->server->fillers, fill, exchange);
}

static void set_timer(HttpExchange *exchange) {
    Micros rest = MAX(exchange->next.soonest, REST_FACTOR * (exchange->filled - exchange->asked));
    Micros pause = exchange->signalled ? MIN(rest, exchange->next.latest) : exchange->next.latest;
    loop_set_timer(exchange->server->loop, &exchange->timer, exchange->filled + pause - clock_steady(), ask_for_more,
                   exchange);
}

static void on_hang_up(void *argument, int descriptor, uint32_t events) {
    HttpExchange *exchange = argument;
    stop_waiting(exchange);
    exchange->next.failed = true;
    exchange_resume(exchange);
}

static void wait_for_more(HttpExchange *exchange) {
    buffer_free(&exchange->reply);
    exchange->sent = 0;
    exchange_suspend(exchange);
    exchange->waiting = exchange->next.latest && loop_watch(exchange->server->loop, exchange->connection->socket,
                                                            EPOLLRDHUP, on_hang_up, exchange, &(Error){0});
    set_timer(exchange);
}

static ssize_t read_block(void *argument, uint64_t position, char *block, size_t room) {
    HttpExchange *exchange = argument;
    size_t length = MIN(room, exchange->reply.length - exchange->sent);
    if (length) {
        memcpy(block, exchange->reply.data + exchange->sent, length);
        exchange->sent += length;
        return length;
    }
    if (exchange->next.failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    if (exchange->next.end || (exchange->server->stopping && exchange->stream.endless))
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (exchange->server->stopping)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    wait_for_more(exchange);
    return 0;
}

struct MHD_Response *stream_open(HttpExchange *exchange) {
    LIST_INSERT_HEAD(&exchange->server->streams, exchange, link);
    exchange->server->stream_count++;
    uint64_t length = exchange->stream.length ? (uint64_t)exchange->stream.length : MHD_SIZE_UNKNOWN;
    return MHD_create_response_from_callback(length, BLOCK_BYTES, read_block, exchange, NULL);
}

void stream_close(HttpExchange *exchange) {
    if (exchange->link.le_prev) { // it was opened
        LIST_REMOVE(exchange, link);
        exchange->server->stream_count--;
    }
    exchange->stream.release(exchange->stream.source);
}

void streams_stop(HttpServer *server) {
    for (HttpExchange *exchange = LIST_FIRST(&server->streams); exchange; exchange = LIST_NEXT(exchange, link))
        if (exchange->timer) {
            stop_waiting(exchange);
            exchange_resume(exchange);
        }
}

void http_stream(HttpExchange *exchange, const char *type, Buffer *start, HttpStream stream) {
    exchange->stream = stream;
    http_reply(exchange, MHD_HTTP_OK, type, start);
}

bool http_has_room_for_stream(const HttpServer *server, Error *error) {
    size_t limit = server->connection_limit / 2;
    return (size_t)server->stream_count < limit ||
           error_set(error, ERROR_UNAVAILABLE, "the limit of %zu open streams is reached; close some", limit);
}

static void signal_streams(void *argument) {
    HttpServer *server = argument;
    for (HttpExchange *exchange = LIST_FIRST(&server->streams); exchange; exchange = LIST_NEXT(exchange, link)) {
        bool sooner = !exchange->signalled && exchange->timer;
        exchange->signalled = true;
        if (sooner)
            set_timer(exchange);
    }
}

void http_signal(HttpServer *server) {
    if (server->stream_count)
        loop_post(server->loop, signal_streams, server);
}
