#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "server/cli/transfer.h"

enum { EVENT_BYTES = 256 << 20 };

typedef struct {
    Transfer transfer;
    Buffer line;
    WatchHandler *handle;
    void *context;
    bool expired; // the service has forgotten deletions that the watch had yet to show
} Watch;

struct Watches {
    Client *client;
    CURLM *multi;
    ARRAY(Watch *) list;
};

Watches *watches_new(Client *client) {
    return memory_copy(&(Watches){.client = client, .multi = curl_multi_init()}, sizeof(Watches));
}

void watches_free(Watches **slot) {
    AUTO_FREE Watches *watches = TAKE(*slot);
    array_each (each, &watches->list) {
        Watch *watch = *each;
        curl_multi_remove_handle(watches->multi, watch->transfer.curl);
        transfer_free(&watch->transfer);
        curl_easy_cleanup(watch->transfer.curl);
        buffer_free(&watch->line);
        free(watch);
    }
    array_free(&watches->list);
    curl_multi_cleanup(watches->multi);
}

static void handle_line(Watch *watch) {
    json_auto_t *event = json_loads(buffer_text(&watch->line), 0, NULL);
    const char *type = doc_text(event, "type");
    if (text_index(type, (const char *[]){"ADDED", "MODIFIED", "DELETED", NULL}) >= 0)
        watch->handle(watch->context, doc_get(event, "object"), text_equal(type, "DELETED"));
    watch->expired = text_equal(type, "ERROR") && text_equal(doc_text(event, "object.reason"), "Expired");
    buffer_truncate(&watch->line, 0);
}

static bool take_events(void *context, const char *bytes, size_t length) {
    Watch *watch = context;
    const char *end = bytes + length;
    for (const char *newline; (newline = memchr(bytes, '\n', end - bytes)); bytes = newline + 1) {
        buffer_append(&watch->line, bytes, newline - bytes);
        handle_line(watch);
    }
    buffer_append(&watch->line, bytes, end - bytes);
    errno = EFBIG;
    return !watch->line.overflowed;
}

void watches_add(Watches *watches, const char *path, int64_t version, WatchHandler *handle, void *context) {
    Watch *watch = NEW(Watch);
    *watch = (Watch){.line.limit = EVENT_BYTES, .handle = handle, .context = context};
    AUTO_FREE char *watching = text_format("%s&watch=true&resourceVersion=%ld", path, version);
    transfer_prepare(&watch->transfer, watches->client, curl_easy_init(),
                     &(Request){.path = watching, .sink = take_events, .context = watch});
    curl_easy_setopt(watch->transfer.curl, CURLOPT_PRIVATE, watch);
    curl_multi_add_handle(watches->multi, watch->transfer.curl);
    array_push(&watches->list, watch);
}

bool watches_wait(Watches *watches, int descriptor, Micros timeout, Error *error) {
    struct curl_waitfd extra = {.fd = descriptor, .events = CURL_WAIT_POLLIN};
    int count;
    curl_multi_poll(watches->multi, &extra, descriptor >= 0, (int)((timeout + MILLISECOND - 1) / MILLISECOND), NULL);
    curl_multi_perform(watches->multi, &count);
    CURLMsg *ended = curl_multi_info_read(watches->multi, &count);
    if (!ended)
        return true;
    Watch *watch;
    curl_easy_getinfo(ended->easy_handle, CURLINFO_PRIVATE, (char **)&watch);
    bool whole = transfer_conclude(&watch->transfer, ended->data.result, error);
    if (whole ? watch->expired : error->code == ERROR_EXPIRED)
        return error_set(error, ERROR_EXPIRED, "the watch has ended, since too much was deleted at once");
    return whole && error_set(error, ERROR_UNAVAILABLE, "the service at %s has stopped", watches->client->endpoint.url);
}
