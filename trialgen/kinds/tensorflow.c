// Kubeflow's TFJob.
#include "base/text.h"
#include "trialgen/kinds/kubeflow.h"

static const JobField SPEC[] = {{"tfReplicaSpecs", HOLDS_MAP, true},
                                {"successPolicy", HOLDS_TEXT, .choices = CHOICES("AllWorkers", "")},
                                {"enableDynamicWorker", HOLDS_BOOLEAN},
                                OPERATOR_FIELDS};
static const Framework TENSORFLOW = {SPEC, CHOICES("Chief", "Master", "Worker", "PS", "Evaluator"),
                                     CHOICES("Chief", "Master", "Evaluator"), CHOICES("Chief", "Master", "Worker")};

static bool recognise(const json_t *job) {
    return object_is(job, KUBEFLOW_GROUP, "TFJob");
}

static void add_address(Buffer *out, const char *address, const char *port) {
    buffer_format(out, "\"%s:%s\"", address, port);
}

void environment_of_tensorflow(Plan *plan) {
    AUTO_FREE char *cluster = cluster_members(plan, add_address);
    array_each (replica, &plan->replicas)
        replica_set(replica, "TF_CONFIG",
                    "{\"cluster\":{%s},\"task\":{\"type\":\"%s\",\"index\":%d},\"environment\":\"cloud\"}", cluster,
                    replica->group, replica->index);
}

void success_of_tensorflow(Plan *plan, bool all_workers) {
    array_each (replica, &plan->replicas) {
        bool worker = text_equal(replica->group, "worker");
        replica->decides = replica == plan->replicas.items || (worker && all_workers);
        if (worker)
            replica_linger(replica);
    }
}

static void lower(Plan *plan, const json_t *job, const json_t *config, Faults *faults) {
    if (!operator_lower(&TENSORFLOW, plan, job, faults))
        return;
    size_t chiefs = plan_group_size(plan, "chief") + plan_group_size(plan, "master");
    if (chiefs > 1)
        faults_error(faults, "spec.tfReplicaSpecs", "may have a Chief or a Master, not both");
    else if (!chiefs && !plan_group_size(plan, "worker"))
        faults_error(faults, "spec.tfReplicaSpecs", "needs a Chief, a Master or a Worker");
    if (plan->replicas.count > 1)
        environment_of_tensorflow(plan);
    bool all_workers = text_equal(doc_text(job, "spec.successPolicy"), "AllWorkers");
    if (all_workers && chiefs)
        faults_warning(faults, "spec.successPolicy", "has no effect, since the Chief or Master decides success");
    success_of_tensorflow(plan, all_workers && !chiefs);
    array_each (replica, &plan->replicas)
        replica->may_fail = json_is_true(doc_get(job, "spec.enableDynamicWorker")) && !replica->decides &&
                            text_equal(replica->group, "worker");
}

const JobKind TENSORFLOW_JOB = {
    .name = "TFJob",
    .example = "{'apiVersion': 'kubeflow.org/v1', 'kind': 'TFJob', 'spec': {'tfReplicaSpecs': {" EXAMPLE_REPLICA(
        "PS", "tensorflow") ", " EXAMPLE_REPLICA("Worker", "tensorflow") "}}}",
    .recognise = recognise,
    .success_type = "Succeeded",
    .container = "tensorflow",
    .primary_labels = labels_of_master,
    .lower = lower,
};
