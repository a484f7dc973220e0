// Kubeflow's XGBoostJob.
#include "trialgen/kinds/kubeflow.h"

static const JobField SPEC[] = {{"xgbReplicaSpecs", HOLDS_MAP, true}, OPERATOR_FIELDS};
static const Framework XGBOOST = {SPEC, CHOICES("Master", "Worker"), CHOICES("Master"), CHOICES("Master")};

static bool recognise(const json_t *job) {
    return object_is(job, KUBEFLOW_GROUP, "XGBoostJob");
}

void environment_of_xgboost(Plan *plan) {
    environment_of_ranks(plan, 1);
    AUTO_BUFFER Buffer addresses = {0}, ports = {0};
    for (size_t worker = 1; worker < plan->replicas.count; worker++) {
        plan->replicas.items[worker].needs_port = true;
        buffer_format(&addresses, "%s%s", worker > 1 ? "," : "", plan_marker(MARK_ADDRESS, worker).text);
        buffer_format(&ports, "%s%s", worker > 1 ? "," : "", plan_marker(MARK_PORT, worker).text);
    }
    array_each (replica, &plan->replicas) {
        size_t position = replica - plan->replicas.items;
        replica_set(replica, "PYTHONUNBUFFERED", "1");
        if (plan->replicas.count == 1)
            break;
        // Pods all listen on one port. Workers that share an address cannot, so each has its own.
        replica_set(replica, "WORKER_ADDRS", "%s", buffer_text(&addresses));
        replica_set(replica, "WORKER_PORT", "%s", plan_marker(MARK_PORT, position ? position : 1).text);
        replica_set(replica, "WORKER_PORTS", "%s", buffer_text(&ports));
    }
}

static void lower(Plan *plan, const json_t *job, const json_t *config, Faults *faults) {
    if (!operator_lower(&XGBOOST, plan, job, faults))
        return;
    if (plan_find_group(plan, "master") < 0)
        faults_error(faults, "spec.xgbReplicaSpecs.Master", "is required");
    environment_of_xgboost(plan);
    plan->replicas.items->decides = true;
    array_each (replica, &plan->replicas)
        replica_linger(replica);
}

const JobKind XGBOOST_JOB = {
    .name = "XGBoostJob",
    .example = "{'apiVersion': 'kubeflow.org/v1', 'kind': 'XGBoostJob', 'spec': {'xgbReplicaSpecs': {" EXAMPLE_REPLICA(
        "Master", "xgboost") ", " EXAMPLE_REPLICA("Worker", "xgboost") "}}}",
    .recognise = recognise,
    .success_type = "Succeeded",
    .container = "xgboost",
    .primary_labels = labels_of_master,
    .lower = lower,
};
