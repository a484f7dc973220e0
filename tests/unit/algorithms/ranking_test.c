#include "tests/unit/unit.h"

#include "algorithms/ranking.h"

static void agrees_with_a_sorted_array(void **state) {
    enum { CHANGES = 600 };
    Ranking ranking = {0};
    Ranked sorted[CHANGES];
    size_t count = 0;
    uint64_t random = 1;
    for (int64_t id = 0; id < CHANGES; id++) {
        if (count && unit_random(&random) % 3 == 0) {
            size_t gone = unit_random(&random) % count;
            ranking_remove(&ranking, sorted[gone]);
            sorted[gone] = sorted[--count];
        } else {
            sorted[count] = (Ranked){unit_random(&random) % 20, id};
            ranking_add(&ranking, sorted[count++]);
        }
        qsort(sorted, count, sizeof *sorted, ranked_compare);
        assert_int_equal(ranking_count(&ranking), count);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(ranking_at(&ranking, i).id, sorted[i].id);
    }
    ranking_free(&ranking);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_a_sorted_array)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
