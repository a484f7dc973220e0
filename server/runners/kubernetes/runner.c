// The kubernetes runner: one thread, a connection to each cluster in use, an informer for each of its kinds and
// namespaces in use, and a Job for each trial. An experiment's memo is the identity of the cluster that it started on.
#include <semaphore.h>
#include <string.h>
#include <time.h>

#include "base/log.h"
#include "base/text.h"
#include "server/runners/kubernetes/credentials.h"
#include "server/runners/kubernetes/job.h"
#include "server/runners/kubernetes/pod.h"

#define IDLE_INFORMER_LIFE (300 * SECOND)
enum { MOST_REMOVAL_TRIES = 40, CLOSING_SECONDS = 5 };

typedef struct {
    const Config *config;
    RunnerHost host;
    Loop *loop;
    Map connections; // by their cluster's identity (credentials.h), as JSON
    size_t removals;
    sem_t removals_done;
    bool closing;
} Runner;

typedef struct {
    Cluster cluster; // first, so that its callback finds the connection
    Runner *runner;
    Map jobs;      // by NAMESPACE/NAME in the cluster
    Map informers; // by API_VERSION KIND NAMESPACE
    Map removals;  // by address
    LoopTimer *idle_timer;
} Connection;

static Job *find_job(const Connection *connection, const char *namespace, const char *name) {
    AUTO_FREE char *key = text_format("%s/%s", namespace, name ? name : "");
    return map_get(&connection->jobs, TEXT_KEY(key));
}

static void on_job(void *connection, Informer *informer, json_t *object, bool deleted) {
    Job *job = find_job(connection, informer->request.namespace, doc_text(object, "metadata.name"));
    if (job && job->jobs == informer)
        job_see_object(job, object, deleted);
}

// Where we could not label the pod, its operator names the job as its owner or in a label of its own.
static void on_pod(void *connection, Informer *informer, json_t *pod, bool deleted) {
    const char *namespace = informer->request.namespace, *key;
    json_t *labels = doc_get(pod, "metadata.labels"), *value;
    Job *job = find_job(connection, namespace, json_string_value(json_object_get(labels, TRIAL_LABEL)));
    size_t index;
    json_array_foreach (doc_get(pod, "metadata.ownerReferences"), index, value)
        job = job ? job : find_job(connection, namespace, doc_text(value, "name"));
    json_object_foreach (labels, key, value)
        job = job ? job : find_job(connection, namespace, json_string_value(value));
    if (job && pod_uid(pod) && pod_name(pod))
        job_see_pod(job, pod, deleted);
}

// Pods are named after their job: JOB-SUFFIX.
static void on_warning(void *connection, Informer *informer, json_t *event, bool deleted) {
    AUTO_FREE char *name = deleted ? NULL : text_copy(doc_text(event, "involvedObject.name"));
    for (char *end = name ? strchr(name, '\0') : NULL; end; end = strrchr(name, '-')) {
        *end = '\0';
        Job *job = find_job(connection, informer->request.namespace, name);
        if (job)
            job_see_warning(job, event);
    }
}

static void on_state(void *argument, Informer *informer) {
    map_each (entry, &((Connection *)argument)->jobs) {
        Job *job = entry->value;
        if (job->jobs == informer || job->pods_informer == informer)
            job_see_state(job);
    }
}

static Informer *informer_for(Connection *connection, InformerRequest request) {
    AUTO_FREE char *key =
        text_format("%s %s %s %s", request.api_version, request.kind, request.namespace, request.selector);
    Informer *informer = map_get(&connection->informers, TEXT_KEY(key));
    request.on_state = on_state;
    request.argument = connection;
    if (!informer)
        map_put(&connection->informers, TEXT_KEY(key),
                informer = informer_new(connection->cluster.loop, connection->cluster.api, &request));
    return informer;
}

static void end_idle_informers(void *argument) {
    Connection *connection = argument;
    map_each (entry, &connection->informers) {
        Informer *informer = entry->value;
        bool used = false;
        map_each (other, &connection->jobs)
            used |= text_equal(((Job *)other->value)->namespace, informer->request.namespace);
        if (!used)
            informer_free(map_remove(&connection->informers, entry->key, entry->length));
    }
}

static void release(Cluster *cluster, Job *job) {
    Connection *connection = (Connection *)cluster;
    AUTO_FREE char *key = text_format("%s/%s", job->namespace, job->name);
    job_free(map_remove(&connection->jobs, TEXT_KEY(key)));
    if (!connection->idle_timer)
        loop_set_timer(cluster->loop, &connection->idle_timer, IDLE_INFORMER_LIFE, end_idle_informers, connection);
}

// With no identity, it is to the cluster that the kubeconfig leads to now.
static Connection *connect_to(Runner *runner, const json_t *identity) {
    const json_t *settings = doc_get(runner->config->document, "kubernetes");
    json_auto_t *present = identity ? NULL : credentials_identify(settings);
    identity = identity ?: present;
    AUTO_FREE char *key = identity ? doc_to_json(identity) : text_copy("");
    Connection *connection = map_get(&runner->connections, TEXT_KEY(key));
    if (connection)
        return connection;
    Api *api = api_new(runner->loop, settings, identity);
    connection = NEW(Connection);
    *connection =
        (Connection){{.config = runner->config,
                      .host = runner->host,
                      .loop = runner->loop,
                      .api = api,
                      .copier = {runner->loop, api, .most_streams = doc_integer(settings, "maxLogStreams", 0)},
                      .release = release},
                     runner};
    map_put(&runner->connections, TEXT_KEY(key), connection);
    return connection;
}

// Where the trial's job already is, between its attempts; otherwise as for connect_to.
static Connection *connection_of(Runner *runner, const char *namespace, const char *trial, const json_t *identity) {
    map_each (entry, &runner->connections)
        if (find_job(entry->value, namespace, trial))
            return entry->value;
    return connect_to(runner, identity);
}

typedef struct {
    Runner *runner;
    const Run *run;
    Objects objects;
} Start;

static void start_on_loop(void *argument) {
    AUTO_FREE Start *start = argument;
    const char *namespace = objects_namespace(start->runner->config, start->run->namespace);
    Connection *connection = connection_of(start->runner, namespace, start->run->trial,
                                           doc_get(start->run->memo, "cluster") ?: start->run->experiment_memo);
    Job *job = find_job(connection, namespace, start->run->trial);
    if (!job) {
        const json_t *object = start->objects.job;
        Informer *jobs =
            informer_for(connection, (InformerRequest){doc_text(object, "apiVersion"), doc_text(object, "kind"),
                                                       namespace, "labelSelector=" UID_LABEL, on_job});
        Informer *pods = informer_for(connection, (InformerRequest){"v1", "Pod", namespace, "", on_pod});
        informer_for(connection,
                     (InformerRequest){"v1", "Event", namespace, "fieldSelector=type%3DWarning", on_warning});
        AUTO_FREE char *key = text_format("%s/%s", namespace, start->run->trial);
        map_put(&connection->jobs, TEXT_KEY(key),
                job = job_new(&connection->cluster, namespace, start->run->trial, jobs, pods));
    }
    job_start(job, start->run, &start->objects);
}

static void start(void *state, const Run *run) {
    Runner *runner = state;
    Start order = {runner, run};
    bool keeps_job = doc_get(run->memo, "uid") && !doc_get(run->memo, "stale");
    int origin = keeps_job ? (int)doc_integer(run->memo, "origin", 0) : run->attempt;
    Error error;
    if (objects_build(&order.objects, runner->config, run, origin, &error)) {
        loop_post(runner->loop, start_on_loop, memory_copy(&order, sizeof order));
        return;
    }
    objects_free(&order.objects);
    runner->host.report(runner->host.context, &(RunReport){run->id, RUN_BLOCKED, error.message});
}

typedef struct {
    Runner *runner;
    int64_t id;
    Micros grace;
} Stop;

static void stop_on_loop(void *argument) {
    AUTO_FREE Stop *stop = argument;
    map_each (entry, &stop->runner->connections) {
        Job *job = map_get(&((Connection *)entry->value)->cluster.attempts, ID_KEY(stop->id));
        if (job)
            job_stop(job, stop->grace);
    }
}

static void stop(void *runner, int64_t id, Micros grace) {
    loop_post(((Runner *)runner)->loop, stop_on_loop, memory_copy(&(Stop){runner, id, grace}, sizeof(Stop)));
}

typedef struct {
    Runner *runner;
    Connection *connection;
    char *namespace, *name;
    json_t *memo;
    Call *call;
    LoopTimer *timer;
    Micros backoff;
    int tries;
} Removal;

static void end_removal(Removal *removal) {
    Connection *connection = removal->connection;
    api_cancel(&removal->call);
    loop_cancel_timer(connection->cluster.loop, &removal->timer);
    map_remove(&connection->removals, ID_KEY((intptr_t)removal));
    json_decref(removal->memo);
    free(removal->namespace);
    free(removal->name);
    free(removal);
    if (!--connection->runner->removals && connection->runner->closing)
        sem_post(&connection->runner->removals_done);
}

static void remove_job(void *argument);

static void on_removed(void *argument, const Reply *reply) {
    Removal *removal = argument;
    if ((reply->status == 0 || reply->status >= 500) && ++removal->tries < MOST_REMOVAL_TRIES) {
        loop_set_timer(removal->connection->cluster.loop, &removal->timer, api_backoff(&removal->backoff), remove_job,
                       removal);
        return;
    }
    if (reply->message && reply->status != 404 && reply->status != 409)
        log_write(LOG_WARNING, removal->name, "cannot delete the trial's job: %s", reply->message);
    end_removal(removal);
}

static void remove_job(void *argument) {
    Removal *removal = argument;
    Connection *connection = removal->connection;
    Job *job = find_job(connection, removal->namespace, removal->name);
    if (job && !job->run) // it was waiting for a further attempt
        release(&connection->cluster, job);
    if (!doc_get(removal->memo, "uid") || !doc_text(removal->memo, "path")) {
        end_removal(removal);
        return;
    }
    AUTO_FREE char *path = text_format("%s/%s", doc_text(removal->memo, "path"), removal->name);
    json_auto_t *options = json_pack("{ss s{sO}}", "propagationPolicy", "Background", "preconditions", "uid",
                                     doc_get(removal->memo, "uid"));
    api_call(
        connection->cluster.api, &removal->call,
        &(CallRequest){.method = "DELETE", .path = path, .body = options, .done = on_removed, .argument = removal});
}

static void begin_removal(void *argument) {
    Removal *removal = argument;
    removal->connection =
        connection_of(removal->runner, removal->namespace, removal->name, doc_get(removal->memo, "cluster"));
    map_put(&removal->connection->removals, ID_KEY((intptr_t)removal), removal);
    removal->runner->removals++;
    remove_job(removal);
}

static void discard(void *state, const char *namespace, const char *trial, const json_t *memo) {
    Runner *runner = state;
    Removal removal = {runner, NULL, text_copy(objects_namespace(runner->config, namespace)), text_copy(trial),
                       json_deep_copy(memo)};
    loop_post(runner->loop, begin_removal, memory_copy(&removal, sizeof removal));
}

static void *open_runner(const Config *config, RunnerHost host, Error *error) {
    Loop *loop = loop_start("kubernetes", NULL, NULL, error);
    if (!loop)
        return NULL;
    Runner *runner = NEW(Runner);
    *runner = (Runner){config, host, loop};
    sem_init(&runner->removals_done, 0, 0);
    return runner;
}

static void begin_closing(void *argument) {
    Runner *runner = argument;
    map_each (each, &runner->connections) {
        Connection *connection = each->value;
        map_each (entry, &connection->jobs)
            release(&connection->cluster, entry->value);
        end_idle_informers(connection);
        loop_cancel_timer(runner->loop, &connection->idle_timer);
    }
    runner->closing = true;
    if (!runner->removals)
        sem_post(&runner->removals_done);
}

static void finish_closing(void *argument) {
    map_each (each, &((Runner *)argument)->connections) {
        Connection *connection = each->value;
        map_each (entry, &connection->removals)
            end_removal(entry->value);
        api_close(connection->cluster.api);
    }
}

// `trimpot run` closes us right after its last trial, whose job should not be left behind.
static void close_runner(void *state) {
    AUTO_FREE Runner *runner = state;
    loop_post(runner->loop, begin_closing, runner);
    sem_timedwait(&runner->removals_done, &(struct timespec){time(NULL) + CLOSING_SECONDS});
    loop_call(runner->loop, finish_closing, runner);
    loop_stop(runner->loop);
    map_each (entry, &runner->connections) {
        AUTO_FREE Connection *connection = entry->value;
        api_free(connection->cluster.api);
        map_free(&connection->cluster.attempts);
        map_free(&connection->jobs);
        map_free(&connection->informers);
        map_free(&connection->removals);
    }
    map_free(&runner->connections);
    sem_destroy(&runner->removals_done);
}

const RunnerType KUBERNETES_RUNNER = {
    .name = "kubernetes",
    .longest_name = 40, // replicas' names have to fit a label too
    .open = open_runner,
    .start = start,
    .stop = stop,
    .discard = discard,
    .close = close_runner,
};
