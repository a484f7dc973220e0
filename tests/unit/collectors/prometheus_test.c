#include "base/file.h"
#include "tests/unit/collectors/rig.h"

#define PROMETHEUS "{'collector': {'kind': 'PrometheusMetric'}}"

static void a_sample_counts_when_it_changes(void **state) {
    Rig *rig = *state;
    AUTO_CLOSE int endpoint = endpoint_open(rig);
    rig_follow(rig, PROMETHEUS);
    free(endpoint_answer(endpoint, "# HELP loss 9\nloss_total 8\nloss 0.5\naccuracy{note=\"a} \\\" 7\"} +Inf\n"));
    rig_await(rig, 2);
    free(endpoint_answer(endpoint, "loss 0.5\n"));
    free(endpoint_answer(endpoint, "loss 2.5e-1 1700000000250\r\n"));
    rig_await(rig, 3);
    assert_int_equal(rig->last_time, 1700000000250000);
    assert_string_equal(rig_finish(rig), "loss=0.5 accuracy=Inf loss=0.25 ");
}

static void a_gauge_counts_only_once_it_has_been_set(void **state) {
    Rig *rig = *state;
    AUTO_CLOSE int endpoint = endpoint_open(rig);
    rig_follow(rig, PROMETHEUS);
    free(endpoint_answer(endpoint, "loss 0.0\naccuracy NaN\n"));
    free(endpoint_answer(endpoint, "loss 0.5\naccuracy 0\n"));
    rig_await(rig, 2);
    free(endpoint_answer(endpoint, "loss 0.0\naccuracy 0\n"));
    rig_await(rig, 3);
    assert_string_equal(rig_finish(rig), "loss=0.5 accuracy=0 loss=0 ");
}

static void a_gauge_that_stays_zero_is_named(void **state) {
    Rig *rig = *state;
    AUTO_CLOSE int endpoint = endpoint_open(rig);
    rig_follow(rig, PROMETHEUS);
    free(endpoint_answer(endpoint, "loss 0\naccuracy 0 1700000000250\n"));
    rig_await(rig, 1);
    assert_string_equal(rig_finish(rig), "accuracy=0 ");
    assert_contains(rig->problem, "loss stayed 0");
}

static void labels_choose_among_series(void **state) {
    Rig *rig = *state;
    rig->names = (const char *[]){"loss{split=\"val\"}", "loss", NULL};
    AUTO_CLOSE int endpoint = endpoint_open(rig);
    rig_follow(rig, PROMETHEUS);
    free(endpoint_answer(endpoint, "loss{split=\"train\"} 1\nloss{split=\"val\"} 2\n"));
    rig_await(rig, 1);
    assert_string_equal(rig_finish(rig), "loss{split=\"val\"}=2 ");
    assert_contains(rig->problem, "several series");
}

static void the_path_and_headers_are_sent_without_a_proxy(void **state) {
    Rig *rig = *state;
    AUTO_CLOSE int endpoint = endpoint_open(rig);
    rig_follow(rig, "{'collector': {'kind': 'PrometheusMetric'}, 'source': {'httpGet': {'path': '/m', 'httpHeaders': "
                    "[{'name': 'X-Key', 'value': 'v'}]}}}");
    AUTO_FREE char *request = endpoint_answer(endpoint, "");
    assert_contains(request, "GET /m HTTP/1.1");
    assert_contains(request, "X-Key: v\r\n");
}

int main(void) {
    // Any use of this proxy would fail the scrape.
    setenv("http_proxy", "unknown-scheme://127.0.0.1", 1);
    unsetenv("no_proxy");
    unsetenv("NO_PROXY");
    const struct CMUnitTest tests[] = {
        rig_test(a_sample_counts_when_it_changes),
        rig_test(a_gauge_counts_only_once_it_has_been_set),
        rig_test(a_gauge_that_stays_zero_is_named),
        rig_test(labels_choose_among_series),
        rig_test(the_path_and_headers_are_sent_without_a_proxy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
