// A TrainJob as a plan: its trainer on each node, with the variables of its runtime's framework.
#include "trialgen/kinds/train_job.h"

#include <math.h>
#include <string.h>

#include "base/number.h"
#include "base/text.h"
#include "trialgen/kinds/kubeflow.h"
#include "trialgen/pod.h"

#define TRAINER "spec.trainer"

enum { MOST_PROCESSES = 4096 }; // of one node

static const char FUNCTION_SCRIPT[] = {
#include "scripts/train_function.sh.inc"
};

static const JobField SPEC[] = {{"runtimeRef", HOLDS_MAP, true},
                                {"trainer", HOLDS_MAP},
                                {"initializer", HOLDS_MAP},
                                {"activeDeadlineSeconds", HOLDS_INTEGER, .least = 1},
                                {0}};
static const char *const SPEC_CLUSTER_ONLY[] = {
    "annotations",          "labels",         "managedBy", "podSpecOverrides",
    "podTemplateOverrides", "runtimePatches", "suspend",   NULL};
static const JobField RUNTIME_REFERENCE[] = {
    {"name", HOLDS_TEXT, true}, {"kind", HOLDS_TEXT}, {"apiGroup", HOLDS_TEXT}, {0}};
static const JobField TRAINER_FIELDS[] = {{"image", HOLDS_TEXT},
                                          {"command", HOLDS_TEXT_LIST},
                                          {"args", HOLDS_TEXT_LIST},
                                          {"env", HOLDS_LIST},
                                          {"resourcesPerNode", HOLDS_MAP},
                                          {"numNodes", HOLDS_INTEGER, .least = 1},
                                          {"numProcPerNode"},
                                          {0}};

static bool recognise(const json_t *job) {
    return object_is(job, TRAINER_GROUP "/", "TrainJob");
}

json_t *train_job_runtimes(const json_t *config) {
    static const char *const shipped[][3] = {
        {"torch-distributed", "torch", "pytorch/pytorch"},
        {"jax-distributed", "jax", "nvcr.io/nvidia/jax"},
        {"xgboost-distributed", "xgboost", "ghcr.io/kubeflow/trainer/xgboost-runtime"}};
    json_t *runtimes = json_object();
    for (size_t i = 0; i < COUNT_OF(shipped); i++)
        json_object_set_new(runtimes, shipped[i][0],
                            json_pack("{ss ss si}", "framework", shipped[i][1], "image", shipped[i][2], "numNodes", 1));
    json_object_update_new(runtimes, json_deep_copy(doc_get(config, "trainer.runtimes")));
    return runtimes;
}

int64_t train_job_node_count(const json_t *job, const json_t *config) {
    if (!recognise(job))
        return 0;
    json_auto_t *runtimes = train_job_runtimes(config);
    const json_t *runtime = json_object_get(runtimes, doc_text(job, "spec.runtimeRef.name"));
    return doc_integer(job, TRAINER ".numNodes", doc_integer(runtime, "numNodes", 1));
}

json_t *train_job_node_labels(const char *name, int index) {
    return json_pack("{ss ss* so}", "jobset.sigs.k8s.io/replicatedjob-name", TRAIN_JOB_NODE, JOBSET_NAME_LABEL, name,
                     JOB_INDEX_LABEL, json_sprintf("%d", index));
}

static json_t *primary_labels(const json_t *job) {
    return train_job_node_labels(NULL, 0);
}

static json_t *pod_template(const json_t *trainer, const json_t *runtime) {
    json_t *container = json_pack("{ss ss*}", "name", TRAIN_JOB_NODE, "image", doc_text(runtime, "image"));
    for (const char *const *name = CHOICES("image", "command", "args", "env"); *name; name++)
        json_object_set(container, *name, doc_get(trainer, *name));
    json_object_set(container, "resources", doc_get(trainer, "resourcesPerNode"));
    return json_pack("{s{s[o]}}", "spec", "containers", container);
}

// From the fields of pod_template to those that the user wrote.
static void rename_fields(Faults *faults) {
    static const char container[] = TRAINER ".spec.containers[0].";
    array_each (fault, &faults->list) {
        if (!text_starts_with(fault->field, container))
            continue;
        const char *rest = fault->field + strlen(container);
        AUTO_FREE char *field = text_starts_with(rest, "resources")
                                    ? text_format(TRAINER ".resourcesPerNode%s", rest + strlen("resources"))
                                    : text_format(TRAINER ".%s", rest);
        text_assign(&fault->field, field);
    }
}

// The SDK's script saves the function in the working folder, under the name of the user's own source file. There it
// would overwrite that file, and parallel trials would run each other's parameters.
static void isolate_function(Plan *plan) {
    char **words = plan_primary(plan)->argv.items;
    if (plan_primary(plan)->argv.count != 3 || !text_equal(words[0], "bash") ||
        !strstr(words[2], "read -r -d '' SCRIPT << EOM"))
        return;
    AUTO_FREE char *wrapper = plan_add_file(plan, "train_function.sh", FUNCTION_SCRIPT);
    array_each (node, &plan->replicas) {
        PlanProcess *process = node->containers.items;
        text_assign(&process->argv.items[1], wrapper);
        process_add_words(process, CHOICES(node->name));
    }
}

// As Trainer resolves it: a process for each GPU, or else for each CPU that is asked for.
static int64_t processes_per_node(const json_t *trainer, PlanResources resources, Faults *faults) {
    const json_t *given = doc_get(trainer, "numProcPerNode");
    AUTO_FREE char *text = given && !json_is_null(given) ? doc_scalar_text(given) : text_copy("auto");
    int64_t count = 1;
    if (text_index(text, CHOICES("auto", "cpu", "gpu")) >= 0) {
        bool by_gpu = text_equal(text, "gpu") || (text_equal(text, "auto") && resources.gpus > 0);
        return (int64_t)fmax(1, ceil(by_gpu ? resources.gpus : resources.cpu));
    }
    if (!text || !number_parse_integer(text, &count) || count < 1 || count > MOST_PROCESSES)
        faults_error(faults, TRAINER ".numProcPerNode", "must be auto, cpu, gpu or a number from 1 to %d",
                     MOST_PROCESSES);
    return count;
}

static void set_framework(Plan *plan, const char *framework, int64_t processes) {
    Marker address = plan_marker(MARK_ADDRESS, 0), port = plan_marker(MARK_PORT, 0);
    size_t nodes = plan->replicas.count;
    plan->replicas.items->needs_port = true;
    array_each (node, &plan->replicas) {
        replica_set(node, "JOB_COMPLETION_INDEX", "%d", node->index);
        if (text_equal(framework, "torch")) {
            replica_set(node, "PET_NNODES", "%zu", nodes);
            replica_set(node, "PET_NPROC_PER_NODE", "%lld", (long long)processes);
            replica_set(node, "PET_NODE_RANK", "%d", node->index);
            replica_set(node, "PET_MASTER_ADDR", "%s", address.text);
            replica_set(node, "PET_MASTER_PORT", "%s", port.text);
        } else if (text_equal(framework, "jax")) {
            replica_set(node, "JAX_NUM_PROCESSES", "%zu", nodes);
            replica_set(node, "JAX_PROCESS_ID", "%d", node->index);
            replica_set(node, "JAX_COORDINATOR_ADDRESS", "%s:%s", address.text, port.text);
        } else if (text_equal(framework, "xgboost")) {
            replica_set(node, "DMLC_NUM_WORKER", "%.0f", (double)nodes * fmax(1, ceil(node->resources.gpus)));
            replica_set(node, "DMLC_TASK_ID", "%d", node->index);
            replica_set(node, "DMLC_TRACKER_URI", "%s", address.text);
            replica_set(node, "DMLC_TRACKER_PORT", "%s", port.text);
        }
    }
}

static void add_nodes(const Lowering *lowering, const json_t *job, const json_t *runtime, int64_t count) {
    json_auto_t *template = pod_template(doc_get(job, TRAINER), runtime);
    if (count > PLAN_MOST_REPLICAS) {
        faults_error(&lowering->plan->gaps, TRAINER ".numNodes", "may be at most %d outside Kubernetes",
                     PLAN_MOST_REPLICAS);
        count = 1;
    }
    if (!pod_fits(lowering, template, count, TRAINER ".numNodes"))
        return;
    const char *name = doc_text(job, "metadata.name");
    for (int index = 0; index < count; index++) {
        PlanReplica *node = plan_add_replica(lowering->plan, name, TRAIN_JOB_NODE, index);
        node->decides = true;
        json_object_update_new(node->labels, train_job_node_labels(name, index));
        pod_lower(lowering, node, template, TRAINER, false);
    }
    rename_fields(lowering->faults);
    rename_fields(&lowering->plan->gaps);
}

static void lower(Plan *plan, const json_t *job, const json_t *config, Faults *faults) {
    const Lowering lowering = {plan, faults, .lenient = true};
    const json_t *spec = object_check(&lowering, job);
    if (!spec)
        return;
    fields_check(&lowering, spec, "spec", SPEC, SPEC_CLUSTER_ONLY);
    const char *name = doc_text(fields_check_member(&lowering, spec, "spec", "runtimeRef", RUNTIME_REFERENCE), "name");
    const json_t *trainer = fields_check_member(&lowering, spec, "spec", "trainer", TRAINER_FIELDS);
    json_auto_t *runtimes = train_job_runtimes(config);
    const json_t *runtime = json_object_get(runtimes, name);
    if (!faults->errors)
        add_nodes(&lowering, job, runtime, train_job_node_count(job, config));
    if (faults->errors)
        return;
    const char *framework = doc_text(runtime, "framework");
    AUTO_FREE char *hint = suggest_key(name, runtimes);
    if (!framework)
        faults_error(&plan->gaps, "spec.runtimeRef.name",
                     "outside Kubernetes, \"%.100s\" has to be in the configuration's trainer.runtimes%s", name, hint);
    if (json_object_size(doc_get(spec, "initializer")))
        faults_error(&plan->gaps, "spec.initializer",
                     "runs images that only a cluster has; fetch the dataset and the model in the trainer's command");
    set_framework(plan, framework, processes_per_node(trainer, plan->replicas.items->resources, faults));
    isolate_function(plan);
    plan->deadline_seconds = doc_integer(spec, "activeDeadlineSeconds", -1);
    plan->resources_field = "resourcesPerNode";
}

const JobKind TRAIN_JOB = {
    .name = "TrainJob",
    .example = "{'apiVersion': 'trainer.kubeflow.org/v1alpha1', 'kind': 'TrainJob', 'spec': {"
               "'runtimeRef': {'name': 'torch-distributed'}, 'trainer': {'command': ['sh', '-c', 'COMMAND'], "
               "'numNodes': 2, 'numProcPerNode': 1, 'resourcesPerNode': {'limits': {'cpu': 1}}}}}",
    .recognise = recognise,
    .success_type = "Complete",
    .container = TRAIN_JOB_NODE,
    .primary_labels = primary_labels,
    .lower = lower,
    .pods_from_cluster = true,
};
