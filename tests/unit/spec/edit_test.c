#include "server/spec/edit.h"

#include "server/spec/placement.h"
#include "tests/unit/spec/manifests.h"
#include "tests/unit/unit.h"

#define RANGE(name, space, rest) "{name: " name ", parameterType: double, feasibleSpace: {" space "}" rest "}"
#define X RANGE("x", "min: 0, max: 1", "")
#define KIND(list) "{name: kind, parameterType: categorical, feasibleSpace: {list: [" list "]}}"
#define ONLY_FOR(kinds) RANGE("y", "min: 0, max: 1", ", when: {parameter: kind, in: [" kinds "]}")
#define SPACE(parameters) "parameters: [" parameters "]"
#define OBJECTIVE(rest) "objective: {type: minimize, objectiveMetricName: loss, " rest "}"
#define PBT                                                                                                            \
    "algorithm: {algorithmName: pbt, algorithmSettings: [{name: n_population, value: 5},"                              \
    "{name: truncation_threshold, value: 0.2}, {name: suggestion_trial_dir, value: /c}]}"

static void what_gives_results_their_meaning_cannot_change(void **state) {
    static const char *const cases[][4] = {
        {"", "objective: {type: maximize, objectiveMetricName: loss}", "spec.objective.type", "was \"minimize\""},
        {"", OBJECTIVE("additionalObjectives: [{name: ms, type: minimize}]"), "spec.objective.additionalObjectives",
         "was nothing"},
        {SPACE(X), SPACE(KIND("a") ", {name: x, parameterType: int, feasibleSpace: {min: 0, max: 1}}"),
         "spec.parameters[1].parameterType", "another name"},
        {PBT ", " SPACE(X), PBT ", " SPACE(RANGE("x", "min: 0, max: 2", "")), "spec.parameters[0].feasibleSpace.max",
         "under pbt"},
        {"", PBT, "spec.algorithm.algorithmName", "one plan"},
        {PBT ", " SPACE(X), PBT ", maxTrialCount: 9, " SPACE(RANGE("x", "min: 0.0, max: 1e0", ""))},
        {"initialTrials: [{x: 0.1}]", "algorithm: {algorithmName: tpe}, " OBJECTIVE("goal: 1") ", " SPACE(KIND("a"))},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *before = admitted(cases[i][0]), *after = admitted(cases[i][1]);
        admit_update(before, after, &faults);
        if (cases[i][2])
            assert_only_error(&faults, cases[i][2], cases[i][3]);
        else
            assert_int_equal(faults.errors, 0);
    }
}

static Edit describe(const char *before, const char *after, int64_t trials, const json_t *lacking) {
    AUTO_SPEC ExperimentSpec *old = loaded(before), *new = loaded(after);
    return edit_describe(&(EditSubject){old, 1, trials, lacking}, new);
}

static void an_edit_says_what_changed(void **state) {
    static const struct {
        const char *before, *after, *message, *effect;
        bool new_revision;
    } cases[] = {
        {SPACE(X), SPACE(RANGE("x", "min: -1, max: 1", "")), "x is widened from 0 .. 1 to -1 .. 1.", "All earlier",
         true},
        {SPACE(X), SPACE(RANGE("x", "min: 0, max: 0.5", "")), "x is narrowed", "outside", true},
        {SPACE(X), SPACE(RANGE("x", "min: 0, max: 1, step: 0.5", "")), "in steps of 0.5", "outside", true},
        {SPACE(KIND("a, b")), SPACE(KIND("b, c")), "kind gains [\"c\"] and loses [\"a\"].", "outside", true},
        {SPACE(X ", " KIND("a")), SPACE(X), "kind is dropped.", "still inform", true},
        {SPACE(X), SPACE(X ", " RANGE("y", "min: 0, max: 1", ", default: 0")), "y is added", "to have had 0", true},
        {"", "algorithm: {algorithmName: tpe}", "from \"auto\" to \"tpe\"", "goes on"},
        {"", OBJECTIVE("goal: 0.5"), "objective.goal is set to 0.5."},
        {"", OBJECTIVE("additionalMetricNames: [ms]"), "additionalMetricNames is set"},
        {"", OBJECTIVE("metricStrategies: [{name: loss, value: latest}]"), "from min to latest", "ranked again"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_EDIT Edit edit = describe(cases[i].before, cases[i].after, 5, NULL);
        assert_int_equal(edit.refusal.code, ERROR_NONE);
        assert_int_equal(json_array_size(edit.changes), 1);
        const json_t *change = json_array_get(edit.changes, 0);
        assert_contains(doc_text(change, "message"), cases[i].message);
        if (cases[i].effect)
            assert_contains(doc_text(change, "effect"), cases[i].effect);
        else
            assert_null(doc_get(change, "effect"));
        assert_int_equal((edit.kinds & EDIT_NEW_REVISION) != 0, cases[i].new_revision);
    }
    AUTO_EDIT Edit respelled = describe(SPACE(X), SPACE(RANGE("x", "min: 0.0, max: 1e0", "")), 5, NULL);
    assert_int_equal(respelled.kinds + json_array_size(respelled.changes), 0);
}

static void a_parameter_that_trials_lack_needs_a_default(void **state) {
    static const struct {
        const char *before, *after;
        bool refused;
    } cases[] = {
        {SPACE(KIND("a")), SPACE(KIND("a") ", " X), true},
        {SPACE(KIND("a")), SPACE(KIND("a") ", " ONLY_FOR("a")), true},
        {SPACE(KIND("a")), SPACE(KIND("a, b") ", " ONLY_FOR("b"))},
        {SPACE(KIND("a, b") ", " ONLY_FOR("a")), SPACE(KIND("a, b") ", " ONLY_FOR("a, b")), true},
        {SPACE(KIND("a, b") ", " ONLY_FOR("a")), SPACE(KIND("a, b, c") ", " ONLY_FOR("a, c"))},
        {SPACE(KIND("a, b") ", " ONLY_FOR("a, b")), SPACE(KIND("a, b") ", " ONLY_FOR("a"))},
        {SPACE(KIND("a, b") ", " ONLY_FOR("a")), SPACE(KIND("a, b") ", " RANGE("y", "min: 0, max: 1", "")), true},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_EDIT Edit early = describe(cases[i].before, cases[i].after, 0, NULL);
        AUTO_EDIT Edit late = describe(cases[i].before, cases[i].after, 5, NULL);
        assert_int_equal(early.refusal.code, ERROR_NONE);
        assert_string_equal(late.refusal.field, cases[i].refused ? "spec.parameters[1].default" : "");
    }
    json_auto_t *lacking = unit_json("{'x': true}");
    AUTO_EDIT Edit removal = describe(SPACE(RANGE("x", "min: 0, max: 1", ", default: 0")), SPACE(X), 5, lacking);
    assert_string_equal(removal.refusal.field, "spec.parameters[0].default");
}

static void default_and_confirm_have_rules(void **state) {
    static const char *const cases[][3] = {
        {SPACE(RANGE("x", "min: 0, max: 1", ", default: none")), "spec.parameters[0].default", "a finite number"},
        {"maxTrialCount: 5, confirm: {trialCount: 5}", "spec.confirm.trialCount", "leave some"},
        {PBT ", confirm: {trialCount: 5}", "spec.confirm", "cannot go with pbt"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FAULTS Faults faults = {0};
        assert_null(admit_spec(cases[i][0], &faults));
        assert_only_error(&faults, cases[i][1], cases[i][2]);
    }
}

static uint64_t place(Placement *placement, const char *values, Placing expected) {
    json_auto_t *parsed = unit_json(values);
    assert_int_equal(placement_find(placement, parsed), expected);
    return placement->key;
}

static void trials_are_placed_in_a_space_that_has_changed(void **state) {
    AUTO_SPEC ExperimentSpec *spec =
        loaded(SPACE(ONLY_FOR("a") ", " KIND("a, b") ", " RANGE("x", "min: 0, max: 1", ", default: 0.5")));
    AUTO_PLACEMENT Placement placement = placement_make(spec);
    uint64_t key = place(&placement, "{'kind': 'b'}", PLACED_INSIDE);
    assert_true(isnan(placement.point[0]) && placement.point[2] == 0.5);
    assert_true(place(&placement, "{'x': '0.50', 'kind': 'b'}", PLACED_INSIDE) == key);
    assert_true(place(&placement, "{'kind': 'b', 'dropped': '1'}", PLACED_OUTSIDE) != key);
    assert_true(place(&placement, "{'kind': 'b', 'y': '1'}", PLACED_OUTSIDE) != key);
    place(&placement, "{'kind': 'b', 'x': '1.5'}", PLACED_OUTSIDE);
    assert_true(placement.point[2] == 1 && placement.overhang[2] == 0.5 && placement.culprit == 2);
    place(&placement, "{'kind': 'gone'}", PLACED_OUTSIDE);
    assert_int_equal(!isnan(placement.point[0]), placement.point[1] == 0);
    place(&placement, "{'kind': 'a'}", PLACED_NOWHERE);
    place(&placement, "{'kind': 'b', 'x': 'text'}", PLACED_NOWHERE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_gives_results_their_meaning_cannot_change),
        cmocka_unit_test(an_edit_says_what_changed),
        cmocka_unit_test(a_parameter_that_trials_lack_needs_a_default),
        cmocka_unit_test(default_and_confirm_have_rules),
        cmocka_unit_test(trials_are_placed_in_a_space_that_has_changed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
