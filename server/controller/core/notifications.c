#include "server/controller/core/notifications.h"

#include "server/notify/message.h"
#include "store/notifications.h"

enum { MOST_PENDING = 10000 }; // for one receiver, after which it gets only the rare events

json_t *notifications_tally(const Experiment *experiment, const json_t *hook) {
    return json_object_get(experiment->progress.notifications, hook_key(hook).text);
}

void notifications_count(Experiment *experiment, const json_t *hook, const char *count, int64_t more) {
    if (!experiment->progress.notifications)
        experiment->progress.notifications = json_object();
    json_t *tally = doc_ensure_object(experiment->progress.notifications, hook_key(hook).text);
    json_object_set_new(tally, count, json_integer(doc_integer(tally, count, 0) + more));
    experiment_changed(experiment);
}

static char *compose(Experiment *experiment, NotifyEvent event, const char *trial, const char *detail) {
    const State *state = experiment->state;
    AUTO_FREE char *id = store_new_uid();
    json_auto_t *shown = experiment_show(experiment);
    json_auto_t *body = notice_body(&(Notice){
        event, id, clock_now(), state->config->public_url ?: state->options->link_url, experiment->row.namespace,
        experiment->row.name, trial, detail, experiment->spec->metric_names[0], doc_get(shown, "status")});
    return doc_to_json(body);
}

void notifications_raise(Experiment *experiment, NotifyEvent event, const char *trial, const char *detail) {
    AUTO_FREE char *body = NULL;
    size_t i;
    json_t *hook;
    json_array_foreach (doc_get(experiment->spec->manifest, "spec.notify"), i, hook) {
        if (experiment->row.deleted || !hook_wants(hook, event))
            continue;
        if (trial && doc_integer(notifications_tally(experiment, hook), "pending", 0) >= MOST_PENDING) {
            notifications_count(experiment, hook, "dropped", 1);
            continue;
        }
        body = body ?: compose(experiment, event, trial, detail);
        store_add_notification(experiment->state->store,
                               &(NotificationRow){0, experiment->row.id, hook_key(hook).number, clock_now(), body});
        notifications_count(experiment, hook, "pending", 1);
    }
}
