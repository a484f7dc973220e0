#include "server/runners/kubernetes/informer.h"

#include <curl/curl.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

enum { PAGE_OBJECTS = 250, EVENT_BYTES = 16 << 20, WATCH_SECONDS = 300 };
#define LIST_SPACING SECOND
#define WATCH_PATIENCE ((WATCH_SECONDS + 30) * SECOND) // for a server that went silent

static void proceed(void *argument);

static void proceed_after(Informer *informer, Micros delay) {
    loop_set_timer(informer->loop, &informer->timer, delay, proceed, informer);
}

static void set_trouble(Informer *informer, const char *trouble) {
    if (text_equal(informer->trouble, trouble))
        return;
    text_assign(&informer->trouble, trouble);
    informer->request.on_state(informer->request.argument, informer);
}

static void retry(Informer *informer, const char *trouble) {
    set_trouble(informer, trouble);
    proceed_after(informer, api_backoff(&informer->backoff));
}

static char *escape(const char *text) {
    char *escaped = curl_easy_escape(NULL, text ? text : "", 0), *copy = text_copy(escaped);
    curl_free(escaped);
    return copy;
}

static char *group_path(const Informer *informer) {
    const char *version = informer->request.api_version, *slash = strchr(version, '/');
    AUTO_FREE char *group = text_slice(version, slash ? slash - version : 0), *safe_group = escape(group);
    AUTO_FREE char *safe_version = escape(slash ? slash + 1 : version);
    return slash ? text_format("/apis/%s/%s", safe_group, safe_version) : text_format("/api/%s", safe_version);
}

static void on_discovered(void *argument, const Reply *reply) {
    Informer *informer = argument;
    size_t index;
    json_t *resource;
    json_array_foreach (doc_get(reply->body, "resources"), index, resource) {
        const char *name = doc_text(resource, "name");
        if (!name || strchr(name, '/') || !text_equal(doc_text(resource, "kind"), informer->request.kind))
            continue;
        AUTO_FREE char *group = group_path(informer);
        informer->path = json_is_true(doc_get(resource, "namespaced"))
                             ? text_format("%s/namespaces/%s/%s", group, informer->request.namespace, name)
                             : text_format("%s/%s", group, name);
        proceed_after(informer, 0);
        return;
    }
    AUTO_FREE char *missing = text_format("the cluster has no kind %s in %s; install its CRD and its operator",
                                          informer->request.kind, informer->request.api_version);
    retry(informer, reply->message && reply->status != 404 ? reply->message : missing);
}

static void on_page(void *argument, const Reply *reply) {
    Informer *informer = argument;
    text_assign(&informer->next_page, NULL);
    if (reply->message || !json_is_array(doc_get(reply->body, "items"))) {
        informer->wants_list = true;
        retry(informer, reply->message ? reply->message : "the Kubernetes API server's reply is not a list");
        return;
    }
    size_t index;
    json_t *object;
    json_array_foreach (doc_get(reply->body, "items"), index, object) {
        // Lists of built-in kinds leave these out.
        json_object_set_new(object, "apiVersion", json_string(informer->request.api_version));
        json_object_set_new(object, "kind", json_string(informer->request.kind));
        informer->request.on_object(informer->request.argument, informer, object, false);
    }
    if (json_string_length(doc_get(reply->body, "metadata.continue"))) {
        informer->next_page = escape(doc_text(reply->body, "metadata.continue"));
    } else {
        free(informer->version);
        informer->version = escape(doc_text(reply->body, "metadata.resourceVersion"));
        informer->listed = informer->listing;
        informer->request.on_state(informer->request.argument, informer);
    }
    proceed_after(informer, 0);
}

static bool read_event(Informer *informer) {
    json_auto_t *event = json_loadb(buffer_text(&informer->event), informer->event.length, JSON_ALLOW_NUL, NULL);
    buffer_free(&informer->event);
    json_t *object = doc_get(event, "object");
    const char *type = doc_text(event, "type");
    if (!object || text_equal(type, "ERROR")) { // above all 410: our version is too old to go on from
        informer->wants_list = true;
        return false;
    }
    free(informer->version);
    informer->version = escape(doc_text(object, "metadata.resourceVersion"));
    if (!text_equal(type, "BOOKMARK"))
        informer->request.on_object(informer->request.argument, informer, object, text_equal(type, "DELETED"));
    return true;
}

static bool on_events(void *argument, const char *bytes, size_t length) {
    Informer *informer = argument;
    set_trouble(informer, NULL);
    for (const char *end; (end = memchr(bytes, '\n', length)); length -= end + 1 - bytes, bytes = end + 1) {
        buffer_append(&informer->event, bytes, end - bytes);
        if (!read_event(informer))
            return false;
    }
    buffer_append(&informer->event, bytes, length);
    return true;
}

static void on_watch_ended(void *argument, const Reply *reply) {
    Informer *informer = argument;
    informer->watching = false;
    informer->wants_list |= reply->status == 410;
    bool lasted = clock_steady() - informer->watch_time > SECOND;
    if (lasted)
        informer->backoff = 0;
    retry(informer, lasted || informer->wants_list ? informer->trouble : reply->message);
}

static void proceed(void *argument) {
    Informer *informer = argument;
    api_cancel(&informer->call);
    informer->watching = false;
    AUTO_FREE char *path = NULL;
    CallRequest request = {.argument = informer, .urgent = true};
    if (!informer->path) {
        path = group_path(informer);
        request.done = on_discovered;
    } else if (informer->next_page || informer->wants_list) {
        if (!informer->next_page) {
            informer->wants_list = false;
            informer->listing++;
            informer->list_time = clock_steady();
        }
        path = text_format("%s?%s&limit=%d&continue=%s", informer->path, informer->request.selector, PAGE_OBJECTS,
                           informer->next_page ? informer->next_page : "");
        request.done = on_page;
    } else {
        path = text_format("%s?%s&watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=%s",
                           informer->path, informer->request.selector, WATCH_SECONDS, informer->version);
        request.receive = on_events;
        request.done = on_watch_ended;
        request.endless = informer->watching = true;
        informer->watch_time = clock_steady();
        buffer_free(&informer->event);
        proceed_after(informer, WATCH_PATIENCE);
    }
    request.path = path;
    api_call(informer->api, &informer->call, &request);
}

int64_t informer_list_again(Informer *informer) {
    if (informer->watching && !informer->wants_list)
        proceed_after(informer, informer->list_time + LIST_SPACING - clock_steady());
    informer->wants_list = true;
    return informer->listing + 1;
}

Informer *informer_new(Loop *loop, Api *api, const InformerRequest *request) {
    Informer *informer = NEW(Informer);
    *informer =
        (Informer){.request = *request, .api = api, .loop = loop, .wants_list = true, .event = {.limit = EVENT_BYTES}};
    informer->request.api_version = text_copy(request->api_version);
    informer->request.kind = text_copy(request->kind);
    informer->request.namespace = text_copy(request->namespace);
    proceed_after(informer, 0);
    return informer;
}

void informer_free(Informer *informer) {
    api_cancel(&informer->call);
    loop_cancel_timer(informer->loop, &informer->timer);
    buffer_free(&informer->event);
    free((char *)informer->request.api_version);
    free((char *)informer->request.kind);
    free((char *)informer->request.namespace);
    free(informer->path);
    free(informer->trouble);
    free(informer->version);
    free(informer->next_page);
    free(informer);
}
