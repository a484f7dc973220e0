// The requests that change a trial's objects in the cluster. Each may be repeated.
#include <sys/param.h>

#include "base/text.h"
#include "server/runners/kubernetes/job.h"
#include "server/runners/kubernetes/pod.h"

static bool may_try(Job *job) {
    Micros left = job->effort.not_before - clock_steady();
    if (left > 0)
        job_wake(job, left);
    return left <= 0;
}

static void submit(Job *job, const char *method, const char *path, const json_t *body,
                   void (*done)(void *job, const Reply *reply)) {
    // What a job that exists is waiting for goes before the creation of further jobs.
    api_call(job->cluster->api, &job->effort.call,
             &(CallRequest){
                 .method = method, .path = path, .body = body, .done = done, .argument = job, .urgent = job->object});
}

// Returns `succeeded`.
static bool note_outcome(Job *job, const Reply *reply, bool succeeded) {
    Effort *effort = &job->effort;
    text_assign(&effort->trouble, succeeded ? NULL : reply->message);
    if (succeeded)
        effort->backoff = 0;
    else
        effort->not_before = clock_steady() + api_backoff(&effort->backoff);
    job_wake(job, 0);
    return succeeded;
}

// A denial or a full quota can be mended while the trial waits. An invalid object cannot.
static bool is_final(const Reply *reply) {
    return reply->status == 400 || reply->status == 413 || reply->status == 422;
}

static void on_created(void *argument, const Reply *reply) {
    Job *job = argument;
    if (note_outcome(job, reply, !reply->message)) {
        job->conflicts = 0;
        if (!doc_get(job->memo, "uid")) // otherwise the watch was quicker, and knows better
            job_see_object(job, reply->body, false);
    } else if (is_final(reply) || (reply->status == 409 && !job->object && ++job->conflicts > 1)) {
        attempt_end(job, RUN_REFUSED, "%s", reply->message);
    } else if (reply->status == 0 || reply->status == 409 || reply->status >= 500) {
        job_look_again(job);
    } else {
        job->may_exist = false;
    }
}

void job_create(Job *job) {
    if (!may_try(job))
        return;
    job->may_exist = true;
    submit(job, "POST", job->jobs->path, job->objects.job, on_created);
}

static void on_companion_made(void *argument, const Reply *reply) {
    Job *job = argument;
    if (note_outcome(job, reply, !reply->message || reply->status == 409))
        job->companions_made++;
    else if (is_final(reply))
        attempt_end(job, RUN_REFUSED, "%s", reply->message);
}

// The job owns its companions, so they go when it does, and we need no right but to create them.
void job_make_companion(Job *job) {
    json_t *companion = json_array_get(job->objects.companions, job->companions_made);
    if (!companion || !may_try(job))
        return;
    json_object_set_new(doc_get(companion, "metadata"), "ownerReferences",
                        json_pack("[{sO sO ss sO}]", "apiVersion", doc_get(job->objects.job, "apiVersion"), "kind",
                                  doc_get(job->objects.job, "kind"), "name", job->name, "uid",
                                  doc_get(job->memo, "uid")));
    AUTO_FREE char *path = text_format("/api/v1/namespaces/%s/%s", job->namespace,
                                       text_equal(doc_text(companion, "kind"), "Secret") ? "secrets" : "configmaps");
    submit(job, "POST", path, companion, on_companion_made);
}

static void on_deleted(void *argument, const Reply *reply) {
    Job *job = argument;
    job->deleting = note_outcome(job, reply, !reply->message || reply->status == 404 || reply->status == 409);
}

static void on_hurried(void *job, const Reply *reply) {
    job_wake(job, 0);
}

// Deleting a pod with a shorter grace period shortens it. None at all would not wait for its processes.
static void hurry_a_pod(Job *job) {
    int64_t seconds = MAX((job->grace + SECOND - 1) / SECOND, 1);
    map_each (entry, &job->pods) {
        Pod *pod = entry->value;
        if (pod->hurried || pod->gone || !pod->object || seconds >= doc_integer(pod->object, "graceSeconds", 0))
            continue;
        pod->hurried = true;
        AUTO_FREE char *path = text_format("%s/%s", job->pods_informer->path, pod_name(pod->object));
        json_auto_t *options = json_pack("{sI}", "gracePeriodSeconds", (json_int_t)seconds);
        submit(job, "DELETE", path, options, on_hurried);
        return;
    }
}

// In the foreground, so that the job is gone only when its pods are.
void job_delete(Job *job) {
    if (job->deleting && job->stopping && job->grace >= 0)
        hurry_a_pod(job);
    if (job->deleting || !may_try(job))
        return;
    AUTO_FREE char *path = text_format("%s/%s", job->jobs->path, job->name);
    json_auto_t *options = json_pack("{ss s{sO}}", "propagationPolicy", "Foreground", "preconditions", "uid",
                                     doc_get(job->object, "metadata.uid"));
    submit(job, "DELETE", path, options, on_deleted);
}
