#include "server/spec/points.h"

#include <math.h>

#include "base/text.h"
#include "server/spec/trial.h"
#include "tests/unit/spec/manifests.h"
#include "tests/unit/unit.h"

#define MIXED_SPACE                                                                                                    \
    "parameters: [{name: m, parameterType: double, feasibleSpace: {min: 0.1, max: 0.95, step: 0.1},"                   \
    "              when: {parameter: opt, in: [sgd]}},"                                                                \
    "{name: opt, parameterType: categorical, feasibleSpace: {list: [sgd, adam, True, 7]}},"                            \
    "{name: n, parameterType: int, feasibleSpace: {min: 2, max: 20, step: 6}},"                                        \
    "{name: lr, parameterType: double, feasibleSpace: {min: 1e-9, max: 1, distribution: logUniform}},"                 \
    "{name: d, parameterType: discrete, feasibleSpace: {list: [0.10, 16]}}]"

static const char *assigned(const json_t *assignments, size_t position, const char *name) {
    assert_string_equal(doc_text(json_array_get(assignments, position), "name"), name);
    return doc_text(json_array_get(assignments, position), "value");
}

static void values_are_text_as_spelled_or_typed_and_inactive_ones_are_left_out(void **state) {
    AUTO_SPEC ExperimentSpec *spec = loaded(MIXED_SPACE);
    const double point[] = {NAN, 3, 8, 1e-5, 0};
    json_auto_t *assignments = point_assignments(spec, point), *parameters = point_parameters(spec, point);
    assert_json(assignments, "[{'name': 'opt', 'value': '7'}, {'name': 'n', 'value': '8'},"
                             " {'name': 'lr', 'value': '1e-05'}, {'name': 'd', 'value': '0.10'}]");
    assert_json(parameters, "{'opt': '7', 'n': 8, 'lr': 1e-5, 'd': 0.1}");
}

static void every_proposed_point_reads_back(void **state) {
    AUTO_SPEC ExperimentSpec *spec = loaded(MIXED_SPACE ", algorithm: {algorithmName: random}");
    Search *search = search_new(&spec->problem);
    for (int i = 0; i < 500; i++) {
        Proposal proposal;
        assert_int_equal(search_propose(search, &proposal), PROPOSAL_READY);
        search_add(search, proposal.point, proposal.note, proposal.note_count);
        json_auto_t *parameters = point_parameters(spec, proposal.point);
        double point[5];
        Error error;
        assert_true(point_read(spec, parameters, point, &error));
        for (size_t j = 0; j < COUNT_OF(point); j++)
            assert_true(point[j] == proposal.point[j] || (isnan(point[j]) && isnan(proposal.point[j])));
        proposal_free(&proposal);
    }
    search_free(search);
}

static void points_from_outside_must_lie_in_the_space(void **state) {
    static const char *const cases[][3] = {
        {"{'m': 0.30000000000000004, 'n': '14', 'd': '1.6e1'}"},
        {"{'opt': true, 'm': null}"},
        {"{'n': 9}", "n", "the nearest is 8"},
        {"{'m': 0.95}", "m", "in steps of 0.1"},
        {"{'lr': 'NaN'}", "lr", "finite"},
        {"{'lr': [1]}", "lr", "not a list"},
        {"{'opt': 'adma'}", "opt", "did you mean \"adam\""},
        {"{'opt': 'adam'}", "m", "inactive"},
        {"{'opt': null}", "opt", "needs a value"},
        {"{'optt': 1}", "optt", "did you mean \"opt\""},
    };
    AUTO_SPEC ExperimentSpec *spec = loaded(MIXED_SPACE);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *values = unit_json("{'m': 0.1, 'opt': 'sgd', 'n': 2, 'lr': 1, 'd': 0.1}");
        json_object_update_new(values, unit_json(cases[i][0]));
        double point[5];
        Error error;
        assert_int_equal(point_read(spec, values, point, &error), !cases[i][1]);
        if (cases[i][1]) {
            assert_string_equal(error.field, cases[i][1]);
            assert_contains(error.message, cases[i][2]);
        }
    }
}

static void enas_numbers_variants_with_the_last_parameter_fastest(void **state) {
    AUTO_SPEC ExperimentSpec *spec = loaded(ENAS_SPEC);
    assert_true(spec->space.count == 3 && spec->space.parameters[1].choice_count == 7);
    json_auto_t *assignments = point_assignments(spec, (double[]){1, 5, 1});
    assert_string_equal(assigned(assignments, 0, "architecture"), "[[1], [5, 1]]");
    assert_string_equal(assigned(assignments, 1, "nn_config"),
                        "{'num_layers': 2, 'input_sizes': [8, 8], 'output_sizes': [10], 'embedding': {"
                        "'1': {'opt_id': 1, 'opt_type': 'conv', 'opt_params': {'size': '3', 'stride': 3}}, "
                        "'5': {'opt_id': 5, 'opt_type': 'drop', 'opt_params': {'rate': 0.0}}}}");
}

static void darts_hands_over_its_settings_and_space(void **state) {
    AUTO_SPEC ExperimentSpec *spec = loaded(NAS_SPEC(
        "{algorithmName: darts, algorithmSettings: [{name: num_epochs, value: 3}, {name: batch_size, value: None}]}"));
    json_auto_t *assignments = point_assignments(spec, NULL);
    assert_string_equal(
        assigned(assignments, 0, "algorithm-settings"),
        "{'num_epochs': '3', 'w_lr': 0.025, 'w_lr_min': 0.001, 'w_momentum': 0.9, 'w_weight_decay': "
        "0.0003, 'w_grad_clip': 5.0, 'alpha_lr': 0.0003, 'alpha_weight_decay': 0.001, 'batch_size': null, "
        "'num_workers': 4, 'init_channels': 16, 'print_step': 50, 'num_nodes': 4, 'stem_multiplier': 3}");
    assert_contains(assigned(assignments, 1, "search-space"), "['conv_3x3', 'conv_5x5', 'skip_connection', ");
    assert_string_equal(assigned(assignments, 2, "num-layers"), "2");
}

static void hyperband_can_hand_out_a_resource_declared_as_a_list(void **state) {
    AUTO_SPEC ExperimentSpec *spec =
        loaded(MIXED_SPACE ", algorithm: {algorithmName: hyperband,"
                           "algorithmSettings: [{name: resource_name, value: d}, {name: r_l, value: 27}]}");
    json_auto_t *parameters = point_parameters(spec, (double[]){NAN, 1, 2, 1, 9});
    assert_json(doc_get(parameters, "d"), "9");
}

static TrialLaunch launch_of(const char *text) {
    AUTO_SPEC ExperimentSpec *spec = loaded(text);
    json_auto_t *assignments = point_assignments(spec, (double[]){0.5});
    Error error;
    json_auto_t *job = trial_render(spec, "demo-1", 0, assignments, NULL, &error);
    TrialLaunch launch;
    assert_true(job && trial_lower(&launch, spec, default_config(), job, "/trials/demo-1", &error));
    return launch;
}

static void mentioned_paths_become_private_and_others_exclusive(void **state) {
    TrialLaunch launch = launch_of(
        "metricsCollectorSpec: {collector: {kind: File}}, algorithm: {algorithmName: pbt, algorithmSettings: ["
        "{name: suggestion_trial_dir, value: /var/log/katib/saved}, {name: n_population, value: 5},"
        "{name: truncation_threshold, value: 0.2}]},"
        "trialTemplate: {command: [train, /var/log/katib/metrics.log, /var/log/katib/saved]}");
    assert_string_equal(plan_primary(launch.plan)->argv.items[1], launch.metrics_path);
    assert_string_equal(plan_primary(launch.plan)->argv.items[2], launch.checkpoint_folder);
    assert_true(text_starts_with(launch.metrics_path, "/trials/demo-1/") && !launch.exclusive);
    assert_true(text_starts_with(launch.checkpoint_folder, "/trials/demo-1/"));
    trial_launch_free(&launch);

    launch = launch_of("metricsCollectorSpec: {collector: {kind: File}}");
    assert_string_equal(launch.metrics_path, "/var/log/katib/metrics.log");
    assert_string_equal(launch.exclusive, launch.metrics_path);
    trial_launch_free(&launch);

    launch = launch_of("metricsCollectorSpec: {collector: {kind: PrometheusMetric}}");
    assert_string_equal(launch.exclusive, "port 8080");
    trial_launch_free(&launch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_text_as_spelled_or_typed_and_inactive_ones_are_left_out),
        cmocka_unit_test(every_proposed_point_reads_back),
        cmocka_unit_test(points_from_outside_must_lie_in_the_space),
        cmocka_unit_test(enas_numbers_variants_with_the_last_parameter_fastest),
        cmocka_unit_test(darts_hands_over_its_settings_and_space),
        cmocka_unit_test(hyperband_can_hand_out_a_resource_declared_as_a_list),
        cmocka_unit_test(mentioned_paths_become_private_and_others_exclusive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
