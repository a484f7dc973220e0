#include <string.h>

#include "base/process.h"
#include "tests/unit/trialgen/support.h"

#define X "${trialParameters.x}"
#define JOB(container)                                                                                                 \
    "{'trialSpec': {'apiVersion': 'batch/v1', 'kind': 'Job', 'metadata': {'labels': {'team': 'vision'}}, "             \
    "'spec': {'template': {'spec': {'containers': [{'name': 'main', " container "}]}}}}"
#define IN_CONFIG_MAP "{'configMap': {'templatePath': 'job.yaml'}}"

// With x = `value`, or inactive if that is NULL.
static json_t *render(const char *template_text, const char *config_map, const char *value) {
    json_auto_t *template = unit_json(template_text);
    json_auto_t *assignments = json_pack("[{s:s, s:s?}]", "name", "x", "value", value);
    Error error;
    json_t *job =
        render_job(template, &(RenderInput){"trial-1", "team", assignments, config_map, DOC_DEFAULT_LIMITS}, &error);
    if (!job)
        fail_msg("%s: %s", error.field, error.message);
    return job;
}

static Plan *launch(const char *template, const char *config_map, const char *value) {
    json_auto_t *job = render(template, config_map, value);
    AUTO_PLAN Plan *plan = lowered(job, NULL);
    return bound(plan);
}

static void assert_runs(const char *template, const char *value, const char *words) {
    AUTO_PLAN Plan *plan = launch(template, NULL, value);
    assert_argv(plan_primary(plan), words);
}

static Faults admit(const char *template_text, const char *config_map, bool offline) {
    json_auto_t *template = unit_json(template_text),
                *assignments = unit_json("[{'name': 'x', 'value': '1'}, {'name': 'depth', 'value': '2'}]");
    json_auto_t *choices = unit_json("{'depth': ['2', '2 3']}");
    Faults faults = {0};
    RenderCheck check = {{"trial", "team", assignments, config_map, DOC_DEFAULT_LIMITS},
                         (const char *[]){"depth", NULL},
                         .needs_plan = true,
                         .offline = offline,
                         .choices = choices};
    json_decref(render_admit(template, &check, &faults));
    return faults;
}

static void the_short_form_is_a_job(void **state) {
    json_auto_t *job = render(
        "{'command': ['train', 5, '" X "'], 'env': [{'name': 'N', 'value': 7}], 'backoffLimit': 2}", NULL, "0.10");
    assert_json(job,
                "{'apiVersion': 'batch/v1', 'kind': 'Job', 'metadata': {'name': 'trial-1', 'namespace': 'team'}, "
                "'spec': {'backoffLimit': 2, 'template': {'spec': {'restartPolicy': 'Never', 'containers': [{'name': "
                "'training', 'command': ['train', '5', '0.10'], 'env': [{'name': 'N', 'value': '7'}]}]}}}}");
}

static void references_to_the_trial_are_substituted(void **state) {
    assert_runs(JOB("'command': ['train', '${trialParameters.a}', '${trialParameters.b}', '${trialSpec.Kind}', "
                    "'${HOME}']") ", 'trialParameters': [{'name': 'a', 'reference': '${trialSpec.Name}'}, "
                                  "{'name': 'b', 'reference': '${trialSpec.Labels[team]}'}]}",
                "1", "train|trial-1|vision|Job|${HOME}");
}

static void katibs_shell_habits_are_translated(void **state) {
    assert_runs(JOB("'command': ['train', '--net=\\\"" X "\\\"', '--k=\\\"kept\\\"']") "}", "{'a': 1}",
                "train|--net={'a': 1}|--k=\"kept\"");
    assert_runs(JOB("'command': ['python3 train.py'], 'args': ['--x=" X "']") "}", "a b",
                "sh|-c|python3 train.py --x='a b'");
    assert_runs(JOB("'command': ['train', '" X "', '&&', 'echo', 'done']") "}", "a;b",
                "sh|-c|train 'a;b' && echo done");
    assert_runs(JOB("'command': ['sh', '-c', 'train " X " > log']") "}", "a b", "sh|-c|train a b > log");
    assert_runs("{'command': ['my program', '&&', '--x=\\\"" X "\\\"']}", "1", "my program|&&|--x=\"1\"");
}

static void words_that_only_a_shell_can_run_get_one(void **state) {
    assert_runs(JOB("'command': ['sh', '-c'], 'args': ['python3 a.py\\n', '--x=" X "']") "}", "a b",
                "sh|-c|python3 a.py --x='a b'");
    assert_runs(JOB("'command': ['/bin/bash', '-ec', 'awk \\u0027{print $1}\\u0027', '" X "']") "}", "1",
                "/bin/bash|-ec|awk '{print $1}' 1");
    assert_runs(JOB("'command': ['sh', '-c', 'train \\\"$@\\\"', 'name', '--x=" X "']") "}", "a b",
                "sh|-c|train \"$@\"|name|--x=a b");
    assert_runs(JOB("'command': ['train', '--x " X "']") "}", "1", "sh|-c|train --x 1");
    assert_runs(JOB("'command': ['RATE=" X "', 'train']") "}", "1", "sh|-c|RATE=1 train");
    assert_runs(JOB("'command': ['exec', 'train']") "}", "1", "sh|-c|exec train");
    assert_runs(JOB("'command': ['$HOME/train']") "}", "1", "sh|-c|$HOME/train");
}

static void what_katibs_shell_would_change_gets_a_warning(void **state) {
#define ARGUMENT(word) JOB("'command': ['train'], 'env': [{'name': 'data', 'value': 'a'}], 'args': [" word "]") "}"
    static const char *const cases[][2] = {
        {ARGUMENT("'a.py --x=" X "'"), "split this"},
        {ARGUMENT("'--data=$DATA'"), "expanded the variable"},
        {ARGUMENT("'\\\"${HOME}/" X "\\\"'"), "expanded the variable"},
        {ARGUMENT("'--jobs=$(nproc)'"), "ran the command"},
        {ARGUMENT("'`date`'"), "ran the command"},
        {ARGUMENT("'--k=\\\"a\\\"'"), "removed the quotes"},
        {ARGUMENT("'*.csv'"), "files that match"},
        {ARGUMENT("'~/data'"), "home folder"},
        {ARGUMENT("'2>/dev/null'"), "an operator"},
        {ARGUMENT("'done;'"), "an operator"},
        {ARGUMENT("''"), "dropped"},
        {ARGUMENT("'#'"), "comment"},
        {ARGUMENT("'--depth=${trialParameters.depth}'"), "the value \"2 3\" arrives as it is"},
        {JOB("'command': ['sh', '-c', 'train $0'], 'args': ['a']") "}", "is the script's $0"},
        {JOB("'command': ['/bin/sh', '-c'], 'args': ['\\\"train a\\\"']") "}", "keeps the quotes"},
        {ARGUMENT(
            "'--depth=\\\"${trialParameters.depth}\\\"', '$(data)', '$(TRIMPOT_TRIAL_DIR)', '${oc.env:A}', '[1,2]'")},
        {ARGUMENT("'-c', 'print(1 * 2)'")},
        {ARGUMENT("'$DATA', '&&', 'ls', '*.csv'")},
        {"{'command': ['train', '$DATA', 'a b', '*', '--depth=${trialParameters.depth}']}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FAULTS Faults faults = admit(cases[i][0], NULL, false);
        assert_int_equal(faults.list.count, cases[i][1] != NULL);
        if (cases[i][1])
            assert_fault(&faults, true, "trialSpec.spec.template.spec.containers[0].args[0]", cases[i][1]);
    }
}

static void a_word_that_would_be_lost_gets_a_warning(void **state) {
    AUTO_FAULTS Faults unread = admit("{'command': ['sh', '-c', 'train', '--x=" X "']}", NULL, false);
    assert_fault(&unread, true, "command[3]", "never reaches the script");
    AUTO_FAULTS Faults alone = admit("{'command': ['train', '--with', 'a=${trialParameters.depth}']}", NULL, false);
    assert_fault(&alone, true, "command[2]", "--with before it stays");
}

static void a_misspelt_placeholder_gets_a_warning(void **state) {
    const char *const misspelt[] = {"${trialparameters.x}",  "${trialParameter.x}",    "${trailParameters.x}",
                                    "${trial_parameters.x}", "${ trialParameters.x }", "$(trialParameters.x)",
                                    "$trialParameters.x",    "{{trialParameters.x}}",  "{trialParameters.x}",
                                    "${trialParams.x}",      "${parameters.x}",        "${x}"};
    for (size_t i = 0; i < COUNT_OF(misspelt); i++) {
        AUTO_FREE char *template = text_format("{'command': ['train', '--x=%s']}", misspelt[i]);
        AUTO_FREE char *message = text_format("%s is no placeholder, and stays as it is; did you mean " X, misspelt[i]);
        AUTO_FAULTS Faults faults = admit(template, NULL, false);
        assert_int_equal(faults.list.count, 1);
        assert_fault(&faults, true, "command[1]", message);
    }
    AUTO_FAULTS Faults faults = admit(
        "{'command': ['sh', '-c', 'x=" X "; train ${x} ${HOME} ${trainer.lr} {trial.number} $$ $" X "']}", NULL, false);
    assert_int_equal(faults.list.count, 0);
}

static void any_value_reaches_the_program_unchanged(void **state) {
    static const char *const pieces[] = {"'", "\"", "\\", "$", "$(TRIMPOT_TRIAL_DIR)", "`", " ", "\n", X, "é", ": ",
                                         "#", "]",  ";",  "("};
    static const char *const templates[][2] = {
        {"{'command': ['printf', '%s', '" X "']}"},
        {"{'command': ['printf', '%s', '$(V)'], 'env': [{'name': 'V', 'value': '" X "'}]}"},
        {JOB("'command': ['printf %s', '" X "']") "}"},
        {JOB("'command': ['printf %s', '\\\"" X "\\\"']") "}"},
        {JOB("'command': ['printf %s', '\\u0027" X "\\u0027']") "}"},
        {IN_CONFIG_MAP,
         "{apiVersion: batch/v1, kind: Job, spec: {template: {spec: {containers: [{name: a, command: [printf, '%s', " X
         "]}]}}}}"},
    };
    uint64_t seed = 1;
    for (size_t round = 0; round < 20 * COUNT_OF(templates); round++) {
        AUTO_BUFFER Buffer value = {0}, output = {0};
        for (uint64_t count = unit_random(&seed) % 6; count > 0; count--)
            buffer_add(&value, pieces[unit_random(&seed) % COUNT_OF(pieces)]);
        const char *const *template = templates[round % COUNT_OF(templates)];
        AUTO_PLAN Plan *plan = launch(template[0], template[1], buffer_text(&value));
        char **words = plan_primary(plan)->argv.items;
        Error error;
        assert_true(process_run(&(Command){(const char *[]){words[0], words[1], words[2], NULL}}, &output, &error));
        assert_string_equal(buffer_text(&output), buffer_text(&value));
    }
}

static void an_inactive_parameter_takes_its_flag_or_variable_along(void **state) {
    AUTO_PLAN Plan *plan = launch("{'command': ['train', '--x=" X "', '-v'], 'env': [{'name': 'X', 'value': '" X
                                  "'}, {'name': 'Y', 'value': 'y'}]}",
                                  NULL, NULL);
    assert_argv(plan_primary(plan), "train|-v");
    assert_null(variable_of(plan, 0, "X"));
    assert_string_equal(variable_of(plan, 0, "Y"), "y");
    assert_runs(JOB("'command': ['python3 train.py', '--x=\\\"" X "\\\"']") "}", NULL, "sh|-c|python3 train.py");
    assert_runs("{'command': ['train', '-m', 'optim.m=" X "', '+a/b=\\\"" X "\\\"', '--x', '" X "', '-v', '--x " X
                "', '--set=a=" X "', '--set', 'a=" X "', '-o', 'a=1', '-o', 'b=" X "']}",
                NULL, "train|-m|-v|-o|a=1");
    assert_runs(JOB("'command': ['train', '--x'], 'args': ['" X "', '-v']") "}", NULL, "train|-v");
    assert_runs(JOB("'command': ['sh', '-c'], 'args': ['train', '--x', '" X "', 'm=" X "']") "}", NULL, "sh|-c|train");
}

static void unquoted_placeholders_in_text_become_numbers_except_where_text_is_needed(void **state) {
    json_auto_t *job =
        render(IN_CONFIG_MAP,
               "apiVersion: example.com/v1\r\nkind: Thing\r\n"
               "spec: {rate: " X ", quoted: '" X "', part: 1" X ", args: [" X "], env: [{name: A, value: " X "}]}",
               "0.50");
    assert_json(
        doc_get(job, "spec"),
        "{'rate': 0.5, 'quoted': '0.50', 'part': '10.50', 'args': ['0.50'], 'env': [{'name': 'A', 'value': '0.50'}]}");
    json_auto_t *from_json =
        render(IN_CONFIG_MAP, "{\"apiVersion\": \"example.com/v1\", \"kind\": \"Thing\", \"spec\": [" X "]}", "3");
    assert_json(doc_get(from_json, "spec"), "[3]");
}

static void faults_name_the_field_that_the_user_wrote(void **state) {
    static const char *const cases[][4] = {
        {"{'command': ['train', '${trialParameters.dept}']}", NULL, "command[1]",
         "did you mean \"trialParameters.depth\""},
        {"{'command': ['train', '${trialParameters.x']}", NULL, "command[1]", "closing brace"},
        {"{'command': ['train', 'data', '${trialParameters.depth}']}", NULL, "command[2]", "is conditional"},
        {"{'command': ['train', 'a=1,b=${trialParameters.depth}']}", NULL, "command[1]", "is conditional"},
        {"{'command': ['sh', '-c', 'train b=${trialParameters.depth}']}", NULL, "command[2]", "is conditional"},
        {"{'command': ['sh', '-c', '${trialParameters.depth}']}", NULL, "command[2]", "is conditional"},
        {"{'command': ['train'], 'resources': {'limits': {'cpu': 'many'}}}", NULL, "resources.limits.cpu", "quantity"},
        {"{'command': ['train'], 'successCondition': 'status.@reverse'}", NULL, "successCondition", "only modifier"},
        {"{'command': ['train'], 'trialParameters': [{'name': 'a', 'reference': 'y'}]}", NULL,
         "trialParameters[0].reference", "no parameter"},
        {"{'command': ['train'], 'trialParameters': [{'name': 'a', 'reference': '${trialSpec.Nme}'}]}", NULL,
         "trialParameters[0].reference", "does not exist"},
        {JOB("'comand': ['train']") "}", NULL, "trialSpec.spec.template.spec.containers[0].comand",
         "did you mean \"command\""},
        {JOB("'image': 'model'") "}", NULL, "trialSpec.spec.template.spec.containers[0].command", "entry point"},
        {JOB("'command': ['train']") ", 'primaryContainerName': 'other'}", NULL, "trialSpec", "are: main"},
        {JOB("'command': ['train']") ", 'primaryPodLabels': {'a': 'b'}}", NULL, "trialSpec", "no replica has"},
        {JOB("'command': ['train']") ", 'backoffLimit': 1}", NULL, "backoffLimit", "belongs in the job"},
        {"{'trialSpec': {'apiVersion': 'a/v1', 'kind': 'B', 'metadata': {'name': 'c'}}}", NULL,
         "trialSpec.metadata.name", "left out"},
        {"{'trialSpec': {'kind': 'Job'}}", NULL, "trialSpec", "with apiVersion and kind"},
        {IN_CONFIG_MAP, "kind: Job\nspec: [", "configMap", "of the template"},
        {IN_CONFIG_MAP, "{apiVersion: batch/v1, kind: Job, spec: {backoffLimit: 1}}", "configMap",
         "spec.template: is required"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FAULTS Faults faults = admit(cases[i][0], cases[i][1], false);
        assert_fault(&faults, false, cases[i][2], cases[i][3]);
    }
}

static void what_needs_a_cluster_is_a_warning_offline(void **state) {
    AUTO_FAULTS Faults faults = admit(JOB("'image': 'model', 'volumeMounts': [{'name': 'data'}]") "}", NULL, true);
    assert_int_equal(faults.errors, 0);
    assert_fault(&faults, true, "trialSpec.spec.template.spec.containers[0].command", "entry point");
    assert_fault(&faults, true, "trialSpec.spec.template.spec.containers[0].volumeMounts", "no effect");
}

static void a_config_map_edited_to_hold_an_unknown_placeholder_fails_the_trial(void **state) {
    json_auto_t *template = unit_json(IN_CONFIG_MAP);
    Error error;
    assert_null(
        render_job(template, &(RenderInput){"trial", "team", NULL, "args: [--x=" X "]", DOC_DEFAULT_LIMITS}, &error));
    assert_contains(error.message, "is not declared");
}

static void values_cannot_grow_a_job_past_the_limit(void **state) {
    json_auto_t *template = unit_json("{'command': ['" X X X "']}"),
                *assignments = unit_json("[{'name': 'x', 'value': '12345'}]");
    Error error;
    assert_null(render_job(template, &(RenderInput){"trial", "team", assignments, NULL, {.bytes = 12}}, &error));
    assert_contains(error.message, "size limit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_short_form_is_a_job),
        cmocka_unit_test(references_to_the_trial_are_substituted),
        cmocka_unit_test(katibs_shell_habits_are_translated),
        cmocka_unit_test(words_that_only_a_shell_can_run_get_one),
        cmocka_unit_test(what_katibs_shell_would_change_gets_a_warning),
        cmocka_unit_test(a_word_that_would_be_lost_gets_a_warning),
        cmocka_unit_test(a_misspelt_placeholder_gets_a_warning),
        cmocka_unit_test(any_value_reaches_the_program_unchanged),
        cmocka_unit_test(an_inactive_parameter_takes_its_flag_or_variable_along),
        cmocka_unit_test(unquoted_placeholders_in_text_become_numbers_except_where_text_is_needed),
        cmocka_unit_test(faults_name_the_field_that_the_user_wrote),
        cmocka_unit_test(what_needs_a_cluster_is_a_warning_offline),
        cmocka_unit_test(a_config_map_edited_to_hold_an_unknown_placeholder_fails_the_trial),
        cmocka_unit_test(values_cannot_grow_a_job_past_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
