#include "server/runners/kubernetes/pod.h"

#include <string.h>

#include "base/text.h"
#include "server/runners/kubernetes/pod_spec.h"

const char *const pod_status_lists[] = {"status.initContainerStatuses", "status.containerStatuses", NULL};

json_t *pod_slim(const json_t *pod) {
    json_t *sidecars = json_object(), *container;
    size_t index;
    json_array_foreach (doc_get(pod, "spec.initContainers"), index, container)
        if (doc_get(container, "restartPolicy") && doc_text(container, "name"))
            json_object_set_new(sidecars, doc_text(container, "name"), json_true());
    json_t *metadata = json_copy(doc_get(pod, "metadata"));
    json_object_del(metadata, "managedFields");
    json_object_del(metadata, "annotations");
    return json_pack("{so* sO* sO* so sO*}", "metadata", metadata, "status", doc_get(pod, "status"), "firstContainer",
                     doc_get(json_array_get(doc_get(pod, "spec.containers"), 0), "name"), "sidecars", sidecars,
                     "graceSeconds", doc_get(pod, "spec.terminationGracePeriodSeconds"));
}

const char *pod_uid(const json_t *pod) {
    return doc_text(pod, "metadata.uid");
}

const char *pod_name(const json_t *pod) {
    return doc_text(pod, "metadata.name");
}

static const char *text_or_empty(const json_t *object, const char *path) {
    const char *text = doc_text(object, path);
    return text ? text : "";
}

bool pod_has_labels(const json_t *pod, const json_t *labels) {
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)labels, key, value)
        if (!json_equal(value, json_object_get(doc_get(pod, "metadata.labels"), key)))
            return false;
    return true;
}

const char *pod_index(const json_t *pod) {
    const json_t *labels = doc_get(pod, "metadata.labels");
    const json_t *index = json_object_get(labels, "training.kubeflow.org/replica-index");
    return json_string_value(index ? index : json_object_get(labels, "batch.kubernetes.io/job-completion-index"));
}

bool pod_has_ended(const json_t *pod) {
    return text_equal(doc_text(pod, "status.phase"), "Succeeded") ||
           text_equal(doc_text(pod, "status.phase"), "Failed");
}

bool pod_has_started(const json_t *pod) {
    return text_equal(doc_text(pod, "status.phase"), "Running") || pod_has_ended(pod);
}

const json_t *pod_container(const json_t *pod, const char *name) {
    const json_t *statuses = doc_get(pod, "status.containerStatuses"), *named = pod_spec_named(statuses, name);
    return named ? named : pod_spec_named(statuses, doc_text(pod, "firstContainer"));
}

const json_t *container_termination(const json_t *status, int64_t run) {
    int64_t current = doc_integer(status, "restartCount", 0);
    // While it waits to be started again, the count is still that of the run that ended.
    bool waiting = doc_get(status, "state.waiting");
    if (current == run)
        return doc_get(status, waiting ? "lastState.terminated" : "state.terminated");
    return current == run + 1 && !waiting ? doc_get(status, "lastState.terminated") : NULL;
}

static Micros time_at(const json_t *state, const char *key) {
    Micros time = 0;
    return clock_parse(text_or_empty(state, key), &time) && time > 0 ? time : 0;
}

void container_times(const json_t *status, int64_t run, Micros *start, Micros *end) {
    const json_t *state = container_termination(status, run);
    if (!state && doc_integer(status, "restartCount", 0) == run)
        state = doc_get(status, "state.running");
    *start = time_at(state, "startedAt");
    *end = time_at(state, "finishedAt");
}

static const json_t *find_condition(const json_t *pod, const char *type, const char *status) {
    size_t index;
    json_t *condition;
    json_array_foreach (doc_get(pod, "status.conditions"), index, condition)
        if (text_equal(doc_text(condition, "type"), type) && text_equal(doc_text(condition, "status"), status))
            return condition;
    return NULL;
}

// "pod NAME WHAT: REASON: MESSAGE", of a condition or a state.
static char *describe(const json_t *pod, const char *what, const json_t *cause) {
    const char *message = text_or_empty(cause, "message");
    return text_format("pod %s %s: %s%s%s", pod_name(pod), what, text_or_empty(cause, "reason"), *message ? ": " : "",
                       message);
}

char *pod_obstacle(const json_t *pod) {
    static const char *const passing[] = {"", "ContainerCreating", "PodInitializing", NULL};
    if (pod_has_ended(pod))
        return NULL;
    const json_t *unscheduled = find_condition(pod, "PodScheduled", "False");
    if (unscheduled)
        return describe(pod, "cannot be scheduled", unscheduled);
    size_t index;
    json_t *status;
    for (const char *const *list = pod_status_lists; *list; list++)
        json_array_foreach (doc_get(pod, *list), index, status)
            if (text_index(text_or_empty(status, "state.waiting.reason"), passing) < 0) {
                AUTO_FREE char *what = text_format("cannot start container %s", text_or_empty(status, "name"));
                return describe(pod, what, doc_get(status, "state.waiting"));
            }
    return NULL;
}

// The kubelet gives many reasons, such as OutOfcpu, NodeAffinity or UnexpectedAdmissionError.
bool pod_was_refused(const json_t *pod) {
    const char *reason = text_or_empty(pod, "status.reason");
    return text_equal(doc_text(pod, "status.phase"), "Failed") &&
           (text_starts_with(text_or_empty(pod, "status.message"), "Pod was rejected") ||
            text_starts_with(reason, "OutOf") || text_equal(reason, "UnexpectedAdmissionError"));
}

static bool eviction_says(const json_t *pod, const char *words) {
    return strstr(text_or_empty(pod, "status.message"), words) ||
           strstr(text_or_empty(find_condition(pod, "DisruptionTarget", "True"), "message"), words);
}

bool pod_was_evicted_for_shortage(const json_t *pod) {
    return eviction_says(pod, "The node was low on resource");
}

static bool passed_own_limit(const json_t *pod) {
    return eviction_says(pod, "exceeds the limit") || eviction_says(pod, "exceeds the total limit") ||
           eviction_says(pod, "exceeded its local ephemeral storage limit");
}

bool pod_was_deleted_while_running(const json_t *pod, const char *container) {
    Micros due = time_at(pod, "metadata.deletionTimestamp");
    Micros asked = due - doc_integer(pod, "metadata.deletionGracePeriodSeconds", 0) * SECOND;
    Micros end = time_at(pod_container(pod, container), "state.terminated.finishedAt");
    return due && (!end || end >= asked);
}

char *pod_disruption(const json_t *pod) {
    if (pod_was_refused(pod))
        return describe(pod, "was refused by its node", doc_get(pod, "status"));
    if (passed_own_limit(pod))
        return NULL;
    const json_t *condition = find_condition(pod, "DisruptionTarget", "True");
    // Until the pod is deleted or ends, the disruption can be called off.
    return condition && (doc_get(pod, "metadata.deletionTimestamp") || pod_has_ended(pod))
               ? describe(pod, "was evicted", condition)
               : NULL;
}

char *container_failure(const json_t *pod, const json_t *status, const json_t *termination) {
    const char *reason = text_or_empty(termination, "reason"), *message = text_or_empty(termination, "message");
    bool telling = *reason && !text_equal(reason, "Error");
    return text_format("container %s of pod %s ended with exit code %d%s%s%s%s%.500s", text_or_empty(status, "name"),
                       pod_name(pod), (int)doc_integer(termination, "exitCode", 0), telling ? " (" : "",
                       telling ? reason : "", telling ? ")" : "", *message ? ": " : "", message);
}

char *pod_failure(const json_t *pod, int *exit_code) {
    if (doc_text(pod, "status.reason"))
        return describe(pod, "failed", doc_get(pod, "status"));
    size_t index;
    json_t *status;
    for (const char *const *list = pod_status_lists; *list; list++)
        json_array_foreach (doc_get(pod, *list), index, status) {
            const json_t *termination = container_termination(status, doc_integer(status, "restartCount", 0));
            if (!doc_integer(termination, "exitCode", 0) ||
                json_object_get(doc_get(pod, "sidecars"), text_or_empty(status, "name")))
                continue;
            *exit_code = (int)doc_integer(termination, "exitCode", 0);
            return container_failure(pod, status, termination);
        }
    return NULL;
}
