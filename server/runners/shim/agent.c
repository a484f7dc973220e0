#include "server/runners/shim/agent.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "server/runners/protocol.h"
#include "server/runners/shim/network.h"

enum { LONGEST_REQUEST = 128 << 10 }; // Linux's limit on one argument

static bool read_to_end(int connection, Buffer *text) {
    char block[4096];
    ssize_t length;
    while ((length = read(connection, block, sizeof block)) > 0 && !text->overflowed)
        buffer_append(text, block, length);
    return length == 0 && text->length && !text->overflowed;
}

int agent_main(char **arguments) {
    while (*arguments && **arguments == '-') // options meant for ssh
        arguments++;
    const char *name = getenv(AGENT_SOCKET_VARIABLE);
    if (!name || !arguments[0] || !arguments[1]) {
        fputs(SHIM_NAME " supervises one trial. It is started by trimpot, not by hand.\n", stderr);
        return 2;
    }
    struct sockaddr_un address = network_local_address(name);
    AUTO_CLOSE int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    AUTO_FREE char *request = text_join((const char *const *)arguments, " ");
    AUTO_BUFFER Buffer answer = {0};
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) != 0 ||
        dprintf(connection, "%s%s", getenv(AGENT_KEY_VARIABLE) ?: "", request) < 0 ||
        shutdown(connection, SHUT_WR) != 0 || !read_to_end(connection, &answer)) {
        fprintf(stderr, SHIM_NAME ": the trial ended before its command on %s did\n", arguments[0]);
        return EXIT_AGENT_FAILED;
    }
    char *message;
    int code = (int)strtol(answer.data, &message, 10);
    if (*message && message[1])
        fprintf(stderr, SHIM_NAME ":%s\n", message);
    return code;
}

int agent_listen(void) {
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return -1;
    AUTO_FREE char *key = text_format("%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    setenv(AGENT_KEY_VARIABLE, key, true);
    AUTO_FREE char *name = text_format("trimpot-agent-%d-%lld", getpid(), (long long)clock_now());
    struct sockaddr_un address = network_local_address(name);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener >= 0 && bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
        listen(listener, SOMAXCONN) == 0 && setenv(AGENT_SOCKET_VARIABLE, name, true) == 0)
        return listener;
    file_close_indirect(&listener);
    return -1;
}

static bool take_key(Buffer *request) {
    const char *key = getenv(AGENT_KEY_VARIABLE);
    if (!key || !text_starts_with(request->data, key))
        return false;
    size_t left = request->length - strlen(key);
    memmove(request->data, request->data + strlen(key), left);
    buffer_truncate(request, left);
    return true;
}

int agent_accept(int listener, bool any_user, Buffer *request) {
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    request->limit = LONGEST_REQUEST;
    // Every user of the machine can connect to an abstract socket.
    if (connection >= 0 && getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
        (any_user || peer.uid == getuid()) &&
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 5}, sizeof(struct timeval)) == 0 &&
        read_to_end(connection, request) && take_key(request))
        return connection;
    file_close_indirect(&connection);
    return -1;
}

void agent_answer(int connection, int exit_code, const char *message) {
    dprintf(connection, "%d %s", exit_code, message);
    close(connection);
}
