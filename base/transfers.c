#include "base/transfers.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/buffer.h"
#include "base/memory.h"

struct Transfers {
    Loop *loop;
    CURLM *multi;
    LoopTimer *timer;
};

typedef struct {
    TransferDone *done;
    void *argument;
} Completion;

static Completion detach(Transfers *transfers, CURL *request) {
    AUTO_FREE char *completion = NULL;
    curl_easy_getinfo(request, CURLINFO_PRIVATE, &completion);
    curl_multi_remove_handle(transfers->multi, request);
    return *(Completion *)completion;
}

static void act(Transfers *transfers, curl_socket_t socket, int events) {
    int count;
    curl_multi_socket_action(transfers->multi, socket, events, &count);
    for (CURLMsg *message; (message = curl_multi_info_read(transfers->multi, &count));) {
        CURL *request = message->easy_handle;
        CURLcode result = message->data.result;
        Completion completion = detach(transfers, request);
        completion.done(completion.argument, request, result);
    }
}

static void on_socket(void *transfers, int socket, uint32_t events) {
    act(transfers, socket,
        (events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) | (events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
            (events & EPOLLERR ? CURL_CSELECT_ERR : 0));
}

static void on_timer(void *transfers) {
    act(transfers, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *request, curl_socket_t socket, int what, void *argument, void *unused) {
    Transfers *transfers = argument;
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0) | (what & CURL_POLL_OUT ? EPOLLOUT : 0);
    // A socket that cannot be watched makes its request time out, which spares the others.
    if (what == CURL_POLL_REMOVE || !loop_watch(transfers->loop, socket, events, on_socket, transfers, &(Error){0}))
        loop_unwatch(transfers->loop, socket);
    return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *argument) {
    Transfers *transfers = argument;
    if (milliseconds < 0)
        loop_cancel_timer(transfers->loop, &transfers->timer);
    else
        loop_set_timer(transfers->loop, &transfers->timer, milliseconds * MILLISECOND, on_timer, transfers);
    return 0;
}

static curl_socket_t open_socket(void *unused, curlsocktype purpose, struct curl_sockaddr *address) {
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

Transfers *transfers_new(Loop *loop, long most_connections) {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    Transfers *transfers = NEW(Transfers);
    *transfers = (Transfers){.loop = loop, .multi = curl_multi_init()};
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETDATA, transfers);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERDATA, transfers);
    curl_multi_setopt(transfers->multi, CURLMOPT_MAX_HOST_CONNECTIONS, most_connections);
    return transfers;
}

void transfers_free(Transfers *transfers) {
    if (!transfers)
        return;
    curl_multi_cleanup(transfers->multi);
    loop_cancel_timer(transfers->loop, &transfers->timer);
    free(transfers);
}

void transfers_start(Transfers *transfers, CURL *request, TransferDone *done, void *argument) {
    curl_easy_setopt(request, CURLOPT_PRIVATE, memory_copy(&(Completion){done, argument}, sizeof(Completion)));
    curl_easy_setopt(request, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(request, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_multi_add_handle(transfers->multi, request);
}

void transfers_cancel(Transfers *transfers, CURL *request) {
    detach(transfers, request);
    curl_easy_cleanup(request);
}

size_t transfers_write_buffer(char *bytes, size_t size, size_t count, void *buffer) {
    buffer_append(buffer, bytes, size * count);
    return ((Buffer *)buffer)->overflowed ? 0 : size * count;
}
