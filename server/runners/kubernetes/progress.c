// Tells the user whether an attempt runs, and what it waits for.
#include "base/text.h"
#include "server/runners/kubernetes/job.h"
#include "server/runners/kubernetes/pod.h"

// A pod that is not created, or a volume that is not mounted, is explained only by events.
void job_see_warning(Job *job, const json_t *event) {
    const char *subject = doc_text(event, "involvedObject.uid"), *reason = doc_text(event, "reason");
    if (!subject || !reason || !doc_text(event, "message"))
        return;
    json_object_set_new(job->warnings, subject, json_sprintf("%s: %s", reason, doc_text(event, "message")));
    job_wake(job, 0);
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
            obstacle = pod_obstacle(pod->object);
    }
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
    RunReport report = {job->run_id, running ? RUN_RUNNING : RUN_WAITING, message, .memo = memo};
    attempt_add_times(job, &report);
    job->cluster->host.report(job->cluster->host.context, &report);
}
