// What the command line reads from people, and what it shows them.
#include "tests/unit/unit.h"

#include "server/cli/print.h"
#include "server/cli/summary.h"

static const Subcommand example = {
    .name = "example",
    .operands = "NAME...",
    .most = ANY_NUMBER,
    .flags = FLAGS(&(Flag){"watch", 'w', NULL, ""}, &(Flag){"timeout", 0, "DURATION", ""}, &flag_namespace),
};

#define WORDS(...) ((char *[]){__VA_ARGS__, NULL})

static void flags_are_read_in_every_usual_form(void **state) {
    char **lines[] = {WORDS("-w", "-n", "lab", "x"),
                      WORDS("x", "-wnlab"),
                      WORDS("-wn=lab", "x"),
                      WORDS("--namespace=lab", "x", "--watch"),
                      WORDS("-n", "a", "-wn", "lab", "x"),
                      WORDS("--watch", "--namespace", "lab", "--", "x")};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        Arguments arguments;
        assert_true(arguments_parse(&arguments, &example, lines[i], &(Error){0}));
        assert_string_equal(arguments_value(&arguments, "namespace", ""), "lab");
        assert_true(arguments_has(&arguments, "watch"));
        assert_int_equal(arguments.operands.count, 1);
        assert_string_equal(arguments.operands.items[0], "x");
        arguments_free(&arguments);
    }
}

static Micros duration(char *text) {
    Arguments arguments;
    Micros value;
    Error error;
    bool ok = arguments_parse(&arguments, &example, WORDS("--timeout", text), &error) &&
              arguments_duration(&arguments, "timeout", &value, &error);
    arguments_free(&arguments);
    return ok ? value : -1;
}

static void durations_are_read_as_kubectl_writes_them(void **state) {
    assert_int_equal(duration("90"), 90 * SECOND);
    assert_int_equal(duration("1h30m"), 5400 * SECOND);
    assert_int_equal(duration("1.5s250ms"), 1750 * MILLISECOND);
    assert_true(duration("99999999999999999999d") > 0);
    char *refused[] = {"", "s", "-1s", "1x", "1..2s", "1 s"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_int_equal(duration(refused[i]), -1);
}

static void no_bytes_become_a_control_character(void **state) {
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char bytes[12] = "";
        for (size_t i = 0; i + 1 < sizeof bytes; i++)
            bytes[i] = (char)(unit_random(&seed) % 4 ? unit_random(&seed) % 255 + 1 : 0xc2);
        AUTO_FREE char *safe = print_safe_line(bytes);
        json_auto_t *valid = json_string(safe);
        assert_non_null(valid);
        for (const unsigned char *at = (unsigned char *)safe; *at; at++)
            assert_false(*at < ' ' || *at == 0x7f || (*at == 0xc2 && at[1] < 0xa0));
    }
}

static void only_long_fractions_are_rounded(void **state) {
    const char *cases[][2] = {{"0.123456789012", "0.123457"},
                              {"0.10", "0.10"},
                              {"123456789012", "123456789012"},
                              {"resnet.50.large", "resnet.50.large"},
                              {NULL, "-"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *shown = summary_value(cases[i][0]);
        assert_string_equal(shown, cases[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_are_read_in_every_usual_form),
        cmocka_unit_test(durations_are_read_as_kubectl_writes_them),
        cmocka_unit_test(no_bytes_become_a_control_character),
        cmocka_unit_test(only_long_fractions_are_rounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
