#include "server/api/patch.h"

#include "base/memory.h"
#include "tests/unit/unit.h"

typedef json_t *Patcher(const json_t *target, const json_t *patch);

static Error last_error;

static json_t *operations(const json_t *target, const json_t *patch) {
    return patch_operations(target, patch, DOC_DEFAULT_LIMITS, &last_error);
}

static void check(Patcher *patcher, const char *target_text, const char *patch_text, const char *expected_text) {
    json_auto_t *target = unit_json(target_text), *patch = unit_json(patch_text), *expected = unit_json(expected_text);
    json_auto_t *result = patcher(target, patch), *fresh = unit_json(target_text);
    if (!json_equal(result, expected))
        fail_msg("%s gave %s", patch_text, doc_to_json(result));
    assert_true(json_equal(target, fresh));
}

static void test_merge(void **state) {
    check(patch_merge, "{'a': {'b': 1, 'c': 2}, 'l': [1, 2]}", "{'a': {'b': null, 'd': 3}, 'l': [3]}",
          "{'a': {'c': 2, 'd': 3}, 'l': [3]}");
    check(patch_merge, "{'a': 1}", "{'a': {'b': {'c': null}}, 'z': null}", "{'a': {'b': {}}}");
    check(patch_merge, "{'a': 1}", "{'$patch': 'replace'}", "{'a': 1, '$patch': 'replace'}");
}

static void test_strategic_directives(void **state) {
    const char *target = "{'d': {'a': 1, 'b': 2}}";
    check(patch_strategic, target, "{'d': {'$patch': 'replace', 'c': 3}}", "{'d': {'c': 3}}");
    check(patch_strategic, target, "{'d': {'$patch': 'delete'}}", "{}");
    check(patch_strategic, target, "{'d': {'$retainKeys': ['b', 'c', 4], 'c': 3}}", "{'d': {'b': 2, 'c': 3}}");
    check(patch_strategic, target, "{'$setElementOrder/l': [1]}", target);
}

static void test_each_operation(void **state) {
    const char *target = "{'a/b': 1, '~': 2, 'l': [1, 2]}";
    check(operations, target, "[{'op': 'remove', 'path': '/a~1b'}, {'op': 'remove', 'path': '/~0'}]", "{'l': [1, 2]}");
    check(operations, "{'l': [1, 2]}",
          "[{'op': 'add', 'path': '/l/-', 'value': 3}, {'op': 'add', 'path': '/l/0', 'value': 0}]",
          "{'l': [0, 1, 2, 3]}");
    check(operations, "{'l': [1, 2, 3]}", "[{'op': 'move', 'from': '/l/0', 'path': '/l/2'}]", "{'l': [2, 3, 1]}");
    check(operations, "{'a': {}}",
          "[{'op': 'copy', 'from': '/a', 'path': '/b'}, {'op': 'add', 'path': '/b/c', 'value': null}]",
          "{'a': {}, 'b': {'c': null}}");
    check(operations, target,
          "[{'op': 'test', 'path': '/l/1', 'value': 2.0}, {'op': 'replace', 'path': '', 'value': {}}]", "{}");
}

static void test_failed_operations_name_the_cause(void **state) {
    static const char *const cases[][2] = {
        {"{}", "is a list"},
        {"[{'op': 'jump', 'path': ''}]", "must be add"},
        {"[{'op': 'add', 'path': '/b'}]", "needs \"value\""},
        {"[{'op': 'add', 'path': 'b', 'value': 1}]", "no such place"},
        {"[{'op': 'add', 'path': '/x/y', 'value': 1}]", "no such place"},
        {"[{'op': 'add', 'path': '/l/2', 'value': 1}]", "no such place"},
        {"[{'op': 'replace', 'path': '/b', 'value': 1}]", "no such place"},
        {"[{'op': 'remove', 'path': '/l/00'}]", "no such place"},
        {"[{'op': 'remove', 'path': '/l/0'}, {'op': 'test', 'path': '/l/0', 'value': 1}]", "operation 2"},
        {"[{'op': 'move', 'from': '/l', 'path': '/l/0'}]", "into itself"},
        {"[{'op': 'copy', 'from': '/b', 'path': '/c'}]", "nothing at"},
    };
    json_auto_t *target = unit_json("{'l': [1]}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *patch = unit_json(cases[i][0]);
        assert_null(operations(target, patch));
        assert_contains(last_error.message, cases[i][1]);
    }
}

static void test_copies_cannot_grow_past_the_limits(void **state) {
    static const char *const growths[] = {"{'op': 'copy', 'from': '/l', 'path': '/l/-'}",
                                          "{'op': 'copy', 'from': '/m', 'path': '/m/m'}"};
    json_auto_t *target = unit_json("{'l': [1], 'm': {}}");
    for (size_t i = 0; i < COUNT_OF(growths); i++) {
        json_auto_t *patch = json_array();
        for (int step = 0; step < 200; step++)
            json_array_append_new(patch, unit_json(growths[i]));
        assert_null(patch_operations(target, patch, (DocLimits){1 << 20, 64, 10000}, &last_error));
        assert_int_equal(last_error.code, ERROR_TOO_LARGE);
    }
}

static json_t *random_document(uint64_t *random, int depth) {
    json_t *object = json_object();
    for (char key[] = "a"; *key < 'd'; ++*key) {
        uint64_t choice = unit_random(random) % (depth ? 5 : 3);
        if (choice)
            json_object_set_new(object, key,
                                choice == 1   ? json_null()
                                : choice == 2 ? json_integer(unit_random(random) % 3)
                                              : random_document(random, depth - 1));
    }
    return object;
}

// An edit that meets a conflict is applied again.
static void test_merging_twice_is_merging_once(void **state) {
    uint64_t random = 1;
    for (int round = 0; round < 2000; round++) {
        json_auto_t *target = random_document(&random, 3), *patch = random_document(&random, 3);
        json_auto_t *once = patch_merge(target, patch), *twice = patch_merge(once, patch);
        assert_true(json_equal(once, twice));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_merge),
        cmocka_unit_test(test_strategic_directives),
        cmocka_unit_test(test_each_operation),
        cmocka_unit_test(test_failed_operations_name_the_cause),
        cmocka_unit_test(test_copies_cannot_grow_past_the_limits),
        cmocka_unit_test(test_merging_twice_is_merging_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
