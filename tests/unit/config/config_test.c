#include "server/config/config.h"

#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "server/config/schema.h"
#include "tests/unit/unit.h"

#define EXAMPLE SOURCE_FOLDER "/conf/trimpot.yaml"

static Config *load(const char *folder, const char *text, Faults *faults) {
    AUTO_FREE char *path = text_format("%s/trimpot.yaml", folder);
    Error error;
    assert_true(file_write_atomically(path, text, strlen(text), &error));
    return config_load(path, "/data/./x/", faults);
}

static void the_example_states_the_defaults(void **state) {
    AUTO_FAULTS Faults faults = {0};
    Config *defaults = config_load(NULL, "data", &faults), *example = config_load(EXAMPLE, "data", &faults);
    assert_int_equal(faults.list.count, 0);
    json_object_del(example->document, "listen");
    assert_true(json_equal(defaults->document, example->document));
    assert_memory_equal(&defaults->limits.document, &DOC_DEFAULT_LIMITS, sizeof(DocLimits));
    assert_true(*defaults->data_folder == '/' && text_ends_with(defaults->trials_folder, "/data/trials"));
    assert_true(!defaults->gpus && !defaults->tls && !defaults->listen);
    config_free(defaults);
    config_free(example);
}

static void assert_mentions(const char *text, const Field *fields) {
    for (; fields && fields->name; fields++) {
        AUTO_FREE char *key = text_format("%s:", fields->name);
        if (!strstr(text, key) && !(fields->members && !fields->members->name))
            fail_msg("the example lacks %s", key);
        assert_mentions(text, fields->members);
    }
}

static void the_example_shows_every_key(void **state) {
    AUTO_BUFFER Buffer text = {0};
    Error error;
    assert_true(file_read(EXAMPLE, &text, &error));
    assert_mentions(buffer_text(&text), config_fields);
}

static void values_are_read_and_paths_start_beside_the_file(void **state) {
    AUTO_FAULTS Faults faults = {0};
    Config *config = load(*state,
                          "gpus: [0, GPU-a]\r\ntrialsFolder: ./runs\r\nmaxRunningTrials: '4'\r\nallowInsecure: yes\r\n"
                          "publicUrl: http://host:1/\r\nlog: {level: warning}\r\ntls:",
                          &faults);
    assert_non_null(config);
    AUTO_FREE char *runs = text_format("%s/runs", (char *)*state);
    assert_string_equal(config->trials_folder, runs);
    assert_string_equal(config->data_folder, "/data/x");
    assert_string_equal(config->public_url, "http://host:1");
    assert_true(text_equal(config->gpus[0], "0") && text_equal(config->gpus[1], "GPU-a") && !config->gpus[2]);
    assert_true(config->max_running_trials == 4 && config->log_level == LOG_WARNING);
    assert_true(config->allow_insecure && config->tls && !config->certificate);
    config_free(config);
}

static void every_fault_is_listed_with_its_line(void **state) {
    static const char *const causes[] = {"HOST:PORT", "did you mean \"maxRunningTrials\"", "listed twice", "at least 1",
                                         "both certificate and key"};
    AUTO_FAULTS Faults faults = {0};
    assert_null(load(*state, "listen: 8080\nmaxRuningTrials: 2\ngpus: [0, 0]\nlimits: {parameters: 0}\ntls: {key: k}",
                     &faults));
    assert_int_equal(faults.list.count, COUNT_OF(causes));
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        assert_contains(faults.list.items[i].message, causes[i]);
        assert_int_equal(faults.list.items[i].line, i + 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_example_states_the_defaults),
        cmocka_unit_test(the_example_shows_every_key),
        cmocka_unit_test(values_are_read_and_paths_start_beside_the_file),
        cmocka_unit_test(every_fault_is_listed_with_its_line),
    };
    return cmocka_run_group_tests(tests, unit_make_folder, unit_remove_folder);
}
