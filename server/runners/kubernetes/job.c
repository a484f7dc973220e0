#include "server/runners/kubernetes/job.h"

#include <sys/param.h>

#include "base/text.h"
#include "server/runners/kubernetes/pod.h"

#define STOP_PATIENCE (120 * SECOND) // beyond the pods' own grace period, for those on a node that is lost
#define LONGEST_REFUSAL_DELAY (300 * SECOND)

static void reconcile(void *argument);

void job_wake(Job *job, Micros delay) {
    Micros due = clock_steady() + delay;
    if (job->timer && job->timer_due <= due)
        return;
    job->timer_due = due;
    loop_set_timer(job->cluster->loop, &job->timer, delay, reconcile, job);
}

void job_wake_now(void *job) {
    job_wake(job, 0);
}

void job_remember(Job *job, const char *key, json_t *value) {
    json_t *old = json_object_get(job->memo, key);
    job->memo_changed |= old != value && !json_equal(old, value);
    if (value)
        json_object_set_new(job->memo, key, value);
    else
        json_object_del(job->memo, key);
}

bool job_is_suspended(const Job *job) {
    return json_is_true(doc_get(job->object, "spec.suspend")) ||
           json_is_true(doc_get(job->object, "spec.runPolicy.suspend"));
}

void job_look_again(Job *job) {
    job->needed_job_list = informer_list_again(job->jobs);
    job->needed_pod_list = informer_list_again(job->pods_informer);
}

static void forget_pods(Job *job) {
    map_each (entry, &job->pods) {
        Pod *pod = entry->value;
        json_decref(pod->object);
        free(pod->disruption);
        log_copy_free(pod->peer_log);
        free(pod);
    }
    map_free(&job->pods);
}

static void forget_object(Job *job) {
    for (const char *const *key = (const char *[]){"uid", "origin", "stale", "pod", "spent", NULL}; *key; key++)
        job_remember(job, *key, NULL);
    job->may_exist = job->deleting = false;
    job->companions_made = 0;
}

void job_see_object(Job *job, json_t *object, bool deleted) {
    const json_t *label = json_object_get(doc_get(job->objects.job, "metadata.labels"), UID_LABEL);
    if (!json_equal(json_object_get(doc_get(object, "metadata.labels"), UID_LABEL), label))
        return;
    json_object_del(doc_get(object, "metadata"), "managedFields");
    json_decref(job->object);
    job->object = deleted ? NULL : json_incref(object);
    job->object_list = job->jobs->listing;
    if (!deleted && !json_equal(doc_get(job->memo, "uid"), doc_get(object, "metadata.uid"))) {
        forget_object(job); // the service can die between replacing a job and storing the memo
        job->may_exist = true;
        job_remember(job, "uid", json_incref(doc_get(object, "metadata.uid")));
        job_remember(job, "origin", json_integer(job->run ? job->run->attempt : 0));
        job_remember(job, "stale", doc_get(object, "metadata.deletionTimestamp") ? json_true() : NULL);
    }
    map_each (entry, &job->pods) {
        Pod *pod = entry->value;
        pod->suspended |= job_is_suspended(job) && (pod->cut_short || !pod_has_ended(pod->object));
    }
    job_wake(job, 0);
}

void job_see_pod(Job *job, const json_t *object, bool deleted) {
    const char *uid = pod_uid(object);
    Pod *pod = map_get(&job->pods, TEXT_KEY(uid));
    if (!pod && (deleted || doc_get(object, "metadata.deletionTimestamp"))) // of a job that has been replaced
        return;
    if (!pod)
        map_put(&job->pods, TEXT_KEY(uid), pod = NEW(Pod));
    if (!pod->disruption && !pod_has_ended(pod->object))
        pod->disruption = pod_disruption(object);
    if (!pod_has_ended(pod->object) && pod_was_deleted_while_running(object, job->objects.primary_container)) {
        pod->cut_short |= !pod->object || !attempt_job_has_ended(job);
        pod->suspended |= job_is_suspended(job);
    }
    json_decref(pod->object);
    pod->object = pod_slim(object);
    pod->list = job->pods_informer->listing;
    pod->gone = deleted;
    job_wake(job, 0);
}

void job_see_state(Job *job) {
    if (job->object_list < job->jobs->listed)
        json_decref(TAKE(job->object));
    map_each (entry, &job->pods) {
        Pod *pod = entry->value;
        pod->gone |= pod->list < job->pods_informer->listed;
    }
    job_wake(job, 0);
}

// When the last pod should have ended; 0 if none is left running.
static Micros stop_deadline(const Job *job) {
    Micros deadline = job->object ? job->stop_time + STOP_PATIENCE : 0;
    map_each (entry, &job->pods) {
        const Pod *pod = entry->value;
        Micros grace = doc_integer(pod->object, "metadata.deletionGracePeriodSeconds", 0) * SECOND;
        if (!pod->gone && !pod_has_ended(pod->object))
            deadline = MAX(deadline, job->stop_time + grace + STOP_PATIENCE);
    }
    return deadline;
}

static void stop(Job *job) {
    if (job->object)
        job_delete(job);
    if (job->object && !job->deleting)
        return;
    if (!job->stop_time)
        job->stop_time = clock_steady();
    Micros left = stop_deadline(job) - clock_steady();
    if (left > 0)
        job_wake(job, left);
    else
        attempt_end(job, RUN_STOPPED, "the job was deleted");
}

// A node that has refused a pod is likely to get the next one too.
static void hold_back_after_refusal(Job *job) {
    int64_t refusals = doc_integer(job->memo, "refusals", 0);
    if (refusals < 2)
        return;
    job->effort.not_before = clock_steady() + MIN(SECOND << MIN(refusals, 10), LONGEST_REFUSAL_DELAY);
    free(job->effort.trouble);
    job->effort.trouble = text_format("waiting to try again: %s", doc_text(job->memo, "refusal"));
}

static void advance(Job *job) {
    bool stale = doc_get(job->memo, "stale");
    if (stale && !job->object) {
        forget_object(job);
        forget_pods(job);
        hold_back_after_refusal(job);
        stale = false;
    }
    if (!stale && doc_get(job->memo, "uid")) {
        attempt_follow(job);
        if (!job->ending.known && !job->deleting && !job->effort.call && attempt_judge(job))
            return;
    }
    if (job->ending.known || job->effort.call)
        return;
    if (job->stopping)
        stop(job);
    else if (stale)
        job_delete(job);
    else if (job->object)
        job_make_companion(job);
    else if (!doc_get(job->memo, "uid"))
        job_create(job);
}

static void reconcile(void *argument) {
    Job *job = argument;
    if (!job->run)
        return;
    bool informed = job->jobs->listed >= job->needed_job_list && job->pods_informer->listed >= job->needed_pod_list;
    if (!doc_get(job->memo, "cluster"))
        job_remember(job, "cluster", json_deep_copy(api_identity(job->cluster->api)));
    if (job->jobs->path)
        job_remember(job, "path", json_string(job->jobs->path));
    if (!job->ending.known && informed)
        advance(job);
    else if (!job->ending.known && job->stopping && !job->may_exist)
        attempt_end(job, RUN_STOPPED, "no job was created");
    if (job->ending.known)
        attempt_conclude(job);
    else
        job_report_progress(job);
}

void job_start(Job *job, const Run *run, Objects *objects) {
    objects_free(&job->objects);
    job->objects = *objects;
    job->run = run;
    job->run_id = run->id;
    if (!job->memo) {
        job->memo = json_is_object(run->memo) ? json_deep_copy(run->memo) : json_object();
        job->may_exist = run->adopted || doc_get(job->memo, "uid");
        if (job->may_exist)
            job_look_again(job);
        const char *uid = doc_text(job->memo, "pod");
        if (uid) {
            Pod *pod = NEW(Pod);
            pod->list = job->pods_informer->listing;
            map_put(&job->pods, TEXT_KEY(uid), pod);
        }
    }
    map_put(&job->cluster->attempts, ID_KEY(run->id), job);
    job_wake(job, 0);
}

void job_stop(Job *job, Micros grace) {
    if (!job->stopping)
        job->effort.not_before = 0;
    if (!job->stopping || (grace >= 0 && (job->grace < 0 || grace < job->grace))) {
        job->grace = grace;
        map_each (entry, &job->pods)
            ((Pod *)entry->value)->hurried = false;
    }
    job->stopping = true;
    job_wake(job, 0);
}

Job *job_new(Cluster *cluster, const char *namespace, const char *name, Informer *jobs, Informer *pods) {
    Job *job = NEW(Job);
    *job = (Job){.cluster = cluster,
                 .namespace = text_copy(namespace),
                 .name = text_copy(name),
                 .jobs = jobs,
                 .pods_informer = pods,
                 .warnings = json_object(),
                 .needed_job_list = 1,
                 .needed_pod_list = 1};
    return job;
}

void job_free(Job *job) {
    attempt_clear(job);
    loop_cancel_timer(job->cluster->loop, &job->timer);
    forget_pods(job);
    objects_free(&job->objects);
    json_decref(job->memo);
    json_decref(job->warnings);
    json_decref(job->object);
    free(job->namespace);
    free(job->name);
    free(job);
}
