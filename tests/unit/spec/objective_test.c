#include "base/text.h"
#include "tests/unit/spec/manifests.h"
#include "tests/unit/unit.h"

#define OBJECTIVE(rest) "objective: {type: minimize, objectiveMetricName: loss, " rest "}"
#define METRICS                                                                                                        \
    OBJECTIVE("additionalMetricNames: [accuracy, f1, size], constraints: [{name: size, max: 1}], "                     \
              "stepMetricName: epoch, metricStrategies: [{name: f1, value: min}]")

// Admits the manifest again, as an edit does.
static Strategy shown_for_accuracy(const json_t *manifest) {
    AUTO_FAULTS Faults faults = {0};
    json_auto_t *again = admit_document(manifest, &faults);
    AUTO_SPEC ExperimentSpec *spec = spec_load(again, 0, &(Error){0});
    return spec->shown_strategies[1];
}

static void only_what_the_user_left_open_is_shown_at_best(void **state) {
    AUTO_SPEC ExperimentSpec *spec = loaded(METRICS);
    const Strategy stored[] = {STRATEGY_MIN, STRATEGY_MIN, STRATEGY_MIN, STRATEGY_LATEST, STRATEGY_LATEST};
    const Strategy shown[] = {STRATEGY_MIN, STRATEGY_AT_BEST, STRATEGY_MIN, STRATEGY_LATEST, STRATEGY_AT_BEST};
    assert_memory_equal(spec->strategies, stored, sizeof stored);
    assert_memory_equal(spec->shown_strategies, shown, sizeof shown);
    assert_string_equal(spec->metric_names[spec->step_metric], "epoch");
}

static void a_default_stays_one_until_the_user_writes_a_strategy(void **state) {
    json_auto_t *manifest = admitted(METRICS);
    assert_int_equal(shown_for_accuracy(manifest), STRATEGY_AT_BEST);
    json_t *objective = doc_get(manifest, "spec.objective");
    json_object_set_new(objective, "metricStrategies",
                        unit_json("[{'name': 'loss', 'value': 'min'}, {'name': 'accuracy', 'value': 'max'}]"));
    assert_int_equal(shown_for_accuracy(manifest), STRATEGY_MAX);
    json_object_set_new(objective, "metricStrategies", unit_json("[{'name': 'accuracy', 'value': 'min'}]"));
    assert_int_equal(shown_for_accuracy(manifest), STRATEGY_MIN);
}

static void the_objective_cannot_follow_itself(void **state) {
    AUTO_FAULTS Faults strategy = {0}, step = {0};
    assert_null(admit_spec(OBJECTIVE("metricStrategies: [{name: loss, value: atBest}]"), &strategy));
    assert_only_error(&strategy, "spec.objective.metricStrategies[0].value", "min, max or latest");
    assert_null(admit_spec(OBJECTIVE("stepMetricName: loss"), &step));
    assert_only_error(&step, "spec.objective.stepMetricName", "already");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_what_the_user_left_open_is_shown_at_best),
        cmocka_unit_test(a_default_stays_one_until_the_user_writes_a_strategy),
        cmocka_unit_test(the_objective_cannot_follow_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
