#include "base/text.h"
#include "server/spec/difference.h"
#include "server/spec/editing.h"
#include "server/spec/schema.h"

enum { MOST_CHANGES = 40 };

static const char RANKED_AGAIN[] = "Earlier trials are ranked again by the new rule.";

// Of the rows whose field starts a changed one, the first counts.
static const struct {
    const char *field;
    unsigned kinds;
    const char *effect;
} meanings[] = {
    {"spec.where", EDIT_SPACE | EDIT_NEW_POINTS,
     "Earlier trials that it rules out still inform the search, and can still be optimal."},
    {"spec.algorithm", EDIT_ALGORITHM, "The algorithm goes on from the results of all earlier trials."},
    {"spec.earlyStopping", EDIT_SEARCH, "Trials that have been stopped stay stopped."},
    {"spec.cost.metricName", EDIT_SEARCH, "Finished trials keep the costs that they have."},
    {"spec.cost", EDIT_SEARCH},
    {"spec.objective.constraints", EDIT_RANKING, RANKED_AGAIN},
    {"spec.objective.stepMetricName", EDIT_SEARCH, "Earlier reports keep their steps."},
    {"spec.trialTemplate.retain"},
    {"spec.trialTemplate", EDIT_TEMPLATE},
    {"spec.metricsCollectorSpec", EDIT_COLLECTOR,
     "Earlier results still count. What was kept of the trials that gave no metrics is read again."},
    {"spec.warmStart", EDIT_WARM_START},
    {""},
};

typedef struct {
    Editing editing;
    bool explained[COUNT_OF(meanings)];
} Walk;

void editing_add(Editing *editing, const char *field, const char *effect, const char *format, ...) {
    if (json_array_size(editing->edit.changes) >= MOST_CHANGES && !(effect && editing->edit.kinds & EDIT_TEMPLATE)) {
        editing->left_out++;
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = text_vformat(format, arguments);
    va_end(arguments);
    json_array_append_new(editing->edit.changes,
                          json_pack("{s:o, s:o, s:o*}", "field", doc_string(field), "message", doc_string(message),
                                    "effect", editing->subject->trials ? doc_string(effect) : NULL));
}

static char *template_effect(const Editing *editing) {
    const ExperimentSpec *spec = editing->after;
    bool named = !text_equal(spec->namespace, "default");
    return text_format("The results of earlier trials still count. If they no longer hold, take them out with "
                       "`trimpot invalidate %s%s%s --revision %lld`.",
                       spec->name, named ? " -n " : "", named ? spec->namespace : "",
                       (long long)editing->subject->revision);
}

static void describe_field(void *context, const char *field, const json_t *before, const json_t *after) {
    Walk *walk = context;
    size_t row = 0;
    while (!text_starts_with(field, meanings[row].field))
        row++;
    walk->editing.edit.kinds |= meanings[row].kinds;
    AUTO_FREE char *effect = walk->explained[row]                   ? NULL
                             : meanings[row].kinds == EDIT_TEMPLATE ? template_effect(&walk->editing)
                                                                    : text_copy(meanings[row].effect);
    walk->explained[row] = true;
    const char *name = field + strlen("spec.");
    AUTO_FREE char *was = difference_show(before), *now = difference_show(after);
    if (text_starts_with(name, "notify")) // a webhook's address is its password
        editing_add(&walk->editing, field, effect, "%s is changed.", name);
    else if (!after)
        editing_add(&walk->editing, field, effect, "%s is removed; it was %s.", name, was);
    else if (!before)
        editing_add(&walk->editing, field, effect, "%s is set to %s.", name, now);
    else
        editing_add(&walk->editing, field, effect, "%s is changed from %s to %s.", name, was, now);
}

static bool is_ranked_by(const ExperimentSpec *spec, size_t metric) {
    for (size_t i = 0; i < spec->problem.objective_count; i++)
        if (spec->objectives[i].metric == metric)
            return true;
    for (size_t i = 0; i < spec->problem.constraint_count; i++)
        if (spec->constraints[i].metric == metric)
            return true;
    return false;
}

// By name, since the stored list also has an entry for each metric whose strategy was left open.
static void describe_strategies(Editing *editing) {
    const ExperimentSpec *before = editing->subject->spec, *after = editing->after;
    for (size_t i = 0; i < after->metric_count; i++) {
        const json_t *position = json_object_get(before->metrics, after->metric_names[i]);
        Strategy old = position ? before->strategies[json_integer_value(position)] : after->strategies[i];
        if (old == after->strategies[i])
            continue;
        bool ranks = is_ranked_by(after, i);
        editing->edit.kinds |= ranks ? EDIT_RANKING : 0;
        editing_add(editing, "spec.objective.metricStrategies", ranks ? RANKED_AGAIN : NULL,
                    "The strategy of %s is changed from %s to %s.", after->metric_names[i], strategy_names[old],
                    strategy_names[after->strategies[i]]);
    }
}

// The spec without the parts that are described by name.
static json_t *plain_fields(const ExperimentSpec *spec) {
    json_t *fields = json_copy(doc_get(spec->manifest, "spec"));
    json_t *objective = json_copy(doc_get(fields, "objective"));
    json_object_del(objective, "metricStrategies");
    json_object_set_new(fields, "objective", objective);
    json_object_del(fields, "parameters");
    if (json_is_false(doc_get(fields, "suspend")))
        json_object_del(fields, "suspend");
    return fields;
}

Edit edit_describe(const EditSubject *subject, const ExperimentSpec *after) {
    json_t *lacking = subject->lacking ? json_copy((json_t *)subject->lacking) : json_object();
    Walk walk = {{subject, after, {.changes = json_array(), .lacking = lacking}}};
    Editing *editing = &walk.editing;
    editing_describe_parameters(editing);
    describe_strategies(editing);
    json_auto_t *old = plain_fields(subject->spec), *new = plain_fields(after);
    difference_walk(old, new, "spec", describe_field, &walk);
    if (editing->left_out)
        json_array_append_new(editing->edit.changes,
                              json_pack("{s:s, s:o}", "field", "spec", "message",
                                        json_sprintf("There are %zu more changes.", editing->left_out)));
    return editing->edit;
}

void edit_free(Edit *edit) {
    json_decref(edit->changes);
    json_decref(edit->lacking);
}
