// Runs libmicrohttpd's daemons, one for each listener, from one event loop, and keeps room for new connections.
#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "server/http/internal.h"

enum {
    MOST_CONNECTIONS = 16384,
    IDLE_SECONDS = 600, // workers keep a connection between reports; under pressure, eviction comes sooner
    FILLER_THREADS = 4,
    ACCEPT_PAUSE = 50 * MILLISECOND,
    STOP_GRACE = SECOND, // for clients to take their replies
};

static int daemon_descriptor(const Daemon *daemon) {
    return MHD_get_daemon_info(daemon->mhd, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
}

static void mark_due(void *daemon) {
    ((Daemon *)daemon)->due = true;
}

static void on_daemon_ready(void *daemon, int descriptor, uint32_t events) {
    mark_due(daemon);
}

static void run_daemon(Daemon *daemon) {
    daemon->due = false;
    MHD_run(daemon->mhd);
    MHD_UNSIGNED_LONG_LONG milliseconds;
    if (MHD_get_timeout(daemon->mhd, &milliseconds) == MHD_YES)
        loop_set_timer(daemon->server->loop, &daemon->timer, milliseconds * MILLISECOND, mark_due, daemon);
}

// Idle and slow clients cannot shut others out: near the limit, the one that has waited longest is dropped.
static void make_room(HttpServer *server) {
    Connection *oldest = TAILQ_FIRST(&server->idle);
    if (!oldest || server->connection_count - server->evicted < server->connection_limit * 7 / 8)
        return;
    TAILQ_REMOVE(&server->idle, oldest, link);
    oldest->evicted = true;
    server->evicted++;
    shutdown(oldest->socket, SHUT_RDWR);
}

static void accept_connections(void *argument, int listener, uint32_t events);

static void resume_accepting(void *argument) {
    Daemon *daemon = argument;
    Loop *loop = daemon->server->loop;
    if (!loop_watch(loop, daemon->listener, EPOLLIN, accept_connections, daemon, &(Error){0}))
        loop_set_timer(loop, &daemon->pause, ACCEPT_PAUSE, resume_accepting, daemon);
}

// libmicrohttpd could accept by itself, but once out of descriptors it waits for a connection to close, and there may
// be none.
static void accept_connections(void *argument, int listener, uint32_t events) {
    Daemon *daemon = argument;
    HttpServer *server = daemon->server;
    mark_due(daemon);
    while ((size_t)server->connection_count < server->connection_limit) {
        struct sockaddr_storage address;
        socklen_t length = sizeof address;
        int socket = accept4(listener, (struct sockaddr *)&address, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket < 0 && errno != EMFILE && errno != ENFILE && errno != ENOBUFS && errno != ENOMEM)
            return;
        if (socket < 0 && !daemon->starved)
            log_write(LOG_WARNING, NULL, "cannot accept connections for now: %m");
        if ((daemon->starved = socket < 0))
            break;
        MHD_add_connection(daemon->mhd, socket, (struct sockaddr *)&address, length);
    }
    loop_unwatch(server->loop, listener);
    loop_set_timer(server->loop, &daemon->pause, ACCEPT_PAUSE, resume_accepting, daemon);
}

static void on_connection(void *context, struct MHD_Connection *mhd, void **slot,
                          enum MHD_ConnectionNotificationCode event) {
    HttpServer *server = context;
    Connection *connection = *slot;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        make_room(server);
        *slot = connection = NEW(Connection);
        connection->socket = MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        TAILQ_INSERT_TAIL(&server->idle, connection, link);
        server->connection_count++;
        return;
    }
    if (connection->evicted)
        server->evicted--;
    else
        TAILQ_REMOVE(&server->idle, connection, link);
    server->connection_count--;
    free(connection);
}

// An encoded NUL would cut a name short, and so name something else.
static size_t unescape(void *context, struct MHD_Connection *mhd, char *text) {
    return strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

typedef struct {
    HttpServer *server;
    int socket;
    const TlsIdentity *identity;
    Error *error;
    bool only_tunnels, ok;
} Opening;

static void open_daemon(void *argument) {
    Opening *opening = argument;
    HttpServer *server = opening->server;
    const TlsIdentity *identity = opening->identity;
    Daemon *daemon = memory_copy(
        &(Daemon){server, .listener = opening->socket, .tls = identity != NULL, .only_tunnels = opening->only_tunnels},
        sizeof *daemon);
    struct MHD_OptionItem tls_options[] = {
        {identity ? MHD_OPTION_HTTPS_MEM_CERT : MHD_OPTION_END, 0, identity ? identity->certificate : NULL},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, identity ? identity->key : NULL},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END}};
    daemon->mhd = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME | (identity ? MHD_USE_TLS : 0), 0, NULL,
        NULL, exchange_step, daemon, MHD_OPTION_CONNECTION_LIMIT, (unsigned)server->connection_limit,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_NOTIFY_COMPLETED, exchange_complete, daemon,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, server, MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
        MHD_OPTION_ARRAY, tls_options, MHD_OPTION_END);
    if (!daemon->mhd) {
        close(daemon->listener);
        free(daemon);
        error_fill(opening->error, ERROR_SYSTEM, "", "cannot start the HTTP server");
        return;
    }
    array_push(&server->daemons, daemon);
    opening->ok = loop_watch(server->loop, daemon_descriptor(daemon), EPOLLIN, on_daemon_ready, daemon, opening->error);
    resume_accepting(daemon);
}

static bool serve(Opening opening, Listener *listener) {
    listener->socket = -1;
    loop_call(opening.server->loop, open_daemon, &opening);
    return opening.ok;
}

bool http_serve(HttpServer *server, Listener *listener, const TlsIdentity *identity, Error *error) {
    return serve((Opening){server, listener->socket, identity, error}, listener);
}

bool http_serve_tunnels(HttpServer *server, Listener *listener, Error *error) {
    return serve((Opening){server, listener->socket, NULL, error, .only_tunnels = true}, listener);
}

// libmicrohttpd panics if it is stopped with a suspended connection.
static void finish_stopping(void *argument) {
    HttpServer *server = argument;
    if (!server->stopping || server->suspended || (server->exchanges && server->grace))
        return;
    array_each (daemon, &server->daemons) {
        loop_unwatch(server->loop, daemon_descriptor(*daemon));
        loop_cancel_timer(server->loop, &(*daemon)->timer);
        loop_cancel_timer(server->loop, &(*daemon)->pause);
        loop_unwatch(server->loop, (*daemon)->listener);
        close((*daemon)->listener);
        MHD_stop_daemon((*daemon)->mhd);
        free(*daemon);
    }
    array_free(&server->daemons);
    sem_post(&server->stopped);
}

static void after_turn(void *argument) {
    HttpServer *server = argument;
    array_each (daemon, &server->daemons)
        if ((*daemon)->due)
            run_daemon(*daemon);
    finish_stopping(server);
}

static void begin_stopping(void *argument) {
    HttpServer *server = argument;
    server->stopping = true;
    loop_set_timer(server->loop, &server->grace, STOP_GRACE, finish_stopping, server);
    streams_stop(server);
}

HttpServer *http_new(const HttpHandler *handler, Error *error) {
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    HttpServer *server = NEW(HttpServer);
    server->handler = *handler;
    server->connection_limit = MIN(descriptors.rlim_cur / 2, MOST_CONNECTIONS);
    TAILQ_INIT(&server->idle);
    sem_init(&server->stopped, 0, 0);
    server->loop = loop_start("http", after_turn, server, error);
    if (!server->loop) {
        free(server);
        return NULL;
    }
    server->fillers = workers_new("http-stream", FILLER_THREADS);
    return server;
}

void http_stop(HttpServer *server) {
    if (!server)
        return;
    loop_post(server->loop, begin_stopping, server);
    TEMP_FAILURE_RETRY(sem_wait(&server->stopped));
    workers_free(server->fillers);
    loop_stop(server->loop);
    sem_destroy(&server->stopped);
    free(server);
}

HttpFigures http_figures(HttpServer *server) {
    HttpFigures figures = {server->connection_count, server->stream_count};
    for (size_t i = 0; i < COUNT_OF(figures.replies); i++)
        figures.replies[i] = server->replies[i];
    return figures;
}
