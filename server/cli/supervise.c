#include "server/cli/supervise.h"

#include <poll.h>
#include <signal.h>

#include "base/text.h"
#include "server/cli/print.h"
#include "server/cli/progress.h"
#include "server/cli/signals.h"

// Between tries, and before taking a folder over, which gives a service that only restarts the first go.
enum { RETRY_MILLISECONDS = 1000 };

// What the user has asked for. Each Ctrl-C is one step.
typedef enum { WISH_RUN, WISH_DRAIN, WISH_STOP, WISH_LEAVE } Wish;

typedef struct {
    Client *client;
    Address address;
    char *trials_path;
    int signals;
    Wish wish, sent; // `sent` is what the service has been told
    bool lost;       // the service has gone away, and we have said so
    Progress progress;
} Supervisor;

void supervise_announce(const Client *client) {
    // The token that a data folder gives is a stand-in that is made for links; a user's own is not to be shown.
    if (client->remote)
        print_note("Dashboard: %s", client->endpoint.url);
    else
        print_note("Dashboard: %s/#token=%s", client->endpoint.url, client->endpoint.token);
}

static void take_signals(Supervisor *supervisor) {
    static const char *const notes[] = {
        [WISH_DRAIN] = "Starting no more trials. Waiting for the running ones; Ctrl-C again stops them.",
        [WISH_STOP] = "Stopping the running trials. They will run again when you continue.",
        [WISH_LEAVE] = "Not waiting any longer.",
    };
    for (int number; supervisor->wish < WISH_LEAVE && (number = signals_take());) {
        supervisor->wish = number == SIGTERM && supervisor->wish < WISH_STOP ? WISH_STOP : supervisor->wish + 1;
        progress_clear(&supervisor->progress);
        print_note("%s", notes[supervisor->wish]);
    }
}

static bool ask(Supervisor *supervisor, const char *method, const char *rest, const char *body, Error *error) {
    json_auto_t *experiment = object_request(supervisor->client, method, supervisor->address, rest, body, error);
    if (experiment)
        progress_observe(&supervisor->progress, experiment, false);
    return experiment;
}

static bool send_wish(Supervisor *supervisor, Error *error) {
    if (supervisor->wish == supervisor->sent || supervisor->wish == WISH_LEAVE)
        return true;
    if (supervisor->wish == WISH_DRAIN ? !ask(supervisor, "PATCH", "", "{\"spec\": {\"suspend\": true}}", error)
                                       : !ask(supervisor, "POST", "/interrupt", "{}", error))
        return false;
    supervisor->sent = supervisor->wish;
    return true;
}

static bool seems_over(const Supervisor *supervisor) {
    return (supervisor->wish != WISH_RUN || object_is_finished(supervisor->progress.experiment)) &&
           !progress_is_busy(&supervisor->progress);
}

// Watches lag behind, so what they suggest is confirmed by asking.
static bool catch_up(Supervisor *supervisor, Error *error) {
    return objects_visit(supervisor->client, supervisor->trials_path, progress_observe, &supervisor->progress, error) &&
           ask(supervisor, "GET", "", NULL, error);
}

static bool follow(Supervisor *supervisor, Error *error) {
    Client *client = supervisor->client;
    Progress *progress = &supervisor->progress;
    AUTO_WATCHES Watches *watches = watches_new(client);
    if (!object_follow(client, watches, progress->experiment, true, progress_observe, progress, error))
        return false;
    watches_add(watches, supervisor->trials_path, 0, progress_observe, progress);
    for (;;) {
        take_signals(supervisor);
        if (progress->deleted)
            return error_set(error, ERROR_NOT_FOUND, "the experiment \"%s\" was deleted", supervisor->address.name);
        if (!send_wish(supervisor, error) || (seems_over(supervisor) && !catch_up(supervisor, error)))
            return false;
        if (supervisor->wish == WISH_LEAVE || seems_over(supervisor))
            return true;
        if (!watches_wait(watches, supervisor->signals, progress_draw(progress), error))
            return false;
    }
}

// A built-in service, ours or another run's, starts an experiment's trials only once it has been sent an update.
static bool reconnect(Supervisor *supervisor, Error *error) {
    Client *client = supervisor->client;
    bool was_ours = client->service;
    if (!was_ours && !client_connect(client, error))
        return false;
    if (!was_ours && client->service) {
        print_note("Going on with a built-in service.");
        supervise_announce(client);
    }
    supervisor->lost = !ask(supervisor, "PATCH", "", "{}", error);
    return !supervisor->lost;
}

static bool see_through(Supervisor *supervisor, Error *error) {
    for (bool connected = true;; connected = reconnect(supervisor, error)) {
        if (connected && follow(supervisor, error))
            return true;
        progress_clear(&supervisor->progress);
        if (error->code != ERROR_UNAVAILABLE && error->code != ERROR_NO_SPACE && error->code != ERROR_EXPIRED)
            return false;
        if (!supervisor->lost)
            print_note("Waiting: %s.", error->message);
        supervisor->lost = true;
        poll(&(struct pollfd){.fd = supervisor->signals, .events = POLLIN}, 1, RETRY_MILLISECONDS);
        take_signals(supervisor);
        if (!connected && supervisor->wish != WISH_RUN)
            return error_set(error, ERROR_UNAVAILABLE, "the experiment was not stopped: %s", error->message);
    }
}

json_t *supervise(Client *client, json_t *experiment, int signals, bool *interrupted, Error *error) {
    Address address = object_address(experiment);
    AUTO_FREE char *selector = experiment_selector(address.name);
    AUTO_FREE char *trials_path = address_list_path((Address){&kind_trial, address.namespace}, selector, true);
    Supervisor supervisor = {client, address, trials_path, signals};
    progress_init(&supervisor.progress, experiment);
    json_t *result = see_through(&supervisor, error) ? json_incref(supervisor.progress.experiment) : NULL;
    progress_free(&supervisor.progress);
    *interrupted = supervisor.wish != WISH_RUN;
    return result;
}
