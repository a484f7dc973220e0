// Which edits an Experiment allows.
#include "algorithms/search.h"
#include "base/text.h"
#include "server/spec/admit.h"
#include "server/spec/difference.h"
#include "server/spec/parameters.h"

typedef struct {
    const json_t *before, *after;
    Faults *faults;
    const char *why; // ends "cannot be changed"
} Update;

static void refuse(void *context, const char *field, const json_t *before, const json_t *after) {
    Update *update = context;
    if (update->faults->errors >= FAULTS_KEPT)
        return;
    AUTO_FREE char *was = difference_show(before), *now = difference_show(after);
    faults_error(update->faults, field, "cannot be changed %s: it was %s, and would be %s", update->why, was, now);
}

static void hold(Update *update, const char *why, const char *const *fields) {
    update->why = why;
    for (const char *const *field = fields; *field; field++)
        difference_walk(doc_get(update->before, *field), doc_get(update->after, *field), *field, refuse, update);
}

static void hold_types(Update *update) {
    json_auto_t *earlier = parameters_by_name(doc_get(update->before, "spec.parameters"));
    update->why = "after creation, unless the parameter gets another name";
    json_t *parameter;
    size_t i;
    json_array_foreach (doc_get(update->after, "spec.parameters"), i, parameter) {
        const json_t *old = json_object_get(earlier, doc_text(parameter, "name"));
        AUTO_FREE char *field = text_format("spec.parameters[%zu].parameterType", i);
        if (old)
            difference_walk(doc_get(old, "parameterType"), doc_get(parameter, "parameterType"), field, refuse, update);
    }
}

void admit_update(const json_t *before, const json_t *after, Faults *faults) {
    Update update = {before, after, faults};
    hold(&update, "after creation",
         CHOICES("metadata.name", "metadata.namespace", "spec.runner", "spec.nasConfig", "spec.objective.type",
                 "spec.objective.objectiveMetricName", "spec.objective.additionalObjectives"));
    const char *name = "spec.algorithm.algorithmName", *old = doc_text(before, name), *new = doc_text(after, name);
    if (search_capabilities(old) & SAMPLER_FIXED_PLAN) {
        AUTO_FREE char *why = text_format("under %s, which follows one plan from the first trial on", old);
        hold(&update, why, CHOICES("spec.algorithm", "spec.parameters", "spec.where"));
    } else if (search_capabilities(new) & SAMPLER_FIXED_PLAN) {
        hold(&update, "to an algorithm that follows one plan from the first trial on", CHOICES(name));
    } else if (search_capabilities(old) & SAMPLER_LAYERS) {
        hold(&update, "in an architecture search, where it decides what a point is", CHOICES(name));
    } else {
        hold_types(&update);
    }
}
