#include <string.h>

#include "tests/unit/trialgen/support.h"

// Of a Job whose one container has these members.
static Plan *plan_of(const char *container) {
    AUTO_FREE char *changes =
        text_format("{'metadata': {'name': 'trial', 'namespace': 'team'}, 'spec': {'template': "
                    "{'metadata': {'labels': {'app': 'net'}}, 'spec': {'containers': [{'name': 'main', %s}]}}}}",
                    container);
    json_auto_t *job = example_with("Job", changes);
    return lowered(job, NULL);
}

static void assert_launches(const Plan *plan, const char *words) {
    AUTO_PLAN Plan *launched = bound(plan);
    assert_argv(plan_primary(launched), words);
}

static void variables_expand_as_in_kubernetes(void **state) {
    AUTO_PLAN Plan *plan =
        plan_of("'command': ['$(A)', '$(B)', '$$(A)', '$(NONE)', '$A $', '$(TRIMPOT_TRIAL_DIR)', '$(A'], 'env': ["
                "{'name': 'A', 'value': 'a$(B)'}, {'name': 'B', 'value': 'b'}, {'name': 'B', 'value': '$(B)$(A)'}]");
    assert_launches(plan, "a$(B)|ba$(B)|$(A)|$(NONE)|$A $|/trial|$(A");
}

static void field_references_describe_the_replica(void **state) {
    AUTO_PLAN Plan *plan =
        plan_of("'command': ['$(A)', '$(B)', '$(C)', '$(D)'], 'env': ["
                "{'name': 'A', 'valueFrom': {'fieldRef': {'fieldPath': 'metadata.name'}}},"
                "{'name': 'B', 'valueFrom': {'fieldRef': {'fieldPath': 'metadata.namespace'}}},"
                "{'name': 'C', 'valueFrom': {'fieldRef': {'fieldPath': 'status.podIP'}}},"
                "{'name': 'D', 'valueFrom': {'fieldRef': {'fieldPath': 'metadata.labels[\\u0027app\\u0027]'}}}]");
    assert_launches(plan, "trial-0|team|host0|net");
}

static json_t *look_up(void *context, bool secret, const char *name) {
    return text_equal(name, "known") ? unit_json(secret ? "{'token': 'hidden$$'}" : "{'SIZE': '3'}") : NULL;
}

static void references_are_resolved_or_named(void **state) {
    AUTO_PLAN Plan *plan =
        plan_of("'command': ['$(T)', '$(P_SIZE)'], 'envFrom': [{'prefix': 'P_', 'configMapRef': {'name': 'known'}},"
                "{'secretRef': {'name': 'absent', 'optional': true}}], 'env': [{'name': 'T', 'valueFrom': "
                "{'secretKeyRef': {'name': 'known', 'key': 'token'}}}]");
    Error error;
    assert_true(plan_resolve_references(plan, look_up, NULL, &error));
    assert_launches(plan, "hidden$$|3");
    AUTO_PLAN Plan *broken = plan_of(
        "'command': ['a'], 'env': [{'name': 'T', 'valueFrom': {'secretKeyRef': {'name': 'known', 'key': 'other'}}}]");
    assert_false(plan_resolve_references(broken, look_up, NULL, &error));
    assert_string_equal(error.message, "Secret \"known\" has no key \"other\"");
}

static void a_job_has_pods_init_containers_and_sidecars(void **state) {
    json_auto_t *job = example_with(
        "Job",
        "{'spec': {'completions': 2, 'parallelism': 2, 'completionMode': 'Indexed', 'backoffLimit': 1, "
        "'template': {'spec': {'terminationGracePeriodSeconds': 3, 'activeDeadlineSeconds': 9, 'initContainers': ["
        "{'name': 'fetch', 'command': ['a'], 'resources': {'limits': {'memory': '1Ki'}}},"
        "{'name': 'proxy', 'command': ['b'], 'restartPolicy': 'Always', 'resources': {'limits': {'nvidia.com/gpu': "
        "'500m'}}}]}}}}");
    AUTO_PLAN Plan *plan = lowered(job, NULL);
    const PlanReplica *second = &plan->replicas.items[1];
    assert_string_equal(variable_of(plan, 1, "JOB_COMPLETION_INDEX"), "1");
    assert_string_equal(second->init.items->log, "pod-1.fetch");
    assert_true(second->containers.items[1].sidecar);
    assert_true(second->resources.gpus == 0.5 && second->resources.memory == 1024);
    assert_true(plan->grace_seconds == 3 && plan->running_seconds == 9);
    assert_true(plan_retries(plan, 1, 1, 0));
    assert_false(plan_retries(plan, 1, 1, 1));
    assert_refused("Job", "{'spec': {'completions': 2000}}", "spec.completions", "at most 1024");
}

static void paths_become_private_where_they_are_mentioned(void **state) {
    static const char *const cases[][4] = {
        {"'a', '--log=/out/m.log', '/out/m.log2', '/x/out/m.log', '/out/train.py'", "/out/m.log", "/my trial/out/m.log",
         "a|--log=/my trial/out/m.log|/out/m.log2|/x/out/m.log|/out/train.py"},
        {"'a', '--dir=/out/', '/out/model', '/output'", "/out/m.log", "/my trial/out/m.log",
         "a|--dir=/my trial/out/|/my trial/out/model|/output"},
        {"'sh', '-c', 'a >/out/m.log; b \\\"/out/m.log\\\"'", "/out/m.log", "/my trial/out/m.log",
         "sh|-c|a >'/my trial/out/m.log'; b \"/my trial/out/m.log\""},
        {"'a', '--log=m.log', '$X/m.log'", "m.log", "/my trial/m.log", "a|--log=/my trial/m.log|$X/m.log"},
        {"'a', '/', '/out/train.py'", "/out/m.log", NULL, "a|/|/out/train.py"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *container = text_format("'command': [%s]", cases[i][0]);
        AUTO_PLAN Plan *plan = plan_of(container);
        AUTO_FREE char *path = render_private_path(plan, cases[i][1], true, "/my trial");
        assert_true(text_equal(path, cases[i][2]));
        free(render_private_path(plan, cases[i][1], true, "/my trial")); // nothing moves twice
        assert_launches(plan, cases[i][3]);
    }
}

static void the_metrics_port_becomes_private_where_it_is_mentioned(void **state) {
    AUTO_PLAN Plan *plan =
        plan_of("'command': ['--port=8080', '0.0.0.0:8080', '18080', '0.8080', '$(TRIMPOT_METRICS_PORT)']");
    assert_true(render_private_port(plan, 8080) && plan->needs_metrics_port);
    assert_launches(plan, "--port=9100|0.0.0.0:9100|18080|0.8080|9100");
    AUTO_PLAN Plan *silent = plan_of("'command': ['train']");
    assert_false(render_private_port(silent, 8080));
    assert_string_equal(variable_of(silent, 0, "TRIMPOT_METRICS_PORT"), "8080");
}

static void a_custom_collector_is_a_sidecar_with_a_time_limit(void **state) {
    AUTO_PLAN Plan *plan = plan_of("'command': ['train']");
    json_auto_t *collector = unit_json("{'command': ['collect']}"),
                *entry_point = unit_json("{'name': 'other', 'image': 'collector'}");
    AUTO_FAULTS Faults faults = {0};
    render_add_collector(plan, collector, &faults);
    const PlanProcess *added = &plan->replicas.items->containers.items[1];
    assert_true(!faults.errors && added->sidecar && added->linger_seconds > 0);
    assert_string_equal(added->log, "pod-0.collector");
    render_add_collector(plan, entry_point, &faults);
    assert_fault(&faults, false, "command", "entry point");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(variables_expand_as_in_kubernetes),
        cmocka_unit_test(field_references_describe_the_replica),
        cmocka_unit_test(references_are_resolved_or_named),
        cmocka_unit_test(a_job_has_pods_init_containers_and_sidecars),
        cmocka_unit_test(paths_become_private_where_they_are_mentioned),
        cmocka_unit_test(the_metrics_port_becomes_private_where_it_is_mentioned),
        cmocka_unit_test(a_custom_collector_is_a_sidecar_with_a_time_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
