#include "tests/unit/unit.h"

#include "algorithms/pareto.h"

enum { ROWS = 60, MOST_OBJECTIVES = 4 };

static void a_front_lies_just_behind_its_last_dominator(void **state) {
    uint64_t random = 1;
    for (size_t round = 0; round < 200; round++) {
        size_t width = 1 + round % MOST_OBJECTIVES, count = round % ROWS, fronts[ROWS], order[ROWS];
        double losses[ROWS * MOST_OBJECTIVES];
        for (size_t i = 0; i < count * width; i++)
            losses[i] = unit_random(&random) % 6;
        pareto_fronts(losses, count, width, fronts);
        for (size_t row = 0; row < count; row++) {
            size_t expected = 0;
            for (size_t other = 0; other < count; other++)
                if (pareto_dominates(losses + other * width, losses + row * width, width) && fronts[other] >= expected)
                    expected = fronts[other] + 1;
            assert_int_equal(fronts[row], expected);
        }
        pareto_order(losses, count, width, order);
        uint64_t seen = 0;
        for (size_t i = 0; i < count; i++) {
            seen |= (uint64_t)1 << order[i];
            assert_true(i == 0 || fronts[order[i - 1]] <= fronts[order[i]]);
        }
        assert_int_equal(seen, ((uint64_t)1 << count) - 1);
    }
}

static void extremes_come_first_and_crowded_rows_last(void **state) {
    const double losses[] = {1, 9, 20, 20, 0, 10, 6, 4, 10, 0, 2, 8};
    const size_t expected[] = {2, 4, 3, 5, 0, 1};
    size_t order[6];
    pareto_order(losses, 6, 2, order);
    assert_memory_equal(order, expected, sizeof order);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_front_lies_just_behind_its_last_dominator),
        cmocka_unit_test(extremes_come_first_and_crowded_rows_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
