#include "server/api/csv.h"

#include "tests/unit/unit.h"

static void check(const char *cells_text, const char *expected) {
    json_auto_t *cells = unit_json(cells_text);
    AUTO_BUFFER Buffer line = {0};
    csv_write_row(&line, cells);
    assert_string_equal(line.data, expected);
}

static void test_numbers_stay_numbers(void **state) {
    check("[-0.1, 3, '-2e-3', '+1', '-Inf', 'NaN', null, '']", "-0.1,3,-2e-3,+1,-Inf,NaN,,\r\n");
}

static void test_formulas_become_text(void **state) {
    check("['=1+1', '-1+1', '+A1', '@SUM(A1)', ' =1', 'a=b']", "'=1+1,'-1+1,'+A1,'@SUM(A1),' =1,a=b\r\n");
    check("['\\t=1', '=A(1,2)']", "\"'\t=1\",\"'=A(1,2)\"\r\n");
}

static void test_separators_are_quoted(void **state) {
    check("['a,b', 'a;=1', 'a\\nb', 'say \\\"é\\\"']", "\"a,b\",\"a;=1\",\"a\nb\",\"say \"\"é\"\"\"\r\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_numbers_stay_numbers),
        cmocka_unit_test(test_formulas_become_text),
        cmocka_unit_test(test_separators_are_quoted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
