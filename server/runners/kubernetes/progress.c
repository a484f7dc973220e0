// Tells the user whether an attempt runs, and what it waits for.
#include "base/text.h"
#include "server/runners/kubernetes/job.h"
#include "server/runners/kubernetes/pod.h"
#include "server/runners/kubernetes/pod_spec.h"

// A pod that is not created, or a volume that is not mounted, is explained only by events.
void job_see_warning(Job *job, const json_t *event) {
    const char *subject = doc_text(event, "involvedObject.uid"), *reason = doc_text(event, "reason");
    if (!subject || !reason || !doc_text(event, "message"))
        return;
    json_object_set_new(job->warnings, subject, json_sprintf("%s: %s", reason, doc_text(event, "message")));
    job_wake(job, 0);
}

static bool names_container(json_t *value, const char *name) {
    bool found = pod_spec_named(doc_get(value, "containers"), name);
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        found = found || names_container(member, name);
    return found;
}

// A service mesh adds a proxy that never exits, and the job waits for it.
static char *describe_injected_sidecar(const Job *job, const json_t *pod) {
    if (!doc_get(pod_container(pod, job->objects.primary_container), "state.terminated"))
        return NULL;
    size_t index;
    json_t *status;
    json_array_foreach (doc_get(pod, "status.containerStatuses"), index, status) {
        const char *name = doc_text(status, "name") ?: "";
        if (doc_get(status, "state.running") &&
            (job->objects.has_templates ? !names_container(job->objects.job, name) : text_ends_with(name, "-proxy")))
            return text_format("the program in pod %s has ended, but the job waits for the container %s, which the "
                               "cluster added. Turn that off in the pod's template, for Istio with the label "
                               "sidecar.istio.io/inject: \"false\"",
                               pod_name(pod), name);
    }
    return NULL;
}

// Sets *running, and returns what is in the way, if anything.
static char *inspect_pods(Job *job, bool *running) {
    AUTO_FREE char *obstacle = NULL;
    const json_t *pending = NULL;
    map_each (entry, &job->pods) {
        const Pod *pod = entry->value;
        if (pod->gone || !pod->object || pod_has_ended(pod->object))
            continue;
        *running |= pod_has_started(pod->object);
        if (!pod_has_started(pod->object))
            pending = pod->object;
        if (!obstacle)
            obstacle = pod_obstacle(pod->object) ?: describe_injected_sidecar(job, pod->object);
    }
    if (job_is_suspended(job))
        return text_copy("the job is suspended, as by a queue such as Kueue");
    // A kind that we do not know need not have pods at all.
    *running |=
        job->log || (!job->objects.has_templates && !pending && json_object_size(doc_get(job->object, "status")));
    const char *stuck = pending ? pod_uid(pending) : *running ? NULL : doc_text(job->memo, "uid");
    const char *event = stuck ? json_string_value(json_object_get(job->warnings, stuck)) : NULL;
    if (obstacle || (*running && !event))
        return TAKE(obstacle);
    return text_format("waiting for the cluster to %s%s%s", pending ? "start the pod" : "create the job's pods",
                       event ? ": " : "", event ? event : "");
}

void job_report_progress(Job *job) {
    Progress *progress = &job->progress;
    bool running = progress->running;
    AUTO_FREE char *obstacle = job->object && !doc_get(job->memo, "stale") ? inspect_pods(job, &running) : NULL;
    const char *message = job->jobs->trouble            ? job->jobs->trouble
                          : job->pods_informer->trouble ? job->pods_informer->trouble
                          : job->effort.trouble         ? job->effort.trouble
                          : doc_get(job->memo, "stale") ? "waiting for the previous job to be deleted"
                                                        : obstacle;
    if (!job->memo_changed && running == progress->running && text_equal(message, progress->message))
        return;
    if (!running && !message) // nothing new to say while the job is being created or looked for
        return;
    progress->running = running;
    text_assign(&progress->message, message);
    json_auto_t *memo = job->memo_changed ? json_deep_copy(job->memo) : NULL;
    job->memo_changed = false;
    RunReport report = {job->run_id, running ? RUN_RUNNING : RUN_WAITING, message, .memo = memo,
                        .experiment_memo = doc_get(memo, "cluster")};
    attempt_add_times(job, &report);
    json_auto_t *provenance = attempt_provenance(job);
    report.provenance = provenance;
    job->cluster->host.report(job->cluster->host.context, &report);
}
