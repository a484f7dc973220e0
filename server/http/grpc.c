#include "server/http/grpc.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/memory.h"
#include "base/text.h"

enum { MOST_ACCEPTED = 1024, PIECE_BYTES = 64 << 10 };

static const Micros IDLE_TIME = 600 * SECOND, ACCEPT_PAUSE = 100 * MILLISECOND;

typedef struct Peer {
    GrpcServer *server;
    int socket;           // -1 once it is closed; the peer stays until its calls are answered
    HttpExchange *tunnel; // owns the socket; NULL if we do
    char *credential;
    GrpcSession *session;
    Buffer unsent;
    size_t sent;
    LoopTimer *idle;
    TAILQ_ENTRY(Peer) link;
} Peer;

struct GrpcServer {
    GrpcHandler handler;
    Loop *loop;
    int listener;
    LoopTimer *pause;
    TAILQ_HEAD(, Peer) peers; // the one that was last heard from comes last
    size_t accepted;
    bool stopping, has_stopped;
    sem_t stopped;
};

static void hang_up(Peer *peer) {
    if (peer->socket < 0)
        return;
    GrpcServer *server = peer->server;
    loop_unwatch(server->loop, peer->socket);
    loop_cancel_timer(server->loop, &peer->idle);
    if (peer->tunnel) {
        http_close_tunnel(peer->tunnel);
    } else {
        close(peer->socket);
        server->accepted--;
    }
    peer->socket = -1;
}

// False if the connection is lost.
static bool flush(Peer *peer) {
    for (;;) {
        if (peer->sent == peer->unsent.length) {
            buffer_truncate(&peer->unsent, peer->sent = 0);
            grpc_session_send(peer->session, &peer->unsent, PIECE_BYTES);
        }
        if (!peer->unsent.length)
            return true;
        ssize_t length =
            send(peer->socket, peer->unsent.data + peer->sent, peer->unsent.length - peer->sent, MSG_NOSIGNAL);
        if (length < 0)
            return errno == EAGAIN || errno == EINTR;
        peer->sent += length;
    }
}

static void on_ready(void *argument, int socket, uint32_t events);

// Sends what it can and decides what to wait for. It may free the peer.
static void settle(Peer *peer) {
    GrpcServer *server = peer->server;
    bool owes = grpc_session_owed(peer->session);
    // Nothing is read while the client does not take its replies, which bounds what it can make us hold.
    if (peer->socket >= 0 &&
        (!flush(peer) || (server->stopping && !owes) || (!peer->unsent.length && grpc_session_is_over(peer->session)) ||
         !loop_watch(server->loop, peer->socket, peer->unsent.length ? EPOLLOUT : EPOLLIN, on_ready, peer,
                     &(Error){0})))
        hang_up(peer);
    if (peer->socket >= 0 || owes)
        return;
    TAILQ_REMOVE(&server->peers, peer, link);
    grpc_session_free(peer->session);
    buffer_free(&peer->unsent);
    free(peer->credential);
    free(peer);
}

// Clients connect again when they have another call.
static void dismiss(void *argument) {
    Peer *peer = argument;
    grpc_session_shut_down(peer->session);
    flush(peer);
    hang_up(peer);
    settle(peer);
}

static void on_ready(void *argument, int socket, uint32_t events) {
    Peer *peer = argument;
    GrpcServer *server = peer->server;
    if (!peer->unsent.length) {
        uint8_t bytes[PIECE_BYTES];
        ssize_t length = recv(socket, bytes, sizeof bytes, 0);
        if (length > 0)
            grpc_session_receive(peer->session, (Bytes){bytes, length});
        else if (!length || (errno != EAGAIN && errno != EINTR))
            hang_up(peer);
    }
    if (peer->socket >= 0)
        loop_set_timer(server->loop, &peer->idle, IDLE_TIME, dismiss, peer);
    TAILQ_REMOVE(&server->peers, peer, link);
    TAILQ_INSERT_TAIL(&server->peers, peer, link);
    settle(peer);
}

static void on_call(GrpcCall *call) {
    const Peer *peer = call->owner;
    const GrpcHandler *handler = &peer->server->handler;
    handler->handle(handler->context, call, peer->credential);
}

static void answer(void *argument) {
    GrpcCall *call = argument;
    Peer *peer = call->owner;
    grpc_session_answer(call);
    settle(peer);
}

void grpc_reply(GrpcCall *call) {
    loop_post(((Peer *)call->owner)->server->loop, answer, call);
}

static void welcome(void *argument) {
    Peer *peer = argument;
    GrpcServer *server = peer->server;
    peer->session = grpc_session_new(server->handler.message_limit, on_call, peer);
    setsockopt(peer->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    TAILQ_INSERT_TAIL(&server->peers, peer, link);
    loop_set_timer(server->loop, &peer->idle, IDLE_TIME, dismiss, peer);
    settle(peer);
}

void grpc_serve_tunnel(GrpcServer *server, HttpExchange *exchange, const char *credential) {
    Peer *peer = NEW(Peer);
    *peer = (Peer){server, http_open_tunnel(exchange), exchange, text_copy(credential)};
    buffer_add(&peer->unsent, "HTTP/1.1 200 OK\r\n\r\n");
    loop_post(server->loop, welcome, peer);
}

// Idle clients cannot shut others out.
static void make_room(GrpcServer *server) {
    Peer *oldest = server->accepted < MOST_ACCEPTED ? NULL : TAILQ_FIRST(&server->peers);
    while (oldest && (oldest->tunnel || oldest->socket < 0))
        oldest = TAILQ_NEXT(oldest, link);
    if (oldest)
        dismiss(oldest);
}

static void start_accepting(void *argument);

static void on_connection(void *argument, int listener, uint32_t events) {
    GrpcServer *server = argument;
    int socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (socket >= 0) {
        make_room(server);
        server->accepted++;
        welcome(memory_copy(&(Peer){server, socket}, sizeof(Peer)));
    } else if (errno != EAGAIN) { // such as a lack of descriptors, which would keep the listener ready
        loop_unwatch(server->loop, listener);
        loop_set_timer(server->loop, &server->pause, ACCEPT_PAUSE, start_accepting, server);
    }
}

static void start_accepting(void *argument) {
    GrpcServer *server = argument;
    if (!loop_watch(server->loop, server->listener, EPOLLIN, on_connection, server, &(Error){0}))
        loop_set_timer(server->loop, &server->pause, ACCEPT_PAUSE, start_accepting, server);
}

void grpc_serve(GrpcServer *server, Listener *listener) {
    server->listener = listener->socket;
    listener->socket = -1;
    loop_call(server->loop, start_accepting, server);
}

static void after_turn(void *argument) {
    GrpcServer *server = argument;
    if (!server->stopping || server->has_stopped || !TAILQ_EMPTY(&server->peers))
        return;
    server->has_stopped = true;
    sem_post(&server->stopped);
}

GrpcServer *grpc_new(const GrpcHandler *handler, Error *error) {
    GrpcServer *server = NEW(GrpcServer);
    *server = (GrpcServer){*handler, .listener = -1};
    TAILQ_INIT(&server->peers);
    sem_init(&server->stopped, 0, 0);
    server->loop = loop_start("grpc", after_turn, server, error);
    if (server->loop)
        return server;
    free(server);
    return NULL;
}

static void begin_stopping(void *argument) {
    GrpcServer *server = argument;
    server->stopping = true;
    loop_cancel_timer(server->loop, &server->pause);
    if (server->listener >= 0)
        loop_unwatch(server->loop, server->listener);
    file_close_indirect(&server->listener);
    for (Peer *peer = TAILQ_FIRST(&server->peers), *next; peer; peer = next) {
        next = TAILQ_NEXT(peer, link);
        grpc_session_shut_down(peer->session);
        settle(peer);
    }
}

void grpc_stop(GrpcServer *server) {
    if (!server)
        return;
    loop_post(server->loop, begin_stopping, server);
    TEMP_FAILURE_RETRY(sem_wait(&server->stopped));
}

void grpc_free(GrpcServer *server) {
    if (!server)
        return;
    loop_stop(server->loop);
    sem_destroy(&server->stopped);
    free(server);
}
