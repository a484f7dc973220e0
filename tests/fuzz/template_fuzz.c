// The input is a trial template kept in a ConfigMap. Admission renders it and lowers it to a plan.
#include "server/spec/admit.h"
#include "tests/fuzz/fuzz.h"

static const char experiment[] =
    "apiVersion: kubeflow.org/v1beta1\n"
    "kind: Experiment\n"
    "metadata: {name: e}\n"
    "spec:\n"
    "  objective: {type: minimize, objectiveMetricName: loss}\n"
    "  algorithm: {algorithmName: random}\n"
    "  parameters:\n"
    "    - {name: c, parameterType: categorical, feasibleSpace: {list: ['a \"$(b)', '${trialParameters.x}']}}\n"
    "    - {name: x, parameterType: int, feasibleSpace: {min: 1, max: 2}}\n"
    "    - {name: y, parameterType: double, feasibleSpace: {min: 0, max: 1}, when: {parameter: x, in: [2]}}\n"
    "  trialTemplate: {configMap: {configMapName: m, templatePath: t}}\n";

static char *read_template(void *text, const char *namespace, const char *name, const char *key) {
    return text_copy(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static json_t *documents;
    documents = documents ?: doc_parse_all(experiment, sizeof experiment - 1, DOC_DEFAULT_LIMITS, NULL, &(Error){0});
    AUTO_FREE char *text = fuzz_text(data, size);
    Admission admission = {fuzz_config(), "default", .read_config_map = read_template, .context = text};
    AUTO_FAULTS Faults faults = {0};
    json_decref(admit_experiment(json_array_get(documents, 0), &admission, &faults));
    array_each (fault, &faults.list)
        require(fault->warning || text_starts_with(fault->field, "spec.trialTemplate"),
                "only the template is at fault");
    return 0;
}
