#include <math.h>

#include "base/text.h"
#include "tests/unit/spec/manifests.h"
#include "tests/unit/unit.h"

#define X(type, space) "parameters: [{name: x, parameterType: " type ", feasibleSpace: {" space "}}]"
#define X_FIELD "spec.parameters[0].feasibleSpace."
#define PAIR(first, second)                                                                                            \
    "parameters: [{name: a, parameterType: categorical, feasibleSpace: {list: [p, q]}" first "},"                      \
    "{name: b, parameterType: int, feasibleSpace: {min: 1, max: 3}" second "}]"
#define WHEN(parent, values) ", when: {parameter: " parent ", in: [" values "]}"
#define OBJECTIVE(rest) "objective: {type: minimize, objectiveMetricName: loss, " rest "}"
#define RICH_SPEC                                                                                                      \
    PAIR("", WHEN("a", "q"))                                                                                           \
    ", objective: {type: minimize, objectiveMetricName: loss, goal: 1, additionalMetricNames: [m],"                    \
    "additionalObjectives: [{name: f1, type: maximize}], constraints: [{name: size, max: 2.5}],"                       \
    "metricStrategies: [{name: m, value: latest}]},"                                                                   \
    "maxTrialCount: 9, initialTrials: [{a: q, b: 2}], warmStart: {experiments: [old]},"                                \
    "algorithm: {algorithmName: random, algorithmSettings: [{name: random_state, value: 7}]},"                         \
    "earlyStopping: {algorithmName: medianstop},"                                                                      \
    "metricsCollectorSpec: {collector: {kind: File}, source: {filter: {metricsFormat: ['(a)=(b)']}}},"                 \
    "trialTemplate: {command: [train, '--b=${trialParameters.b}'], env: [{name: E, value: 1}], backoffLimit: 1}"

static void each_mistake_gets_one_error_that_names_it(void **state) {
    static const char *const cases[][3] = {
        {"maxTrailCount: 3", "spec.maxTrailCount", "did you mean \"maxTrialCount\""},
        {"maxTrialCount: 0", "spec.maxTrialCount", "at least 1"},
        {"maxTrialCount: 1.5", "spec.maxTrialCount", "whole number"},
        {"maxFailedTrialCount: -1", "spec.maxFailedTrialCount", "at least 0"},
        {"parallelTrialCount: 10001", "spec.parallelTrialCount", "limit of 10000"},
        {"suspend: perhaps", "spec.suspend", "true or false"},
        {"resumePolicy: never", "spec.resumePolicy", "did you mean \"Never\""},
        {"runner: locl", "spec.runner", "did you mean \"local\""},
        {"objective: null", "spec.objective", "is required"},
        {"objective: {type: maximise, objectiveMetricName: a}", "spec.objective.type", "did you mean \"maximize\""},
        {OBJECTIVE("goal: .inf"), "spec.objective.goal", "finite number"},
        {OBJECTIVE("additionalMetricNames: [loss]"), "spec.objective.additionalMetricNames[0]", "already"},
        {OBJECTIVE("constraints: [{name: c}]"), "spec.objective.constraints[0]", "min, max or both"},
        {OBJECTIVE("constraints: [{name: c, min: x}]"), "spec.objective.constraints[0].min", "finite number"},
        {OBJECTIVE("constraints: [{name: c, min: 2, max: 1}]"), "spec.objective.constraints[0]", "greater than max"},
        {"algorithm: {algorithmName: randm}", "spec.algorithm.algorithmName", "did you mean \"random\""},
        {"algorithm: {algorithmSettings: [{name: random_state, value: x}]}",
         "spec.algorithm.algorithmSettings[0].value", "random_state"},
        {"algorithm: {algorithmSettings: [{name: random_state}]}", "spec.algorithm.algorithmSettings[0].value",
         "required"},
        {"earlyStopping: {}", "spec.earlyStopping.algorithmName", "medianstop"},
        {"parameters: []", "spec.parameters", "at least one parameter"},
        {"parameters: [7]", "spec.parameters[0]", "must be a mapping"},
        {X("float", "min: 0, max: 1"), "spec.parameters[0].parameterType", "double"},
        {X("double", "list: [0.1, 0.2]"), X_FIELD "list", "discrete"},
        {X("double", "min: 0"), X_FIELD "max", "is required"},
        {X("double", "min: '0,1', max: 1"), X_FIELD "min", "without commas"},
        {X("double", "min: 2, max: 1"), X_FIELD "min", "greater than max"},
        {X("double", "min: -3, max: 3, distribution: logUniform"), X_FIELD "min", "must be positive"},
        {X("double", "min: -1e308, max: 1e308"), X_FIELD "max", "too wide"},
        {X("double", "min: 0, max: 1, step: 0"), X_FIELD "step", "must be positive"},
        {X("double", "min: 0, max: 1, step: 1e-300"), X_FIELD "step", "too small"},
        {X("int", "min: 0.5, max: 1"), X_FIELD "min", "whole number"},
        {X("int", "min: 0, max: 9007199254740993"), X_FIELD "max", "within"},
        {X("categorical", "list: []"), X_FIELD "list", "at least one"},
        {X("categorical", "list: [a, [b]]"), X_FIELD "list[1]", "must be text"},
        {X("discrete", "list: [1], step: 1"), X_FIELD "step", "only a list"},
        {PAIR("", WHEN("aa", "p")), "spec.parameters[1].when.parameter", "did you mean \"a\""},
        {PAIR("", WHEN("a", "p, r")), "spec.parameters[1].when.in[1]", "not in the list of a"},
        {PAIR("", WHEN("b", "1")), "spec.parameters[1].when.parameter", "cycle"},
        {PAIR("", ", when: [{parameter: a, in: [p]}, {parameter: b, in: [1]}]"), "spec.parameters[1].when[1].parameter",
         "cycle"},
        {PAIR("", ", when: [{parameter: a, in: [p]}, {parameter: a, in: [q]}]"), "spec.parameters[1].when[1].parameter",
         "already"},
        {PAIR("", ", when: [{parameter: a}]"), "spec.parameters[1].when[0].in", "is required"},
        {"initialTrials: [{x: 0.5}, {x: 2}]", "spec.initialTrials[1].x", "outside the range"},
        {"initialTrials: [{}]", "spec.initialTrials[0].x", "needs a value"},
        {"warmStart: {experiments: [demo]}", "spec.warmStart.experiments[0]", "itself"},
        {"trialTemplate: null", "spec.trialTemplate", "runner: external"},
        {"trialTemplate: {}", "spec.trialTemplate", "exactly one of"},
        {"trialTemplate: {command: train}", "spec.trialTemplate.command", "must be a list"},
        {"trialTemplate: {configMap: {configMapName: c, templatePath: t}}", "spec.trialTemplate.configMap",
         "no ConfigMap default/c"},
        {"trialTemplate: {command: [a, '${trialParameters.y}']}", "spec.trialTemplate.command[1]", "y"},
        {"metricsCollectorSpec: {collector: {kind: Stdout}}", "spec.metricsCollectorSpec.collector.kind", "StdOut"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FAULTS Faults faults = {0};
        assert_null(admit_spec(cases[i][0], &faults));
        assert_only_error(&faults, cases[i][1], cases[i][2]);
    }
}

static void a_faulty_parameter_hides_no_other_fault(void **state) {
    AUTO_FAULTS Faults faults = {0};
    assert_null(admit_spec(
        X("int",
          "min: 2, max: 1") ", algorithm: {algorithmSettings: [{name: nope, value: 1}]},"
                            "trialTemplate: {retian: true, command: ['${trialParameters.x}', '${trialParameters.y}']}",
        &faults));
    assert_int_equal(faults.errors, 4);
}

static void defaults_are_filled_in_and_the_short_form_stays(void **state) {
    json_auto_t *manifest = admitted("");
    assert_json(doc_get(manifest, "metadata"), "{'name': 'demo', 'namespace': 'default'}");
    assert_json(doc_get(manifest, "spec.algorithm"), "{'algorithmName': 'auto'}");
    assert_json(doc_get(manifest, "spec.parallelTrialCount"), "3");
    assert_json(doc_get(manifest, "spec.resumePolicy"), "'LongRunning'");
    assert_json(doc_get(manifest, "spec.runner"), "'local'");
    assert_json(doc_get(manifest, "spec.metricsCollectorSpec.collector.kind"), "'StdOut'");
    assert_json(doc_get(manifest, "spec.objective.metricStrategies"), "[{'name': 'loss', 'value': 'min'}]");
    assert_json(doc_get(manifest, "spec.trialTemplate.command"), "['train']");
    assert_null(doc_get(manifest, "spec.trialTemplate.trialSpec"));
}

static void the_loaded_spec_orders_metrics_and_gives_each_a_strategy(void **state) {
    AUTO_SPEC ExperimentSpec *spec = loaded(RICH_SPEC);
    AUTO_FREE char *names = text_join(spec->metric_names, " ");
    assert_string_equal(names, "loss m f1 size");
    assert_memory_equal(spec->strategies, ((Strategy[]){STRATEGY_MIN, STRATEGY_LATEST, STRATEGY_MAX, STRATEGY_LATEST}),
                        4 * sizeof(Strategy));
    assert_true(!spec->objectives[0].maximize && spec->objectives[1].maximize && spec->objectives[1].metric == 2);
    assert_true(spec->constraints[0].metric == 3 && spec->constraints[0].min == -INFINITY);
    assert_true(spec->goal == 1 && spec->problem.seed == 7 && spec->max_trials == 9 && spec->max_failed_trials == -1);
}

static void bare_values_keep_their_spelling(void **state) {
    json_auto_t *manifest =
        admitted(X("categorical", "list: [0.10, 1e-3, 007, True, no, 0.10]") ", maxTrialCount: '12',"
                                                                             "trialTemplate: {command: [train, 3.10], "
                                                                             "env: [{name: V, value: 1.0}]}");
    assert_json(doc_get(json_array_get(doc_get(manifest, "spec.parameters"), 0), "feasibleSpace.list"),
                "['0.10', '1e-3', '007', 'True', 'no']");
    assert_json(doc_get(manifest, "spec.trialTemplate.command"), "['train', '3.10']");
    assert_json(doc_get(manifest, "spec.trialTemplate.env"), "[{'name': 'V', 'value': '1.0'}]");
    assert_json(doc_get(manifest, "spec.maxTrialCount"), "12");
}

static void the_sdks_misplaced_list_is_moved(void **state) {
    json_auto_t *manifest = admitted(X("categorical", "distribution: [sgd, 2]"));
    assert_json(doc_get(json_array_get(doc_get(manifest, "spec.parameters"), 0), "feasibleSpace"),
                "{'list': ['sgd', '2'], 'distribution': 'uniform'}");
}

static void a_stored_experiment_comes_back_unchanged(void **state) {
    json_auto_t *manifest = admitted(RICH_SPEC);
    AUTO_FREE char *text = doc_to_json(manifest);
    json_auto_t *served = parse_manifest(text, NULL);
    json_object_update_new(doc_get(served, "metadata"), unit_json("{'uid': 'u', 'resourceVersion': '4', 'labels': {},"
                                                                  "'creationTimestamp': null, 'managedFields': []}"));
    json_object_set_new(served, "status", unit_json("{'trials': 3}"));
    json_object_set_new(doc_get(served, "spec"), "nasConfig", json_null());
    AUTO_FAULTS Faults faults = {0};
    json_auto_t *again = admit_document(served, &faults);
    assert_true(json_equal(again, manifest));
}

static void names_are_checked_or_generated(void **state) {
    static const char *const cases[][3] = {
        {"{'name': '7-runs'}", "metadata.name", "start with a letter"},
        {"{'name': 'a123456789b123456789c123456789d123456789e123456789f123456789'}", "metadata.name", "limit of 54"},
        {"{'name': '../up'}", "metadata.name", "lowercase letters"},
        {"{}", "metadata.name", "is required"},
        {"{'name': 'a', 'namespace': 'A'}", "metadata.namespace", "lowercase letters"},
        {"{'name': 'a', 'labels': {'team': 'a,b'}}", "metadata.labels.team", "value"},
        {"{'name': 'a', 'labels': {'a/b/c': ''}}", "metadata.labels.a/b/c", "key"},
    };
    json_auto_t *document = admitted("");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FAULTS Faults faults = {0};
        json_object_set_new(document, "metadata", unit_json(cases[i][0]));
        assert_null(admit_document(document, &faults));
        assert_only_error(&faults, cases[i][1], cases[i][2]);
    }
    AUTO_FAULTS Faults faults = {0};
    json_object_set_new(document, "metadata", unit_json("{'generateName': 'run-'}"));
    json_auto_t *named = admit_document(document, &faults);
    assert_true(text_starts_with(doc_text(named, "metadata.name"), "run-"));
    assert_int_equal(json_string_length(doc_get(named, "metadata.name")), 9);
}

static void a_cluster_takes_shorter_names(void **state) {
    json_auto_t *document = admitted("runner: external");
    json_object_set_new(document, "metadata", unit_json("{'name': 'a123456789b123456789c123456789d123456789e'}"));
    AUTO_FAULTS Faults faults = {0};
    json_auto_t *outside = admit_document(document, &faults);
    assert_non_null(outside);
    json_object_set_new(doc_get(document, "spec"), "runner", json_string("kubernetes"));
    assert_null(admit_document(document, &faults));
    Error error;
    assert_false(faults_pass(&faults, &error));
    assert_contains(error.message, "limit of 40");
}

static void unknown_fields_can_be_warned_of_or_ignored(void **state) {
    json_auto_t *clean = admitted(""), *document = json_deep_copy(clean);
    json_object_set_new(doc_get(document, "spec"), "colour", json_true());
    for (FieldValidation fields = FIELDS_WARN; fields <= FIELDS_IGNORE; fields++) {
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *manifest = admit_experiment(document, &(Admission){default_config(), .fields = fields}, &faults);
        assert_true(json_equal(manifest, clean));
        assert_int_equal(faults.warnings, fields == FIELDS_WARN);
    }
}

static void a_secrets_values_end_up_only_in_data(void **state) {
    json_auto_t *document = unit_json(
        "{'apiVersion': 'v1', 'kind': 'Secret', 'data': {'a': 'eA==', 'b': 'eA=='}, 'stringData': {'b': 'hush', 'c': "
        "''},"
        " 'metadata': {'name': 's', 'annotations': {'kubectl.kubernetes.io/last-applied-configuration': 'hush'}}}");
    AUTO_FAULTS Faults faults = {0};
    json_auto_t *secret = admit_secret(document, &(Admission){default_config(), "team"}, &faults);
    assert_json(secret,
                "{'apiVersion': 'v1', 'kind': 'Secret', 'type': 'Opaque', 'data': {'a': 'eA==', 'b': 'aHVzaA==',"
                "'c': ''}, 'metadata': {'name': 's', 'namespace': 'team'}}");
    json_object_set_new(doc_get(document, "data"), "a", json_string("plain text!"));
    assert_null(admit_secret(document, &(Admission){default_config(), "team"}, &faults));
    assert_only_error(&faults, "data.a", "not base64");
}

// Replaces one value somewhere inside `node`.
static void damage(json_t *node, const json_t *junk, uint64_t *seed) {
    size_t size = json_array_size(node) + json_object_size(node);
    if (!size)
        return;
    size_t position = unit_random(seed) % size;
    void *member = json_object_iter(node);
    for (size_t i = 0; i < position; i++)
        member = json_object_iter_next(node, member);
    Slot slot = {node, json_object_iter_key(member), position};
    json_t *child = slot_value(slot), *replacement = json_array_get(junk, unit_random(seed) % json_array_size(junk));
    if ((json_array_size(child) || json_object_size(child)) && unit_random(seed) % 8)
        damage(child, junk, seed);
    else if (slot.key)
        json_object_set_new(node, slot.key, json_deep_copy(replacement));
    else
        json_array_set_new(node, position, json_deep_copy(replacement));
}

static void damaged_manifests_are_refused_or_admitted_for_good(void **state) {
    json_auto_t *junk =
        unit_json("[null, null, '', 'a', 'b', 'enas', 'hyperband', 'int', -1, 0, 2, 1e300, true, [], [null],"
                  "[{}], ['a'], {}, {'name': 'a'}]");
    json_auto_t *originals = json_pack("[oo]", admitted(RICH_SPEC), admitted(ENAS_SPEC));
    uint64_t seed = 1;
    int accepted = 0, refused = 0;
    for (int i = 0; i < 3000; i++) {
        json_auto_t *document = json_deep_copy(json_array_get(originals, i % 2));
        for (int j = 0; j <= i % 3; j++)
            damage(i % 7 ? doc_get(document, "spec") : document, junk, &seed);
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *manifest = admit_document(document, &faults);
        assert_int_equal(manifest == NULL, faults.errors > 0);
        ++*(manifest ? &accepted : &refused);
        json_auto_t *again = manifest ? admit_document(manifest, &faults) : NULL;
        if (manifest && !json_equal(again, manifest))
            fail_msg("%s became %s", doc_to_json(manifest), doc_to_json(again));
    }
    assert_true(accepted > 100 && refused > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mistake_gets_one_error_that_names_it),
        cmocka_unit_test(a_faulty_parameter_hides_no_other_fault),
        cmocka_unit_test(defaults_are_filled_in_and_the_short_form_stays),
        cmocka_unit_test(the_loaded_spec_orders_metrics_and_gives_each_a_strategy),
        cmocka_unit_test(bare_values_keep_their_spelling),
        cmocka_unit_test(the_sdks_misplaced_list_is_moved),
        cmocka_unit_test(a_stored_experiment_comes_back_unchanged),
        cmocka_unit_test(names_are_checked_or_generated),
        cmocka_unit_test(a_cluster_takes_shorter_names),
        cmocka_unit_test(unknown_fields_can_be_warned_of_or_ignored),
        cmocka_unit_test(a_secrets_values_end_up_only_in_data),
        cmocka_unit_test(damaged_manifests_are_refused_or_admitted_for_good),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
