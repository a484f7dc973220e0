// Admission of an Experiment.
#include "server/spec/admit.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "server/collectors/collection.h"
#include "server/notify/hook.h"
#include "server/spec/checks.h"
#include "server/spec/nas.h"
#include "server/spec/objective.h"
#include "server/spec/parameters.h"
#include "server/spec/placement.h"
#include "server/spec/points.h"
#include "server/spec/schema.h"
#include "server/spec/where.h"

enum { LONGEST_NAME = 54 }; // a trial's name adds 9 characters, and has to fit a label's 63

// Katib's SDK passes search.categorical()'s list as the wrong argument, so it arrives as the distribution.
static bool has_sdk_list(const json_t *space) {
    return json_is_array(doc_get(space, "distribution")) && !json_array_size(doc_get(space, "list"));
}

// The document may be large, so it is copied only if it needs mending.
static json_t *mend_sdk_lists(const json_t *document, const SourceMap *source) {
    json_t *mended = NULL;
    for (size_t i = 0; i < json_array_size(doc_get(document, "spec.parameters")); i++) {
        if (!has_sdk_list(doc_get(json_array_get(doc_get(document, "spec.parameters"), i), "feasibleSpace")))
            continue;
        mended = mended ?: source_copy(source, document);
        json_t *space = doc_get(json_array_get(doc_get(mended, "spec.parameters"), i), "feasibleSpace");
        json_object_set(space, "list", doc_get(space, "distribution"));
        json_object_del(space, "distribution");
    }
    return mended ?: json_incref((json_t *)document);
}

// Drops empty lists, as Katib does, and refuses long ones. The job is the template's own business.
static void tidy_lists(json_t *value, const char *field, const Limits *limits, Faults *faults) {
    bool parameters = text_ends_with(field, ".parameters");
    size_t limit = parameters ? limits->parameters : limits->list_entries, i;
    if (json_array_size(value) > limit)
        faults_error(faults, field, "has %zu entries, more than the limit of %zu", json_array_size(value), limit);
    json_t *member;
    json_array_foreach (value, i, member) {
        AUTO_FREE char *inner = json_is_object(member) ? text_format("%s[%zu]", field, i) : NULL;
        if (inner)
            tidy_lists(member, inner, limits, faults);
    }
    const char *key;
    void *next;
    json_object_foreach_safe (value, next, key, member) {
        if (json_is_array(member) && !json_array_size(member)) {
            json_object_del(value, key);
        } else if ((json_is_array(member) || json_is_object(member)) && !text_equal(key, "trialSpec")) {
            AUTO_FREE char *inner = text_format("%s.%.200s", field, key);
            tidy_lists(member, inner, limits, faults);
        }
    }
}

static void check_name(Check *check, const char *runner) {
    const char *name = doc_text(check->manifest, "metadata.name");
    if (!name || !*name)
        return;
    check_label_name(name, "metadata.name", runner_find(runner)->longest_name ?: LONGEST_NAME, &check->rules);
    if (isdigit((unsigned char)*name))
        faults_error(&check->rules, "metadata.name", "must start with a letter");
}

// Returns a runner that exists, even if the manifest's does not.
static const char *check_runner(Check *check, json_t *spec) {
    if (!json_string_length(doc_get(spec, "runner")))
        json_object_set_new(spec, "runner", json_string(check->admission->config->default_runner));
    const char *runner = doc_text(spec, "runner");
    const RunnerType *type = runner_find(runner);
    if (type && !type->hands_out && doc_get(spec, "leaseSeconds"))
        faults_warning(&check->rules, "spec.leaseSeconds", "has no effect unless the runner is external");
    if (type)
        return runner;
    AUTO_FREE const char **names = runner_names();
    AUTO_FREE char *advice = schema_suggest(runner, names);
    faults_error(&check->rules, "spec.runner", "unknown runner \"%.100s\"%s", runner, advice);
    return "external";
}

// Puts into `usable` a space that can be loaded, or none. False if templates cannot be checked against it.
static bool check_space(Check *check, json_t *spec, json_t *usable) {
    json_t *parameters = doc_get(spec, "parameters"), *nas = doc_get(spec, "nasConfig");
    const char *algorithm = doc_text(spec, "algorithm.algorithmName");
    if (!parameters == !nas && check_has_shape(check, "spec.nasConfig"))
        faults_error(&check->rules, nas ? "spec.nasConfig" : "spec.parameters",
                     nas ? "cannot stand beside parameters; give one of the two"
                         : "is required: list at least one parameter, or give a nasConfig");
    json_object_set_new(usable, "parameters", parameters_check(parameters, "spec.parameters", &check->rules));
    if (nas && doc_get(spec, "where"))
        faults_error(&check->rules, "spec.where", "needs parameters, which an architecture search does not have");
    if (parameters && doc_get(spec, "where") && check_is_sound(check, "spec.parameters"))
        where_check(doc_get(spec, "where"), doc_get(usable, "parameters"), &check->rules);
    if (nas && check_has_shape(check, "spec.nasConfig"))
        nas_check(nas, algorithm, &check->admission->config->limits, &check->rules);
    for (const char *const *key = CHOICES("initialTrials", "warmStart"); nas && *key; key++) {
        AUTO_FREE char *field = text_format("spec.%s", *key);
        if (doc_get(spec, *key))
            faults_error(&check->rules, field, "an architecture search takes no points from outside");
    }
    if (nas && check_is_sound(check, "spec.nasConfig") && check_is_sound(check, "spec.algorithm.algorithmName") &&
        algorithm)
        return true;
    json_object_del(usable, "nasConfig");
    return parameters && !nas;
}

static void check_algorithms(Check *check, const ExperimentSpec *spec, bool has_space) {
    AUTO_FAULTS Faults found = {0};
    if (spec->problem.algorithm && has_space)
        search_check(&spec->problem, &found);
    if (spec->problem.stopper)
        stopper_check(spec->problem.stopper, &spec->problem.stopper_settings, &found);
    if (spec->problem.max_cost <= 0)
        faults_error(&found, "cost.max", "must be above 0");
    faults_merge(&check->rules, "spec", &found);
}

static void check_confirm(Check *check, const ExperimentSpec *spec) {
    if (!spec->confirm_trials)
        return;
    if (spec->problem.objective_count > 1)
        faults_error(&check->rules, "spec.confirm", "picks one optimum, so it cannot go with additionalObjectives");
    else if (!spec_can_confirm(spec))
        faults_error(&check->rules, "spec.confirm", "cannot go with %s, whose trials do not stand on their own",
                     spec->problem.algorithm);
    if (spec->max_trials >= 0 && spec->confirm_trials >= spec->max_trials)
        faults_error(&check->rules, "spec.confirm.trialCount",
                     "is part of maxTrialCount (%lld), and must leave some of it for the search",
                     (long long)spec->max_trials);
    if (spec->max_trials < 0 && !spec->patience && isnan(spec->goal) && isinf(spec->problem.max_cost))
        faults_warning(
            &check->rules, "spec.confirm",
            "begins when the search ends, which without maxTrialCount, cost.max, patience or goal it may never do");
}

static void check_initial_trials(Check *check, const ExperimentSpec *spec) {
    AUTO_PLACEMENT Placement placement = placement_make(spec);
    json_t *values;
    size_t i;
    json_array_foreach (doc_get(check->manifest, "spec.initialTrials"), i, values) {
        Error error;
        if (check->rules.errors >= FAULTS_KEPT)
            break;
        json_auto_t *point = placement_read(&placement, values, &error);
        if (point && placement.placing != PLACED_INSIDE)
            error_fill(&error, ERROR_INVALID, "",
                       "needs a value for each parameter whose default is outside the space");
        if (!point || placement.placing != PLACED_INSIDE) {
            AUTO_FREE char *field = text_format("spec.initialTrials[%zu]%s%s", i, *error.field ? "." : "", error.field);
            faults_error(&check->rules, field, "%s", error.message);
        }
    }
}

static void check_warm_start(Check *check, const json_t *names) {
    json_auto_t *seen = json_object();
    for (size_t i = 0; i < json_array_size(names); i++) {
        AUTO_FREE char *field = text_format("spec.warmStart.experiments[%zu]", i);
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            continue;
        check_label_name(name, field, LONGEST_NAME, &check->rules);
        if (text_equal(name, doc_text(check->manifest, "metadata.name")))
            faults_error(&check->rules, field, "an experiment cannot start from itself");
        if (json_object_get(seen, name))
            faults_error(&check->rules, field, "\"%.100s\" is listed twice", name);
        json_object_set(seen, name, json_true());
    }
}

static void check_spec(Check *check, json_t *spec) {
    const Limits *limits = &check->admission->config->limits;
    AUTO_FAULTS Faults lists = {0}, collector = {0};
    tidy_lists(spec, "spec", limits, &lists);
    faults_merge(&check->rules, "", &lists);
    if (lists.errors)
        return;
    const char *runner = check_runner(check, spec);
    check_name(check, runner);
    if (doc_integer(spec, "parallelTrialCount", 0) > (int64_t)limits->parallel_trials)
        faults_error(&check->rules, "spec.parallelTrialCount", "is more than the limit of %zu",
                     limits->parallel_trials);
    if (doc_get(spec, "objective"))
        objective_check(check->manifest, &check->rules);
    if (check_has_shape(check, "spec.metricsCollectorSpec"))
        collector_admit(doc_get(spec, "metricsCollectorSpec"), &collector);
    faults_merge(&check->rules, "spec.metricsCollectorSpec", &collector);
    if (check_has_shape(check, "spec.notify"))
        hooks_admit(doc_get(spec, "notify"), &check->rules);
    check_warm_start(check, doc_get(spec, "warmStart.experiments"));

    json_auto_t *usable =
        json_pack("{s:O, s:o}", "metadata", doc_get(check->manifest, "metadata"), "spec", json_copy(spec));
    json_object_set_new(doc_get(usable, "spec"), "runner", json_string(runner));
    bool has_space = check_space(check, spec, doc_get(usable, "spec"));
    bool exact_space = has_space && check_is_sound(check, "spec.parameters");
    Error unused;
    AUTO_SPEC ExperimentSpec *loaded = spec_load(usable, 0, &unused);
    check_algorithms(check, loaded, has_space);
    check_confirm(check, loaded);
    if (exact_space && !loaded->problem.layer_count)
        check_initial_trials(check, loaded);
    check_template(check, has_space ? loaded : NULL);
}

json_t *admit_experiment(const json_t *document, const Admission *admission, Faults *faults) {
    json_auto_t *mended = mend_sdk_lists(document, admission->source);
    Check check = check_begin(&experiment_schema, mended, admission);
    check.document = document;
    if (doc_get(check.manifest, "spec"))
        check_spec(&check, doc_get(check.manifest, "spec"));
    return check_end(&check, faults);
}
