// Kubeflow's MXJob.
#include "base/text.h"
#include "trialgen/kinds/kubeflow.h"

static const JobField SPEC[] = {{"mxReplicaSpecs", HOLDS_MAP, true},
                                {"jobMode", HOLDS_TEXT, .choices = CHOICES("MXTrain", "MXTune")},
                                OPERATOR_FIELDS};
static const Framework MXNET = {SPEC, CHOICES("Scheduler", "Server", "Worker", "TunerTracker", "TunerServer", "Tuner"),
                                CHOICES("Scheduler", "TunerTracker", "Tuner"), CHOICES("Server")};

static bool recognise(const json_t *job) {
    return object_is(job, KUBEFLOW_GROUP, "MXJob");
}

// The operator calls a Server the master, but it is a Worker that knows the metrics.
static json_t *primary_labels(const json_t *job) {
    return labels_of_replica(operator_role(&MXNET, job, "Tuner") ? "tuner" : "worker", 0);
}

static void check_mode(const Plan *plan, const char *mode, Faults *faults) {
    size_t tuners =
        plan_group_size(plan, "tuner") + plan_group_size(plan, "tunerserver") + plan_group_size(plan, "tunertracker");
    bool tunes = mode ? text_equal(mode, "MXTune") : tuners > 0;
    if (tunes && (tuners < plan->replicas.count || !plan_group_size(plan, "tuner")))
        faults_error(faults, "spec.mxReplicaSpecs",
                     "an MXTune job has a Tuner, and beside it only TunerTracker and TunerServer");
    else if (!tunes && (tuners || !plan_group_size(plan, "worker")))
        faults_error(faults, "spec.mxReplicaSpecs",
                     "an MXTrain job has a Worker, and beside it only Scheduler and Server");
}

static void add_address(Buffer *out, const char *address, const char *port) {
    buffer_format(out, "{\"url\":\"%s\",\"port\":%s}", address, port);
}

static char *tuner_keys(const json_t *job) {
    json_auto_t *keys = json_object();
    for (const char *const *role = MXNET.roles; *role; role++) {
        const json_t *spec = operator_role(&MXNET, job, *role);
        const char *key = doc_text(spec, "template.metadata.annotations.tuner-server-key");
        AUTO_FREE char *group = group_of_role(*role);
        if (spec)
            json_object_set_new(keys, group, json_string(key ? key : ""));
    }
    return doc_to_json(keys);
}

static void lower(Plan *plan, const json_t *job, const json_t *config, Faults *faults) {
    if (!operator_lower(&MXNET, plan, job, faults))
        return;
    check_mode(plan, doc_text(job, "spec.jobMode"), faults);
    AUTO_FREE char *cluster = cluster_members(plan, add_address), *keys = tuner_keys(job);
    bool has_scheduler = plan_find_group(plan, "scheduler") == 0;
    size_t servers = plan_group_size(plan, "server"), workers = plan_group_size(plan, "worker");
    array_each (replica, &plan->replicas) {
        bool worker = text_equal(replica->group, "worker");
        replica_set(replica, "MX_CONFIG", "{\"cluster\":{%s},\"labels\":%s,\"task\":{\"type\":\"%s\",\"index\":%d}}",
                    cluster, keys, replica->group, replica->index);
        replica_set(replica, "DMLC_PS_ROOT_PORT", "%s", has_scheduler ? plan_marker(MARK_PORT, 0).text : "0");
        replica_set(replica, "DMLC_PS_ROOT_URI", "%s", has_scheduler ? plan_marker(MARK_ADDRESS, 0).text : "");
        replica_set(replica, "DMLC_NUM_SERVER", "%zu", servers);
        replica_set(replica, "DMLC_NUM_WORKER", "%zu", workers);
        replica_set(replica, "DMLC_ROLE", "%s", replica->group);
        replica_set(replica, "DMLC_USE_KUBERNETES", "1");
        if (worker)
            replica_set(replica, "DMLC_WORKER_ID", "%d", replica->index);
        // With a scheduler, the operator also accepts a lone worker: BytePS's scheduler never ends.
        replica->decides = has_scheduler ? replica == plan->replicas.items || (worker && workers == 1)
                                         : worker || text_equal(replica->group, "tuner");
        if (worker)
            replica_linger(replica);
    }
    plan->any_decides = has_scheduler;
}

const JobKind MXNET_JOB = {
    .name = "MXJob",
    .example = "{'apiVersion': 'kubeflow.org/v1', 'kind': 'MXJob', 'spec': {'jobMode': 'MXTrain', 'mxReplicaSpecs': "
               "{" EXAMPLE_REPLICA("Scheduler", "mxnet") ", " EXAMPLE_REPLICA("Server", "mxnet") ", " EXAMPLE_REPLICA(
                   "Worker", "mxnet") "}}}",
    .recognise = recognise,
    .success_type = "Succeeded",
    .container = "mxnet",
    .primary_labels = primary_labels,
    .lower = lower,
};
