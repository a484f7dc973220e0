// Text, numbers, time and JSON.
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/schema.h"
#include "base/text.h"
#include "tests/unit/unit.h"

static void assert_owned_text(char *text, const char *expected) {
    assert_string_equal(text, expected);
    free(text);
}

static void numbers_print_short_and_read_back_exactly(void **state) {
    assert_string_equal(number_text(0.1).text, "0.1");
    assert_string_equal(number_text(0.1 + 0.2).text, "0.30000000000000004");
    assert_string_equal(number_text(100000).text, "100000");
    assert_string_equal(number_text(5e-324).text, "5e-324");
    assert_string_equal(number_text(-INFINITY).text, "-Inf");
    assert_string_equal(number_exact_text(0.1).text, "0.10000000000000001");
    assert_string_equal(number_integer_text(0).text, "0");
    assert_string_equal(number_integer_text(INT64_MIN).text, "-9223372036854775808");
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = unit_random(&seed);
        double value, read;
        memcpy(&value, &bits, sizeof value);
        assert_true(number_parse(number_text(value).text, &read));
        assert_true(read == value || (isnan(read) && isnan(value)));
    }
}

static void only_a_whole_decimal_number_parses(void **state) {
    double value;
    int64_t integer;
    for (const char *const *text = CHOICES("", " 1", "1 ", "0x10", "1,5", "1e", "nan(1)", "-"); *text; text++)
        assert_false(number_parse(*text, &value));
    assert_true(number_parse("1.e-3", &value) && value == 0.001);
    assert_true(number_parse_integer("-9223372036854775808", &integer) && integer == INT64_MIN);
    assert_false(number_parse_integer("9223372036854775808", &integer));
    assert_false(number_parse_integer("1.0", &integer));
}

static void the_nearest_name_is_offered_only_when_it_is_near(void **state) {
    const char *const *names = CHOICES("maxTrialCount", "maxFailedTrialCount", "goal");
    assert_string_equal(text_nearest("maxtrailcount", names), "maxTrialCount");
    assert_null(text_nearest("colour", names));
    assert_null(text_nearest("", names));
}

static void text_is_replaced_joined_and_quoted(void **state) {
    assert_owned_text(text_replace("aaa", "a", "aa"), "aaaaaa");
    assert_owned_text(text_replace("abc", "", "x"), "abc");
    assert_owned_text(text_join(CHOICES("a", "", "b"), ", "), "a, , b");
    assert_owned_text(text_shell_quote("--lr=0.1"), "--lr=0.1");
    assert_owned_text(text_shell_quote(""), "''");
    assert_owned_text(text_shell_quote("it's $HOME"), "'it'\\''s $HOME'");
}

static void times_read_back_and_honour_their_zone(void **state) {
    Micros time;
    assert_string_equal(clock_parse("1970-01-02T01:00:00.25+01:00 rest", &time), " rest");
    assert_int_equal(time, 86400 * SECOND + 250 * MILLISECOND);
    assert_string_equal(clock_text(time).text, "1970-01-02T00:00:00Z");
    assert_null(clock_parse("1970-01-02", &time));
    assert_string_equal(clock_duration_text(200 * SECOND).text, "3m20s");
    uint64_t seed = 1;
    for (int i = 0; i < 1000; i++) {
        Micros written = (Micros)(unit_random(&seed) >> 10);
        assert_non_null(clock_parse(clock_precise_text(written).text, &time));
        assert_int_equal(time, written);
    }
}

static void any_bytes_become_a_valid_string(void **state) {
    json_auto_t *string = doc_string_of("a\0\xC3\xA9\xC3", 5);
    assert_string_equal(json_string_value(string), "a\xEF\xBF\xBD\xC3\xA9\xEF\xBF\xBD");
    json_auto_t *list = json_pack("[ofs]", doc_number(NAN), 0.1, "\"\x1B");
    assert_owned_text(doc_to_json(list), "[\"NaN\",0.1,\"\\\"\\u001b\"]");
}

static void json_errors_name_their_cause(void **state) {
    static const char *const cases[][2] = {{"{\"loss\": NaN}", "send the string \"NaN\""},
                                           {"[-Infinity]", "send the string"},
                                           {"[[[[1]]]]", "deeper than the limit of 3"},
                                           {"[1,2,3,4,5,6]", "limit of 5 nodes"},
                                           {"\"123456789012345678901\"", "limit of 20 bytes"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        assert_null(doc_parse_json(cases[i][0], strlen(cases[i][0]), (DocLimits){20, 3, 5}, &error));
        assert_contains(error.message, cases[i][1]);
    }
}

static void paths_find_and_make_members(void **state) {
    json_auto_t *document = unit_json("{'a': {'b': 7, 'c': 'x'}}");
    assert_int_equal(doc_integer(document, "a.b", 0), 7);
    assert_int_equal(doc_integer(document, "a.c", -1), -1);
    assert_null(doc_get(document, "a.b.deeper"));
    assert_ptr_equal(doc_ensure_object(document, "a.d.e"), doc_ensure_object(document, "a.d.e"));
    assert_string_equal(doc_text(document, "a.c"), "x");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_print_short_and_read_back_exactly),
        cmocka_unit_test(only_a_whole_decimal_number_parses),
        cmocka_unit_test(the_nearest_name_is_offered_only_when_it_is_near),
        cmocka_unit_test(text_is_replaced_joined_and_quoted),
        cmocka_unit_test(times_read_back_and_honour_their_zone),
        cmocka_unit_test(any_bytes_become_a_valid_string),
        cmocka_unit_test(json_errors_name_their_cause),
        cmocka_unit_test(paths_find_and_make_members),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
