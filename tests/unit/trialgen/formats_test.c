// The kinds that are not Kubernetes objects: PAI-DLC and Racetrack.
#include <string.h>

#include "tests/unit/trialgen/support.h"

#define NODES(type, count)                                                                                             \
    "{'Type': '" type "', 'PodCount': " #count ", 'Image': 'a', 'EcsSpec': 'b', 'UseSpotInstance': false}"

static const char CONFIG[] = "{'paiDlc': {'codeSources': {'code': {'url': '/repo', 'branch': 'main'}}, "
                             "'dataSources': {'data': {'path': '/srv/my data', 'mountPath': '/mnt/data'}}}, "
                             "'racetrack': {'jobTypes': {'golang': {'command': ['go', 'run']}}}}";

static Plan *launch(const char *name, const char *changes) {
    json_auto_t *job = example_with(name, changes), *config = unit_json(CONFIG);
    AUTO_PLAN Plan *plan = lowered(job, config);
    render_name_objective(plan, "loss");
    return bound(plan);
}

static json_t *render(const char *job, const char *value, Error *error) {
    json_auto_t *template = json_pack("{s:o}", "trialSpec", unit_json(job));
    json_auto_t *assignments = json_pack("[{s:s, s:s}]", "name", "x", "value", value);
    return render_job(template, &(RenderInput){"trial", "team", assignments, NULL, DOC_DEFAULT_LIMITS}, error);
}

static void pai_dlc_sources_take_the_place_of_their_mounts(void **state) {
    AUTO_PLAN Plan *plan =
        launch("PAIDLCJob", "{'Properties': {'UserCommand': 'python /code/a.py /mnt/data/x $$', 'Priority': 7, "
                            "'JobMaxRunningTimeMinutes': 2, 'Envs': '{\\\"IN\\\": \\\"/mnt/data\\\", \\\"N\\\": 1}', "
                            "'ThirdpartyLibs': ['numpy==1.16.1'], "
                            "'ThirdpartyLibDir': '/code/deps', 'CodeSource': {'CodeSourceId': 'code', 'MountPath': "
                            "'/code', 'Commit': 'abc'}, "
                            "'DataSources': [{'DataSourceId': 'data'}]}}");
    assert_argv(&plan->steps.items[0].process, "sh|/files/checkout.sh|/step0|/repo|main|abc");
    assert_argv(&plan->steps.items[1].process,
                "sh|/files/environment.sh|/step1|--requirement|/step0/deps/requirements.txt|numpy==1.16.1");
    const PlanProcess *primary = plan_primary(plan);
    assert_string_equal(primary->argv.items[primary->argv.count - 1], "python '/step0'/a.py '/srv/my data'/x $$");
    assert_string_equal(variable_of(plan, 1, "IN"), "/srv/my data");
    assert_string_equal(variable_of(plan, 1, "N"), "1");
    assert_true(plan->priority == 7 && plan->running_seconds == 120 && plan->deadline_seconds < 0);
}

static void pai_dlc_success_policy_takes_effect(void **state) {
    for (int chief_only = 0; chief_only < 2; chief_only++) {
        AUTO_FREE char *changes =
            text_format("{'Properties': {'JobType': 'TFJob', 'SuccessPolicy': %s, 'JobSpecs': [" NODES(
                            "PS", 1) ", " NODES("Worker", 1) ", " NODES("Chief", 1) "]}}",
                        chief_only ? "'ChiefWorker'" : "null");
        AUTO_PLAN Plan *plan = launch("PAIDLCJob", changes);
        assert_string_equal(plan_primary(plan)->log, "chief-0");
        assert_true(plan->replicas.items[0].decides && !plan->replicas.items[2].decides);
        assert_int_equal(plan->replicas.items[1].decides, !chief_only);
    }
}

static void ros_references_resolve_from_parameters_and_defaults(void **state) {
    Error error;
    json_auto_t *job = render(
        "{'ROSTemplateFormatVersion': '2015-09-01', 'Parameters': {'x': {'Type': 'Number', 'Default': 1}, "
        "'Libs': {'Type': 'Json', 'Default': '[\\\"a\\\"]'}, 'Unset': {'Type': 'String'}}, 'Resources': {'Train': "
        "{'Type': 'ALIYUN::PAIDLC::Job', "
        "'Properties': {'Priority': {'Ref': 'x'}, 'ThirdpartyLibs': {'Ref': 'Libs'}, 'Options': {'Ref': 'Unset'}, "
        "'UserCommand': {'Fn::Sub': 'train ${x} ${!HOME}'}, 'DisplayName': {'Fn::Join': ['-', ['a', {'Ref': "
        "'x'}]]}}}}}",
        "3", &error);
    assert_json(job, "{'Type': 'ALIYUN::PAIDLC::Job', 'Properties': {'Priority': 3, 'ThirdpartyLibs': ['a'], "
                     "'UserCommand': 'train 3 ${HOME}', 'DisplayName': 'a-3'}}");
    assert_null(
        render("{'Resources': {'J': {'Type': 'ALIYUN::PAIDLC::Job', 'Properties': {'Priority': {'Ref': 'y'}}}}}", "3",
               &error));
    assert_string_equal(error.field, "Resources.J.Properties.Priority");
}

#define ROS_JOB(properties) "'Resources': {'J': {'Type': 'ALIYUN::PAIDLC::Job', 'Properties': {" properties "}}}"

static void a_value_in_fn_sub_is_not_searched_for_references(void **state) {
    static const char *const jobs[] = {"{" ROS_JOB("'UserCommand': {'Fn::Sub': '${trialParameters.x}'}") "}",
                                       "{" ROS_JOB("'UserCommand': {'Fn::Sub': ['${trialParameters.x}', {}]}") "}"};
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        json_auto_t *job = render(jobs[i], "${HOME} ${!a} ${", &(Error){0});
        assert_string_equal(doc_text(job, "Properties.UserCommand"), "${HOME} ${!a} ${");
    }
}

static void a_ros_template_is_checked(void **state) {
    static const char *const cases[][3] = {
        {"'ROSTemplateFormatVersion': '1999'", "ROSTemplateFormatVersion", "2015-09-01"},
        {"'Paramters': {}", "Paramters", "did you mean"},
        {"'Parameters': {'x': {'MaxValue': 9}}", "Parameters.x", "MaxValue"},
        {"'Parameters': {'x': {'MinValue': '11'}}", "Parameters.x", "MinValue"},
        {"'Parameters': {'x': {'MaxLength': 1}}", "Parameters.x", "MaxLength"},
    };
    Error error;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *template = text_format("{%s, " ROS_JOB("'Options': {'Ref': 'x'}") "}", cases[i][0]);
        assert_null(render(template, "10", &error));
        assert_string_equal(error.field, cases[i][1]);
        assert_non_null(strstr(error.message, cases[i][2]));
    }
    json_auto_t *job = render("{'Parameters': {'x': {'Type': 'CommaDelimitedList', 'MaxLength': 4}}, " ROS_JOB(
                                  "'ThirdpartyLibs': {'Ref': 'x'}") "}",
                              "a, é", &error);
    assert_json(doc_get(job, "Properties.ThirdpartyLibs"), "['a', 'é']");
}

static void a_value_cannot_change_the_structure_of_envs(void **state) {
    Error error;
    json_auto_t *job =
        render("{'Type': 'ALIYUN::PAIDLC::Job', 'Properties': {'Envs': '{\\\"A\\\": \\\"${trialParameters.x}\\\"}'}}",
               "\", \"B\": \"", &error);
    json_auto_t *template = kind_native(job, NULL);
    assert_string_equal(doc_text(template, "Resources.Job.Properties.Envs"), "{\"A\":\"\\\", \\\"B\\\": \\\"\"}");
    assert_json(doc_get(template, "Outputs.JobId.Value"), "{'Fn::GetAtt': ['Job', 'JobId']}");
}

static void pai_dlc_becomes_the_matching_kubernetes_kind(void **state) {
    static const char *const cases[][2] = {
        {"TFJob", "TFJob"}, {"XGBoostJob", "XGBoostJob"}, {"OneFlowJob", "PyTorchJob"}, {"ElasticBatch", "Job"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *changes = text_format(
            "{'Properties': {'JobType': '%s', 'JobMaxRunningTimeMinutes': 1, 'UserCommand': 'echo $$'}}", cases[i][0]);
        AUTO_FAULTS Faults faults = {0};
        json_auto_t *job = example_with("PAIDLCJob", changes),
                    *object = kind_to_kubernetes(job, "trial", "team", NULL, &faults);
        assert_string_equal(doc_text(object, "kind"), cases[i][1]);
        AUTO_PLAN Plan *plan = lowered(object, NULL), *launched = bound(plan);
        assert_true(plan->replicas.count == 2 && plan->running_seconds == 60);
        assert_argv(plan_primary(launched), "bash|-c|echo $$");
    }
}

static void racetrack_runs_the_entry_point_or_the_configured_command(void **state) {
    AUTO_PLAN Plan *python =
        launch("RacetrackJob", "{'git': {'directory': 'sub'}, 'resources': {'cpu_min': '10m', 'memory_max': '1Ki'}}");
    assert_argv(plan_primary(python), "python3|/files/perform.py|train||loss");
    assert_string_equal(plan_primary(python)->working_folder, "/step0/sub");
    assert_true(python->replicas.items->resources.cpu == 0.01 && python->replicas.items->resources.memory == 1024);
    AUTO_PLAN Plan *go = launch("RacetrackJob", "{'jobtype': 'golang:1.2.3'}"),
                   *other = launch("RacetrackJob", "{'jobtype': 'rust:latest'}");
    assert_argv(plan_primary(go), "go|run");
    assert_fault(&other->gaps, false, "jobtype", "rust:latest has no command");
}

static void an_exported_racetrack_manifest_can_be_tuned_again(void **state) {
    AUTO_PLAN Plan *plan = launch("RacetrackJob", "{'runtime_env': {'TRIMPOT_PARAMETERS': '{}'}}");
    assert_null(variable_of(plan, 0, "TRIMPOT_PARAMETERS"));
}

static void steps_that_differ_have_different_keys(void **state) {
    AUTO_PLAN Plan *a =
        launch("RacetrackJob", "{'jobtype_extra': {'requirements_path': 'r.txt'}, 'build_env': {'A': '1'}}");
    AUTO_PLAN Plan *b =
        launch("RacetrackJob", "{'jobtype_extra': {'requirements_path': 'r.txt'}, 'build_env': {'A': '2'}}");
    assert_string_equal(a->steps.items[0].key, b->steps.items[0].key);
    assert_string_not_equal(a->steps.items[1].key, b->steps.items[1].key);
}

static void every_constraint_is_checked(void **state) {
    static const char *const pai_dlc[][3] = {
        {"'Priority': 10", "Priority", "from 1 to 9"},
        {"'DisplayName': 'a b'", "DisplayName", "letters"},
        {"'JobType': 'tfjob'", "JobType", "must be one of"},
        {"'WorkspaceId': null", "WorkspaceId", "required"},
        {"'SuccessPolicy': 'Any'", "SuccessPolicy", "ChiefWorker"},
        {"'SuccessPolicy': 'ChiefWorker'", "SuccessPolicy", "TFJob"},
        {"'UserVpc': {'VpcId': 1}", "UserVpc.VpcId", "put 1 in quotes"},
        {"'Envs': 'A=1'", "Envs", "JSON object"},
        {"'JobSpecs': [" NODES("PS", 1) "]", "JobSpecs[0].Type", "Master, Worker"},
        {"'JobSpecs': [{'Type': 'Worker'}]", "JobSpecs[0].EcsSpec", "required"},
        {"'UserVpc': {'VpcId': 'a', 'SwitchId': 'b'}", "UserVpc.ExtendedCIDRs", "with SwitchId"},
        {"'DataSources': [{'MountPath': '/a'}]", "DataSources[0].DataSourceId", "required"},
        {"'UserComand': 'a'", "UserComand", "did you mean"},
    };
    for (size_t i = 0; i < COUNT_OF(pai_dlc); i++) {
        AUTO_FREE char *changes = text_format("{'Properties': {%s}}", pai_dlc[i][0]),
                       *field = text_format("Properties.%s", pai_dlc[i][1]);
        assert_refused("PAIDLCJob", changes, field, pai_dlc[i][2]);
    }
    assert_refused("PAIDLCJob", "{'Type': 'ALIYUN::ECS::Instance'}", "Type", "ALIYUN::PAIDLC::Job");
    static const char *const racetrack[][3] = {
        {"{'jobtype': null}", "jobtype", "required"},
        {"{'owner_email': 'a b@example.com'}", "owner_email", "email"},
        {"{'name': 'a_b'}", "name", "underscores"},
        {"{'jobtype': 'python3'}", "jobtype", "a version"},
        {"{'owner_email': 'nobody'}", "owner_email", "email"},
        {"{'version': '1.02.3'}", "version", "semantic"},
        {"{'git': {'remote': 'git@example.com:a.git'}}", "git.remote", "SSH"},
        {"{'git': {'directory': 'a/../..'}}", "git.directory", "inside"},
        {"{'image_type': 'packer'}", "image_type", "docker"},
        {"{'resources': {'memory_min': '2Gi', 'memory_max': '1Gi'}}", "resources.memory_min", "above"},
        {"{'extends': 'base.yaml'}", "extends", "on the client"},
        {"{'secret_runtime_env_file': '.env'}", "secret_runtime_env_file", "on the client"},
    };
    for (size_t i = 0; i < COUNT_OF(racetrack); i++)
        assert_refused("RacetrackJob", racetrack[i][0], racetrack[i][1], racetrack[i][2]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pai_dlc_sources_take_the_place_of_their_mounts),
        cmocka_unit_test(pai_dlc_success_policy_takes_effect),
        cmocka_unit_test(ros_references_resolve_from_parameters_and_defaults),
        cmocka_unit_test(a_value_in_fn_sub_is_not_searched_for_references),
        cmocka_unit_test(a_ros_template_is_checked),
        cmocka_unit_test(a_value_cannot_change_the_structure_of_envs),
        cmocka_unit_test(pai_dlc_becomes_the_matching_kubernetes_kind),
        cmocka_unit_test(racetrack_runs_the_entry_point_or_the_configured_command),
        cmocka_unit_test(an_exported_racetrack_manifest_can_be_tuned_again),
        cmocka_unit_test(steps_that_differ_have_different_keys),
        cmocka_unit_test(every_constraint_is_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
