// Kubernetes objects that only a cluster can run.
#include "base/text.h"
#include "trialgen/kinds/kinds.h"

bool object_is(const json_t *job, const char *group, const char *kind) {
    const char *version = doc_text(job, "apiVersion");
    return version && text_starts_with(version, group) && text_equal(doc_text(job, "kind"), kind);
}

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
