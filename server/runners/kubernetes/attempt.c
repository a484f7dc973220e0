// What the job and its pods mean for the present attempt.
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/runners/kubernetes/job.h"
#include "server/runners/kubernetes/pod.h"
#include "server/runners/kubernetes/pod_spec.h"
#include "server/runners/log_tail.h"
#include "trialgen/conditions.h"
#include "trialgen/kind.h"

#define POD_WATCH_LAG (3 * SECOND) // how long a job that has ended waits for the last news of its pod
#define POD_WAS_DELETED "its pod was deleted while it ran"
enum { ALL_RUNS = INT32_MAX, MOST_OTHER_LOGS = 64, MOST_SHORTAGES = 3 };

Pod *attempt_primary_pod(const Job *job) {
    const char *uid = doc_text(job->memo, "pod");
    return uid ? map_get(&job->pods, TEXT_KEY(uid)) : NULL;
}

static int64_t spent_runs(const Job *job, const char *uid) {
    return json_integer_value(json_object_get(doc_get(job->memo, "spent"), uid));
}

bool attempt_has_spent(const Job *job, const Pod *pod) {
    return spent_runs(job, pod_uid(pod->object)) == ALL_RUNS;
}

static const char *creation_time(const Pod *pod) {
    const char *time = doc_text(pod->object, "metadata.creationTimestamp");
    return time ? time : "";
}

// The oldest primary pod that no attempt stands for yet, other than `after` and those that began with it.
static Pod *next_primary_pod(const Job *job, const Pod *after) {
    Pod *oldest = NULL;
    map_each (entry, &job->pods) {
        Pod *pod = entry->value;
        const char *index = pod_index(pod->object);
        if (!pod->object || pod == after || spent_runs(job, pod_uid(pod->object)) == ALL_RUNS ||
            !pod_has_labels(pod->object, job->objects.primary_labels) ||
            (index && !text_equal(index, job->objects.primary_index)) ||
            (after && !after->gone && strcmp(creation_time(pod), creation_time(after)) <= 0))
            continue;
        if (!oldest || strcmp(creation_time(pod), creation_time(oldest)) < 0)
            oldest = pod;
    }
    return oldest;
}

void attempt_end(Job *job, RunState state, const char *format, ...) {
    if (job->ending.known)
        return;
    va_list arguments;
    va_start(arguments, format);
    job->ending = (Ending){.known = true, .state = state, .message = text_vformat(format, arguments), .exit_code = -1};
    va_end(arguments);
    job_wake(job, 0);
}

static LogCopy *copy_log(Job *job, const Pod *pod, const json_t *container, const char *name) {
    return log_copy_new(&job->cluster->copier,
                        &(LogSource){job->namespace, pod_name(pod->object), doc_text(container, "name"),
                                     job->run->attempt_folder, name, job_wake_now, job});
}

static void follow_log(Job *job, const Pod *pod) {
    const json_t *container = pod_container(pod->object, job->objects.primary_container);
    int64_t run = spent_runs(job, doc_text(job->memo, "pod")), current = doc_integer(container, "restartCount", 0);
    bool running = current == run && doc_get(container, "state.running");
    if (!job->log && (running || container_termination(container, run)))
        job->log = copy_log(job, pod, container, job->run->primary_log);
    if (job->log)
        log_copy_set_state(job->log, pod->gone || current > run + 1                    ? LOG_GONE
                                     : current > run                                   ? LOG_PREVIOUS
                                     : job->ending.known || pod_has_ended(pod->object) ? LOG_ENDED
                                     : running                                         ? LOG_RUNNING
                                                                                       : LOG_PAUSED);
}

static void publish_endpoint(Job *job, const Pod *pod) {
    const char *address = doc_text(pod->object, "status.podIP");
    int64_t port = doc_integer(job->run->collector, "source.httpGet.port", 0);
    if (job->endpoint || !address || !port)
        return;
    job->endpoint =
        strchr(address, ':') ? text_format("[%s]:%d", address, (int)port) : text_format("%s:%d", address, (int)port);
    AUTO_FREE char *path = text_format("%s/metrics-endpoint", job->run->attempt_folder);
    if (!file_write_atomically(path, job->endpoint, strlen(job->endpoint), &(Error){0}))
        text_assign(&job->endpoint, NULL);
}

static void end_as_disrupted(Job *job, const char *disruption, bool replace_job) {
    attempt_end(job, RUN_DISRUPTED, "%s", disruption);
    job->ending.replaces_job = replace_job;
}

static int64_t count_in_memo(Job *job, const char *key) {
    job_remember(job, key, json_integer(doc_integer(job->memo, key, 0) + 1));
    return doc_integer(job->memo, key, 0);
}

// Left to itself, the job would count the disruption against its retries, or a clean exit as its result. One eviction
// from a node that ran short may be a neighbour's fault, but several are taken for the point's.
static void end_with_disrupted_pod(Job *job, const Pod *pod) {
    if (pod_was_refused(pod->object)) {
        count_in_memo(job, "refusals");
        job_remember(job, "refusal", json_string(pod->disruption));
    } else if (pod_was_evicted_for_shortage(pod->object) && count_in_memo(job, "shortages") >= MOST_SHORTAGES) {
        attempt_end(job, RUN_ENDED, "it was evicted %d times for what it uses; ask for more in `resources`. Last, %s",
                    MOST_SHORTAGES, pod->disruption);
        job->ending.job = kind_with_status(
            job->objects.job, &(JobOutcome){JOB_FAILED, job->ending.message, job->run->first_start, clock_now(), 1});
        job->ending.replaces_job = true;
        return;
    }
    end_as_disrupted(job, pod->disruption, true);
}

static void end_with_failure(Job *job, RunState state, const Pod *primary) {
    int exit_code = -1;
    AUTO_FREE char *failure = primary ? pod_failure(primary->object, &exit_code) : NULL;
    map_each (entry, &job->pods) {
        const Pod *pod = entry->value;
        if (!failure && pod->object && spent_runs(job, pod_uid(pod->object)) != ALL_RUNS)
            failure = pod_failure(pod->object, &exit_code);
    }
    attempt_end(job, state, "%s", failure ? failure : state == RUN_RETRY ? "the cluster replaced the pod" : "");
    job->ending.exit_code = exit_code;
}

// The same pod runs its container again.
static void end_with_restart(Job *job, const Pod *pod, const json_t *container, int64_t run) {
    const json_t *termination = container_termination(container, run);
    AUTO_FREE char *failure = termination ? container_failure(pod->object, container, termination) : NULL;
    attempt_end(job, RUN_RETRY, "%s", failure ? failure : "the cluster restarted the container");
    job->ending.exit_code = (int)doc_integer(termination, "exitCode", -1);
    job->ending.spent_runs = run + 1;
}

void attempt_follow(Job *job) {
    Pod *pod = attempt_primary_pod(job);
    if (!pod && (pod = next_primary_pod(job, NULL)))
        job_remember(job, "pod", json_string(pod_uid(pod->object)));
    if (!pod)
        return;
    publish_endpoint(job, pod);
    follow_log(job, pod);
    peers_follow(job);
    if (job->log)
        job_remember(job, "refusals", NULL);
    if (job->deleting || job->ending.known)
        return;
    const json_t *container = pod_container(pod->object, job->objects.primary_container);
    int64_t run = spent_runs(job, doc_text(job->memo, "pod"));
    const char *phase = doc_text(pod->object, "status.phase");
    bool succeeded = text_equal(phase, "Succeeded"), over = pod->gone || pod_has_ended(pod->object);
    bool lost = over && (!succeeded || pod->cut_short);
    if (doc_integer(container, "restartCount", 0) > run) {
        end_with_restart(job, pod, container, run);
    } else if (lost && pod->suspended && !attempt_job_has_ended(job)) {
        end_as_disrupted(job, "the job was suspended", false); // it keeps its place in whatever queue suspended it
        job->ending.spent_runs = ALL_RUNS;
    } else if (pod->disruption && over) {
        end_with_disrupted_pod(job, pod);
    } else if (lost && next_primary_pod(job, pod)) {
        if (succeeded)
            end_as_disrupted(job, POD_WAS_DELETED, false);
        else if (pod->object)
            end_with_failure(job, RUN_RETRY, pod);
        else
            end_as_disrupted(job, "the pod disappeared while the service was down", false);
        job->ending.spent_runs = ALL_RUNS;
    }
}

// Whether a path of the template holds or, since a job never goes on after that, the kind's own condition.
static bool holds(const Job *job, const char *key, const char *own_type) {
    const char *path = doc_text(job->run->template, key);
    AUTO_FREE char *own = own_type ? condition_for_type(own_type) : NULL;
    return (path && condition_holds(path, job->object, NULL, NULL)) ||
           (own && condition_holds(own, job->object, NULL, NULL));
}

static bool has_failed(const Job *job) {
    const JobKind *kind = kind_find(job->object);
    return holds(job, "failureCondition", kind && kind->success_type ? "Failed" : NULL);
}

bool attempt_job_has_ended(const Job *job) {
    const JobKind *kind = job->object && job->run ? kind_find(job->object) : NULL;
    return kind && (has_failed(job) || holds(job, "successCondition", kind->success_type));
}

// The job's watch and the pods' are not in step.
static bool awaits_pod(Job *job, const Pod *primary) {
    if (primary && (primary->gone || pod_has_ended(primary->object)))
        return false;
    if (!job->end_time)
        job->end_time = clock_steady();
    Micros left = job->end_time + POD_WATCH_LAG - clock_steady();
    if (left > 0)
        job_wake(job, left);
    return left > 0;
}

// What our sidecar could not read.
static const char *sidecar_remark(const Pod *pod) {
    const json_t *statuses = pod ? doc_get(pod->object, "status.initContainerStatuses") : NULL;
    const json_t *sidecar = pod_spec_named(statuses, SIDECAR_NAME);
    return doc_text(container_termination(sidecar, doc_integer(sidecar, "restartCount", 0)), "message");
}

static const char *log_remark(const Job *job) {
    return job->log && log_copy_has_gap(job->log) && collector_find(job->run->collector)->source == SOURCE_LOG
               ? "the node rotated the pod's log between two requests for it, so lines may be missing"
               : NULL;
}

bool attempt_judge(Job *job) {
    if (!job->object || doc_get(job->object, "metadata.deletionTimestamp")) {
        if (job->stopping)
            return false;
        attempt_end(job, RUN_ENDED, "the job was deleted from the cluster");
        job->ending.job = json_deep_copy(job->objects.job);
        return true;
    }
    if (!attempt_job_has_ended(job))
        return false;
    bool failed = has_failed(job);
    const Pod *primary = attempt_primary_pod(job);
    if (awaits_pod(job, primary))
        return true;
    map_each (entry, &job->pods) {
        const Pod *pod = entry->value;
        if (pod->disruption && (failed || pod == primary)) {
            end_with_disrupted_pod(job, pod);
            return true;
        }
    }
    // A program that exits with 0 on TERM completes the job, with only a part of its result. A successPolicy deletes
    // pods just before the job says that it has succeeded.
    if (!failed && primary && primary->cut_short && !json_is_object(doc_get(job->object, "spec.successPolicy"))) {
        end_as_disrupted(job, POD_WAS_DELETED, true);
        return true;
    }
    if (failed) {
        end_with_failure(job, RUN_ENDED, primary);
    } else {
        attempt_end(job, RUN_ENDED, "%s", "");
        const json_t *container = primary ? pod_container(primary->object, job->objects.primary_container) : NULL;
        job->ending.exit_code = (int)doc_integer(container, "state.terminated.exitCode", -1);
    }
    job->ending.job = json_deep_copy(job->object);
    return true;
}

// The logs of the other containers are fetched once, when the job or their pod has ended.
static void fetch_other_logs(Job *job, const Pod *pod) {
    const json_t *primary = pod == attempt_primary_pod(job) || pod->peer_log
                                ? pod_container(pod->object, job->objects.primary_container)
                                : NULL;
    size_t index;
    json_t *container;
    for (const char *const *list = pod_status_lists; *list; list++)
        json_array_foreach (doc_get(pod->object, *list), index, container) {
            const char *name = doc_text(container, "name");
            if (container == primary || doc_get(container, "state.waiting") ||
                job->other_logs.count == MOST_OTHER_LOGS ||
                (text_equal(name, SIDECAR_NAME) && !doc_integer(container, "state.terminated.exitCode", 0)))
                continue;
            AUTO_FREE char *log_name = text_format("%.150s-%s", pod_name(pod->object), name);
            array_push(&job->other_logs, copy_log(job, pod, container, log_name));
            log_copy_set_state(job->other_logs.items[job->other_logs.count - 1], LOG_ENDED);
        }
}

static bool complete_logs(Job *job) {
    const Pod *primary = attempt_primary_pod(job);
    if (primary)
        follow_log(job, primary);
    bool has_peers_logs = peers_follow(job);
    if (!job->ending.fetching) {
        job->ending.fetching = true;
        map_each (entry, &job->pods) {
            const Pod *pod = entry->value;
            bool ended = job->ending.state == RUN_ENDED || (primary && pod == primary && pod_has_ended(pod->object));
            if (ended && !pod->gone && pod->object && spent_runs(job, pod_uid(pod->object)) != ALL_RUNS)
                fetch_other_logs(job, pod);
        }
    }
    array_each (copy, &job->other_logs)
        if (!log_copy_is_complete(*copy))
            return false;
    return has_peers_logs && (!job->log || log_copy_is_complete(job->log));
}

void attempt_add_times(const Job *job, RunReport *report) {
    const Pod *pod = attempt_primary_pod(job);
    if (pod)
        container_times(pod_container(pod->object, job->objects.primary_container),
                        spent_runs(job, doc_text(job->memo, "pod")), &report->start_time, &report->end_time);
}

json_t *attempt_provenance(const Job *job) {
    const Pod *pod = attempt_primary_pod(job);
    return json_pack("{s:s*}", "host", pod ? doc_text(pod->object, "spec.nodeName") : NULL);
}

void attempt_conclude(Job *job) {
    if (!complete_logs(job))
        return;
    Ending ending = job->ending;
    const Pod *primary = attempt_primary_pod(job);
    RunReport report = {job->run->id, ending.state, .has_exit_code = ending.exit_code >= 0,
                        .exit_code = ending.exit_code};
    attempt_add_times(job, &report);
    json_auto_t *provenance = attempt_provenance(job);
    report.provenance = provenance;
    if (ending.spent_runs)
        json_object_set_new(doc_ensure_object(job->memo, "spent"), doc_text(job->memo, "pod"),
                            json_integer(ending.spent_runs));
    if (ending.spent_runs == ALL_RUNS)
        job_remember(job, "pod", NULL);
    if (ending.replaces_job || (ending.state == RUN_STOPPED && doc_get(job->memo, "uid")))
        job_remember(job, "stale", json_true());
    json_auto_t *memo = json_deep_copy(job->memo), *object = json_incref(ending.job);
    AUTO_FREE char *message = *ending.message ? text_copy(ending.message) : NULL;
    AUTO_FREE char *problem = text_copy(sidecar_remark(primary) ?: log_remark(job));
    AUTO_FREE char *last_lines = log_tail_for_report(job->run->attempt_folder, job->run->primary_log);
    json_auto_t *tail = doc_string(last_lines);
    report.message = message;
    report.job = object;
    report.memo = memo;
    report.experiment_memo = doc_get(memo, "cluster");
    report.problem = problem;
    report.log_tail = json_string_value(tail);
    Cluster *cluster = job->cluster;
    attempt_clear(job); // the Run is not ours once the report is made
    if (ending.state != RUN_RETRY && ending.state != RUN_DISRUPTED)
        cluster->release(cluster, job);
    cluster->host.report(cluster->host.context, &report);
}

void attempt_clear(Job *job) {
    if (job->run)
        map_remove(&job->cluster->attempts, ID_KEY(job->run_id));
    if (job->effort.call && !job->object) // a creation, whose outcome we will not hear
        job_look_again(job);
    api_cancel(&job->effort.call);
    free(job->effort.trouble);
    job->effort = (Effort){0};
    free(job->progress.message);
    job->progress = (Progress){0};
    log_copy_free(TAKE(job->log));
    array_each (copy, &job->other_logs)
        log_copy_free(*copy);
    array_free(&job->other_logs);
    peers_clear(job);
    free(job->ending.message);
    json_decref(job->ending.job);
    job->ending = (Ending){0};
    text_assign(&job->endpoint, NULL);
    job->run = NULL;
    job->stopping = false;
    job->stop_time = job->end_time = 0;
}
