// A server of unary gRPC calls over plain HTTP/2. One thread serves every connection and never blocks. Connections
// come through a CONNECT request to the HTTP server, or straight from a listener.
#pragma once

#include "server/http/grpc_session.h"
#include "server/http/http.h"

typedef struct GrpcServer GrpcServer;

typedef struct {
    // On the server's thread; must not block, and must lead to exactly one grpc_reply. `credential` is the tunnel's,
    // or NULL for a listener's connection, and lasts as long as the call.
    void (*handle)(void *context, GrpcCall *call, const char *credential);
    void *context;
    size_t message_limit;
} GrpcHandler;

GrpcServer *grpc_new(const GrpcHandler *handler, Error *error);
// Takes the listener's socket. At most once.
void grpc_serve(GrpcServer *server, Listener *listener);
// From any thread. Replies to the CONNECT request, and serves its connection from then on.
void grpc_serve_tunnel(GrpcServer *server, HttpExchange *exchange, const char *credential);
// From any thread, once the call's answer is filled in. The call may be gone by the time that this returns.
void grpc_reply(GrpcCall *call);

// Waits for the replies that handlers owe, and closes all connections, later tunnels too. Before http_stop.
void grpc_stop(GrpcServer *server);
// After http_stop. Both take NULL.
void grpc_free(GrpcServer *server);
