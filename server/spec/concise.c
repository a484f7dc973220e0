// Defaults are set in many places, so they are not listed again here. A field is one if admission brings it back.
#include "server/spec/concise.h"

#include "base/text.h"
#include "server/spec/objective.h"

enum { DEEPEST_DEFAULT = 3 }; // mappings below `spec`, as in metricsCollectorSpec.source.httpGet.port

typedef struct {
    const Admission *admission;
    json_t *manifest;
    const json_t *meaning; // the admitted form
} Pruning;

static json_t *admit_quietly(const json_t *manifest, const Admission *admission) {
    AUTO_FAULTS Faults faults = {0};
    return admit_experiment(manifest, admission, &faults);
}

static bool means_the_same(const Pruning *pruning) {
    json_auto_t *admitted = admit_quietly(pruning->manifest, pruning->admission);
    return json_equal(admitted, pruning->meaning);
}

// Filled-in entries stand at the end.
static void prune_list(const Pruning *pruning, json_t *list) {
    for (size_t count; (count = json_array_size(list));) {
        json_auto_t *last = json_incref(json_array_get(list, count - 1));
        json_array_remove(list, count - 1);
        if (!means_the_same(pruning)) {
            json_array_append(list, last);
            return;
        }
    }
}

// Each member is taken out and, if it is needed, put back at the end, which keeps their order.
static void prune_mapping(const Pruning *pruning, json_t *mapping, int depth) {
    json_auto_t *members = json_copy(mapping);
    const char *key;
    json_t *value;
    json_object_foreach (members, key, value) {
        json_object_del(mapping, key);
        if (means_the_same(pruning))
            continue;
        json_object_set(mapping, key, value);
        if (json_is_object(value) && depth < DEEPEST_DEFAULT && !text_equal(key, "trialSpec"))
            prune_mapping(pruning, value, depth + 1);
    }
}

// There may be too many parameters for an admission each.
static void prune_distributions(json_t *parameters) {
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        json_t *space = doc_get(json_array_get(parameters, i), "feasibleSpace");
        if (text_equal(doc_text(space, "distribution"), "uniform"))
            json_object_del(space, "distribution");
    }
}

static void prune_annotation(const Pruning *pruning, const char *key) {
    json_t *metadata = doc_get(pruning->manifest, "metadata"), *annotations = doc_get(metadata, "annotations");
    json_auto_t *value = json_incref(json_object_get(annotations, key));
    if (json_object_del(annotations, key) == 0 && !means_the_same(pruning))
        json_object_set(annotations, key, value);
    if (!json_object_size(annotations))
        json_object_del(metadata, "annotations");
}

json_t *experiment_without_defaults(const json_t *stored, const Admission *admission) {
    json_auto_t *meaning = admit_quietly(stored, admission);
    if (!meaning) { // the configuration or a ConfigMap has changed since
        json_t *whole = json_deep_copy(stored);
        json_object_del(whole, "status");
        return whole;
    }
    Pruning pruning = {admission, json_deep_copy(meaning), meaning};
    json_t *spec = doc_get(pruning.manifest, "spec");
    prune_list(&pruning, doc_get(spec, "objective.metricStrategies"));
    prune_mapping(&pruning, spec, 0);
    prune_distributions(doc_get(spec, "parameters"));
    prune_annotation(&pruning, DEFAULTED_ANNOTATION);
    return pruning.manifest;
}
