// What auto proposes when no Gaussian process can be fitted. No data is known to cause that, so LAPACK is made to fail.
#include <dlfcn.h>

#include "tests/unit/algorithms/study.h"

typedef int Factorise(char *triangle, int *count, double *matrix, int *stride, int *failure);

static bool failing;

Factorise dpotrf_;

int dpotrf_(char *triangle, int *count, double *matrix, int *stride, int *failure) {
    if (!failing)
        return ((Factorise *)dlsym(RTLD_NEXT, "dpotrf_"))(triangle, count, matrix, stride, failure);
    *failure = 1;
    return 0;
}

static bool bowl(const double *point, double *results) {
    results[0] = pow(point[0] - 13, 2) + pow(point[1] - 17, 2);
    return true;
}

static void a_point_is_drawn_even_after_a_vain_look_for_neighbours(void **state) {
    Study *study = study_new("auto", 1);
    for (int j = 0; j < 2; j++)
        study_range(study, PARAMETER_INT, 10, 20, 1);
    study_start(study, NULL);
    study_run(study, bowl, 60, 1);
    failing = true;
    assert_int_equal(study_run(study, bowl, 30, 1), 30);
    assert_int_equal(study->fallbacks, 30);
    assert_distinct_points(study);
    study_free(study);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_point_is_drawn_even_after_a_vain_look_for_neighbours)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
