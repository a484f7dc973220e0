#include "server/api/selector.h"

#include "tests/unit/unit.h"

static const char *const fields[] = {"metadata.name", NULL};

static json_t *sample(void) {
    return unit_json("{'metadata': {'name': 'n', 'labels': {'a.b/c': 'x', 'in': '7', 'empty': ''}}}");
}

static void test_labels(void **state) {
    static const struct {
        const char *text;
        bool matches;
    } cases[] = {{"", true},
                 {"a.b/c=x", true},
                 {" a.b/c == x ", true},
                 {"a.b/c=y", false},
                 {"a.b/c!=x", false},
                 {"none!=x", true},
                 {"none=", false},
                 {"empty=", true},
                 {"a.b/c in (y, x)", true},
                 {"in in (7)", true},
                 {"a.b/c notin (x,y)", false},
                 {"none notin (x)", true},
                 {"empty", true},
                 {"!empty", false},
                 {"!none,in>6,in<8", true},
                 {"in>7", false},
                 {"a.b/c<1", false},
                 {"a.b/c=x,none", false}};
    json_auto_t *object = sample();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Selector selector = {0};
        assert_true(selector_add_labels(&selector, cases[i].text, &(Error){0}));
        if (selector_matches(&selector, object) != cases[i].matches)
            fail_msg("wrong for %s", cases[i].text);
        selector_free(&selector);
    }
}

static void test_bad_syntax_says_what_was_expected(void **state) {
    static const char *const cases[][2] = {{"a=b,", "a name"},   {"=b", "a name"},    {"a in b", "\"(\""},
                                           {"a in (b", "\")\""}, {"a b", "operator"}, {"a>b", "whole number"},
                                           {"!a=b", "comma"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Selector selector = {0};
        Error error;
        assert_false(selector_add_labels(&selector, cases[i][0], &error));
        assert_contains(error.message, cases[i][1]);
        selector_free(&selector);
    }
}

static void test_fields(void **state) {
    json_auto_t *object = sample();
    Selector selector = {0};
    Error error;
    assert_true(selector_add_fields(&selector, "metadata.name!=m,metadata.name=n", fields, &error));
    assert_true(selector_matches(&selector, object));
    assert_string_equal(selector_field(&selector, "metadata.name"), "n");
    assert_null(selector_label(&selector, "metadata.name"));
    assert_false(selector_add_fields(&selector, "spec.x=1", fields, &error));
    assert_contains(error.message, "only by metadata.name");
    assert_false(selector_add_fields(&selector, "metadata.name in (n)", fields, &error));
    selector_free(&selector);
}

// The views are given the only value in place of the selector, so it must never hide a match.
static void test_the_only_value_is_that_of_every_match(void **state) {
    static const char *const pieces[] = {"in", "=", "!=", " in (", " notin (", ")", ",", "7", "8", "!", ">", " "};
    json_auto_t *object = sample();
    uint64_t random = 1;
    int narrowed = 0;
    for (int round = 0; round < 50000; round++) {
        AUTO_BUFFER Buffer text = {0};
        buffer_add(&text, "in");
        for (uint64_t left = unit_random(&random) % 7; left; left--)
            buffer_add(&text, pieces[unit_random(&random) % COUNT_OF(pieces)]);
        Selector selector = {0};
        if (selector_add_labels(&selector, text.data, &(Error){0}) && selector_matches(&selector, object) &&
            selector_label(&selector, "in")) {
            assert_string_equal(selector_label(&selector, "in"), "7");
            narrowed++;
        }
        selector_free(&selector);
    }
    assert_true(narrowed > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_labels),
        cmocka_unit_test(test_bad_syntax_says_what_was_expected),
        cmocka_unit_test(test_fields),
        cmocka_unit_test(test_the_only_value_is_that_of_every_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
