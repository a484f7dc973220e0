// batch/v1 Job.
#include "base/text.h"
#include "trialgen/building.h"
#include "trialgen/kinds/kinds.h"
#include "trialgen/pod.h"

static const JobField SPEC[] = {{"template", HOLDS_MAP, true},
                                {"backoffLimit", HOLDS_INTEGER},
                                {"activeDeadlineSeconds", HOLDS_INTEGER, .least = 1},
                                {"parallelism", HOLDS_INTEGER, .least = 1},
                                {"completions", HOLDS_INTEGER, .least = 1},
                                {"completionMode", HOLDS_TEXT, .choices = CHOICES("NonIndexed", "Indexed")},
                                {0}};
static const char *const SPEC_CLUSTER_ONLY[] = {"backoffLimitPerIndex",
                                                "managedBy",
                                                "manualSelector",
                                                "maxFailedIndexes",
                                                "podFailurePolicy",
                                                "podReplacementPolicy",
                                                "selector",
                                                "successPolicy",
                                                "suspend",
                                                "ttlSecondsAfterFinished",
                                                NULL};

static bool recognise(const json_t *job) {
    return object_is(job, "batch/v1", "Job");
}

static void add_pod(const Lowering *lowering, const json_t *job, int index) {
    const char *name = doc_text(job, "metadata.name");
    bool indexed = text_equal(doc_text(job, "spec.completionMode"), "Indexed");
    PlanReplica *replica = plan_add_replica(lowering->plan, NULL, "pod", index);
    replica->decides = true;
    replica->restart = RESTART_ON_FAILURE;
    if (name) {
        free(replica->host);
        replica->host = text_format("%s-%d", name, index);
        for (const char *const *label = CHOICES("job-name", "batch.kubernetes.io/job-name", "katib.kubeflow.org/trial");
             *label; label++)
            json_object_set_new(replica->labels, *label, json_string(name));
    }
    if (indexed)
        json_object_set_new(replica->labels, "batch.kubernetes.io/job-completion-index", json_sprintf("%d", index));
    pod_lower(lowering, replica, doc_get(job, "spec.template"), "spec.template", false);
    if (indexed)
        replica_set(replica, "JOB_COMPLETION_INDEX", "%d", index);
}

static void lower(Plan *plan, const json_t *job, const json_t *config, Faults *faults) {
    const Lowering lowering = {plan, faults};
    const json_t *spec = object_check(&lowering, job);
    if (!spec)
        return;
    fields_check(&lowering, spec, "spec", SPEC, SPEC_CLUSTER_ONLY);
    if (text_equal(doc_text(spec, "template.spec.restartPolicy"), "Always"))
        faults_error(faults, "spec.template.spec.restartPolicy", "must be Never or OnFailure in a Job");
    plan->backoff_limit = (int)doc_integer(spec, "backoffLimit", 0);
    plan->deadline_seconds = doc_integer(spec, "activeDeadlineSeconds", -1);
    int64_t parallelism = doc_integer(spec, "parallelism", 1), pods = doc_integer(spec, "completions", parallelism);
    if (parallelism < pods)
        faults_warning(&plan->gaps, "spec.parallelism", CLUSTER_ONLY ", where all of a job's pods start together");
    if (pod_fits(&lowering, doc_get(spec, "template"), pods, "spec.completions"))
        for (int index = 0; index < pods; index++)
            add_pod(&lowering, job, index);
}

const JobKind BATCH_JOB = {
    .name = "Job",
    .example = "{'apiVersion': 'batch/v1', 'kind': 'Job', 'spec': {'template': {'spec': {'restartPolicy': 'Never', "
               "'containers': [{'name': 'training', 'image': 'debian', 'command': ['sh', '-c', 'COMMAND']}]}}}}",
    .recognise = recognise,
    .success_type = "Complete",
    .lower = lower,
};
