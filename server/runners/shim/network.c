#include "server/runners/shim/network.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"

// Below the ports that Linux gives to outgoing connections, and those of Kubernetes' node ports, so that nothing takes
// one by chance before the trial binds it.
enum { FIRST_PORT = 12000, PORT_COUNT = 18000 };

struct sockaddr_un network_local_address(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
    return address;
}

static bool is_free(int port) {
    AUTO_CLOSE int probe = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    return probe >= 0 && bind(probe, (struct sockaddr *)&address, sizeof address) == 0;
}

// The trial must be able to bind the port, so a shim reserves it by binding an abstract socket named after it.
int network_reserve_port(void) {
    uint64_t first = hash_mix(clock_now() ^ (uint64_t)getpid() << 40) % PORT_COUNT;
    for (int i = 0; i < PORT_COUNT; i++) {
        int port = FIRST_PORT + (int)((first + i) % PORT_COUNT);
        AUTO_FREE char *name = text_format("trimpot-port-%d", port);
        struct sockaddr_un address = network_local_address(name);
        int claim = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        if (claim < 0)
            return 0;
        if (bind(claim, (struct sockaddr *)&address, sizeof address) == 0 && is_free(port))
            return port;
        close(claim);
    }
    return 0;
}

char *network_slurm_address(void) {
    static const char KEY[] = "NodeAddr=";
    const char *node = getenv("SLURMD_NODENAME") ?: "localhost";
    AUTO_BUFFER Buffer reply = {.limit = 1 << 20};
    Command command = {.argv = (const char *[]){"scontrol", "show", "node", node, NULL}, .timeout = 30 * SECOND};
    const char *field = process_run(&command, &reply, &(Error){0}) ? strstr(buffer_text(&reply), KEY) : NULL;
    return field ? text_slice(field + strlen(KEY), strcspn(field + strlen(KEY), " \n")) : text_copy(node);
}
