#include "server/runners/kubernetes/api.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/transfers.h"
#include "base/workers.h"
#include "server/runners/kubernetes/credentials.h"

enum { MOST_IN_FLIGHT = 16, REPLY_BYTES = 128 << 20, MOST_PEM_FILES = 32 };
enum { CONNECT_SECONDS = 10, SILENT_SECONDS = 70, KEEPALIVE_SECONDS = 15, LONGEST_PAUSE_SECONDS = 60 };
#define SHORTEST_BACKOFF (250 * MILLISECOND)
#define LONGEST_BACKOFF (10 * SECOND)
#define SHORTEST_CREDENTIAL_LIFE (2 * SECOND)

struct Api {
    Loop *loop;
    const json_t *settings;
    json_t *identity; // never changed once it is set
    Transfers *transfers;
    Map urgent, waiting; // calls, by address
    size_t in_flight;
    LoopTimer *timer;
    Micros paused_until;
    Credentials credentials;
    Error failure; // of the last loading, if there are no credentials
    Micros loaded; // when that was
    Map pem_files; // content → its path; libcurl's GnuTLS flavour takes files only
    Workers *workers;
    bool loading, closed;
    Credentials fresh; // the worker's while it is loading, as is `failure`
};

struct Call {
    Api *api;
    Call **slot;
    CallRequest request; // with a copy of the path
    char *body;
    Micros credentials_loaded; // those that it was sent with
    bool reauthorized, receiving;
    CURL *curl; // while in flight
    struct curl_slist *headers, *route;
    Buffer reply;
    char detail[CURL_ERROR_SIZE];
};

typedef struct {
    int descriptor;
    char path[];
} PemFile;

Micros api_backoff(Micros *delay) {
    *delay = MIN(MAX(*delay * 2, SHORTEST_BACKOFF), LONGEST_BACKOFF);
    return *delay + (Micros)(hash_mix(clock_steady()) % (uint64_t)(*delay / 4));
}

static void close_pem_files(Api *api) {
    map_each (entry, &api->pem_files) {
        close(((PemFile *)entry->value)->descriptor);
        free(entry->value);
    }
    map_free(&api->pem_files);
}

// Keys never reach a disk. The same content keeps its path, so that libcurl keeps the connection.
static const char *pem_path(Api *api, const char *content) {
    if (!content)
        return NULL;
    PemFile *file = map_get(&api->pem_files, TEXT_KEY(content));
    if (!file) {
        enum { PATH_BYTES = 32 };
        file = memory_new(1, sizeof *file + PATH_BYTES);
        file->descriptor = memfd_create("credential", MFD_CLOEXEC);
        dprintf(file->descriptor, "%s", content);
        snprintf(file->path, PATH_BYTES, "/proc/self/fd/%d", file->descriptor);
        map_put(&api->pem_files, TEXT_KEY(content), file);
    }
    return file->path;
}

static void send_waiting(void *argument);

static void enqueue(Call *call, bool urgent) {
    Api *api = call->api;
    map_put(urgent ? &api->urgent : &api->waiting, ID_KEY((intptr_t)call), call);
    if (!api->timer)
        loop_set_timer(api->loop, &api->timer, 0, send_waiting, api);
}

static void leave_flight(Call *call) {
    Api *api = call->api;
    call->curl = NULL;
    curl_slist_free_all(TAKE(call->headers));
    curl_slist_free_all(TAKE(call->route));
    api->in_flight -= !call->request.endless;
    loop_set_timer(api->loop, &api->timer, 0, send_waiting, api);
}

static void free_call(Call *call) {
    map_remove(&call->api->urgent, ID_KEY((intptr_t)call));
    map_remove(&call->api->waiting, ID_KEY((intptr_t)call));
    buffer_free(&call->reply);
    free((char *)call->request.path);
    free(call->body);
    free(call);
}

static void answer(Call *call, const Reply *reply) {
    *call->slot = NULL;
    call->request.done(call->request.argument, reply);
    free_call(call);
}

static void answer_status(Call *call, int status) {
    json_auto_t *body = json_loadb(buffer_text(&call->reply), call->reply.length, 0, NULL);
    const char *cause = doc_text(body, "message");
    json_auto_t *text = doc_string_of(buffer_text(&call->reply), MIN(call->reply.length, 200));
    AUTO_FREE char *message =
        status < 300 ? NULL
                     : text_format("Kubernetes answered %d: %.1000s", status, cause ? cause : json_string_value(text));
    answer(call, &(Reply){status, body, message});
}

static void on_done(void *argument, CURL *curl, CURLcode result) {
    Call *call = argument;
    Api *api = call->api;
    long status = 0;
    curl_off_t pause = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &pause);
    curl_easy_cleanup(curl);
    leave_flight(call);
    if (status == 429) {
        api->paused_until = clock_steady() + MIN(MAX(pause, 1), LONGEST_PAUSE_SECONDS) * SECOND;
        enqueue(call, true);
    } else if (status == 401 && !call->reauthorized) {
        call->reauthorized = true;
        if (call->credentials_loaded == api->loaded) {
            api->credentials.expires = 0;
            api->paused_until = MAX(api->paused_until, api->loaded + SHORTEST_CREDENTIAL_LIFE);
        }
        enqueue(call, true);
    } else if (result == CURLE_OK) {
        answer_status(call, status);
    } else {
        AUTO_FREE char *message = text_format("cannot reach the Kubernetes API server: %s",
                                              *call->detail ? call->detail : curl_easy_strerror(result));
        answer(call, &(Reply){.message = message});
    }
}

static size_t on_header(char *bytes, size_t size, size_t count, void *argument) {
    Call *call = argument;
    long status = 0;
    curl_easy_getinfo(call->curl, CURLINFO_RESPONSE_CODE, &status);
    if (!call->request.receive || call->receiving || status != 200)
        return count;
    call->receiving = true;
    return call->request.receive(call->request.argument, "", 0) ? count : 0;
}

static size_t on_body(char *bytes, size_t size, size_t count, void *argument) {
    Call *call = argument;
    if (!call->receiving)
        return transfers_write_buffer(bytes, size, count, &call->reply);
    return call->request.receive(call->request.argument, bytes, count) ? count : 0;
}

// With tls-server-name, the URL names that host, and the connection goes to the server's own.
static void set_address(Call *call, const Credentials *credentials) {
    AUTO_FREE char *address = text_format("%s%s", credentials->server, call->request.path);
    CURLU *url = curl_url();
    char *host = NULL, *renamed = NULL;
    if (credentials->tls_name && !curl_url_set(url, CURLUPART_URL, address, 0) &&
        !curl_url_get(url, CURLUPART_HOST, &host, 0) && !curl_url_set(url, CURLUPART_HOST, credentials->tls_name, 0) &&
        !curl_url_get(url, CURLUPART_URL, &renamed, 0)) {
        AUTO_FREE char *route = text_format("::%s:", host);
        curl_easy_setopt(call->curl, CURLOPT_CONNECT_TO, call->route = curl_slist_append(NULL, route));
    }
    curl_easy_setopt(call->curl, CURLOPT_URL, renamed ? renamed : address);
    curl_easy_setopt(call->curl, CURLOPT_PROXY, credentials->proxy);
    curl_free(host);
    curl_free(renamed);
    curl_url_cleanup(url);
}

static bool is_secure(const Credentials *credentials) {
    return text_starts_with(credentials->server, "https://");
}

static void set_credentials(Call *call, const Credentials *credentials) {
    CURL *curl = call->curl;
    if (credentials->authority) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, pem_path(call->api, credentials->authority));
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    curl_easy_setopt(curl, CURLOPT_SSLCERT, pem_path(call->api, credentials->certificate));
    curl_easy_setopt(curl, CURLOPT_SSLKEY, pem_path(call->api, credentials->key));
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, credentials->insecure ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, credentials->insecure ? 0L : 2L);
    // Like kubectl, we send no token in the clear.
    if (credentials->token && is_secure(credentials)) {
        AUTO_FREE char *header = text_format("Authorization: Bearer %s", credentials->token);
        call->headers = curl_slist_append(call->headers, header);
    }
    call->credentials_loaded = call->api->loaded;
}

static void send_call(Call *call) {
    Api *api = call->api;
    CURL *curl = call->curl = curl_easy_init();
    buffer_free(&call->reply);
    set_address(call, &api->credentials);
    set_credentials(call, &api->credentials);
    if (call->body) {
        call->headers = curl_slist_append(call->headers, "Content-Type: application/json");
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body);
    }
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->request.method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, call->headers);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "trimpot/" TRIMPOT_VERSION);
    curl_easy_setopt(curl, CURLOPT_PIPEWAIT, (long)is_secure(&api->credentials)); // only TLS can agree on HTTP/2
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_SECONDS);
    if (!call->request.endless) {
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
        curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)SILENT_SECONDS);
        api->in_flight++;
    }
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, call->detail);
    curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, call);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, call);
    transfers_start(api->transfers, curl, on_done, call);
}

static void take_credentials(void *argument) {
    Api *api = argument;
    if (api->closed)
        return;
    credentials_free(&api->credentials);
    api->credentials = api->fresh;
    api->fresh = (Credentials){0};
    if (!api->identity)
        api->identity = json_deep_copy(api->credentials.identity);
    api->loading = false;
    api->loaded = clock_steady();
    if (api->pem_files.count > MOST_PEM_FILES)
        close_pem_files(api);
    send_waiting(api);
}

static void load_credentials(void *argument) {
    Api *api = argument;
    credentials_load(&api->fresh, api->settings, api->identity, &api->failure);
    loop_post(api->loop, take_credentials, api);
}

static void send_waiting(void *argument) {
    Api *api = argument;
    while (!api->loading && api->in_flight < MOST_IN_FLIGHT && api->urgent.count + api->waiting.count) {
        Micros now = clock_steady();
        if (now < api->paused_until) {
            loop_set_timer(api->loop, &api->timer, api->paused_until - now, send_waiting, api);
            return;
        }
        if (clock_now() >= api->credentials.expires && now - api->loaded >= SHORTEST_CREDENTIAL_LIFE) {
            api->loading = true;
            workers_run(api->workers, load_credentials, api);
            return;
        }
        Map *queue = api->urgent.count ? &api->urgent : &api->waiting;
        Call *call = queue->oldest->value;
        map_remove(queue, ID_KEY((intptr_t)call));
        if (api->credentials.server)
            send_call(call);
        else
            answer(call, &(Reply){.message = api->failure.message});
    }
}

void api_call(Api *api, Call **slot, const CallRequest *request) {
    Call *call = *slot = NEW(Call);
    *call = (Call){.api = api,
                   .slot = slot,
                   .request = *request,
                   .body = request->body ? doc_to_json(request->body) : NULL,
                   .reply = {.limit = REPLY_BYTES}};
    call->request.path = text_copy(request->path);
    enqueue(call, request->urgent);
}

void api_cancel(Call **slot) {
    Call *call = TAKE(*slot);
    if (!call)
        return;
    if (call->curl) {
        transfers_cancel(call->api->transfers, call->curl);
        leave_flight(call);
    }
    free_call(call);
}

const json_t *api_identity(const Api *api) {
    return api->identity;
}

Api *api_new(Loop *loop, const json_t *settings, const json_t *identity) {
    Api *api = NEW(Api);
    *api = (Api){.loop = loop,
                 .settings = settings,
                 .identity = json_deep_copy(identity),
                 .transfers = transfers_new(loop, 0),
                 .loaded = -SHORTEST_CREDENTIAL_LIFE,
                 .workers = workers_new("credentials", 1)};
    return api;
}

void api_close(Api *api) {
    api->closed = true;
    workers_free(api->workers);
    transfers_free(api->transfers);
    loop_cancel_timer(api->loop, &api->timer);
}

void api_free(Api *api) {
    close_pem_files(api);
    credentials_free(&api->credentials);
    credentials_free(&api->fresh);
    json_decref(api->identity);
    map_free(&api->urgent);
    map_free(&api->waiting);
    free(api);
}
