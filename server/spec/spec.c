#include "server/spec/spec.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "server/spec/nas.h"
#include "server/spec/objective.h"
#include "server/spec/parameters.h"
#include "server/spec/schema.h"
#include "server/spec/where.h"

static Settings load_settings(const json_t *list) {
    Setting *items = NEW_ARRAY(Setting, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = doc_text(json_array_get(list, i), "name"),
                   *value = doc_text(json_array_get(list, i), "value");
        items[i] = (Setting){name ? name : "", value ? value : ""};
    }
    return (Settings){items, json_array_size(list)};
}

// Hyperband hands out amounts of its resource whatever the parameter declares, and a list cannot hold them.
static json_t *with_numeric_resource(json_t *parameters, const SearchProblem *problem) {
    const char *resource = settings_text(&problem->settings, "resource_name");
    const char *most = settings_text(&problem->settings, "r_l");
    json_t *result = json_copy(parameters), *parameter;
    double amount;
    if (!(search_capabilities(problem->algorithm) & SAMPLER_SETS_RESOURCE) || !most || !number_parse(most, &amount))
        return result;
    size_t i;
    json_array_foreach (parameters, i, parameter)
        if (text_equal(doc_text(parameter, "name"), resource) && doc_get(parameter, "feasibleSpace.list"))
            json_array_set_new(result, i,
                               json_pack("{s:s, s:s, s:{s:s, s:s}}", "name", resource, "parameterType", "int",
                                         "feasibleSpace", "min", "1", "max",
                                         number_text(fmin(fmax(1, floor(amount)), INT32_MAX)).text));
    return result;
}

static void load_search(ExperimentSpec *spec, const json_t *written, uint64_t seed) {
    SearchProblem *problem = &spec->problem;
    problem->algorithm = doc_text(written, "algorithm.algorithmName");
    problem->settings = load_settings(doc_get(written, "algorithm.algorithmSettings"));
    problem->space = &spec->space;
    const char *random_state = settings_text(&problem->settings, "random_state");
    int64_t given;
    problem->seed = random_state && number_parse_integer(random_state, &given) ? (uint64_t)given : seed;
    if (doc_get(written, "nasConfig")) {
        nas_load(spec, doc_get(written, "nasConfig"));
    } else {
        json_auto_t *parameters = with_numeric_resource(doc_get(written, "parameters"), problem);
        spec->space = parameters_load(parameters);
        AUTO_FAULTS Faults unused = {0};
        where_load(&spec->space, doc_get(written, "where"), &unused);
    }
    problem->stopper = doc_text(written, "earlyStopping.algorithmName");
    problem->stopper_settings = load_settings(doc_get(written, "earlyStopping.algorithmSettings"));
    problem->ranks_by_latest = spec->strategies[spec->objectives[0].metric] == STRATEGY_LATEST;
    problem->weighs_cost = doc_get(written, "cost");
    problem->max_cost = doc_get(written, "cost.max") ? json_number_value(doc_get(written, "cost.max")) : INFINITY;
    problem->max_trials = spec->max_trials > 0 ? (size_t)spec->max_trials : 0;
    problem->repeats = (size_t)spec->confirm_trials;
    problem->ends_on_plateau = spec->patience > 0;
}

ExperimentSpec *spec_load(json_t *manifest, uint64_t seed, Error *error) {
    const json_t *written = doc_get(manifest, "spec");
    const char *runner = doc_text(written, "runner");
    if (!runner || !runner_find(runner)) {
        error_fill(error, ERROR_INVALID, "spec.runner", "this release has no runner \"%s\"", runner ? runner : "");
        return NULL;
    }
    int policy = text_index(doc_text(written, "resumePolicy"), resume_policy_names);
    ExperimentSpec *spec = NEW(ExperimentSpec);
    *spec = (ExperimentSpec){
        .references = 1,
        .manifest = json_incref(manifest),
        .namespace = doc_text(manifest, "metadata.namespace"),
        .name = doc_text(manifest, "metadata.name"),
        .runner = runner_find(runner),
        .parallel_trials = doc_integer(written, "parallelTrialCount", 1),
        .max_trials = doc_integer(written, "maxTrialCount", -1),
        .max_failed_trials = doc_integer(written, "maxFailedTrialCount", -1),
        .deadline_seconds = doc_integer(written, "activeDeadlineSeconds", -1),
        .lease_seconds = doc_integer(written, "leaseSeconds", -1),
        .patience = doc_integer(written, "patience", 0),
        .confirm_trials = doc_integer(written, "confirm.trialCount", 0),
        .defaults = parameters_defaults(doc_get(written, "parameters")),
        .resume_policy = policy < 0 ? RESUME_LONG_RUNNING : (ResumePolicy)policy,
        .suspend = json_is_true(doc_get(written, "suspend")),
        .retain = json_is_true(doc_get(written, "trialTemplate.retain")),
    };
    objective_load(spec, doc_get(written, "objective"));
    load_search(spec, written, seed);
    return spec;
}

bool spec_can_confirm(const ExperimentSpec *spec) {
    unsigned unfit = SAMPLER_REPEATS | SAMPLER_FIXED_PLAN | SAMPLER_LAYERS;
    return spec->problem.objective_count == 1 && !(search_capabilities(spec->problem.algorithm) & unfit);
}

ExperimentSpec *spec_retain(ExperimentSpec *spec) {
    spec->references++;
    return spec;
}

void spec_release(ExperimentSpec *spec) {
    if (!spec || --spec->references)
        return;
    space_free(&spec->space);
    free((Setting *)spec->problem.settings.items);
    free((Setting *)spec->problem.stopper_settings.items);
    free(spec->metric_names);
    free(spec->strategies);
    free(spec->shown_strategies);
    free(spec->objectives);
    free(spec->constraints);
    json_decref(spec->defaults);
    json_decref(spec->metrics);
    json_decref(spec->operations);
    json_decref(spec->manifest);
    free(spec);
}

void spec_release_indirect(ExperimentSpec **spec) {
    spec_release(*spec);
}
