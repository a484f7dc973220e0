#include "server/notify/hook.h"

#include <curl/curl.h>
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"

enum { MOST_HOOKS = 10 };

const char *const notify_event_names[] = {"Succeeded", "Failed", "Stalled", "NewBest", "TrialFailed", NULL};

// By libcurl's own parser, so that the host that is checked is the one that is called. NULL if the URL lacks the part.
static char *url_part(const char *url, CURLUPart part, unsigned flags) {
    CURLU *parsed = curl_url();
    char *found = NULL;
    if (curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK)
        curl_url_get(parsed, part, &found, flags);
    char *copy = text_copy(found);
    curl_free(found);
    curl_url_cleanup(parsed);
    return copy;
}

char *hook_host(const char *url, Error *error) {
    AUTO_FREE char *scheme = url_part(url, CURLUPART_SCHEME, 0), *host = url_part(url, CURLUPART_HOST, 0),
                   *port = url_part(url, CURLUPART_PORT, 0);
    if (host && (text_equal(scheme, "https") || text_equal(scheme, "http")))
        return text_format("%s%s%s", host, port ? ":" : "", port ?: "");
    error_fill(error, ERROR_INVALID, "", "the URL must start with https:// or http:// and a host, and have no spaces");
    return NULL;
}

bool hook_check_host(const Config *config, const char *url, Error *error) {
    AUTO_FREE char *shown = hook_host(url, error);
    if (!shown)
        return false;
    AUTO_FREE char *host = url_part(url, CURLUPART_HOST, 0), *port = url_part(url, CURLUPART_PORT, CURLU_DEFAULT_PORT);
    AUTO_FREE char *with_port = text_format("%s:%s", host, port);
    const json_t *listed = doc_get(config->document, "notify.hosts");
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const char *entry = json_string_value(json_array_get(listed, i));
        if (strcasecmp(entry, host) == 0 || strcasecmp(entry, with_port) == 0)
            return true;
    }
    return error_set(
        error, ERROR_INVALID,
        "the service calls only the hosts under notify.hosts in its configuration, and %.300s is not there", shown);
}

HookKey hook_key(const json_t *hook) {
    AUTO_FREE char *receiver =
        text_format("%s %s %s", doc_text(hook, "url") ?: "", doc_text(hook, "urlFrom.secretKeyRef.name") ?: "",
                    doc_text(hook, "urlFrom.secretKeyRef.key") ?: "");
    HookKey key = {(int64_t)(hash_bytes(receiver, strlen(receiver)) >> 1)};
    snprintf(key.text, sizeof key.text, "%llx", (unsigned long long)key.number);
    return key;
}

json_t *hooks_status(const json_t *hooks, const json_t *tallies) {
    json_t *status = hooks ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(hooks); i++) {
        const json_t *hook = json_array_get(hooks, i);
        AUTO_FREE char *host = doc_text(hook, "url") ? hook_host(doc_text(hook, "url"), &(Error){0}) : NULL;
        json_t *entry =
            json_pack("{so* si si si}", "host", doc_string(host), "delivered", 0, "pending", 0, "dropped", 0);
        json_object_update_new(entry, json_deep_copy(json_object_get(tallies, hook_key(hook).text)));
        json_array_append_new(status, entry);
    }
    return status;
}

void hooks_admit(const json_t *hooks, Faults *faults) {
    if (json_array_size(hooks) > MOST_HOOKS) {
        faults_error(faults, "spec.notify", "has %zu entries, more than the limit of %d", json_array_size(hooks),
                     MOST_HOOKS);
        return;
    }
    for (size_t i = 0; i < json_array_size(hooks); i++) {
        const json_t *hook = json_array_get(hooks, i);
        const char *url = doc_text(hook, "url");
        AUTO_FREE char *field = text_format("spec.notify[%zu]", i), *url_field = text_format("%s.url", field);
        Error error;
        AUTO_FREE char *host = url ? hook_host(url, &error) : NULL;
        if (!url == !doc_get(hook, "urlFrom"))
            faults_error(faults, field, "needs exactly one of url and urlFrom");
        else if (url && !host)
            faults_error(faults, url_field, "%s", error.message);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (hook_key(json_array_get(hooks, earlier)).number == hook_key(hook).number)
                faults_error(faults, field, "has the same receiver as entry %zu; list all its events there", earlier);
    }
}

bool hook_wants(const json_t *hook, NotifyEvent event) {
    const json_t *events = doc_get(hook, "events");
    for (size_t i = 0; i < json_array_size(events); i++)
        if (text_equal(json_string_value(json_array_get(events, i)), notify_event_names[event]))
            return true;
    return !events && event <= EVENT_STALLED;
}
