// A PAI-DLC job as the matching Kubeflow kind, or as a Job.
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "trialgen/kinds/pai_dlc.h"

typedef struct {
    const char *job_type, *kind, *specs, *container;
} Counterpart;

// OneFlow reads the same variables as PyTorch.
static const Counterpart COUNTERPARTS[] = {{"TFJob", "TFJob", "tfReplicaSpecs", "tensorflow"},
                                           {"PyTorchJob", "PyTorchJob", "pytorchReplicaSpecs", "pytorch"},
                                           {"OneFlowJob", "PyTorchJob", "pytorchReplicaSpecs", "pytorch"},
                                           {"XGBoostJob", "XGBoostJob", "xgbReplicaSpecs", "xgboost"},
                                           {NULL, "Job", NULL, "training"}};

static const Counterpart *counterpart_of(const json_t *job) {
    const Counterpart *counterpart = COUNTERPARTS;
    while (counterpart->job_type && !text_equal(counterpart->job_type, doc_text(job, "Properties.JobType")))
        counterpart++;
    return counterpart;
}

const char *pai_dlc_container(const json_t *job) {
    return counterpart_of(job)->container;
}

// Text in which Kubernetes will find no $(NAME).
static json_t *unexpanded(const char *text) {
    AUTO_FREE char *escaped = text_replace(text, "$", "$$");
    return json_string(escaped);
}

static json_t *amount(double value) {
    return value > 0 ? json_string(number_text(value).text) : NULL;
}

static json_t *command_of(const json_t *job) {
    AUTO_BUFFER Buffer script = {0};
    json_auto_t *arguments = pai_dlc_pip_arguments(job);
    for (size_t i = 0; i < json_array_size(arguments); i++) {
        AUTO_FREE char *word = text_shell_quote(json_string_value(json_array_get(arguments, i)));
        buffer_format(&script, "%s %s", i ? "" : "python3 -m pip install", word);
    }
    buffer_format(&script, "%s%s", script.length ? " || exit\n" : "", doc_text(job, "Properties.UserCommand"));
    return json_pack("[s, s, o]", "bash", "-c", unexpanded(buffer_text(&script)));
}

static json_t *pod_template(const json_t *job, const json_t *nodes) {
    PlanResources resources = pai_dlc_resources(nodes);
    json_auto_t *variables = pai_dlc_variables(job);
    if (text_equal(counterpart_of(job)->kind, "PyTorchJob"))
        json_object_set_new(variables, "NPROC_PER_NODE", amount(fmax(1, ceil(resources.gpus))));
    json_t *environment = json_array(), *value;
    const char *name;
    json_object_foreach (variables, name, value)
        json_array_append_new(environment,
                              json_pack("{s:s, s:o}", "name", name, "value", unexpanded(json_string_value(value))));
    json_t *limits = json_pack("{s:o*, s:o*, s:o*}", "cpu", amount(resources.cpu), "memory",
                               amount((double)resources.memory), "nvidia.com/gpu", amount(ceil(resources.gpus)));
    // A pod's deadline counts from its start, as PAI-DLC's does. A job's would include the time in a queue.
    int64_t minutes = doc_integer(job, "Properties.JobMaxRunningTimeMinutes", 0);
    return json_pack("{s:{s:s, s:o*, s:[{s:s, s:s, s:o, s:o, s:{s:o}}]}}", "spec", "restartPolicy", "Never",
                     "activeDeadlineSeconds", minutes ? json_integer(minutes * 60) : NULL, "containers", "name",
                     pai_dlc_container(job), "image", doc_text(nodes, "Image"), "command", command_of(job), "env",
                     environment, "resources", "limits", limits);
}

static void add_role(json_t *specs, const char *role, int64_t count, const json_t *job, const json_t *nodes) {
    if (count > 0)
        json_object_set_new(specs, role,
                            json_pack("{s:I, s:s, s:o}", "replicas", (json_int_t)count, "restartPolicy", "Never",
                                      "template", pod_template(job, nodes)));
}

static json_t *operator_spec(const json_t *job, const Counterpart *counterpart) {
    json_t *specs = json_object(), *spec = json_pack("{s:o}", counterpart->specs, specs);
    bool tensorflow = text_equal(counterpart->kind, "TFJob");
    for (const char *const *type = pai_dlc_node_types(counterpart->job_type); *type; type++) {
        const json_t *nodes = pai_dlc_nodes(job, *type);
        bool gives_master = !tensorflow && text_equal(*type, "Worker") && !pai_dlc_nodes(job, "Master");
        add_role(specs, "Master", gives_master, job, nodes);
        add_role(specs, *type, doc_integer(nodes, "PodCount", 0) - gives_master, job, nodes);
    }
    if (tensorflow && !text_equal(doc_text(job, "Properties.SuccessPolicy"), "ChiefWorker"))
        json_object_set_new(spec, "successPolicy", json_string("AllWorkers"));
    return spec;
}

static json_t *batch_spec(const json_t *job) {
    const json_t *nodes = pai_dlc_nodes(job, "Worker") ? pai_dlc_nodes(job, "Worker") : pai_dlc_nodes(job, "Master");
    json_t *template = pod_template(job, nodes), *count = doc_get(nodes, "PodCount");
    json_object_set_new(doc_ensure_object(template, "metadata"), "labels", labels_of_master(job));
    return json_pack("{s:i, s:o, s:o, s:s, s:o}", "backoffLimit", 0, "parallelism", json_deep_copy(count),
                     "completions", json_deep_copy(count), "completionMode", "Indexed", "template", template);
}

static void check_for_cluster(const json_t *job, const Counterpart *counterpart, Faults *faults) {
    for (const char *const *field = CHOICES("Properties.CodeSource", "Properties.DataSources"); *field; field++)
        if (json_object_size(doc_get(job, *field)) || json_array_size(doc_get(job, *field)))
            faults_warning(faults, *field, "is not mounted on Kubernetes, where the image has to hold it");
    if (doc_integer(job, "Properties.Priority", 1) > 1)
        faults_warning(faults, "Properties.Priority", "has no effect on the order in which Kubernetes starts pods");
    if (pai_dlc_nodes(job, "GraphLearn"))
        faults_error(faults, "Properties.JobSpecs", "a TFJob on Kubernetes has no GraphLearn nodes");
    if (!counterpart->specs && pai_dlc_nodes(job, "Master") && pai_dlc_nodes(job, "Worker"))
        faults_error(faults, "Properties.JobSpecs", "an ElasticBatch job on Kubernetes has nodes of one Type");
}

json_t *pai_dlc_to_kubernetes(const json_t *job, const json_t *config, Faults *faults) {
    const Counterpart *counterpart = counterpart_of(job);
    AUTO_FAULTS Faults own = {0};
    Plan notes = {0};
    if (pai_dlc_check(&(Lowering){&notes, &own}, job, config))
        check_for_cluster(job, counterpart, &own);
    array_each (gap, &notes.gaps.list)
        if (gap->warning)
            faults_warning(&own, gap->field, "%s", gap->message);
    faults_free(&notes.gaps);
    faults_merge(faults, "", &own);
    if (own.errors)
        return NULL;
    json_t *spec = counterpart->specs ? operator_spec(job, counterpart) : batch_spec(job);
    return json_pack("{s:s, s:s, s:{}, s:o}", "apiVersion", counterpart->specs ? KUBEFLOW_GROUP "v1" : "batch/v1",
                     "kind", counterpart->kind, "metadata", "spec", spec);
}
