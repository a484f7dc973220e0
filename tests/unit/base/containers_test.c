// Buffers, maps and lists of faults.
#include "base/buffer.h"
#include "base/faults.h"
#include "base/map.h"
#include "tests/unit/unit.h"

static void a_buffer_drops_everything_after_passing_its_limit(void **state) {
    AUTO_BUFFER Buffer buffer = {.limit = 5};
    buffer_add(&buffer, "abc");
    buffer_format(&buffer, "%d", 123);
    buffer_add_char(&buffer, 'd');
    assert_true(buffer.overflowed);
    assert_string_equal(buffer_text(&buffer), "abc");
    buffer_truncate(&buffer, 1);
    buffer_add(&buffer, "1234");
    assert_false(buffer.overflowed);
    assert_string_equal(buffer_text(&buffer), "a1234");
}

static void a_map_agrees_with_an_array_and_keeps_its_order(void **state) {
    enum { KEYS = 300 };
    int added_at[KEYS] = {0};
    Map map = {0};
    uint64_t seed = 1;
    for (int turn = 1; turn < 20000; turn++) {
        int64_t key = (int64_t)(unit_random(&seed) % KEYS);
        int *expected = added_at[key] ? &added_at[key] : NULL;
        if (unit_random(&seed) % 3 == 0) {
            assert_ptr_equal(map_remove(&map, ID_KEY(key)), expected);
            added_at[key] = 0;
        } else {
            assert_ptr_equal(map_get(&map, ID_KEY(key)), expected);
            map_put(&map, ID_KEY(key), &added_at[key]);
            added_at[key] = expected ? *expected : turn;
        }
    }
    int previous = 0;
    map_each (entry, &map) {
        assert_true(*(int *)entry->value > previous);
        previous = *(int *)entry->value;
        map_remove(&map, entry->key, entry->length);
    }
    assert_true(previous > 0 && map.count == 0);
    map_free(&map);
}

static void faults_are_listed_once_and_up_to_a_limit(void **state) {
    AUTO_FAULTS Faults part = {0}, whole = {0};
    Error error;
    faults_warning(&part, "", "odd");
    assert_true(faults_pass(&part, &error));
    faults_error(&part, "[1].b", "bad");
    faults_error(&part, "[1].b", "bad");
    faults_merge(&whole, "a", &part);
    assert_int_equal(whole.errors, 1);
    assert_false(faults_pass(&whole, &error));
    assert_string_equal(error.field, "a[1].b");
    for (int i = 0; i < 2 * FAULTS_KEPT; i++)
        faults_error(&whole, "c", "%d", i);
    assert_int_equal(whole.errors, 2 * FAULTS_KEPT + 1);
    assert_int_equal(whole.list.count, FAULTS_KEPT + 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_drops_everything_after_passing_its_limit),
        cmocka_unit_test(a_map_agrees_with_an_array_and_keeps_its_order),
        cmocka_unit_test(faults_are_listed_once_and_up_to_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
