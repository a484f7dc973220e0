#include "server/spec/objective.h"

#include <math.h>

#include "base/text.h"
#include "server/spec/schema.h"

// An entry of any of the objective's lists is a name, or has one. NULL for a faulty entry.
static const char *entry_name(const json_t *entry) {
    return json_is_string(entry) ? json_string_value(entry) : doc_text(entry, "name");
}

static Strategy best_of(const json_t *objective) {
    return text_equal(doc_text(objective, "type"), "maximize") ? STRATEGY_MAX : STRATEGY_MIN;
}

static void set_strategy(json_t *strategies, const char *name, Strategy strategy) {
    json_object_set_new(strategies, name, json_integer(strategy));
}

// {name: its default Strategy} of the declared metrics, in order.
static json_t *declared_metrics(const json_t *objective) {
    json_t *strategies = json_object(), *entry;
    const char *main_name = doc_text(objective, "objectiveMetricName");
    size_t i;
    set_strategy(strategies, main_name ? main_name : "", best_of(objective));
    json_array_foreach (doc_get(objective, "additionalMetricNames"), i, entry)
        set_strategy(strategies, entry_name(entry), best_of(objective));
    json_array_foreach (doc_get(objective, "additionalObjectives"), i, entry)
        set_strategy(strategies, entry_name(entry), best_of(entry));
    // A bound says nothing about which way is better, so the trial's last word counts.
    json_array_foreach (doc_get(objective, "constraints"), i, entry)
        set_strategy(strategies, entry_name(entry), STRATEGY_LATEST);
    json_array_foreach (doc_get(objective, "additionalObjectives"), i, entry)
        set_strategy(strategies, entry_name(entry), best_of(entry));
    set_strategy(strategies, main_name, best_of(objective));
    const char *step_name = doc_text(objective, "stepMetricName");
    if (step_name && *step_name && !json_object_get(strategies, step_name))
        set_strategy(strategies, step_name, STRATEGY_LATEST);
    return strategies;
}

// {name: Strategy} of the entries of metricStrategies.
static json_t *listed_strategies(const json_t *objective) {
    json_t *strategies = json_object(), *entry;
    size_t i;
    json_array_foreach (doc_get(objective, "metricStrategies"), i, entry)
        if (doc_text(entry, "value"))
            set_strategy(strategies, entry_name(entry), text_index(doc_text(entry, "value"), strategy_names));
    return strategies;
}

// The names of the objectives and constraints, as keys.
static json_t *ranking_metrics(const json_t *objective) {
    json_t *names = json_object(), *entry;
    size_t i;
    json_object_set(names, doc_text(objective, "objectiveMetricName"), json_true());
    for (const char *const *list = CHOICES("additionalObjectives", "constraints"); *list; list++)
        json_array_foreach (doc_get(objective, *list), i, entry)
            json_object_set(names, entry_name(entry), json_true());
    return names;
}

// The names in the manifest's annotation, as keys.
static json_t *defaulted_metrics(const json_t *manifest) {
    const char *text = doc_text(manifest, "metadata.annotations." DEFAULTED_ANNOTATION);
    json_auto_t *list = text ? json_loads(text, 0, NULL) : NULL;
    json_t *names = json_object(), *entry;
    size_t i;
    json_array_foreach (list, i, entry)
        json_object_set(names, json_string_value(entry), json_true());
    return names;
}

// Returns the list's names, as keys. `taken` may be NULL.
static json_t *check_names(const json_t *objective, const char *list, const char *taken, Faults *faults) {
    json_t *seen = json_object(), *entry;
    size_t i;
    json_array_foreach (doc_get(objective, list), i, entry) {
        AUTO_FREE char *field = text_format("spec.objective.%s[%zu]%s", list, i, json_is_object(entry) ? ".name" : "");
        const char *name = entry_name(entry);
        if (name && !*name)
            faults_error(faults, field, "must not be empty");
        else if (name && text_equal(name, taken))
            faults_error(faults, field, "\"%.100s\" is already the objectiveMetricName", name);
        else if (json_object_get(seen, name) && json_is_object(entry))
            faults_error(faults, field, "\"%.100s\" is listed twice", name);
        json_object_set(seen, name, json_true());
    }
    return seen;
}

static void check_constraints(const json_t *constraints, Faults *faults) {
    json_t *entry;
    size_t i;
    json_array_foreach (constraints, i, entry) {
        AUTO_FREE char *field = text_format("spec.objective.constraints[%zu]", i);
        const json_t *min = doc_get(entry, "min"), *max = doc_get(entry, "max");
        if (!min && !max)
            faults_error(faults, field, "needs min, max or both");
        else if (min && max && json_number_value(min) > json_number_value(max))
            faults_error(faults, field, "min is greater than max, so no trial could meet it");
    }
}

// A patch that makes a constraint of a metric leaves the strategy that was filled in for it, which nobody chose.
static void renew_default(const json_t *objective, const char *name, const json_t *strategy) {
    json_t *entry;
    size_t i;
    json_array_foreach (doc_get(objective, "metricStrategies"), i, entry)
        if (text_equal(entry_name(entry), name) &&
            text_equal(doc_text(entry, "value"), strategy_names[best_of(objective)]))
            json_object_set_new(entry, "value", json_string(strategy_names[json_integer_value(strategy)]));
}

// The annotation of a manifest that was read from the service still holds for the entries that are unchanged. A list
// without the objective was written by the user, and a patch has left the annotation beside it.
static void note_defaults(json_t *manifest, const json_t *objective) {
    json_auto_t *declared = declared_metrics(objective), *listed = listed_strategies(objective);
    json_auto_t *ranking = ranking_metrics(objective), *before = defaulted_metrics(manifest), *names = json_array();
    bool read_back = json_object_get(listed, doc_text(objective, "objectiveMetricName"));
    const char *name;
    json_t *strategy;
    json_object_foreach (declared, name, strategy) {
        const json_t *given = json_object_get(listed, name);
        bool was_default = read_back && json_object_get(before, name);
        if (!json_object_get(ranking, name) && (!given || (was_default && json_equal(given, strategy))))
            json_array_append_new(names, json_string(name));
        else if (was_default && json_object_get(ranking, name))
            renew_default(objective, name, strategy);
    }
    json_t *annotations = doc_ensure_object(manifest, "metadata.annotations");
    AUTO_FREE char *text = doc_to_json(names);
    if (json_array_size(names))
        json_object_set_new(annotations, DEFAULTED_ANNOTATION, json_string(text));
    else
        json_object_del(annotations, DEFAULTED_ANNOTATION);
    if (!json_object_size(annotations))
        json_object_del(doc_get(manifest, "metadata"), "annotations");
}

static void complete_strategies(json_t *objective, Faults *faults) {
    json_auto_t *given = check_names(objective, "metricStrategies", NULL, faults);
    json_auto_t *declared = declared_metrics(objective);
    if (!doc_get(objective, "metricStrategies"))
        json_object_set_new(objective, "metricStrategies", json_array());
    json_t *list = doc_get(objective, "metricStrategies"), *entry;
    size_t i;
    json_array_foreach (list, i, entry) {
        AUTO_FREE char *field = text_format("spec.objective.metricStrategies[%zu].name", i);
        if (entry_name(entry) && !json_object_get(declared, entry_name(entry)))
            faults_warning(faults, field, "\"%.100s\" is not collected; add it to additionalMetricNames",
                           entry_name(entry));
        AUTO_FREE char *value_field = text_format("spec.objective.metricStrategies[%zu].value", i);
        if (text_equal(doc_text(entry, "value"), strategy_names[STRATEGY_AT_BEST]) &&
            text_equal(entry_name(entry), doc_text(objective, "objectiveMetricName")))
            faults_error(faults, value_field, "atBest follows the objective, which itself takes min, max or latest");
    }
    const char *name;
    json_object_foreach (declared, name, entry)
        if (!json_object_get(given, name))
            json_array_append_new(
                list, json_pack("{s:s, s:s}", "name", name, "value", strategy_names[json_integer_value(entry)]));
}

void objective_check(json_t *manifest, Faults *faults) {
    json_t *objective = doc_get(manifest, "spec.objective");
    const char *main_name = doc_text(objective, "objectiveMetricName");
    json_decref(check_names(objective, "additionalMetricNames", main_name, faults));
    json_decref(check_names(objective, "additionalObjectives", main_name, faults));
    json_decref(check_names(objective, "constraints", NULL, faults));
    check_constraints(doc_get(objective, "constraints"), faults);
    if (main_name && text_equal(doc_text(objective, "stepMetricName"), main_name))
        faults_error(faults, "spec.objective.stepMetricName", "\"%.100s\" is already the objectiveMetricName",
                     main_name);
    note_defaults(manifest, objective);
    complete_strategies(objective, faults);
}

static double number_or(const json_t *object, const char *key, double otherwise) {
    const json_t *value = doc_get(object, key);
    return json_is_number(value) ? json_number_value(value) : otherwise;
}

static void load_metrics(ExperimentSpec *spec, const json_t *objective) {
    json_auto_t *listed = listed_strategies(objective), *defaulted = defaulted_metrics(spec->manifest);
    spec->metrics = declared_metrics(objective);
    const char *cost_name = doc_text(spec->manifest, "spec.cost.metricName");
    if (cost_name && *cost_name && !json_object_get(spec->metrics, cost_name))
        set_strategy(spec->metrics, cost_name, STRATEGY_LATEST);
    json_object_update_existing(spec->metrics, listed);
    spec->metric_names = NEW_ARRAY(const char *, json_object_size(spec->metrics) + 1);
    spec->strategies = NEW_ARRAY(Strategy, json_object_size(spec->metrics));
    spec->shown_strategies = NEW_ARRAY(Strategy, json_object_size(spec->metrics));
    const char *name;
    json_t *entry;
    json_object_foreach (spec->metrics, name, entry) {
        size_t i = spec->metric_count++;
        spec->metric_names[i] = name;
        spec->strategies[i] = (Strategy)json_integer_value(entry);
        spec->shown_strategies[i] = json_object_get(defaulted, name) ? STRATEGY_AT_BEST : spec->strategies[i];
        json_integer_set(entry, (json_int_t)i);
    }
    spec->step_metric = json_integer_value(json_object_get(spec->metrics, doc_text(objective, "stepMetricName")));
    spec->cost_metric = cost_name && *cost_name ? text_index(cost_name, spec->metric_names) : -1;
}

void objective_load(ExperimentSpec *spec, const json_t *objective) {
    load_metrics(spec, objective);
    json_t *entry;
    const json_t *others = doc_get(objective, "additionalObjectives"), *bounds = doc_get(objective, "constraints");
    spec->problem.objective_count = 1 + json_array_size(others);
    spec->objectives = NEW_ARRAY(Objective, spec->problem.objective_count);
    spec->objectives[0].maximize = best_of(objective) == STRATEGY_MAX;
    size_t i;
    json_array_foreach (others, i, entry)
        spec->objectives[i + 1] = (Objective){json_integer_value(json_object_get(spec->metrics, entry_name(entry))),
                                              best_of(entry) == STRATEGY_MAX};
    spec->problem.constraint_count = json_array_size(bounds);
    spec->constraints = NEW_ARRAY(Constraint, spec->problem.constraint_count);
    json_array_foreach (bounds, i, entry)
        spec->constraints[i] = (Constraint){json_integer_value(json_object_get(spec->metrics, entry_name(entry))),
                                            number_or(entry, "min", -INFINITY), number_or(entry, "max", INFINITY)};
    spec->goal = number_or(objective, "goal", NAN);
}
