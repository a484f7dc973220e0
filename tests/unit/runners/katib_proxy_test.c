#include "base/text.h"
#include "server/runners/katib_proxy.h"
#include "tests/unit/unit.h"

static void the_proxy_is_a_port_of_the_service_without_tls(void **state) {
    static const char *const cases[][3] = {
        {"http://127.0.0.1:8080", "{}", "127.0.0.1:8080"},
        {"http://[::1]", "{}", "[::1]:80"},
        {"http://127.0.0.1:8080", "{'grpcListen': ':6789'}", "127.0.0.1:8080"},
        {"https://example.org/tuning", "{'grpcListen': ':6789'}", "example.org:6789"},
        {"https://example.org/tuning", "{}", NULL}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *document = unit_json(cases[i][1]);
        json_auto_t *environment = json_pack("{ss ss}", "TRIMPOT_URL", cases[i][0], "TRIMPOT_TOKEN", "trial/a/b");
        katib_proxy_add(environment, &(Config){.public_url = "https://example.org/tuning", .document = document});
        AUTO_FREE char *expected = cases[i][2] ? text_format("http://trial:trial%%2Fa%%2Fb@%s", cases[i][2]) : NULL;
        assert_string_equal(doc_text(environment, KATIB_PROXY_VARIABLE) ?: "none", expected ?: "none");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_proxy_is_a_port_of_the_service_without_tls)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
