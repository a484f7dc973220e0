#include "server/cli/worker/link.h"

#include <stdatomic.h>
#include <sys/param.h>

#include "base/log.h"
#include "server/cli/transfer.h"

enum { MOST_DOUBLINGS = 3 };

Link link_open(Uplink *uplink, Micros timeout) {
    return (Link){uplink, curl_easy_init(), timeout};
}

void link_close(Link *link) {
    curl_easy_cleanup(TAKE(link->connection));
}

bool link_may_recover(const Error *error) {
    return error->code == ERROR_UNAVAILABLE || error->code == ERROR_NO_SPACE || error->code == ERROR_SYSTEM;
}

static int is_closing(void *uplink, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent) {
    return ((Uplink *)uplink)->closing;
}

static bool perform(Link *link, Transfer *transfer, Error *error) {
    Uplink *uplink = link->uplink;
    curl_easy_setopt(transfer->curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(transfer->curl, CURLOPT_XFERINFOFUNCTION, is_closing);
    curl_easy_setopt(transfer->curl, CURLOPT_XFERINFODATA, uplink);
    // Reading the system's certificates too would cost each connection a tenth of a second.
    if (getenv("SSL_CERT_FILE"))
        curl_easy_setopt(transfer->curl, CURLOPT_CAPATH, NULL);
    CURLcode result = curl_easy_perform(transfer->curl);
    link->timeouts = result == CURLE_OPERATION_TIMEDOUT ? MIN(link->timeouts + 1, MOST_DOUBLINGS) : 0;
    bool ok = transfer_conclude(transfer, result, error);
    transfer_free(transfer);
    bool down = !ok && error->code == ERROR_UNAVAILABLE;
    if (!uplink->closing && atomic_exchange(&uplink->down, down) != down)
        log_write(down ? LOG_WARNING : LOG_INFO, NULL, "%s%s", down ? error->message : "the service answers again",
                  down ? "; trials go on, and the worker keeps trying" : "");
    return ok;
}

static bool collect(void *reply, const char *bytes, size_t length) {
    buffer_append(reply, bytes, length);
    return true;
}

static json_t *exchange(Link *link, Request request, size_t body_length, Error *error) {
    AUTO_BUFFER Buffer text = {0};
    request.sink = collect;
    request.context = &text;
    Transfer transfer;
    transfer_prepare(&transfer, link->uplink->client, link->connection, &request);
    if (request.body)
        curl_easy_setopt(transfer.curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body_length);
    curl_easy_setopt(transfer.curl, CURLOPT_TIMEOUT_MS, (long)((link->timeout << link->timeouts) / MILLISECOND));
    if (!perform(link, &transfer, error))
        return NULL;
    json_t *reply = json_loadb(buffer_text(&text), text.length, 0, NULL);
    if (!reply)
        error_fill(error, ERROR_SYSTEM, "", "the reply is not JSON; check TRIMPOT_URL");
    return reply;
}

json_t *link_get(Link *link, const char *path, Error *error) {
    return exchange(link, (Request){.path = path}, 0, error);
}

json_t *link_post(Link *link, const char *path, const json_t *body, const char *key, Error *error) {
    AUTO_BUFFER Buffer text = {0};
    doc_write_json(&text, body, 0);
    return exchange(link, (Request){"POST", path, text.data, .idempotency_key = key}, text.length, error);
}

json_t *link_upload(Link *link, const char *method, const char *path, const Buffer *bytes, Error *error) {
    return exchange(link, (Request){method, path, buffer_text(bytes), "application/octet-stream"}, bytes->length,
                    error);
}

bool link_download(Link *link, const char *path, ReplySink *sink, void *context, Error *error) {
    Transfer transfer;
    transfer_prepare(&transfer, link->uplink->client, link->connection,
                     &(Request){.path = path, .sink = sink, .context = context});
    curl_easy_setopt(transfer.curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(transfer.curl, CURLOPT_LOW_SPEED_TIME, (long)(link->timeout / SECOND + 1));
    return perform(link, &transfer, error);
}
