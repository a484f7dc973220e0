#include "server/runners/gpus.h"

#include "tests/unit/unit.h"

static void a_gpu_that_an_earlier_version_granted_by_index_is_held(void **state) {
    Gpus gpus = {json_pack("[{ss ss} {ss ss}]", "id", "GPU-a", "index", "0", "id", "GPU-b", "index", "1")};
    json_auto_t *earlier = json_pack("{s{si}}", "shares", "0", 1000);
    Plan plan = {.replicas = {&(PlanReplica){.name = "pod", .resources.gpus = 1}, 1}};
    gpus_hold(&gpus, earlier, 1);
    json_auto_t *grant = gpus_fit(&gpus, &plan, false);
    assert_string_equal(doc_text(grant, "devices.pod"), "GPU-b");
    gpus_hold(&gpus, grant, 1);
    assert_null(gpus_fit(&gpus, &plan, false));
    gpus_free(&gpus);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_gpu_that_an_earlier_version_granted_by_index_is_held)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
