#include "tests/unit/spec/manifests.h"

#include <string.h>

#include "base/text.h"
#include "tests/unit/unit.h"

const Config *default_config(void) {
    static Config *config;
    Faults none = {0};
    if (!config)
        config = config_load(NULL, "/data", &none);
    return config;
}

json_t *parse_manifest(const char *text, SourceMap **source) {
    Error error;
    json_auto_t *documents = doc_parse_all(text, strlen(text), DOC_DEFAULT_LIMITS, source, &error);
    if (!documents)
        fail_msg("%s in %s", error.message, text);
    return json_incref(json_array_get(documents, 0));
}

json_t *admit_document(const json_t *document, Faults *faults) {
    return admit_experiment(document, &(Admission){default_config(), "default"}, faults);
}

json_t *admit_spec(const char *spec, Faults *faults) {
    AUTO_FREE char *text =
        text_format("{apiVersion: kubeflow.org/v1beta1, kind: Experiment, metadata: {name: demo}, spec: {<<: {"
                    "objective: {type: minimize, objectiveMetricName: loss}, trialTemplate: {command: [train]},"
                    "parameters: [{name: x, parameterType: double, feasibleSpace: {min: 0, max: 1}}]}, %s}}",
                    spec);
    SourceMap *source;
    json_auto_t *document = parse_manifest(text, &source);
    json_t *manifest = admit_experiment(document, &(Admission){default_config(), "default", source}, faults);
    source_free(source);
    return manifest;
}

json_t *admitted(const char *spec) {
    AUTO_FAULTS Faults faults = {0};
    json_t *manifest = admit_spec(spec, &faults);
    Error error;
    if (!faults_pass(&faults, &error))
        fail_msg("%s: %s in %s", error.field, error.message, spec);
    return manifest;
}

ExperimentSpec *loaded(const char *spec) {
    json_auto_t *manifest = admitted(spec);
    Error error;
    return spec_load(manifest, 99, &error);
}

void assert_json(const json_t *value, const char *expected) {
    json_auto_t *wanted = unit_json(expected);
    if (!json_equal(value, wanted))
        fail_msg("got %s, not %s", doc_to_json(value), expected);
}

void assert_only_error(const Faults *faults, const char *field, const char *cause) {
    Error error;
    if (faults_pass(faults, &error))
        fail_msg("no error at %s", field);
    if (faults->errors == 1 && text_equal(error.field, field) && strstr(error.message, cause))
        return;
    array_each (fault, &faults->list)
        print_error("%s: %s\n", fault->field, fault->message);
    fail_msg("expected only %s: %s", field, cause);
}
