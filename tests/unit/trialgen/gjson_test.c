#include "trialgen/gjson.h"

#include <stdio.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "tests/unit/unit.h"
#include "trialgen/conditions.h"

static const char JOB[] = "{'a.b': 1, 'status': {'phase': 'Failed', 'conditions': ["
                          "{'type': 'Running', 'status': 'False', 'n': 1, 'tags': ['x']},"
                          "{'type': 'Failed', 'status': 'True', 'n': 2.5, 'reason': 'Why', 'message': 'Because'}]}}";

static void paths_yield_what_gjson_documents(void **state) {
    static const char *const cases[][2] = {
        {"a\\.b", "1"},
        {"status.conditions.#", "2"},
        {"status.conditions.1.type", "'Failed'"},
        {"status.cond*.#.n", "[1, 2.5]"},
        {"status.conditions.#(n>1).type", "'Failed'"},
        {"status.conditions.#(n<=2.5)#.type|0", "'Running'"},
        {"status.conditions.#(type%\"R*g\")#|#", "1"},
        {"status.conditions.#(tags.#(==\"x\"))#.n", "[1]"},
        {"status.conditions.#(type==\"Gone\")#", "[]"},
        {"status.{phase,\"count\":conditions.#}", "{'phase': 'Failed', 'count': 2}"},
        {"status.[@this].#(phase==\"Failed\").phase", "'Failed'"},
    };
    json_auto_t *job = unit_json(JOB);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *wrapped = text_format("[%s]", cases[i][1]);
        json_auto_t *result = gjson_get(job, cases[i][0]), *expected = unit_json(wrapped);
        if (!json_equal(result, json_array_get(expected, 0)))
            fail_msg("%s", cases[i][0]);
    }
    assert_null(gjson_get(job, "status.missing"));
}

static void other_syntax_is_refused_not_silently_false(void **state) {
    static const char *const paths[] = {"",
                                        "a.",
                                        "a..b",
                                        "..0",
                                        "a.@reverse",
                                        "@this:x",
                                        "!true",
                                        "a.#[b==1]",
                                        "a.#(b==1",
                                        "a.#()",
                                        "a.#(b==1&&c==2)",
                                        "a.#(b=='x')",
                                        "a.#(b==\"x)",
                                        "a.#(b==~null)",
                                        "a.#(b==1)x",
                                        "[a",
                                        "{a,}",
                                        "status.phase == \"Done\"",
                                        "a.#.[b|c]"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        Error error;
        if (gjson_check(paths[i], &error))
            fail_msg("accepted %s", paths[i]);
        assert_contains(error.message, "at character");
    }
}

static void only_objects_and_filled_arrays_hold(void **state) {
    json_auto_t *job = unit_json(JOB);
    AUTO_FREE char *failed = condition_for_type("Failed"), *running = condition_for_type("Running"), *reason = NULL,
                   *message = NULL;
    assert_true(condition_holds(failed, job, &reason, &message));
    assert_string_equal(reason, "Why");
    assert_string_equal(message, "Because");
    assert_true(condition_holds("status", job, NULL, NULL));
    assert_false(condition_holds(running, job, NULL, NULL));
    assert_false(condition_holds("status.phase", job, NULL, NULL));
}

static void a_path_that_doubles_its_work_at_each_step_ends(void **state) {
    AUTO_BUFFER Buffer path = {0};
    for (int i = 0; i < 120; i++)
        buffer_add(&path, i < 60 ? "[@this,@this]|" : "#.");
    buffer_add(&path, "a");
    json_auto_t *job = unit_json(JOB);
    assert_null(gjson_get(job, path.data));
}

static void any_text_is_evaluated_or_refused(void **state) {
    static const char *const pieces[] = {"status", "conditions", ".",  ".",  "|",  "#", "#(", ")", "[",     "]",
                                         "{",      "}",          "\"", "\\", "==", "*", ",",  ":", "@this", "0"};
    json_auto_t *job = unit_json(JOB);
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        AUTO_BUFFER Buffer path = {0};
        for (uint64_t count = 1 + unit_random(&seed) % 8; count > 0; count--)
            buffer_add(&path, pieces[unit_random(&seed) % COUNT_OF(pieces)]);
        Error error;
        json_auto_t *result = gjson_get(job, path.data);
        assert_true(!result || gjson_check(path.data, &error));
    }
}

// Reads the cases that tests/gjson prints.
static void results_equal_those_of_the_real_library(void **state) {
    size_t cases = 0, refused = 0, found = 0, different = 0;
    for (json_t *line; (line = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL)); json_decref(line), cases++) {
        Error error;
        if (!gjson_check(doc_text(line, "path"), &error)) {
            assert_contains(error.message, "a pipe cannot stand inside brackets");
            refused++;
            continue;
        }
        json_auto_t *ours = gjson_get(doc_get(line, "document"), doc_text(line, "path"));
        found += ours != NULL;
        if ((ours || doc_get(line, "result")) && !json_equal(ours, doc_get(line, "result")) && ++different <= 20) {
            json_object_set(line, "ours", ours);
            AUTO_FREE char *text = doc_to_json(line);
            puts(text);
        }
    }
    printf("%zu cases: %zu refused, %zu with a result, %zu different\n", cases, refused, found, different);
    assert_int_equal(different, 0);
    assert_true(found > cases / 5);
}

int main(int count, char **arguments) {
    const struct CMUnitTest comparison[] = {cmocka_unit_test(results_equal_those_of_the_real_library)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_yield_what_gjson_documents),
        cmocka_unit_test(other_syntax_is_refused_not_silently_false),
        cmocka_unit_test(only_objects_and_filled_arrays_hold),
        cmocka_unit_test(a_path_that_doubles_its_work_at_each_step_ends),
        cmocka_unit_test(any_text_is_evaluated_or_refused),
    };
    if (count > 1 && text_equal(arguments[1], "--compare"))
        return cmocka_run_group_tests(comparison, NULL, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
