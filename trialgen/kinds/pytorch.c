// Kubeflow's PyTorchJob.
#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "trialgen/kinds/kubeflow.h"

enum { MOST_PROCESSES = 4096 }; // of one replica

static const JobField SPEC[] = {{"pytorchReplicaSpecs", HOLDS_MAP, true},
                                {"nprocPerNode", HOLDS_TEXT},
                                {"elasticPolicy", HOLDS_MAP},
                                OPERATOR_FIELDS};
static const JobField ELASTIC[] = {{"minReplicas", HOLDS_INTEGER, .least = 1},
                                   {"maxReplicas", HOLDS_INTEGER, .least = 1},
                                   {"rdzvBackend", HOLDS_TEXT},
                                   {"rdzvHost", HOLDS_TEXT},
                                   {"rdzvPort", HOLDS_INTEGER, .least = 1, .most = UINT16_MAX},
                                   {"rdzvId", HOLDS_TEXT},
                                   {"rdzvConf", HOLDS_LIST},
                                   {"standalone", HOLDS_BOOLEAN},
                                   {"nProcPerNode", HOLDS_INTEGER, .least = 1, .most = MOST_PROCESSES},
                                   {"maxRestarts", HOLDS_INTEGER},
                                   {"metrics", HOLDS_LIST, .unused = CLUSTER_ONLY},
                                   {0}};
static const Framework PYTORCH = {SPEC, CHOICES("Master", "Worker"), CHOICES("Master"), CHOICES("Master"),
                                  .default_restart = RESTART_ON_FAILURE};

static bool recognise(const json_t *job) {
    return object_is(job, KUBEFLOW_GROUP, "PyTorchJob");
}

static json_t *primary_labels(const json_t *job) {
    return operator_role(&PYTORCH, job, "Master") ? labels_of_master(job) : labels_of_replica("worker", 0);
}

static void set_if_given(PlanReplica *replica, const char *variable, const json_t *value) {
    AUTO_FREE char *text = doc_scalar_text(value);
    if (text)
        replica_set(replica, variable, "%s", text);
}

static void set_elastic(Plan *plan, PlanReplica *replica, const json_t *policy) {
    const char *host = doc_text(policy, "rdzvHost"), *backend = doc_text(policy, "rdzvBackend");
    plan->replicas.items->needs_port = true;
    if (host)
        replica_set(replica, "PET_RDZV_ENDPOINT", "%s:%" PRId64, host, doc_integer(policy, "rdzvPort", 23456));
    else
        replica_set(replica, "PET_RDZV_ENDPOINT", "%s:%s", plan_marker(MARK_ADDRESS, 0).text,
                    plan_marker(MARK_PORT, 0).text);
    replica_set(replica, "PET_RDZV_BACKEND", "%s", backend ? backend : "c10d");
    int64_t count = (int64_t)plan->replicas.count;
    int64_t least = doc_integer(policy, "minReplicas", doc_integer(policy, "maxReplicas", count));
    replica_set(replica, "PET_NNODES", "%" PRId64 ":%" PRId64, least,
                doc_integer(policy, "maxReplicas", least > count ? least : count));
    set_if_given(replica, "PET_RDZV_ID", doc_get(policy, "rdzvId"));
    set_if_given(replica, "PET_MAX_RESTARTS", doc_get(policy, "maxRestarts"));
    set_if_given(replica, "PET_NPROC_PER_NODE", doc_get(policy, "nProcPerNode"));
    if (json_is_true(doc_get(policy, "standalone")))
        replica_set(replica, "PET_STANDALONE", "1");
    AUTO_BUFFER Buffer settings = {0};
    size_t i;
    json_t *entry;
    json_array_foreach (doc_get(policy, "rdzvConf"), i, entry) {
        AUTO_FREE char *value = doc_scalar_text(doc_get(entry, "value"));
        if (value && doc_text(entry, "key"))
            buffer_format(&settings, "%s%s=%s", settings.length ? "," : "", doc_text(entry, "key"), value);
    }
    if (settings.length)
        replica_set(replica, "PET_RDZV_CONF", "%s", buffer_text(&settings));
}

static void lower(Plan *plan, const json_t *job, const json_t *config, Faults *faults) {
    const json_t *elastic =
        fields_check_member(&(Lowering){plan, faults, true}, doc_get(job, "spec"), "spec", "elasticPolicy", ELASTIC);
    const char *processes = doc_text(job, "spec.nprocPerNode");
    int64_t count = 1;
    if (processes && text_index(processes, CHOICES("auto", "cpu", "gpu")) < 0 &&
        (!number_parse_integer(processes, &count) || count < 1 || count > MOST_PROCESSES))
        faults_error(faults, "spec.nprocPerNode", "must be auto, cpu, gpu or a number from 1 to %d", MOST_PROCESSES);
    if (doc_integer(elastic, "minReplicas", 0) > doc_integer(elastic, "maxReplicas", INT64_MAX))
        faults_error(faults, "spec.elasticPolicy.minReplicas", "is above maxReplicas");
    if (!operator_lower(&PYTORCH, plan, job, faults))
        return;
    if (doc_get(elastic, "rdzvPort") && !doc_get(elastic, "rdzvHost"))
        faults_warning(&plan->gaps, "spec.elasticPolicy.rdzvPort", CLUSTER_ONLY ", where each trial gets free ports");
    bool has_master = plan_find_group(plan, "master") >= 0;
    if (has_master)
        environment_of_ranks(plan, count);
    plan->any_decides = elastic && !has_master;
    array_each (replica, &plan->replicas) {
        replica->decides = !has_master || replica == plan->replicas.items;
        replica_linger(replica);
        replica_set(replica, "PYTHONUNBUFFERED", "1");
        replica_set(replica, "PET_NNODES", "%zu", plan->replicas.count);
        if (has_master || processes)
            replica_set(replica, "PET_NPROC_PER_NODE", "%s", processes ? processes : "auto");
        if (has_master) {
            replica_set(replica, "PET_MASTER_ADDR", "%s", plan_marker(MARK_ADDRESS, 0).text);
            replica_set(replica, "PET_MASTER_PORT", "%s", plan_marker(MARK_PORT, 0).text);
            replica_set(replica, "PET_NODE_RANK", "%td", replica - plan->replicas.items);
        }
        if (elastic)
            set_elastic(plan, replica, elastic);
    }
}

const JobKind PYTORCH_JOB = {
    .name = "PyTorchJob",
    .example =
        "{'apiVersion': 'kubeflow.org/v1', 'kind': 'PyTorchJob', 'spec': {'pytorchReplicaSpecs': {" EXAMPLE_REPLICA(
            "Worker", "pytorch") ", " EXAMPLE_REPLICA("Master", "pytorch") "}}}",
    .recognise = recognise,
    .success_type = "Succeeded",
    .container = "pytorch",
    .primary_labels = primary_labels,
    .lower = lower,
};
