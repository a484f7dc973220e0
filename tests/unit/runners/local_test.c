// What the local runner reports, with real shims.
#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "server/runners/protocol.h"
#include "server/runners/runner.h"
#include "tests/unit/unit.h"
#include "trialgen/kind.h"

typedef struct {
    sem_t made;
    RunState state;
    int exit_code; // -1 for none
    Micros start_time, end_time;
    char message[1024], log_tail[1024];
} LastReport;

static void take_report(void *context, const RunReport *report) {
    LastReport *last = context;
    if (report->state == RUN_WAITING || report->state == RUN_RUNNING)
        return;
    last->state = report->state;
    last->exit_code = report->has_exit_code ? report->exit_code : -1;
    last->start_time = report->start_time;
    last->end_time = report->end_time;
    snprintf(last->message, sizeof last->message, "%s", report->message ?: "");
    snprintf(last->log_tail, sizeof last->log_tail, "%s", report->log_tail ?: "");
    sem_post(&last->made);
}

// `container` is JSON. The template is `written`, which is JSON too, and the point is {"n": 3}.
// If that has the key `unplanned`, the runner gets no plan.
static void run_attempt(const char *folder, const char *container, const char *written, LastReport *last) {
    json_auto_t *job = json_pack("{ss ss s{ss} s{s{s{s[o]}}}}", "apiVersion", "batch/v1", "kind", "Job", "metadata",
                                 "name", "t", "spec", "template", "spec", "containers", json_loads(container, 0, NULL));
    json_auto_t *template = json_loads(written, 0, NULL), *settings = json_object();
    json_auto_t *environment = json_pack("{ss}", "TRIMPOT_PARAMETERS", "{\"n\": 3}");
    AUTO_FAULTS Faults faults = {0};
    Plan *plan = kind_lower(job, template, settings, &faults);
    AUTO_FREE char *logs = text_format("%s/logs", folder);
    assert_true(plan && file_make_folders(logs, &(Error){0}));
    Run run = {.id = 1,
               .attempt = 1,
               .trial_uid = "uid",
               .template = template,
               .job = job,
               .plan = doc_get(template, "unplanned") ? NULL : plan,
               .environment = environment,
               .attempt_folder = folder,
               .cache_folder = "/cache",
               .primary_log = plan_primary(plan)->log,
               .first_start = clock_now()};
    const RunnerType *type = runner_find("local");
    Config config = {.document = settings};
    sem_init(&last->made, 0, 0);
    void *runner = type->open(&config, (RunnerHost){take_report, last}, &(Error){0});
    type->start(runner, &run);
    sem_wait(&last->made);
    type->close(runner);
    plan_free(plan);
}

static void the_last_report_has_the_true_times_and_the_last_lines(void **state) {
    const char *container = "{\"name\": \"c\", \"command\": [\"sh\", \"-c\", \"seq 500; sleep 0.05; exit 1\"]}";
    LastReport first, again;
    Micros before = clock_now();
    run_attempt(*state, container, "{}", &first);
    assert_true(before <= first.start_time && first.start_time + 50 * MILLISECOND <= first.end_time);
    assert_true(first.end_time <= clock_now());
    assert_string_equal(first.log_tail, "491\n492\n493\n494\n495\n496\n497\n498\n499\n500");
    run_attempt(*state, container, "{}", &again); // as a restarted service does
    assert_true(again.start_time == first.start_time && again.end_time == first.end_time);
}

static void without_a_plan_an_attempt_is_followed_but_not_started(void **state) {
    const char *container = "{\"name\": \"c\", \"command\": [\"false\"]}", *unplanned = "{\"unplanned\": 1}";
    AUTO_FREE char *other = text_format("%s/other", (char *)*state);
    LastReport last;
    run_attempt(other, container, unplanned, &last);
    assert_int_equal(last.state, RUN_DISRUPTED);
    run_attempt(*state, container, "{}", &last);
    run_attempt(*state, container, unplanned, &last);
    assert_true(last.state == RUN_ENDED && last.exit_code == 1);
}

static void only_a_failure_to_start_that_is_not_the_points_blocks(void **state) {
    static const struct {
        const char *fields, *template, *message;
        bool blocks;
        int exit_code;
    } CASES[] = {
        {"\"command\": [\"no-such-program\"]", "{}", "no-such-program was not found", true, 127},
        {"\"command\": [\"/dev/null\"]", "{}", "Permission denied", true, 126},
        {"\"command\": [\"true\"], \"workingDir\": \"/no/such\"", "{}", "cannot enter the working folder", true, -1},
        {"\"command\": [\"pyton3\"]", "{\"command\": [\"pyton3\"]}", "pyton3 was not found", true, 127},
        {"\"command\": [\"train-3\"]", "{\"command\": [\"train-${trialParameters.n}\"]}", "train-3 was not", false,
         127},
        {"\"command\": [\"true\"], \"workingDir\": \"/no/3\"", "{}", "cannot enter the working folder", false, 127},
        {"\"command\": [\"sh\", \"-c\", \"exit 127\"]", "{}", "exited with code 127", false, 127},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        AUTO_FREE char *folder = text_format("%s/%zu", (char *)*state, i);
        AUTO_FREE char *container = text_format("{\"name\": \"c\", %s}", CASES[i].fields);
        LastReport last;
        run_attempt(folder, container, CASES[i].template, &last);
        assert_int_equal(last.state == RUN_BLOCKED, CASES[i].blocks);
        assert_int_equal(last.exit_code, CASES[i].exit_code);
        assert_non_null(strstr(last.message, CASES[i].message));
    }
}

int main(void) {
    AUTO_FREE char *beside_us = process_sibling(SHIM_NAME);
    if (symlink(BUILD_FOLDER "/" SHIM_NAME, beside_us) != 0 && errno != EEXIST)
        return EXIT_FAILURE;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(without_a_plan_an_attempt_is_followed_but_not_started, unit_make_folder,
                                        unit_remove_folder),
        cmocka_unit_test_setup_teardown(the_last_report_has_the_true_times_and_the_last_lines, unit_make_folder,
                                        unit_remove_folder),
        cmocka_unit_test_setup_teardown(only_a_failure_to_start_that_is_not_the_points_blocks, unit_make_folder,
                                        unit_remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
