// The controller through its own interface, on a real database.
#include "tests/unit/unit.h"

#include <semaphore.h>

#include "base/text.h"
#include "server/controller/controller.h"
#include "tests/unit/spec/manifests.h"

typedef struct {
    Config *config;
    Tokens *tokens;
    Controller *controller;
    Views *views;
    sem_t answered;
    json_t *reply;
    Error error;
} Rig;

static void start(Rig *rig) {
    rig->controller = controller_start(&(ControllerOptions){.config = rig->config, .tokens = rig->tokens}, &rig->error);
    assert_non_null(rig->controller);
}

static void stop(Rig *rig) {
    controller_stop(rig->controller);
    controller_free(rig->controller);
}

static void take_answer(Command *command, json_t *reply, const Error *error) {
    Rig *rig = command->context;
    rig->reply = json_deep_copy(reply);
    rig->error = *error;
    json_decref(reply);
    sem_post(&rig->answered);
}

// Takes `body`. The reply lasts until the next command; NULL if it was refused.
static const json_t *submit(Rig *rig, CommandKind kind, const char *name, json_t *body) {
    json_decref(TAKE(rig->reply));
    Command command = {.kind = kind,
                       .resource = RESOURCE_EXPERIMENT,
                       .namespace = "default",
                       .name = name,
                       .body = body,
                       .caller = tokens_owner(rig->tokens),
                       .done = take_answer,
                       .context = rig};
    controller_submit(rig->controller, &command);
    sem_wait(&rig->answered);
    json_decref(body);
    return rig->reply;
}

#define SPEC "runner: external, trialTemplate: null, algorithm: {algorithmName: random}, parallelTrialCount: 4"

static void open_rig(Rig *rig, const char *folder) {
    *rig = (Rig){config_load(NULL, folder, &(Faults){0}), tokens_open(NULL, &(Error){0})};
    sem_init(&rig->answered, 0, 0);
    start(rig);
    rig->views = views_open(rig->config, rig->config->data_folder, &rig->error);
    assert_non_null(submit(rig, COMMAND_CREATE, NULL, admitted(SPEC)));
}

static void close_rig(Rig *rig) {
    stop(rig);
    json_decref(rig->reply);
    views_close(rig->views);
    tokens_free(rig->tokens);
    config_free(rig->config);
}

typedef struct {
    char *trial;
    int64_t attempt;
    bool over; // by the test's own reckoning
} Handout;

typedef ARRAY(Handout) Handouts;

static void ask(Rig *rig, Handouts *handouts) {
    const json_t *trial = json_array_get(doc_get(submit(rig, COMMAND_ASK, "demo", NULL), "items"), 0);
    if (!trial)
        return;
    array_each (earlier, handouts)
        earlier->over |= text_equal(earlier->trial, doc_text(trial, "metadata.name"));
    array_push(handouts, {text_copy(doc_text(trial, "metadata.name")), doc_integer(trial, "status.attempt", 0)});
}

static void interrupt_and_resume(Rig *rig) {
    assert_non_null(submit(rig, COMMAND_INTERRUPT, "demo", NULL));
    assert_non_null(submit(rig, COMMAND_UPDATE, "demo", admitted(SPEC)));
}

static void only_the_attempt_that_has_a_trial_can_give_its_result(void **state) {
    Rig rig;
    open_rig(&rig, *state);
    Handouts handouts = {0};
    uint64_t seed = 1;
    int64_t taken = 0, refused = 0, best = INT64_MAX;
    for (int64_t loss = 400; loss; loss--) {
        uint64_t choice = unit_random(&seed) % 20;
        if (choice < 8 || !handouts.count) {
            ask(&rig, &handouts);
        } else if (choice < 10) {
            interrupt_and_resume(&rig);
        } else if (choice == 10) {
            stop(&rig);
            start(&rig);
        } else {
            size_t recent = handouts.count < 6 ? handouts.count : 6;
            Handout *one = &handouts.items[handouts.count - 1 - unit_random(&seed) % recent];
            bool accepted = submit(
                &rig, COMMAND_TELL, one->trial,
                json_pack("{s:I, s:{s:I}}", "attempt", (json_int_t)one->attempt, "metrics", "loss", (json_int_t)loss));
            assert_int_equal(accepted, !one->over);
            best = accepted ? loss : best;
            *(accepted ? &taken : &refused) += 1;
            one->over = true;
        }
    }
    json_auto_t *experiment = views_get(rig.views, RESOURCE_EXPERIMENT, "default", "demo", &rig.error);
    assert_true(taken > 20 && refused > 20);
    assert_int_equal(doc_integer(experiment, "status.trialsSucceeded", 0), taken);
    assert_int_equal(doc_integer(experiment, "status.bestValues.loss", 0), best);
    array_each (one, &handouts)
        free(one->trial);
    array_free(&handouts);
    close_rig(&rig);
}

static void a_body_of_the_wrong_shape_is_refused_by_its_field(void **state) {
    static const struct {
        CommandKind kind;
        const char *body, *field, *cause;
    } cases[] = {
        {COMMAND_ASK, "{'count': '2'}", "count", "without quotes"},
        {COMMAND_ASK, "{'wroker': 'a'}", "wroker", "did you mean \"worker\""},
        {COMMAND_ASK, "{'leaseSeconds': 0}", "leaseSeconds", "at least 1"},
        {COMMAND_METRICS, "{'points': [{'step': 1}]}", "points[0].metrics", "is required"},
        {COMMAND_METRICS, "{'metrics': {}, 'step': -1}", "step", "at least 0"},
        {COMMAND_TELL, "{'failed': 3}", "failed", "text"},
        {COMMAND_TELL, "{'metrics': {}, 'attributes': []}", "attributes", "mapping"},
        {COMMAND_KILL, "{'now': true}", "body", "takes none"},
    };
    Rig rig;
    open_rig(&rig, *state);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(submit(&rig, cases[i].kind, "demo", unit_json(cases[i].body)));
        assert_string_equal(rig.error.field, cases[i].field);
        assert_contains(rig.error.message, cases[i].cause);
    }
    close_rig(&rig);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, unit_make_folder, unit_remove_folder)

int main(void) {
    const struct CMUnitTest tests[] = {
        IN_FOLDER(only_the_attempt_that_has_a_trial_can_give_its_result),
        IN_FOLDER(a_body_of_the_wrong_shape_is_refused_by_its_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
