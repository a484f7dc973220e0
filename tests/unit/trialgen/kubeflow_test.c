#include "tests/unit/trialgen/support.h"

#define TEMPLATE "'template': {'spec': {'containers': [{'name': 'main', 'command': ['a']}]}}"

static Plan *launch(const char *name, const char *changes) {
    json_auto_t *job = example_with(name, changes);
    AUTO_PLAN Plan *plan = lowered(job, NULL);
    return bound(plan);
}

// `expected` has a 1 for each replica that decides success, and a 0 for each other.
static void assert_deciders(const Plan *plan, const char *expected) {
    AUTO_BUFFER Buffer actual = {0};
    array_each (replica, &plan->replicas)
        buffer_add_char(&actual, replica->decides ? '1' : '0');
    assert_string_equal(actual.data, expected);
}

static void pytorch_ranks_follow_the_master(void **state) {
    AUTO_PLAN Plan *plan = launch("PyTorchJob", "{'spec': {'nprocPerNode': '2', 'pytorchReplicaSpecs': {'Worker': "
                                                "{'replicas': 2, 'restartPolicy': 'ExitCode'}}}}");
    static const char *const expected[][2] = {
        {"MASTER_ADDR", "host0"},   {"PET_MASTER_PORT", "7000"}, {"RANK", "2"},
        {"PET_NODE_RANK", "2"},     {"WORLD_SIZE", "6"},         {"PET_NNODES", "3"},
        {"PET_NPROC_PER_NODE", "2"}};
    for (size_t i = 0; i < COUNT_OF(expected); i++)
        assert_string_equal(variable_of(plan, 2, expected[i][0]), expected[i][1]);
    assert_deciders(plan, "100");
    assert_true(plan_retries(plan, 0, 1, 2) && plan_retries(plan, 1, 137, 0));
    assert_false(plan_retries(plan, 0, 1, 3) || plan_retries(plan, 1, 1, 0));
}

static void elastic_pytorch_meets_at_the_first_worker(void **state) {
    AUTO_PLAN Plan *plan = launch(
        "PyTorchJob",
        "{'spec': {'elasticPolicy': {'minReplicas': 1, 'maxReplicas': 2, 'rdzvConf': [{'key': 'a', 'value': 'b'}]}, "
        "'pytorchReplicaSpecs': {'Master': {'replicas': 0}, 'Worker': {'replicas': 2}}}}");
    assert_string_equal(variable_of(plan, 1, "PET_RDZV_ENDPOINT"), "host0:7000");
    assert_string_equal(variable_of(plan, 1, "PET_NNODES"), "1:2");
    assert_string_equal(variable_of(plan, 1, "PET_RDZV_CONF"), "a=b");
    assert_null(variable_of(plan, 1, "RANK"));
    assert_true(plan->any_decides);
}

static void tensorflow_success_follows_its_policy(void **state) {
    AUTO_PLAN Plan *first =
        launch("TFJob", "{'spec': {'enableDynamicWorker': true, 'tfReplicaSpecs': {'Worker': {'replicas': 2}}}}");
    assert_deciders(first, "100");
    assert_true(first->replicas.items[1].may_fail && !first->replicas.items[2].may_fail);
    assert_string_equal(variable_of(first, 2, "TF_CONFIG"),
                        "{\"cluster\":{\"worker\":[\"host0:7000\",\"host1:7001\"],\"ps\":[\"host2:7002\"]},"
                        "\"task\":{\"type\":\"ps\",\"index\":0},\"environment\":\"cloud\"}");
    AUTO_PLAN Plan *all =
        launch("TFJob", "{'spec': {'successPolicy': 'AllWorkers', 'tfReplicaSpecs': {'Worker': {'replicas': 2}}}}");
    assert_deciders(all, "110");
    AUTO_PLAN Plan *chief = launch("TFJob", "{'spec': {'tfReplicaSpecs': {'chief': {" TEMPLATE "}}}}");
    assert_string_equal(plan_primary(chief)->log, "chief-0");
    AUTO_PLAN Plan *alone = launch("TFJob", "{'spec': {'tfReplicaSpecs': {'PS': {'replicas': 0}}}}");
    assert_null(variable_of(alone, 0, "TF_CONFIG"));
}

static void mxnet_tuners_get_their_server_keys(void **state) {
    AUTO_PLAN Plan *plan = launch(
        "MXJob",
        "{'spec': {'jobMode': 'MXTune', 'mxReplicaSpecs': {'Scheduler': {'replicas': 0}, 'Server': {'replicas': 0}, "
        "'Worker': {'replicas': 0}, 'Tuner': {" TEMPLATE
        "}, 'TunerServer': {'template': {'metadata': {'annotations': {'tuner-server-key': '2080ti'}}, "
        "'spec': {'containers': [{'name': 'main', 'command': ['a']}]}}}}}}");
    assert_string_equal(
        variable_of(plan, 1, "MX_CONFIG"),
        "{\"cluster\":{\"tunerserver\":[{\"url\":\"host0\",\"port\":7000}],\"tuner\":[{\"url\":\"host1\",\"port\":7001}"
        "]},"
        "\"labels\":{\"tunerserver\":\"2080ti\",\"tuner\":\"\"},\"task\":{\"type\":\"tuner\",\"index\":0}}");
    assert_string_equal(variable_of(plan, 1, "DMLC_PS_ROOT_PORT"), "0");
    assert_deciders(plan, "01");
    assert_string_equal(plan_primary(plan)->log, "tuner-0");
}

static void the_mpi_hostfile_suits_the_implementation(void **state) {
    AUTO_PLAN Plan *open = launch("MPIJob", "{'metadata': {'name': 'trial'}, 'spec': {'slotsPerWorker': 2, "
                                            "'backoffLimit': 5, 'runPolicy': {'backoffLimit': 1}}}");
    assert_string_equal(open->files.items->content, "trial-worker-0 slots=2\ntrial-worker-1 slots=2\n");
    assert_string_equal(variable_of(open, 0, "OMPI_MCA_orte_default_hostfile"), "/files/hostfile");
    assert_string_equal(variable_of(open, 0, "OMPI_MCA_plm_rsh_agent"), "/agent");
    assert_true(plan_retries(open, 0, 1, 0) && !plan_retries(open, 0, 1, 1));
    AUTO_PLAN Plan *mpich =
        launch("MPIJob", "{'apiVersion': 'kubeflow.org/v1alpha2', 'spec': {'mpiDistribution': 'MPICH'}}");
    assert_string_equal(mpich->files.items->content, "worker-0:1\nworker-1:1\n");
    assert_string_equal(variable_of(mpich, 0, "HYDRA_LAUNCHER_EXEC"), "/agent");
    assert_null(variable_of(mpich, 0, "OMPI_MCA_plm_rsh_agent"));
}

static void faults_are_named(void **state) {
    assert_refused("PyTorchJob", "{'spec': {'elasticPolicy': {'minReplicas': 3, 'maxReplicas': 2}}}",
                   "spec.elasticPolicy.minReplicas", "above");
    static const char *const cases[][4] = {
        {"PyTorchJob", "{'spec': {'pytorchReplicaSpecs': {'Master': {'replicas': 2}}}}",
         "spec.pytorchReplicaSpecs.Master.replicas", "only one"},
        {"PyTorchJob", "{'spec': {'pytorchReplicaSpecs': {'Wroker': {}}}}", "spec.pytorchReplicaSpecs.Wroker",
         "did you mean \"Worker\""},
        {"PyTorchJob", "{'spec': {'nprocPerNode': 'many'}}", "spec.nprocPerNode", "auto"},
        {"TFJob", "{'spec': {'tfReplicaSpecs': {'Worker': {'replicas': 0}}}}", "spec.tfReplicaSpecs", "needs a Chief"},
        {"TFJob", "{'spec': {'runPolicy': {'activeDeadlineSeconds': 0}}}", "spec.runPolicy.activeDeadlineSeconds",
         "from 1"},
        {"XGBoostJob", "{'spec': {'xgbReplicaSpecs': {'Master': {'replicas': 0}}}}", "spec.xgbReplicaSpecs.Master",
         "required"},
        {"MXJob", "{'spec': {'jobMode': 'MXTune'}}", "spec.mxReplicaSpecs", "has a Tuner"},
        {"MPIJob", "{'spec': {'mainContainer': 'other'}}", "spec.mainContainer", "no container"},
        {"MPIJob", "{'spec': {'cleanPodPolicy': 'Some'}}", "spec.cleanPodPolicy", "None, Running, All"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1], cases[i][2], cases[i][3]);
}

static void what_a_plan_leaves_out_is_named(void **state) {
    AUTO_PLAN Plan *plan = launch(
        "TFJob",
        "{'spec': {'runPolicy': {'cleanPodPolicy': 'None', 'backoffLimit': 2, 'schedulingPolicy': {'queue': 'a'}}}}");
    assert_fault(&plan->gaps, true, "spec.runPolicy.cleanPodPolicy", "no process outlives");
    assert_fault(&plan->gaps, true, "spec.runPolicy.backoffLimit", "restartPolicy is Never");
    assert_fault(&plan->gaps, true, "spec.runPolicy.schedulingPolicy", "no effect");
    AUTO_FAULTS Faults faults = {0};
    json_auto_t *job =
        example_with("TFJob", "{'spec': {'successPolicy': 'AllWorkers', 'tfReplicaSpecs': {'Chief': {" TEMPLATE
                              "}, 'Worker': {'template': {'spec': {'restartPolicy': 'OnFailure'}}}}}}");
    AUTO_PLAN Plan *overruled = kind_lower(job, NULL, NULL, &faults);
    assert_fault(&faults, true, "spec.successPolicy", "Chief");
    assert_fault(&overruled->gaps, true, "spec.tfReplicaSpecs.Worker.template.spec.restartPolicy", "beside template");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pytorch_ranks_follow_the_master),
        cmocka_unit_test(elastic_pytorch_meets_at_the_first_worker),
        cmocka_unit_test(tensorflow_success_follows_its_policy),
        cmocka_unit_test(mxnet_tuners_get_their_server_keys),
        cmocka_unit_test(the_mpi_hostfile_suits_the_implementation),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(what_a_plan_leaves_out_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
