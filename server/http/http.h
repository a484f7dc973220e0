// An HTTP server on libmicrohttpd. One thread serves every connection and never blocks: a request is suspended from
// its handler's call until its reply, which any thread may give, and streamed bodies are made by worker threads.
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "server/http/listener.h"

typedef struct HttpServer HttpServer;
typedef struct HttpExchange HttpExchange; // one request and its reply

// All three run on the server's thread, and must not block.
typedef struct {
    // The headers have arrived. Returns the request's state, and may call http_skip_body.
    void *(*begin)(void *context, HttpExchange *exchange);
    // The body has arrived too. Must lead to exactly one http_reply, http_stream or http_open_tunnel.
    void (*handle)(void *state);
    // The reply is sent or the client is gone, perhaps before `handle` was called.
    void (*end)(void *state);
    void *context;
    size_t body_limit;
} HttpHandler;

HttpServer *http_new(const HttpHandler *handler, Error *error);
// Takes the listener's socket. `identity` is NULL for plain HTTP; otherwise it must outlive the server.
bool http_serve(HttpServer *server, Listener *listener, const TlsIdentity *identity, Error *error);
// The same in plain HTTP, for a port that closes on any request but CONNECT.
bool http_serve_tunnels(HttpServer *server, Listener *listener, Error *error);
// Waits for the replies that handlers owe, ends streams, closes all connections and frees the server.
void http_stop(HttpServer *server);

typedef struct {
    int64_t connections, streams;
    int64_t replies[6]; // since the start, by the first digit of the status
} HttpFigures;
// From any thread.
HttpFigures http_figures(HttpServer *server);

// Until it replies, whoever handles a request may call these from any one thread. Results are borrowed.
const char *http_method(const HttpExchange *exchange);
const char *http_path(const HttpExchange *exchange); // decoded
bool http_is_tls(const HttpExchange *exchange);
// Each is NULL if absent.
const char *http_header(const HttpExchange *exchange, const char *name);
const char *http_query(const HttpExchange *exchange, const char *name);
const char *http_cookie(const HttpExchange *exchange, const char *name);
// Has `overflowed` set, and no content, if the body is past the limit.
const Buffer *http_body(const HttpExchange *exchange);
void http_skip_body(HttpExchange *exchange);

// Control characters in `value` become spaces.
void http_add_header(HttpExchange *exchange, const char *name, const char *value);
// Takes the content of `body`. The exchange and the request's state may be gone by the time that this returns.
void http_reply(HttpExchange *exchange, int status, const char *type, Buffer *body);

// When a stream is asked for more, counted from when the client has taken what there was: at `latest`, or after an
// http_signal, but then not before `soonest`. All zeros is at once.
typedef struct {
    Micros soonest, latest;
    bool end, failed; // failing closes the connection, so that the client knows that the body is not whole
} HttpNext;

enum { HTTP_PIECE_BYTES = 256 << 10 }; // about what one call of `fill` should add at most

typedef struct {
    HttpNext (*fill)(void *source, Buffer *out); // on a worker thread, so it may block
    void (*release)(void *source);               // on the server's thread
    void *source;
    int64_t length; // 0 if unknown
    bool endless;   // stopping the server ends the body, where otherwise it fails
} HttpStream;

// Replies 200, with the content of `start`, which it takes, and then what the stream gives. As for http_reply.
void http_stream(HttpExchange *exchange, const char *type, Buffer *start, HttpStream stream);
// From any thread. Fails as unavailable once streams hold half of the connections. Ask before starting a stream
// that lasts, since those are never evicted.
bool http_has_room_for_stream(const HttpServer *server, Error *error);
// In place of a reply to a CONNECT request without TLS: lends the connection's socket, which does not block, until
// http_close_tunnel. A tunnel counts as a stream, and http_stop waits for it. Both from any thread.
int http_open_tunnel(HttpExchange *exchange);
void http_close_tunnel(HttpExchange *exchange);
// From any thread: streams may have more.
void http_signal(HttpServer *server);
