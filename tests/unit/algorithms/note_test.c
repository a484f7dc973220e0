// Notes as data format 1 stored them.
#include "algorithms/note.h"
#include "tests/unit/unit.h"

static void expect(const char *algorithm, const void *bytes, size_t size, const double *expected, size_t count) {
    size_t found;
    AUTO_FREE double *note = search_upgrade_note(&(SearchProblem){algorithm}, bytes, size, &found);
    assert_int_equal(found, count);
    for (size_t i = 0; i < count; i++)
        assert_true(note[i] == expected[i]);
}

static void each_raw_note_becomes_its_list(void **state) {
    const uint32_t number = 3;
    const struct {
        uint32_t results, fits;
        float shapes[2];
    } fit = {12, 4, {0.5F, NAN}};
    const struct {
        uint32_t tag, run;
        double drawn[2];
    } draw = {0x414d43, 2, {0.25, 1}};
    expect("random", NULL, 0, NULL, 0);
    expect("sobol", "", 1, (double[]){NOTE_SEQUENCE, 0}, 2);
    expect("auto", "", 1, (double[]){NOTE_PROBE}, 1);
    expect("hyperband", &number, sizeof number, (double[]){NOTE_BRACKET, 3}, 2);
    expect("pbt", &number, sizeof number, (double[]){NOTE_MEMBER, 3}, 2);
    expect("bayesianoptimization", &fit, sizeof fit, (double[]){NOTE_FIT, 12, 4, 0.5, NOTE_BLANK}, 5);
    expect("cmaes", &draw, sizeof draw, (double[]){NOTE_DRAW, 2, 0.25, 1}, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_raw_note_becomes_its_list)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
