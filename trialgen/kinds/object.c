// Kubernetes objects that only a cluster can run.
#include "base/text.h"
#include "trialgen/kinds/kinds.h"

bool object_is(const json_t *job, const char *group, const char *kind) {
    const char *version = doc_text(job, "apiVersion");
    return version && text_starts_with(version, group) && text_equal(doc_text(job, "kind"), kind);
}

static bool is_train_job(const json_t *job) {
    return object_is(job, "trainer.kubeflow.org/", "TrainJob");
}

static json_t *first_node(const json_t *job) {
    return json_pack("{s:s, s:s}", "jobset.sigs.k8s.io/replicatedjob-name", "node",
                     "batch.kubernetes.io/job-completion-index", "0");
}

const JobKind TRAIN_JOB = {
    .name = "TrainJob",
    .example = "{'apiVersion': 'trainer.kubeflow.org/v1alpha1', 'kind': 'TrainJob', 'spec': {"
               "'runtimeRef': {'name': 'torch-distributed'}, 'trainer': {'command': ['sh', '-c', 'COMMAND']}}}",
    .recognise = is_train_job,
    .success_type = "Complete",
    .container = "node",
    .primary_labels = first_node,
};

static bool is_object(const json_t *job) {
    return doc_text(job, "apiVersion") && doc_text(job, "kind");
}

const JobKind OTHER_OBJECT = {
    .name = "Kubernetes object",
    .example =
        "{'apiVersion': 'argoproj.io/v1alpha1', 'kind': 'Workflow', 'spec': {'entrypoint': 'train', 'templates': "
        "[{'name': 'train', 'container': {'image': 'debian', 'command': ['sh', '-c', 'COMMAND']}}]}}",
    .recognise = is_object,
};
