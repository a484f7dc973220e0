#include "server/http/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/text.h"

enum { KEEPALIVE_SECONDS = 60 };

static void classify(Listener *listener, const struct sockaddr *address) {
    if (address->sa_family == AF_INET6) {
        const struct in6_addr *host = &((const struct sockaddr_in6 *)address)->sin6_addr;
        listener->loopback = IN6_IS_ADDR_LOOPBACK(host);
        listener->everywhere = IN6_IS_ADDR_UNSPECIFIED(host);
    } else {
        in_addr_t host = ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr);
        listener->loopback = host >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
        listener->everywhere = host == INADDR_ANY;
    }
}

static bool set_option(int socket, int level, int name, int value) {
    return setsockopt(socket, level, name, &value, sizeof value) == 0;
}

// Connections inherit the keep-alive, which finds the streams whose clients have vanished.
static bool bind_to(Listener *listener, const struct addrinfo *address) {
    union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } bound = {0};
    int made = listener->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (made < 0 || !set_option(made, SOL_SOCKET, SO_REUSEADDR, 1) || !set_option(made, SOL_SOCKET, SO_KEEPALIVE, 1) ||
        !set_option(made, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS) ||
        bind(made, address->ai_addr, address->ai_addrlen) != 0 || listen(made, SOMAXCONN) != 0 ||
        getsockname(made, &bound.any, &(socklen_t){sizeof bound}) != 0)
        return false;
    listener->port = ntohs(address->ai_family == AF_INET6 ? bound.v6.sin6_port : bound.v4.sin_port);
    return true;
}

bool listener_open(Listener *listener, const char *address, bool beyond_loopback, Error *error) {
    *listener = (Listener){.socket = -1};
    const char *colon = strrchr(address, ':');
    int64_t port;
    if (!colon || !number_parse_integer(colon + 1, &port) || port < 0 || port > UINT16_MAX)
        return error_set(error, ERROR_INVALID, "cannot listen on \"%s\": write HOST:PORT, such as 127.0.0.1:8080",
                         address);
    bool bracketed = address[0] == '[' && colon[-1] == ']';
    AUTO_FREE char *host =
        colon == address ? text_copy("0.0.0.0") : text_slice(address + bracketed, colon - address - 2 * bracketed);
    snprintf(listener->host, sizeof listener->host, strchr(host, ':') ? "[%s]" : "%s", host);

    struct addrinfo *found;
    int problem = getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (problem)
        return error_set(error, ERROR_INVALID, "cannot listen on %s: %s", address, gai_strerror(problem));
    const struct addrinfo *chosen = found; // a name's IPv4 address is the one that every client tries
    while (chosen->ai_family != AF_INET && chosen->ai_next)
        chosen = chosen->ai_next;
    classify(listener, chosen->ai_addr);
    bool ok = listener->loopback || beyond_loopback
                  ? bind_to(listener, chosen) || error_errno(error, "cannot listen on %s", address)
                  : error_set(error, ERROR_FORBIDDEN, "other machines can reach %s", address);
    freeaddrinfo(found);
    if (!ok)
        listener_close(listener);
    return ok;
}

void listener_close(Listener *listener) {
    file_close_indirect(&listener->socket);
    listener->socket = -1;
}
