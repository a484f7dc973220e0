// Tells the user whether an attempt runs, and what it waits for.
#include <sys/param.h>

#include "base/text.h"
#include "server/runners/kubernetes/job.h"
#include "server/runners/kubernetes/pod.h"

// A pod that is not created, or a volume that is not mounted, is explained only by events.
#define FIRST_EVENT_INTERVAL (8 * SECOND)
#define LONGEST_EVENT_INTERVAL (300 * SECOND)

static void on_events(void *argument, const Reply *reply) {
    Job *job = argument;
    const json_t *events = doc_get(reply->body, "items"), *last = json_array_get(events, json_array_size(events) - 1);
    if (doc_text(last, "message") && doc_text(last, "reason")) {
        free(job->progress.event);
        job->progress.event = text_format("%s: %s", doc_text(last, "reason"), doc_text(last, "message"));
        job_wake(job, 0);
    }
}

static void ask_for_events(Job *job, const char *uid) {
    Progress *progress = &job->progress;
    Micros now = clock_steady();
    if (!text_equal(progress->event_subject, uid)) {
        text_assign(&progress->event_subject, uid);
        text_assign(&progress->event, NULL);
        api_cancel(&progress->call);
        progress->event_time = now + (progress->event_interval = FIRST_EVENT_INTERVAL);
    }
    if (!uid)
        return;
    if (now >= progress->event_time) {
        AUTO_FREE char *path = text_format(
            "/api/v1/namespaces/%s/events?fieldSelector=type%%3DWarning,involvedObject.uid%%3D%s", job->namespace, uid);
        api_cancel(&progress->call);
        api_call(job->cluster->api, &progress->call, &(CallRequest){.path = path, .done = on_events, .argument = job});
        progress->event_interval = MIN(2 * progress->event_interval, LONGEST_EVENT_INTERVAL);
        progress->event_time = now + progress->event_interval;
    }
    job_wake(job, progress->event_time - now);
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
    ask_for_events(job, obstacle ? NULL : pending ? pod_uid(pending) : *running ? NULL : doc_text(job->memo, "uid"));
    if (obstacle || (*running && !job->progress.event))
        return TAKE(obstacle);
    const char *event = job->progress.event;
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
    job->cluster->host.report(job->cluster->host.context,
                              &(RunReport){job->run_id, running ? RUN_RUNNING : RUN_WAITING, message, .memo = memo});
}

void job_clear_progress(Job *job) {
    Progress *progress = &job->progress;
    api_cancel(&progress->call);
    free(progress->message);
    free(progress->event);
    free(progress->event_subject);
    *progress = (Progress){0};
}
