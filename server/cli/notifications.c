#include "server/cli/notifications.h"

#include <poll.h>
#include <stdio.h>

#include "server/cli/print.h"

enum { POLL_MILLISECONDS = 20 };
// The first is longer than a receiver may take; the second lets one that has failed be tried again.
static const Micros PATIENCE = 20 * SECOND, PATIENCE_AFTER_FAILURE = 4 * SECOND;

static bool is_worth_waiting(const json_t *receivers, Micros waited) {
    for (size_t i = 0; i < json_array_size(receivers); i++) {
        const json_t *receiver = json_array_get(receivers, i);
        if (doc_integer(receiver, "pending", 0) &&
            waited < (doc_get(receiver, "lastError") ? PATIENCE_AFTER_FAILURE : PATIENCE))
            return true;
    }
    return false;
}

void notifications_await(Client *client, const json_t *experiment, int signals) {
    if (!client->service || !doc_get(experiment, "spec.notify"))
        return;
    fflush(stdout);
    json_auto_t *latest = NULL;
    Micros start = clock_steady();
    do {
        json_decref(latest);
        latest = object_request(client, NULL, object_address(experiment), "?brief=true", NULL, &(Error){0});
    } while (is_worth_waiting(doc_get(latest, "status.notifications"), clock_steady() - start) &&
             poll(&(struct pollfd){.fd = signals, .events = POLLIN}, 1, POLL_MILLISECONDS) == 0);
    size_t i;
    json_t *receiver;
    json_array_foreach (doc_get(latest, "status.notifications"), i, receiver)
        if (doc_integer(receiver, "pending", 0))
            print_note(
                "trimpot: warning: spec.notify[%zu] has not had all its events: %s. The same command tries again.", i,
                doc_text(receiver, "lastError") ?: "it has not answered");
}
