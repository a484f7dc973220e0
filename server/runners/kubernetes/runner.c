// The kubernetes runner: one thread, one informer for each kind and namespace in use, and a Job for each trial.
#include <semaphore.h>
#include <string.h>
#include <time.h>

#include "base/log.h"
#include "base/text.h"
#include "server/runners/kubernetes/job.h"
#include "server/runners/kubernetes/pod.h"

#define IDLE_INFORMER_LIFE (300 * SECOND)
enum { MOST_REMOVAL_TRIES = 40, CLOSING_SECONDS = 5 };

typedef struct {
    Cluster cluster; // first, so that its callback finds the runner
    Map jobs;        // by NAMESPACE/NAME in the cluster
    Map informers;   // by API_VERSION KIND NAMESPACE
    Map removals;    // by address
    LoopTimer *idle_timer;
    sem_t removals_done;
    bool closing;
} Runner;

static Job *find_job(const Runner *runner, const char *namespace, const char *name) {
    AUTO_FREE char *key = text_format("%s/%s", namespace, name ? name : "");
    return map_get(&runner->jobs, TEXT_KEY(key));
}

static void on_job(void *runner, Informer *informer, json_t *object, bool deleted) {
    Job *job = find_job(runner, informer->request.namespace, doc_text(object, "metadata.name"));
    if (job && job->jobs == informer)
        job_see_object(job, object, deleted);
}

// Where we could not label the pod, its operator names the job as its owner or in a label of its own.
static void on_pod(void *runner, Informer *informer, json_t *pod, bool deleted) {
    const char *namespace = informer->request.namespace, *key;
    json_t *labels = doc_get(pod, "metadata.labels"), *value;
    Job *job = find_job(runner, namespace, json_string_value(json_object_get(labels, TRIAL_LABEL)));
    size_t index;
    json_array_foreach (doc_get(pod, "metadata.ownerReferences"), index, value)
        job = job ? job : find_job(runner, namespace, doc_text(value, "name"));
    json_object_foreach (labels, key, value)
        job = job ? job : find_job(runner, namespace, json_string_value(value));
    if (job && pod_uid(pod) && pod_name(pod))
        job_see_pod(job, pod, deleted);
}

// Pods are named after their job: JOB-SUFFIX.
static void on_warning(void *runner, Informer *informer, json_t *event, bool deleted) {
    AUTO_FREE char *name = deleted ? NULL : text_copy(doc_text(event, "involvedObject.name"));
    for (char *end = name ? strchr(name, '\0') : NULL; end; end = strrchr(name, '-')) {
        *end = '\0';
        Job *job = find_job(runner, informer->request.namespace, name);
        if (job)
            job_see_warning(job, event);
    }
}

static void on_state(void *argument, Informer *informer) {
    map_each (entry, &((Runner *)argument)->jobs) {
        Job *job = entry->value;
        if (job->jobs == informer || job->pods_informer == informer)
            job_see_state(job);
    }
}

static Informer *informer_for(Runner *runner, InformerRequest request) {
    AUTO_FREE char *key =
        text_format("%s %s %s %s", request.api_version, request.kind, request.namespace, request.selector);
    Informer *informer = map_get(&runner->informers, TEXT_KEY(key));
    request.on_state = on_state;
    request.argument = runner;
    if (!informer)
        map_put(&runner->informers, TEXT_KEY(key),
                informer = informer_new(runner->cluster.loop, runner->cluster.api, &request));
    return informer;
}

static void end_idle_informers(void *argument) {
    Runner *runner = argument;
    map_each (entry, &runner->informers) {
        Informer *informer = entry->value;
        bool used = false;
        map_each (other, &runner->jobs)
            used |= text_equal(((Job *)other->value)->namespace, informer->request.namespace);
        if (!used)
            informer_free(map_remove(&runner->informers, entry->key, entry->length));
    }
}

static void release(Cluster *cluster, Job *job) {
    Runner *runner = (Runner *)cluster;
    AUTO_FREE char *key = text_format("%s/%s", job->namespace, job->name);
    job_free(map_remove(&runner->jobs, TEXT_KEY(key)));
    if (!runner->idle_timer)
        loop_set_timer(cluster->loop, &runner->idle_timer, IDLE_INFORMER_LIFE, end_idle_informers, runner);
}

typedef struct {
    Runner *runner;
    const Run *run;
    Objects objects;
} Start;

static void start_on_loop(void *argument) {
    AUTO_FREE Start *start = argument;
    Runner *runner = start->runner;
    const char *namespace = objects_namespace(runner->cluster.config, start->run->namespace);
    Job *job = find_job(runner, namespace, start->run->trial);
    if (!job) {
        const json_t *object = start->objects.job;
        Informer *jobs =
            informer_for(runner, (InformerRequest){doc_text(object, "apiVersion"), doc_text(object, "kind"), namespace,
                                                   "labelSelector=" UID_LABEL, on_job});
        Informer *pods = informer_for(runner, (InformerRequest){"v1", "Pod", namespace, "", on_pod});
        informer_for(runner, (InformerRequest){"v1", "Event", namespace, "fieldSelector=type%3DWarning", on_warning});
        AUTO_FREE char *key = text_format("%s/%s", namespace, start->run->trial);
        map_put(&runner->jobs, TEXT_KEY(key),
                job = job_new(&runner->cluster, namespace, start->run->trial, jobs, pods));
    }
    job_start(job, start->run, &start->objects);
}

static void start(void *state, const Run *run) {
    Runner *runner = state;
    Start order = {runner, run};
    bool keeps_job = doc_get(run->memo, "uid") && !doc_get(run->memo, "stale");
    int origin = keeps_job ? (int)doc_integer(run->memo, "origin", 0) : run->attempt;
    Error error;
    if (objects_build(&order.objects, runner->cluster.config, run, origin, &error)) {
        loop_post(runner->cluster.loop, start_on_loop, memory_copy(&order, sizeof order));
        return;
    }
    objects_free(&order.objects);
    runner->cluster.host.report(runner->cluster.host.context, &(RunReport){run->id, RUN_BLOCKED, error.message});
}

typedef struct {
    Runner *runner;
    int64_t id;
    Micros grace;
} Stop;

static void stop_on_loop(void *argument) {
    AUTO_FREE Stop *stop = argument;
    Job *job = map_get(&stop->runner->cluster.attempts, ID_KEY(stop->id));
    if (job)
        job_stop(job, stop->grace);
}

static void stop(void *runner, int64_t id, Micros grace) {
    loop_post(((Runner *)runner)->cluster.loop, stop_on_loop, memory_copy(&(Stop){runner, id, grace}, sizeof(Stop)));
}

typedef struct {
    Runner *runner;
    char *namespace, *name;
    json_t *memo;
    Call *call;
    LoopTimer *timer;
    Micros backoff;
    int tries;
} Removal;

static void end_removal(Removal *removal) {
    Runner *runner = removal->runner;
    api_cancel(&removal->call);
    loop_cancel_timer(runner->cluster.loop, &removal->timer);
    map_remove(&runner->removals, ID_KEY((intptr_t)removal));
    json_decref(removal->memo);
    free(removal->namespace);
    free(removal->name);
    free(removal);
    if (runner->closing && !runner->removals.count)
        sem_post(&runner->removals_done);
}

static void remove_job(void *argument);

static void on_removed(void *argument, const Reply *reply) {
    Removal *removal = argument;
    if ((reply->status == 0 || reply->status >= 500) && ++removal->tries < MOST_REMOVAL_TRIES) {
        loop_set_timer(removal->runner->cluster.loop, &removal->timer, api_backoff(&removal->backoff), remove_job,
                       removal);
        return;
    }
    if (reply->message && reply->status != 404 && reply->status != 409)
        log_write(LOG_WARNING, removal->name, "cannot delete the trial's job: %s", reply->message);
    end_removal(removal);
}

static void remove_job(void *argument) {
    Removal *removal = argument;
    Runner *runner = removal->runner;
    Job *job = find_job(runner, removal->namespace, removal->name);
    if (job && !job->run) // it was waiting for a further attempt
        release(&runner->cluster, job);
    map_put(&runner->removals, ID_KEY((intptr_t)removal), removal);
    if (!doc_get(removal->memo, "uid") || !doc_text(removal->memo, "path")) {
        end_removal(removal);
        return;
    }
    AUTO_FREE char *path = text_format("%s/%s", doc_text(removal->memo, "path"), removal->name);
    json_auto_t *options = json_pack("{ss s{sO}}", "propagationPolicy", "Background", "preconditions", "uid",
                                     doc_get(removal->memo, "uid"));
    api_call(
        runner->cluster.api, &removal->call,
        &(CallRequest){.method = "DELETE", .path = path, .body = options, .done = on_removed, .argument = removal});
}

static void discard(void *state, const char *namespace, const char *trial, const json_t *memo) {
    Runner *runner = state;
    Removal removal = {runner, text_copy(objects_namespace(runner->cluster.config, namespace)), text_copy(trial),
                       json_deep_copy(memo)};
    loop_post(runner->cluster.loop, remove_job, memory_copy(&removal, sizeof removal));
}

static void set_up(void *argument) {
    Cluster *cluster = argument;
    const json_t *settings = doc_get(cluster->config->document, "kubernetes");
    cluster->api = api_new(cluster->loop, settings);
    cluster->copier =
        (LogCopier){cluster->loop, cluster->api, .most_streams = doc_integer(settings, "maxLogStreams", 0)};
}

static void *open_runner(const Config *config, RunnerHost host, Error *error) {
    Loop *loop = loop_start("kubernetes", NULL, NULL, error);
    if (!loop)
        return NULL;
    Runner *runner = NEW(Runner);
    runner->cluster = (Cluster){.config = config, .host = host, .loop = loop, .release = release};
    sem_init(&runner->removals_done, 0, 0);
    loop_post(loop, set_up, runner);
    return runner;
}

static void begin_closing(void *argument) {
    Runner *runner = argument;
    map_each (entry, &runner->jobs)
        release(&runner->cluster, entry->value);
    end_idle_informers(runner);
    loop_cancel_timer(runner->cluster.loop, &runner->idle_timer);
    runner->closing = true;
    if (!runner->removals.count)
        sem_post(&runner->removals_done);
}

static void finish_closing(void *argument) {
    Runner *runner = argument;
    map_each (entry, &runner->removals)
        end_removal(entry->value);
    api_close(runner->cluster.api);
}

// `trimpot run` closes us right after its last trial, whose job should not be left behind.
static void close_runner(void *state) {
    Runner *runner = state;
    loop_post(runner->cluster.loop, begin_closing, runner);
    sem_timedwait(&runner->removals_done, &(struct timespec){time(NULL) + CLOSING_SECONDS});
    loop_call(runner->cluster.loop, finish_closing, runner);
    loop_stop(runner->cluster.loop);
    api_free(runner->cluster.api);
    map_free(&runner->cluster.attempts);
    map_free(&runner->jobs);
    map_free(&runner->informers);
    map_free(&runner->removals);
    sem_destroy(&runner->removals_done);
    free(runner);
}

const RunnerType KUBERNETES_RUNNER = {
    .name = "kubernetes",
    .open = open_runner,
    .start = start,
    .stop = stop,
    .discard = discard,
    .close = close_runner,
};
