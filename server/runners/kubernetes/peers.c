// Without primaryPodLabels, Katib reads metrics from all of a job's pods. The primary pod's peers are those others:
// their logs are followed too, and named in the attempt's METRICS_LOGS.
#include "base/file.h"
#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/runners/kubernetes/job.h"
#include "server/runners/kubernetes/pod.h"

static bool is_peer(const Job *job, const Pod *pod, const json_t *container) {
    const Pod *primary = attempt_primary_pod(job);
    const char *index = pod_index(pod->object), *wanted = job->objects.primary_container;
    return pod != primary && !pod->gone && !attempt_has_spent(job, pod) &&
           !(index && text_equal(index, job->objects.primary_index)) && // that one is the next attempt's
           (!wanted || text_equal(doc_text(container, "name"), wanted)) &&
           (doc_get(container, "state.running") || doc_get(container, "state.terminated"));
}

static void add_peer(Job *job, Pod *pod, const char *container) {
    AUTO_FREE char *name = text_format("%.150s-%s", pod_name(pod->object), container);
    AUTO_FREE char *line = text_format("%s\n", name);
    AUTO_FREE char *path = text_format("%s/" METRICS_LOGS, job->run->attempt_folder);
    if (!job->peer_names.length) // those from before a restart, whose pods may be gone
        file_read(path, &job->peer_names, &(Error){0});
    if (!strstr(buffer_text(&job->peer_names), line))
        buffer_add(&job->peer_names, line);
    if (!file_write_atomically(path, job->peer_names.data, job->peer_names.length, &(Error){0})) {
        job_wake(job, SECOND);
        return;
    }
    pod->peer_log =
        log_copy_new(&job->cluster->copier, &(LogSource){job->namespace, pod_name(pod->object), container,
                                                         job->run->attempt_folder, name, job_wake_now, job});
}

bool peers_follow(Job *job) {
    if (!job->objects.all_pods_report || collector_find(job->run->collector)->source != SOURCE_LOG)
        return true;
    bool complete = true;
    map_each (entry, &job->pods) {
        Pod *pod = entry->value;
        const json_t *container = pod_container(pod->object, job->objects.primary_container);
        if (!pod->peer_log && pod->object && is_peer(job, pod, container)) {
            add_peer(job, pod, doc_text(container, "name"));
            complete &= pod->peer_log != NULL;
        }
        if (!pod->peer_log)
            continue;
        log_copy_set_state(pod->peer_log, pod->gone                                         ? LOG_GONE
                                          : job->ending.known || pod_has_ended(pod->object) ? LOG_ENDED
                                          : doc_get(container, "state.running")             ? LOG_RUNNING
                                                                                            : LOG_PAUSED);
        complete &= log_copy_is_complete(pod->peer_log);
    }
    return complete;
}

void peers_clear(Job *job) {
    map_each (entry, &job->pods)
        log_copy_free(TAKE(((Pod *)entry->value)->peer_log));
    buffer_free(&job->peer_names);
}
