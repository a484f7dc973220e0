// What Kubeflow's SDK expects of Kubeflow Trainer, beside the TrainJobs: training runtimes, and a version.
#include "base/text.h"
#include "server/api/routes.h"
#include "trialgen/kinds/train_job.h"

static json_t *show_runtime(const char *name, const json_t *runtime) {
    const char *framework = doc_text(runtime, "framework");
    json_t *policy = json_pack("{sO}", "numNodes", doc_get(runtime, "numNodes"));
    if (!text_equal(framework, "none"))
        json_object_set_new(policy, framework, json_object());
    json_t *nodes = json_pack("{ss s{s{s{ss}} s{s{s{s[{ss sO}]}}}}}", "name", TRAIN_JOB_NODE, "template", "metadata",
                              "labels", TRAINER_GROUP "/trainjob-ancestor-step", "trainer", "spec", "template", "spec",
                              "containers", "name", TRAIN_JOB_NODE, "image", doc_get(runtime, "image"));
    return json_pack("{ss ss s{ss s{ss}} s{so s{s{s[o]}}}}", "apiVersion", TRAINER_API, "kind", runtime_type.kind,
                     "metadata", "name", name, "labels", TRAINER_GROUP "/framework", framework, "spec", "mlPolicy",
                     policy, "template", "spec", "replicatedJobs", nodes);
}

bool handle_runtimes(Request *request, Error *error) {
    json_auto_t *runtimes = train_job_runtimes(request->api->config->document), *shown = json_object();
    const char *name;
    json_t *runtime;
    json_object_foreach (runtimes, name, runtime)
        json_object_set_new(shown, name, show_runtime(name, runtime));
    if (!request->name)
        return reply_list(request, shown);
    if (!(runtime = json_object_get(shown, request->name)))
        return error_set(error, ERROR_NOT_FOUND,
                         "there is no training runtime \"%.100s\"; add it to the configuration's trainer.runtimes",
                         request->name);
    return reply_result(request, request_accepts(request, "as=Table") ? resource_table(&runtime_type, runtime, false)
                                                                      : json_incref(runtime));
}

// The SDK warns each time that it cannot read this. The version is that of the API that is followed.
bool handle_trainer_version(Request *request, Error *error) {
    return reply_result(request, json_pack("{ss ss s{ss ss} s{ss}}", "apiVersion", "v1", "kind", "ConfigMap",
                                           "metadata", "name", "kubeflow-trainer-public", "namespace",
                                           "kubeflow-system", "data", "kubeflow_trainer_version", "v2.3.0+trimpot"));
}
