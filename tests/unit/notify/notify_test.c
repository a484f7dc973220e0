#include <string.h>

#include "base/text.h"
#include "server/notify/message.h"
#include "tests/unit/unit.h"

static void test_only_listed_hosts_pass(void **state) {
    json_auto_t *document = json_pack("{s{s[sss]}}", "notify", "hosts", "Hooks.example", "lab.example:443", "[::1]:81");
    const struct {
        const char *url;
        bool passes;
    } cases[] = {
        {"https://hooks.example/a", true},
        {"http://user:word@HOOKS.example:8080/a?b#c", true},
        {"https://lab.example/", true},
        {"http://[::1]:81/", true},
        {"http://lab.example/", false},
        {"https://hooks.example.other.example/", false},
        {"https://my-hooks.example/", false},
        {"https://hooks.example@other.example/", false},
        {"https://other.example#@hooks.example/", false},
        {"https://other.example/hooks.example", false},
        {"ftp://hooks.example/", false},
        {"hooks.example/a", false},
        {"https://hooks.example/a\r\nb", false},
        {"", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = {0};
        if (hook_check_host(&(Config){.document = document}, cases[i].url, &error) != cases[i].passes)
            fail_msg("%s", cases[i].url);
        assert_null(strstr(error.message, "example/"));
    }
}

static void test_ordinary_text_is_unchanged(void **state) {
    const char *text = "val_loss=1e-3 [0.5] (x|y): é";
    AUTO_BUFFER Buffer out = {0};
    notice_add_plain(&out, text, 100);
    assert_string_equal(out.data, text);
}

static void test_no_text_becomes_markup_or_is_cut_inside_a_character(void **state) {
    const char *const pieces[] = {"<!channel>", "@",     "here", "*",  "_", "`", "~", "[a]",
                                  "(b)",        "http:", "//",   "\n", "é", "&", " "};
    unsigned seed = 1;
    for (int round = 0; round < 2000; round++) {
        AUTO_BUFFER Buffer text = {0}, out = {0};
        for (int i = 0; i < 8; i++)
            buffer_add(&text, pieces[rand_r(&seed) % COUNT_OF(pieces)]);
        notice_add_plain(&out, text.data, 1 + rand_r(&seed) % 40);
        json_auto_t *valid = json_string(out.data);
        assert_non_null(valid);
        assert_null(strpbrk(out.data, "<>*`~\n"));
        for (const char *const *sign = (const char *const[]){"@h", "](", "://", " _", "_ ", "& ", NULL}; *sign; sign++)
            assert_null(strstr(out.data, *sign));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_listed_hosts_pass),
        cmocka_unit_test(test_ordinary_text_is_unchanged),
        cmocka_unit_test(test_no_text_becomes_markup_or_is_cut_inside_a_character),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
