#include "server/collectors/collection.h"
#include "tests/unit/unit.h"

static void defaults_are_filled_in(void **state) {
    const char *cases[][2] = {
        {"{}", "{'collector': {'kind': 'StdOut'}}"},
        {"{'collector': {'kind': 'File'}}",
         "{'collector': {'kind': 'File'}, 'source': {'fileSystemPath': {'path': '/var/log/katib/metrics.log', 'kind': "
         "'File', 'format': 'TEXT'}}}"},
        {"{'collector': {'kind': 'PrometheusMetric'}, 'source': {'httpGet': {'port': '90'}}}",
         "{'collector': {'kind': 'PrometheusMetric'}, 'source': {'httpGet': {'port': 90, 'path': '/metrics'}}}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *spec = unit_json(cases[i][0]), *expected = unit_json(cases[i][1]);
        AUTO_FAULTS Faults faults = {0};
        collector_admit(spec, &faults);
        assert_int_equal(faults.list.count, 0);
        assert_true(json_equal(spec, expected));
    }
}

static void faults_name_their_field(void **state) {
    const char *cases[][3] = {
        {"Stdout", "{}", "collector.kind"},
        {"Custom", "{}", "collector.customCollector"},
        {"StdOut", "{'filter': {'metricsFormat': ['(a)(b)', '(a)(b']}}", "source.filter.metricsFormat[1]"},
        {"File", "{'filter': {'metricsFormat': ['(a)=b']}}", "source.filter.metricsFormat[0]"},
        {"File", "{'fileSystemPath': {'kind': 'Directory'}}", "source.fileSystemPath.kind"},
        {"File", "{'fileSystemPath': {'format': 'XML'}}", "source.fileSystemPath.format"},
        {"File", "{'fileSystemPath': {'format': 'CSV'}, 'filter': {'style': 'colon'}}", "source.filter"},
        {"StdOut", "{'filter': {'style': 'colon', 'metricsFormat': ['(a)(b)']}}", "source.filter.style"},
        {"File", "{'fileSystemPath': {'format': 'JSON'}, 'filter': {'metricsFormat': ['(a)(b)']}}", "source.filter"},
        {"TensorFlowEvent", "{'fileSystemPath': {'format': 'TEXT'}}", "source.fileSystemPath.format"},
        {"PrometheusMetric", "{'httpGet': {'port': 0}}", "source.httpGet.port"},
        {"PrometheusMetric", "{'httpGet': {'path': 'metrics'}}", "source.httpGet.path"},
        {"PrometheusMetric", "{'httpGet': {'httpHeaders': [{'name': 'a', 'value': 'b\\nc: d'}]}}",
         "source.httpGet.httpHeaders[0]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *spec = json_pack("{s{ss} so}", "collector", "kind", cases[i][0], "source", unit_json(cases[i][1]));
        AUTO_FAULTS Faults faults = {0};
        collector_admit(spec, &faults);
        assert_int_equal(faults.errors, 1);
        assert_string_equal(faults.list.items[0].field, cases[i][2]);
    }
}

static void a_source_that_the_collector_does_not_use_is_named(void **state) {
    json_auto_t *spec = unit_json("{'source': {'fileSystemPath': {'path': '/a'}, 'httpGet': {}}}");
    AUTO_FAULTS Faults faults = {0};
    collector_admit(spec, &faults);
    assert_true(!faults.errors && faults.warnings == 1);
    assert_string_equal(faults.list.items[0].field, "source.fileSystemPath");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(defaults_are_filled_in),
                                       cmocka_unit_test(faults_name_their_field),
                                       cmocka_unit_test(a_source_that_the_collector_does_not_use_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
