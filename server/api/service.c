// A service listens at up to two addresses: the one asked for, and a loopback port for the other protocol. Trials and
// commands on this host need plain HTTP, so that they need no certificate; kubectl sends its token only over TLS.
#include "server/api/service.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "server/api/rights.h"
#include "server/api/routes.h"

#define LOOPBACK "127.0.0.1"

enum { READER_THREADS = 8, WRITER_THREADS = 4 };

typedef enum { MAIN_LISTENER, PLAIN_LISTENER, TLS_LISTENER, LISTENERS } ListenerKind;

struct Service {
    Api api;
    int lock;
    Tokens *tokens;
    Listener listeners[LISTENERS];
    Listener tunnels, open_grpc;
    TlsIdentity identity;
    Endpoint endpoint;
    char *sign_in_link;
    char *converted_copy; // the temporary folder that the views read, or NULL
};

static bool wants_tls(const ServiceOptions *options) {
    return options->tls || options->certificate || options->key;
}

// At the port of `last_url` if that is free, since running trials and saved kubeconfigs know it.
static bool listen_on_loopback(Listener *listener, const char *last_url, Error *error) {
    const char *port = last_url ? strrchr(last_url, ':') : NULL;
    AUTO_FREE char *address = port ? text_format(LOOPBACK "%s", port) : NULL;
    return (address && listener_open(listener, address, false, error)) ||
           listener_open(listener, LOOPBACK ":0", false, error);
}

static char *url_of(const Listener *listener, bool tls) {
    return text_format("%s://%s:%d", tls ? "https" : "http", listener->everywhere ? LOOPBACK : listener->host,
                       listener->port);
}

static bool open_main_listener(Listener *listener, const ServiceOptions *options, const Endpoint *last, Error *error) {
    bool tls = wants_tls(options);
    if (!options->listen || options->read_only)
        return listen_on_loopback(listener, tls ? last->last_tls_url : last->local_url, error);
    if (listener_open(listener, options->listen, tls || options->insecure, error))
        return true;
    return error->code == ERROR_FORBIDDEN &&
           error_set(error, ERROR_INVALID,
                     "%s, and whoever reads the token on the way can run commands here; add --tls, or "
                     "--allow-insecure if the network or a proxy protects it",
                     error->message);
}

static bool open_listeners(Service *service, const ServiceOptions *options, const Endpoint *last, Error *error) {
    Listener *listeners = service->listeners;
    Endpoint *endpoint = &service->endpoint;
    bool tls = wants_tls(options), lasting = !options->read_only && !options->only_submitted;
    if (!open_main_listener(&listeners[MAIN_LISTENER], options, last, error))
        return false;
    bool needs_plain = tls || !(listeners[MAIN_LISTENER].loopback || listeners[MAIN_LISTENER].everywhere);
    if (needs_plain && !listen_on_loopback(&listeners[PLAIN_LISTENER], last->local_url, error))
        return false;
    if (!tls && lasting && !listen_on_loopback(&listeners[TLS_LISTENER], last->last_tls_url, error))
        return false;
    endpoint->url = url_of(&listeners[MAIN_LISTENER], tls);
    endpoint->local_url = url_of(&listeners[needs_plain ? PLAIN_LISTENER : MAIN_LISTENER], false);
    if (tls || lasting)
        endpoint->tls_url = url_of(&listeners[tls ? MAIN_LISTENER : TLS_LISTENER], true);
    endpoint->last_tls_url = text_copy(endpoint->tls_url ?: last->last_tls_url);
    return true;
}

static bool open_grpc_listener(Listener *listener, const char *address, bool insecure, const char *danger,
                               Error *error) {
    return !address || listener_open(listener, address, insecure, error) ||
           (error->code == ERROR_FORBIDDEN &&
            error_set(error, ERROR_INVALID, "%s, and %s; add --allow-insecure if the network protects it",
                      error->message, danger));
}

static bool open_grpc_listeners(Service *service, const ServiceOptions *options, Error *error) {
    bool lasting = !options->read_only && !options->only_submitted;
    return open_grpc_listener(&service->tunnels, lasting ? doc_text(options->config->document, "grpcListen") : NULL,
                              options->insecure, "grpcListen takes tokens without TLS", error) &&
           open_grpc_listener(&service->open_grpc, options->open_grpc, options->insecure,
                              "could read and forge any trial's metrics", error);
}

static bool serve_grpc(Service *service, Error *error) {
    Api *api = &service->api;
    GrpcHandler handler = db_manager_handler(api);
    if (!(api->grpc = grpc_new(&handler, error)))
        return false;
    if (service->open_grpc.socket >= 0) {
        log_write(LOG_WARNING, NULL, "Katib's gRPC needs no token at %s:%d", service->open_grpc.host,
                  service->open_grpc.port);
        grpc_serve(api->grpc, &service->open_grpc);
    }
    return service->tunnels.socket < 0 || http_serve_tunnels(api->http, &service->tunnels, error);
}

// Of a URL or of HOST:PORT, without brackets.
static char *host_of(const char *url) {
    const char *host = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
    return *host == '[' ? text_slice(host + 1, strcspn(host + 1, "]")) : text_slice(host, strcspn(host, ":/"));
}

static bool load_identity(Service *service, const ServiceOptions *options, Error *error) {
    const Config *config = options->config;
    if (!options->certificate != !options->key)
        return error_set(error, ERROR_INVALID, "a TLS certificate and its key have to be given together");
    if (options->certificate) {
        service->endpoint.certificate = realpath(options->certificate, NULL);
        return tls_identity_load(&service->identity, options->certificate, options->key, error);
    }
    char machine[HOST_NAME_MAX + 1] = "localhost";
    if (!service->listeners[MAIN_LISTENER].loopback) // laptops and containers change their names
        gethostname(machine, HOST_NAME_MAX);
    AUTO_FREE char *asked = host_of(service->endpoint.tls_url);
    AUTO_FREE char *public = config->public_url ? host_of(config->public_url) : NULL;
    const char *const hosts[] = {"localhost", LOOPBACK, "::1", machine, asked, public, NULL};
    AUTO_FREE char *key = text_format("%s/tls.key", config->data_folder);
    service->endpoint.certificate = text_format("%s/tls.crt", config->data_folder);
    bool ok = tls_identity_ensure(&service->identity, service->endpoint.certificate, key, hosts, error);
    service->api.certificate = service->identity.certificate;
    return ok;
}

static void on_change(void *http, int64_t version) {
    http_signal(http);
}

// Only a controller converts a folder of an earlier release, since that cannot be undone.
static bool open_views(Service *service, Error *error) {
    Api *api = &service->api;
    api->views = views_open(api->config, api->config->data_folder, error);
    if (!api->views && !api->controller && error->code == ERROR_UNAVAILABLE &&
        (service->converted_copy = data_convert_copy(api->config, error)))
        api->views = views_open(api->config, service->converted_copy, error);
    return api->views;
}

static bool start_parts(Service *service, const ServiceOptions *options, Error *error) {
    Api *api = &service->api;
    api->tls_url = service->endpoint.tls_url;
    api->inside_run = options->only_submitted;
    api->readers = workers_new("api-read", READER_THREADS);
    api->writers = workers_new("api-write", WRITER_THREADS);
    HttpHandler handler = api_handler(api);
    if (!(api->http = http_new(&handler, error)))
        return false;
    ControllerOptions control = {.config = api->config,
                                 .tokens = api->tokens,
                                 .url = service->endpoint.local_url,
                                 .link_url = service->endpoint.url,
                                 .only_submitted = options->only_submitted,
                                 .changed = on_change,
                                 .context = api->http};
    if (!options->read_only && !(api->controller = controller_start(&control, error)))
        return false;
    if (!open_views(service, error) || !serve_grpc(service, error))
        return false;
    for (ListenerKind kind = MAIN_LISTENER; kind < LISTENERS; kind++) {
        bool tls = kind == TLS_LISTENER || (kind == MAIN_LISTENER && wants_tls(options));
        if (service->listeners[kind].socket >= 0 &&
            !http_serve(api->http, &service->listeners[kind], tls ? &service->identity : NULL, error))
            return false;
    }
    return true;
}

static bool start(Service *service, const ServiceOptions *options, Error *error) {
    const char *folder = options->config->data_folder;
    if (!rights_check_config(options->config, error))
        return false;
    __attribute__((cleanup(endpoint_free))) Endpoint last = {0};
    if (!options->read_only &&
        (!file_make_folders(folder, error) || (service->lock = endpoint_lock(folder, &last, error)) < 0))
        return false;
    service->api.tokens = service->tokens = tokens_open(options->read_only ? NULL : folder, error);
    if (!service->tokens || !open_listeners(service, options, &last, error) ||
        !open_grpc_listeners(service, options, error) ||
        (service->endpoint.tls_url && !load_identity(service, options, error)))
        return false;
    service->endpoint.token = text_copy(tokens_alias(tokens_owner(service->tokens)));
    // A fragment is sent to no server, so the token gets into no log.
    service->sign_in_link = text_format("%s/#token=%s", service->endpoint.url, service->endpoint.token);
    return start_parts(service, options, error) &&
           (options->read_only || endpoint_publish(service->lock, &service->endpoint, folder, error));
}

static ServiceOptions with_configuration(ServiceOptions options) {
    const Config *config = options.config;
    if (options.read_only || options.only_submitted)
        return options;
    options.tls |= config->tls;
    options.insecure |= config->allow_insecure;
    if (!options.certificate && !options.key) {
        options.certificate = config->certificate;
        options.key = config->key;
    }
    return options;
}

Service *service_start(const ServiceOptions *options, Error *error) {
    ServiceOptions complete = with_configuration(*options);
    Service *service = NEW(Service);
    service->api.config = options->config;
    service->lock = service->tunnels.socket = service->open_grpc.socket = -1;
    for (ListenerKind kind = MAIN_LISTENER; kind < LISTENERS; kind++)
        service->listeners[kind].socket = -1;
    if (start(service, &complete, error))
        return service;
    service_stop(service);
    return NULL;
}

void service_stop(Service *service) {
    if (!service)
        return;
    Api *api = &service->api;
    if (service->lock >= 0)
        endpoint_withdraw(service->lock);
    if (api->controller)
        controller_stop(api->controller);
    grpc_stop(api->grpc);
    http_stop(api->http);
    workers_free(api->readers);
    workers_free(api->writers);
    grpc_free(api->grpc);
    if (api->views)
        views_close(api->views);
    if (service->converted_copy)
        file_remove_tree(service->converted_copy, &(Error){0});
    free(service->converted_copy);
    if (api->controller)
        controller_free(api->controller);
    for (ListenerKind kind = MAIN_LISTENER; kind < LISTENERS; kind++)
        listener_close(&service->listeners[kind]);
    listener_close(&service->tunnels);
    listener_close(&service->open_grpc);
    tls_identity_free(&service->identity);
    tokens_free(service->tokens);
    endpoint_free(&service->endpoint);
    free(service->sign_in_link);
    file_close_indirect(&service->lock);
    free(service);
}

bool service_restore(const Config *config, const char *backup, bool replace, Restored *restored, Error *error) {
    __attribute__((cleanup(endpoint_free))) Endpoint last = {0};
    AUTO_CLOSE int lock =
        file_make_folders(config->data_folder, error) ? endpoint_lock(config->data_folder, &last, error) : -1;
    return lock >= 0 && data_restore(config, backup, replace, restored, error);
}

const Endpoint *service_endpoint(const Service *service) {
    return &service->endpoint;
}

const char *service_sign_in_link(const Service *service) {
    return service->sign_in_link;
}
