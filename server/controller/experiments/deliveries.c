#include "server/controller/experiments/deliveries.h"

#include <ctype.h>
#include <sys/param.h>

#include "base/base64.h"
#include "base/log.h"
#include "base/text.h"
#include "server/controller/core/notifications.h"
#include "server/notify/sender.h"
#include "store/documents.h"
#include "store/notifications.h"

#define FIRST_PAUSE SECOND
#define LONGEST_PAUSE (600 * SECOND)

// How it stands with one receiver.
typedef struct {
    bool posting;
    Micros pause, resume_time; // the latter by clock_steady
} Delivery;

typedef struct {
    int64_t notification;
    char *failure; // NULL if it has arrived
} Answer;

static const json_t *hooks_of(const Experiment *experiment) {
    return doc_get(experiment->spec->manifest, "spec.notify");
}

static const json_t *find_hook(const json_t *hooks, int64_t key) {
    for (size_t i = 0; i < json_array_size(hooks); i++)
        if (hook_key(json_array_get(hooks, i)).number == key)
            return json_array_get(hooks, i);
    return NULL;
}

static Delivery *delivery_to(Experiment *experiment, const json_t *hook) {
    int64_t key = hook_key(hook).number;
    Delivery *delivery = map_get(&experiment->deliveries, ID_KEY(key));
    if (!delivery)
        map_put(&experiment->deliveries, ID_KEY(key), delivery = NEW(Delivery));
    return delivery;
}

// NULL removes it.
static void note(Experiment *experiment, const json_t *hook, const char *member, const char *text) {
    json_t *tally = notifications_tally(experiment, hook);
    if (text_equal(doc_text(tally, member), text))
        return;
    json_object_del(tally, member);
    json_object_set_new(tally, member, doc_string(text));
    experiment_changed(experiment);
}

static void record(Experiment *experiment, const json_t *hook, const NotificationRow *row, const char *failure) {
    const State *state = experiment->state;
    const json_t *tally = notifications_tally(experiment, hook);
    Delivery *delivery = delivery_to(experiment, hook);
    bool expired = clock_now() - row->time >= doc_integer(state->config->document, "notify.retrySeconds", 0) * SECOND;
    if (failure && (expired || !text_equal(failure, doc_text(tally, "lastError"))))
        log_write(LOG_WARNING, experiment->row.name, "a notification to %s %s: %s",
                  doc_text(tally, "host") ?: "its receiver",
                  expired ? "is given up" : "has failed, and will be sent again", failure);
    note(experiment, hook, "lastError", failure);
    experiment_touch(experiment);
    if (failure && !expired) {
        Micros pause = MIN(MAX(delivery->pause * 2, FIRST_PAUSE), LONGEST_PAUSE);
        *delivery = (Delivery){.pause = pause, .resume_time = clock_steady() + pause};
        return;
    }
    *delivery = (Delivery){0};
    store_remove_notification(state->store, row->id);
    notifications_count(experiment, hook, "pending", -1);
    notifications_count(experiment, hook, failure ? "dropped" : "delivered", 1);
}

// An experiment stays loaded while it has events. They may have gone meanwhile, with it or with their hook.
static void take_answer(State *state, void *event) {
    const Answer *answer = event;
    AUTO_NOTIFICATION NotificationRow row = {0};
    if (!store_get_notification(state->store, answer->notification, &row))
        return;
    Experiment *experiment = map_get(&state->experiments, ID_KEY(row.experiment));
    const json_t *hook = experiment && !experiment->row.deleted ? find_hook(hooks_of(experiment), row.hook) : NULL;
    if (hook)
        record(experiment, hook, &row, answer->failure);
}

static void free_answer(void *answer) {
    free(((Answer *)answer)->failure);
    free(answer);
}

static void post_answer(void *state, int64_t notification, const char *failure) {
    state_post(state, take_answer, free_answer,
               memory_copy(&(Answer){notification, text_copy(failure)}, sizeof(Answer)));
}

static char *read_url(const Experiment *experiment, const json_t *hook, Error *error) {
    if (doc_text(hook, "url"))
        return text_copy(doc_text(hook, "url"));
    const char *name = doc_text(hook, "urlFrom.secretKeyRef.name"), *key = doc_text(hook, "urlFrom.secretKeyRef.key");
    AUTO_DOCUMENT DocumentRow row = {0};
    store_find_document(experiment->state->store, RESOURCE_SECRET, experiment->row.namespace, name, &row);
    const char *encoded = json_string_value(json_object_get(doc_get(row.manifest, "data"), key));
    AUTO_BUFFER Buffer url = {0};
    if (!encoded || !base64_decode(encoded, &url)) {
        error_fill(error, ERROR_NOT_FOUND, "", "there is no Secret \"%s\" with the key \"%s\"", name, key);
        return NULL;
    }
    // A value that was made from a file ends as its line did.
    while (url.length && isspace((unsigned char)url.data[url.length - 1]))
        buffer_truncate(&url, url.length - 1);
    return text_copy(buffer_text(&url));
}

// Inside `run`, whoever started it has chosen the manifest as they would a configuration.
static bool may_call_any_host(const Experiment *experiment) {
    const Caller *submitter = map_get(&experiment->state->submitted, ID_KEY(experiment->row.id));
    return submitter && submitter->role == ROLE_OWNER;
}

static bool post(Experiment *experiment, const json_t *hook, const NotificationRow *row, Error *error) {
    State *state = experiment->state;
    AUTO_FREE char *url = read_url(experiment, hook, error), *host = url ? hook_host(url, error) : NULL;
    note(experiment, hook, "host", host);
    if (!host || (!may_call_any_host(experiment) && !hook_check_host(state->config, url, error)) ||
        (!state->sender && !(state->sender = sender_start(post_answer, state, error))))
        return false;
    sender_post(state->sender, row->id, url, row->body);
    return true;
}

static bool is_pending(const Experiment *experiment, const json_t *hook) {
    return doc_integer(notifications_tally(experiment, hook), "pending", 0) > 0;
}

static void send_due(State *state, int64_t id) {
    Experiment *experiment = map_get(&state->experiments, ID_KEY(id));
    if (!experiment || experiment->row.deleted)
        return;
    size_t i;
    json_t *hook;
    json_array_foreach (hooks_of(experiment), i, hook) {
        Delivery *delivery = delivery_to(experiment, hook);
        AUTO_NOTIFICATION NotificationRow row = {0};
        if (delivery->posting || delivery->resume_time > clock_steady() ||
            !store_oldest_notification(state->store, id, hook_key(hook).number, &row))
            continue;
        Error error;
        delivery->posting = true;
        if (!post(experiment, hook, &row, &error)) // answered in a later turn, as any other failure is
            post_answer(state, row.id, error.message);
    }
}

bool deliveries_advance(Experiment *experiment) {
    State *state = experiment->state;
    bool pending = false, due = false;
    size_t i;
    json_t *hook;
    json_array_foreach (hooks_of(experiment), i, hook) {
        if (!is_pending(experiment, hook))
            continue;
        const Delivery *delivery = delivery_to(experiment, hook);
        Micros left = delivery->resume_time - clock_steady();
        if (left > 0)
            experiment_wake_in(experiment, left);
        pending = true;
        due |= left <= 0 && !delivery->posting;
    }
    if (due && experiment_is_in_scope(experiment))
        state_after_commit(state, send_due, experiment->row.id);
    return pending;
}

void deliveries_reconsider(Experiment *experiment) {
    map_each (entry, &experiment->deliveries)
        *(Delivery *)entry->value = (Delivery){((Delivery *)entry->value)->posting};
    experiment_touch(experiment);
}

void deliveries_forget_removed(Experiment *experiment, const json_t *before) {
    size_t i;
    json_t *hook;
    json_array_foreach (doc_get(before, "spec.notify"), i, hook) {
        HookKey key = hook_key(hook);
        if (find_hook(hooks_of(experiment), key.number))
            continue;
        store_remove_notifications_for(experiment->state->store, experiment->row.id, key.number);
        json_object_del(experiment->progress.notifications, key.text);
        free(map_remove(&experiment->deliveries, ID_KEY(key.number)));
    }
}

void deliveries_unload(Experiment *experiment) {
    map_each (entry, &experiment->deliveries)
        free(entry->value);
    map_free(&experiment->deliveries);
}

void deliveries_close(State *state) {
    sender_stop(TAKE(state->sender));
}
