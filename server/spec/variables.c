#include "server/spec/variables.h"

#include "base/hash.h"
#include "base/number.h"
#include "server/collectors/collector.h"
#include "server/spec/stored_points.h"

// Each step maps the 31-bit numbers onto themselves.
int64_t trial_seed(const ExperimentSpec *spec, int64_t position) {
    uint64_t seed = (hash_mix(spec->problem.seed) + (uint64_t)position) & INT32_MAX;
    for (int round = 0; round < 2; round++) {
        seed = (seed * 0x45d9f3b) & INT32_MAX;
        seed ^= seed >> 15;
    }
    return (int64_t)seed;
}

bool trial_sends_metrics(const ExperimentSpec *spec) {
    const CollectorType *collector = collector_find(doc_get(spec->manifest, "spec.metricsCollectorSpec"));
    return collector && !collector->open;
}

json_t *trial_variables(const ExperimentSpec *spec, const TrialFacts *trial) {
    json_auto_t *parameters = stored_point_parameters(spec, trial->parameters);
    AUTO_FREE char *parameters_text = doc_to_json(parameters);
    NumberText attempt = number_text((double)trial->attempt), seed = number_text((double)trial->seed);
    const char *const variables[][2] = {
        {"TRIMPOT_NAMESPACE", spec->namespace},
        {"TRIMPOT_TRIAL", trial->name},
        {"KATIB_TRIAL_NAME", trial->name},
        {"TRIMPOT_ATTEMPT", attempt.text},
        {"TRIMPOT_SEED", seed.text},
        {"TRIMPOT_TRIAL_DIR", trial->folder},
        {"TRIMPOT_PARENT_DIR", trial->parent_folder},
        {"TRIMPOT_PARAMETERS", parameters_text},
        {"TRIMPOT_OBJECTIVE", spec->metric_names[0]},
        {"PYTHONUNBUFFERED", "1"},
    };
    json_t *environment = json_object();
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (variables[i][1])
            json_object_set_new(environment, variables[i][0], doc_string(variables[i][1]));
    return environment;
}
