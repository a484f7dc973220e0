// The language of `where`, and walking through the points that it allows.
#include "algorithms/where/where.h"
#include "base/text.h"
#include "tests/unit/algorithms/study.h"

static void name_list(Parameter *parameter, const char *name, const char *first, const char *second) {
    text_assign(&parameter->name, name);
    text_assign(&parameter->choices[0], first);
    text_assign(&parameter->choices[1], second);
}

static const double POINT[] = {6, 0.1, 1, 1, 0, NAN};

static Study *with_parameters(void) {
    Study *study = study_new("random", 0);
    text_assign(&study_range(study, PARAMETER_INT, 0, 10, 1)->name, "num-layers");
    text_assign(&study_range(study, PARAMETER_DOUBLE, 0, 1, 0)->name, "optim.lr");
    name_list(study_list(study, 2, NULL), "kind", "sgd", "adam");
    name_list(study_list(study, 2, NULL), "batch", "64", "128");
    name_list(study_list(study, 2, NULL), "bias", "True", "False");
    Parameter *momentum = study_range(study, PARAMETER_DOUBLE, 0, 1, 0);
    text_assign(&momentum->name, "momentum");
    study_condition(momentum, 2, 0);
    return study;
}

static void expect(bool holds, const char *text) {
    Study *study = with_parameters();
    AUTO_FAULTS Faults faults = {0};
    where_add(&study->space, text, "where", &faults);
    if (faults.list.count)
        fail_msg("%s: %s", text, faults.list.items[0].message);
    if (holds != !where_broken(study->space.where, POINT))
        fail_msg("%s should be %s", text, holds ? "true" : "false");
    study_free(study);
}

static void operators_have_their_usual_meaning_and_precedence(void **state) {
    const char *const truths[] = {
        "1 + 2 * 3 == 7",
        "10 - 4 - 3 == 3 && 24 / 4 / 2 == 3",
        "3 / 2 == 1.5 && -7 % 3 == -1 && --1 == 1",
        "true || false && false",
        "!(1 >= 2) && 2 >= 2 && 2 <= 2 && !(2 < 2) && 1 != 2",
        "(false ? 1 : true ? 2 : 3) == 2",
        "params[\"num-layers\"] in [1, 2 * 3,] && !(1 in [])",
        "optim.lr + 0.2 <= 0.3 && optim.lr * 3 - 0.3 == 0 && 0.3 % optim.lr == 0",
        "9007199254740991 != 9007199254740990 && 1e-20 > 0",
        "kind == 'adam' && params.kind != \"sgd\" && kind in ['adam'] && kind < 'b'",
        "batch > 64 && batch == '128' && batch * 2 == 256",
        "bias && bias == true && bias == 'True'",
        "'it\\'s' == \"it's\"",
        "1 / 0 > 0 || true",
        " 1\n<\t2 ",
    };
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        AUTO_FREE char *opposite = text_format("!(%s)", truths[i]);
        expect(true, truths[i]);
        expect(false, opposite);
    }
}

static void what_needs_an_inactive_parameter_holds_and_a_division_by_zero_does_not(void **state) {
    expect(true, "momentum > 2");
    expect(true, "!(momentum > 2)");
    expect(true, "momentum in [5] || kind == 'sgd'");
    expect(true, "momentum > 0.5 ? false : false");
    expect(false, "momentum > 0.5 && kind == 'sgd'");
    expect(false, "kind == 'sgd' ? momentum > 0.5 : false");
    expect(false, "1 / 0 > 0");
    expect(false, "!(1 % 0 > 0)");
}

static void a_fault_names_its_place_and_its_cause(void **state) {
    const char *const cases[][2] = {
        {"", "at the end, column 1: expected a parameter"},
        {"batch > ", "at the end, column 9"},
        {"bacth > 1", "at column 1 (bacth > 1): there is no parameter \"bacth\"; did you mean \"batch\"?"},
        {"1 < num-layers", "column 5 (num-layers): write the parameter num-layers as params[\"num-layers\"]"},
        {"batch > 1 and bias", "column 11 (and bias): expected an operator; write &&"},
        {"batch = 64", "write =="},
        {"batch ** 2 > 1", "there is no power"},
        {"1 < batch < 100", "a < b && b < c"},
        {"batch * 2", "this is a number, where a condition is needed"},
        {"1 + kind > 2", "column 5 (kind > 2): this is text, where a number is needed"},
        {"optim.lr == 'x'", "this is text, and is compared with a number"},
        {"batch < '100'", "leave out the quotes"},
        {"'é' == 'x", "column 8 ('x): this quote is never closed"},
        {"(batch > 1", "expected an operator or )"},
        {"batch in 64", "expected a list"},
        {"batch in [64 128]", "expected a comma or ]"},
        {"batch < 60_000", "this is not a number"},
        {"min(batch, 1) > 0", "there are no functions"},
        {"bias ? 1 : 'a'", "the other branch is a number"},
        {"kind == 'adma'", "column 9 ('adma'): kind never has this value"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Study *study = with_parameters();
        AUTO_FAULTS Faults faults = {0};
        where_add(&study->space, cases[i][0], "where", &faults);
        assert_int_equal(faults.list.count, 1);
        assert_contains(faults.list.items[0].message, cases[i][1]);
        study_free(study);
    }
}

static void deep_and_long_conditions_are_refused(void **state) {
    for (const char *byte = "(!-"; *byte; byte++)
        for (size_t length = WHERE_LONGEST; length <= WHERE_LONGEST + 1; length++) {
            Study *study = with_parameters();
            AUTO_FAULTS Faults faults = {0};
            AUTO_FREE char *text = memset(NEW_ARRAY(char, length + 1), *byte, length);
            where_add(&study->space, text, "where", &faults);
            assert_contains(faults.list.items[0].message, length > WHERE_LONGEST ? "limit" : "nested");
            study_free(study);
        }
}

static void a_grid_leaps_over_what_is_ruled_out(void **state) {
    Study *study = study_new("grid", 0);
    for (int i = 0; i < 12; i++)
        study_range(study, PARAMETER_INT, 0, 9, 1);
    study->where = "x0 == 7 && x5 > x0 && x11 % 4 == 1";
    study_start(study, NULL);
    for (int i = 0; i < 4; i++) {
        TrialNumber trial = study_ask(study, NULL);
        const double *point = study_point(study, trial);
        assert_true(point[0] == 7 && point[5] == 8 && point[10] == (i == 3) && point[11] == 1 + 4 * (i % 3));
    }
    assert_int_equal(study->fallbacks, 0);
    study_free(study);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_have_their_usual_meaning_and_precedence),
        cmocka_unit_test(what_needs_an_inactive_parameter_holds_and_a_division_by_zero_does_not),
        cmocka_unit_test(a_fault_names_its_place_and_its_cause),
        cmocka_unit_test(deep_and_long_conditions_are_refused),
        cmocka_unit_test(a_grid_leaps_over_what_is_ruled_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
