#include "tests/unit/trialgen/support.h"

static Plan *launch(const char *changes, const char *config) {
    json_auto_t *job = example_with("TrainJob", changes), *document = unit_json(config);
    AUTO_PLAN Plan *plan = lowered(job, document);
    return bound(plan);
}

static void each_framework_gets_its_variables(void **state) {
    static const char *const expected[][3] = {{"torch-distributed", "PET_NNODES", "2"},
                                              {"torch-distributed", "PET_NODE_RANK", "1"},
                                              {"torch-distributed", "PET_MASTER_ADDR", "host0"},
                                              {"torch-distributed", "PET_MASTER_PORT", "7000"},
                                              {"jax-distributed", "JAX_COORDINATOR_ADDRESS", "host0:7000"},
                                              {"jax-distributed", "JAX_PROCESS_ID", "1"},
                                              {"xgboost-distributed", "DMLC_NUM_WORKER", "2"},
                                              {"xgboost-distributed", "DMLC_TASK_ID", "1"}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        AUTO_FREE char *changes = text_format("{'spec': {'runtimeRef': {'name': '%s'}}}", expected[i][0]);
        AUTO_PLAN Plan *plan = launch(changes, "{}");
        assert_string_equal(variable_of(plan, 1, expected[i][1]), expected[i][2]);
        assert_true(plan->replicas.items[0].decides && plan->replicas.items[1].decides);
    }
}

static void processes_follow_the_resources(void **state) {
    static const char *const expected[][3] = {{"'auto'", "'cpu': '500m'", "1"},
                                              {"'auto'", "'cpu': 3", "3"},
                                              {"'auto'", "'cpu': 8, 'nvidia.com/gpu': 2", "2"},
                                              {"'cpu'", "'cpu': 8, 'nvidia.com/gpu': 2", "8"},
                                              {"5", "'nvidia.com/gpu': 2", "5"}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        AUTO_FREE char *changes =
            text_format("{'spec': {'trainer': {'numProcPerNode': %s, 'resourcesPerNode': {'limits': {%s}}}}}",
                        expected[i][0], expected[i][1]);
        AUTO_PLAN Plan *plan = launch(changes, "{}");
        assert_string_equal(variable_of(plan, 0, "PET_NPROC_PER_NODE"), expected[i][2]);
    }
}

static void a_runtime_comes_from_the_configuration_or_needs_a_cluster(void **state) {
    const char *changes = "{'spec': {'runtimeRef': {'name': 'ours'}}}";
    AUTO_PLAN Plan *known = launch(changes, "{'trainer': {'runtimes': {'ours': {'framework': 'jax'}}}}");
    assert_string_equal(variable_of(known, 0, "JAX_NUM_PROCESSES"), "2");
    assert_int_equal(known->gaps.errors, 0);
    AUTO_PLAN Plan *unknown = launch(changes, "{}");
    assert_fault(&unknown->gaps, false, "spec.runtimeRef.name", "trainer.runtimes");
}

static void a_cluster_may_have_pods_that_the_plan_lacks(void **state) {
    json_auto_t *template = unit_json("{'primaryPodLabels': {'role': 'launcher'}, 'primaryContainerName': 'mpi'}");
    json_object_set_new(template, "trialSpec", example_with("TrainJob", "{'spec': {'trainer': {'numNodes': 2000}}}"));
    RenderCheck check = {{"trial", "team", NULL, NULL, DOC_DEFAULT_LIMITS}};
    AUTO_FAULTS Faults faults = {0};
    json_auto_t *job = render_admit(template, &check, &faults);
    assert_non_null(job);
    assert_string_equal(doc_text(template, "primaryContainerName"), "mpi");
    check.needs_plan = true;
    assert_null(render_admit(template, &check, &faults));
    assert_fault(&faults, false, "trialSpec", "primaryPodLabels");
}

static void faults_name_the_fields_as_written(void **state) {
    assert_refused("TrainJob", "{'spec': {'trainer': {'resourcesPerNode': {'limits': {'cpu': 'many'}}}}}",
                   "spec.trainer.resourcesPerNode.limits.cpu", "quantity");
    assert_refused("TrainJob", "{'spec': {'trainer': {'env': [{'name': 'A=B'}]}}}", "spec.trainer.env[0].name", "=");
    assert_refused("TrainJob", "{'spec': {'trainer': {'numProcPerNode': 0}}}", "spec.trainer.numProcPerNode", "auto");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_framework_gets_its_variables),
        cmocka_unit_test(processes_follow_the_resources),
        cmocka_unit_test(a_runtime_comes_from_the_configuration_or_needs_a_cluster),
        cmocka_unit_test(a_cluster_may_have_pods_that_the_plan_lacks),
        cmocka_unit_test(faults_name_the_fields_as_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
