#include "server/api/trial_objects.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "server/api/resources.h"
#include "trialgen/plan.h"

// What Katib calls its sidecar. The SDKs ask for the log of a container by this name.
#define COLLECTOR_CONTAINER "metrics-logger-and-collector"

static const char *phase_of(const json_t *trial) {
    const char *state = doc_text(resource_condition(trial), "type");
    if (text_equal(state, "Running"))
        return "Running";
    if (text_equal(state, "Failed") || text_equal(state, "Killed"))
        return "Failed";
    return text_equal(state, "Created") ? "Pending" : "Succeeded";
}

static json_t *owned_metadata(const json_t *trial) {
    json_t *metadata = json_deep_copy(doc_get(trial, "metadata"));
    const char *name = doc_text(metadata, "name");
    json_object_set_new(doc_ensure_object(metadata, "labels"), TRIAL_LABEL, json_string(name));
    json_object_set_new(metadata, "ownerReferences",
                        json_pack("[{ss ss ss ss}]", "apiVersion", KATIB_API, "kind", trial_type.kind, "name", name,
                                  "uid", doc_text(metadata, "uid")));
    return metadata;
}

static json_t *primary_pod(const json_t *trial) {
    const char *container = doc_text(trial, "spec.primaryContainerName") ?: "main";
    json_t *metadata = owned_metadata(trial), *labels = doc_get(metadata, "labels");
    json_object_update(labels, doc_get(trial, "spec.primaryPodLabels"));
    json_object_set(labels, "job-name", doc_get(metadata, "name"));
    json_object_set_new(metadata, "annotations",
                        json_pack("{ss}", "kubectl.kubernetes.io/default-container", container));
    return json_pack("{ss ss so s{s[{ss}{ss}] ss} s{ss sO*}}", "apiVersion", "v1", "kind", "Pod", "metadata", metadata,
                     "spec", "containers", "name", container, "name", COLLECTOR_CONTAINER, "restartPolicy", "Never",
                     "status", "phase", phase_of(trial), "startTime", doc_get(trial, "status.startTime"));
}

// Kubeflow's SDK takes a TrainJob to be running once it has a running pod for each node.
json_t *trial_as_pods(const json_t *trial, const Config *config) {
    const char *name = doc_text(trial, "metadata.name");
    json_t *primary = primary_pod(trial), *pods = json_pack("[o]", primary);
    int64_t nodes = train_job_node_count(doc_get(trial, "spec.runSpec"), config->document);
    for (int index = 0; index < MIN(nodes, PLAN_MOST_REPLICAS); index++) {
        json_t *pod = index ? json_deep_copy(primary) : primary;
        json_object_update_new(doc_get(pod, "metadata.labels"), train_job_node_labels(name, index));
        if (!index)
            continue;
        json_object_set_new(doc_get(pod, "metadata"), "name", json_sprintf("%s." TRAIN_JOB_NODE "-%d", name, index));
        json_array_append_new(pods, pod);
    }
    return pods;
}

char *trial_name_of_pod(const char *pod, const char **replica) {
    const char *dot = strstr(pod, "." TRAIN_JOB_NODE "-");
    *replica = dot ? dot + 1 : NULL;
    return dot ? text_slice(pod, dot - pod) : text_copy(pod);
}

// One that has not ended has no conditions.
static json_t *train_job_status(const json_t *trial) {
    const json_t *last = resource_condition(trial);
    const char *phase = phase_of(trial);
    if (text_equal(phase, "Pending") || text_equal(phase, "Running"))
        return json_object();
    return json_pack("{s[{ss ss ss ss sO*}]}", "conditions", "type",
                     text_equal(phase, "Failed") ? "Failed" : "Complete", "status", "True", "reason",
                     doc_text(last, "reason") ?: "", "message", doc_text(last, "message") ?: "", "lastTransitionTime",
                     doc_get(last, "lastTransitionTime"));
}

json_t *trial_as_train_jobs(const json_t *trial, const Config *config) {
    const json_t *job = doc_get(trial, "spec.runSpec");
    bool deleted = !resource_condition(trial); // a watch gets only its metadata
    if (!deleted && !train_job_node_count(job, config->document))
        return json_array();
    return json_pack("[{ss ss so sO* so*}]", "apiVersion", TRAINER_API, "kind", train_job_type.kind, "metadata",
                     owned_metadata(trial), "spec", doc_get(job, "spec"), "status",
                     deleted ? NULL : train_job_status(trial));
}
