#include "server/cli/client.h"

#include <curl/curl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "server/cli/hosting.h"
#include "server/cli/print.h"

// How long another process may take to start or stop its service.
static const Micros HANDOVER_PATIENCE = 60 * SECOND;

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_folders_service(const Client *client, const char *url) {
    Endpoint found;
    bool same = endpoint_find(&found, client->config->data_folder, &(Error){0}) &&
                (text_equal(url, found.url) || text_equal(url, found.local_url));
    endpoint_free(&found);
    return same;
}

bool client_init(Client *client, const Arguments *arguments, Otherwise otherwise) {
    log_configure(LOG_WARNING, false);
    curl_global_init(CURL_GLOBAL_DEFAULT);
    *client = (Client){.config = arguments_config(arguments), .otherwise = otherwise, .connection = curl_easy_init()};
    if (!client->config || !variable("TRIMPOT_URL"))
        return client->config;
    AUTO_FREE char *url = text_copy(variable("TRIMPOT_URL"));
    while (text_ends_with(url, "/"))
        url[strlen(url) - 1] = '\0';
    client->remote = true;
    client->same_folder = is_folders_service(client, url);
    client->endpoint =
        (Endpoint){.url = text_copy(url), .local_url = text_copy(url), .token = text_copy(variable("TRIMPOT_TOKEN"))};
    return true;
}

static bool check_remote(Endpoint *endpoint, Error *error) {
    if (!text_starts_with(endpoint->url, "http://") && !text_starts_with(endpoint->url, "https://"))
        return error_invalid(error, "TRIMPOT_URL", "must start with http:// or https://, unlike \"%s\"", endpoint->url);
    if (!endpoint->token)
        return error_invalid(error, "TRIMPOT_TOKEN", "is needed with TRIMPOT_URL; the service keeps it in DATA/token");
    endpoint->token[strcspn(endpoint->token, "\r\n")] = '\0';
    return true;
}

static bool start_own_service(Client *client, Error *error) {
    const char *folder = client->config->data_folder;
    if (client->otherwise == OTHERWISE_FAIL)
        return error_set(error, ERROR_NOT_FOUND,
                         "no service is running on %s; start one with `trimpot serve`, or name another with --data, "
                         "or with TRIMPOT_URL and TRIMPOT_TOKEN",
                         folder);
    bool reads = client->otherwise == OTHERWISE_READ;
    AUTO_FREE char *database = text_format("%s/trimpot.db", folder);
    if (client->otherwise != OTHERWISE_HOST && access(database, F_OK) != 0)
        return error_set(error, ERROR_NOT_FOUND,
                         "there are no experiments in %s; start one with `trimpot run FILE`, or look elsewhere with "
                         "--data, or with TRIMPOT_URL and TRIMPOT_TOKEN",
                         folder);
    client->service =
        hosting_start(&(ServiceOptions){.config = client->config, .only_submitted = !reads, .read_only = reads}, error);
    if (!client->service)
        return false;
    const Endpoint *own = service_endpoint(client->service);
    client->endpoint =
        (Endpoint){.url = text_copy(own->url), .local_url = text_copy(own->local_url), .token = text_copy(own->token)};
    return true;
}

static void disconnect(Client *client) {
    service_stop(TAKE(client->service));
    endpoint_free(&client->endpoint);
}

bool client_connect(Client *client, Error *error) {
    if (client->same_folder && client->otherwise == OTHERWISE_HOST)
        client->remote = false;
    if (client->remote)
        return check_remote(&client->endpoint, error);
    disconnect(client);
    for (Micros deadline = clock_steady() + HANDOVER_PATIENCE;; usleep(20 * MILLISECOND)) {
        if (endpoint_find(&client->endpoint, client->config->data_folder, error) ||
            (error->code == ERROR_NOT_FOUND && start_own_service(client, error)))
            return true;
        if ((error->code != ERROR_UNAVAILABLE && error->code != ERROR_CONFLICT) || clock_steady() > deadline)
            return false;
    }
}

ExitStatus client_open(Client *client, const Arguments *arguments, Otherwise otherwise) {
    Error error;
    if (!client_init(client, arguments, otherwise))
        return EXIT_USAGE;
    return client_connect(client, &error) ? EXIT_OK : print_failure(&error);
}

void client_free(Client *client) {
    curl_easy_cleanup(client->connection);
    disconnect(client);
    config_free(client->config);
    *client = (Client){0};
}

bool client_is_on_this_host(const Client *client) {
    const char *host = strstr(client->endpoint.local_url, "://") + strlen("://");
    return text_starts_with(host, "127.") || text_starts_with(host, "localhost") || text_starts_with(host, "[::1]");
}

bool client_is_offline(const Client *client) {
    return client->service && client->otherwise == OTHERWISE_READ;
}
