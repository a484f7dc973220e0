// What the files of the server share. Unless it is atomic, all of it belongs to the server's thread, except that a
// suspended exchange is lent to its handler, and a filling stream's body to a worker.
#pragma once

#include <microhttpd.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/memory.h"
#include "base/workers.h"
#include "server/http/http.h"

typedef struct {
    HttpServer *server;
    struct MHD_Daemon *mhd;
    int listener;
    LoopTimer *timer, *pause;
    bool starved; // the last connection could not be accepted
    bool tls, only_tunnels;
    bool due; // libmicrohttpd has work, which it does at the end of the loop's turn
} Daemon;

typedef struct Connection {
    int socket;
    bool evicted;
    TAILQ_ENTRY(Connection) link; // in `idle`, unless it is suspended or evicted
} Connection;

struct HttpServer {
    HttpHandler handler;
    Loop *loop;
    Workers *fillers;
    ARRAY(Daemon *) daemons;
    TAILQ_HEAD(, Connection) idle; // those that wait for their client, longest first
    LIST_HEAD(, HttpExchange) streams;
    size_t connection_limit, evicted, exchanges, suspended;
    bool stopping;
    LoopTimer *grace;
    sem_t stopped;
    _Atomic int64_t connection_count, stream_count, replies[6];
};

typedef struct {
    char *name, *value;
} Header;

struct HttpExchange {
    HttpServer *server;
    Daemon *daemon;
    struct MHD_Connection *mhd;
    Connection *connection;
    void *state;
    const char *method, *path;
    bool skip_body, was_tunnel;
    Buffer request;
    size_t received;

    int status; // 0 until there is a reply
    ARRAY(Header) headers;
    Buffer reply;

    HttpStream stream;
    HttpNext next;
    size_t sent; // of `reply`
    bool waiting, signalled;
    Micros asked, filled;
    LoopTimer *timer;
    LIST_ENTRY(HttpExchange) link;
};

void exchange_suspend(HttpExchange *exchange);
void exchange_resume(HttpExchange *exchange);
// libmicrohttpd's callbacks, whose first argument is a Daemon.
enum MHD_Result exchange_step(void *context, struct MHD_Connection *mhd, const char *path, const char *method,
                              const char *version, const char *data, size_t *length, void **slot);
void exchange_complete(void *context, struct MHD_Connection *mhd, void **slot, enum MHD_RequestTerminationCode why);

struct MHD_Response *stream_open(HttpExchange *exchange);
void stream_close(HttpExchange *exchange);
void streams_stop(HttpServer *server);
