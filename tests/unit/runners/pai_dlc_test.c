// Pure functions only: nothing here makes a request.
#include "base/text.h"
#include "server/runners/pai_dlc/api.h"
#include "server/runners/pai_dlc/status.h"
#include "tests/unit/unit.h"

static void the_endpoint_follows_the_region_unless_it_is_given(void **state) {
    static const char *const cases[][3] = {
        {"{'region': 'cn-hangzhou'}", "cn-beijing", "https://pai-dlc.cn-hangzhou.aliyuncs.com"},
        {"{}", "ap-southeast-1\r", "https://pai-dlc.ap-southeast-1.aliyuncs.com"},
        {"{'endpoint': 'dlc.example.org'}", "", "https://dlc.example.org"},
        {"{'endpoint': 'http://127.0.0.1:9/'}", "", "http://127.0.0.1:9"},
        {"{}", "", NULL},
        {"{'region': 'example.org/'}", "", NULL},
        {"{'endpoint': 'http://dlc.example.org'}", "", NULL},
        {"{'endpoint': 'https://dlc.example.org/api'}", "", NULL}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *document = json_pack("{so}", "paiDlc", unit_json(cases[i][0]));
        setenv("ALIBABA_CLOUD_REGION_ID", cases[i][1], true);
        AUTO_FREE char *endpoint = dlc_endpoint(&(Config){.document = document}, &(Error){0});
        assert_string_equal(endpoint ?: "none", cases[i][2] ?: "none");
    }
}

static void errors_are_known_by_their_codes_before_their_statuses(void **state) {
    assert_int_equal(dlc_classify(400, "Throttling.Api", ""), DLC_BUSY);
    assert_int_equal(dlc_classify(403, "OperationDenied.NoStock", ""), DLC_BUSY);
    assert_int_equal(dlc_classify(400, "400", "Resource quota is not enough"), DLC_BUSY);
    assert_int_equal(dlc_classify(404, "InvalidAccessKeyId.NotFound", ""), DLC_DENIED);
    assert_int_equal(dlc_classify(404, "", ""), DLC_DENIED); // not the API's own reply, so no job is given up for it
    assert_int_equal(dlc_classify(400, "SignatureNonceUsed", ""), DLC_UNKNOWN);
    assert_int_equal(dlc_classify(503, "ServiceUnavailable", "insufficient resources"), DLC_UNKNOWN);
    assert_int_equal(dlc_classify(400, "InvalidParameter", "quota q-1 is not found"), DLC_REFUSED);
}

static void every_documented_status_has_its_phase(void **state) {
    static const char *const statuses[][6] = {
        [DLC_PREPARING] = {"Creating", "Queuing", "Bidding", "EnvPreparing", "SanityChecking"},
        [DLC_RUNNING] = {"Running", "Restarting", "Stopping"},
        [DLC_SUCCEEDED] = {"Succeeded", "SucceededReserving"},
        [DLC_FAILED] = {"Failed", "FailedReserving", "Stopped"}};
    for (DlcPhase phase = DLC_PREPARING; phase <= DLC_FAILED; phase++)
        for (const char *const *status = statuses[phase]; *status; status++) {
            json_auto_t *job =
                json_pack("{ss ss}", "Status", *status, "GmtRunningTime", phase ? "2026-01-12T14:36:21Z" : "");
            assert_int_equal(dlc_phase(job), phase);
        }
}

static void a_worker_is_primary_only_where_no_master_will_come(void **state) {
    json_auto_t *job = unit_json("{'JobSpecs': [{'Type': 'Master', 'PodCount': 1}], 'Pods': [{'Type': 'aimaster', "
                                 "'PodId': 'j-aimaster-0'}, {'Type': 'Worker', 'PodId': 'j-worker-10'}, "
                                 "{'Type': 'Worker', 'PodId': 'j-worker-0'}]}");
    assert_null(dlc_primary_pod(job));
    json_object_del(job, "JobSpecs");
    assert_string_equal(doc_text(dlc_primary_pod(job), "PodId"), "j-worker-0");
    json_array_append_new(doc_get(job, "Pods"), unit_json("{'Type': 'master', 'PodId': 'j-master-0'}"));
    assert_string_equal(doc_text(dlc_primary_pod(job), "PodId"), "j-master-0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_endpoint_follows_the_region_unless_it_is_given),
        cmocka_unit_test(errors_are_known_by_their_codes_before_their_statuses),
        cmocka_unit_test(every_documented_status_has_its_phase),
        cmocka_unit_test(a_worker_is_primary_only_where_no_master_will_come),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
