#include "tests/unit/unit.h"

#include "base/json.h"
#include "server/controller/trials/judgement.h"

static void an_end_and_a_stop_decide_what_comes_next(void **state) {
    static const struct { // NOLINT(clang-analyzer-optin.performance.Padding): in the order of reading
        RunState end;
        const char *job;
        Stop stop;
        int attempt;
        AttemptOutcome outcome;
        int next;
        bool blames_point;
    } cases[] = {
        {RUN_ENDED, "{'ok': true}", STOP_NONE, 1, ATTEMPT_SUCCEEDED, NEXT_SUCCEED},
        {RUN_ENDED, "{'bad': true}", STOP_NONE, 1, ATTEMPT_FAILED, NEXT_FAIL, true},
        {RUN_ENDED, "{}", STOP_NONE, 1, ATTEMPT_FAILED, NEXT_FAIL},
        {RUN_ENDED, "{'ok': true}", STOP_KILL, 1, ATTEMPT_SUCCEEDED, NEXT_SUCCEED},
        {RUN_ENDED, "{'ok': true}", STOP_EARLY_TOLD, 1, ATTEMPT_STOPPED, NEXT_OBEY_STOP},
        {RUN_ENDED, "{'bad': true}", STOP_INTERRUPT, 1, ATTEMPT_FAILED, NEXT_FAIL, true},
        {RUN_ENDED, "{'bad': true}", STOP_EARLY, 1, ATTEMPT_STOPPED, NEXT_OBEY_STOP},
        {RUN_RETRY, "{}", STOP_NONE, 1, ATTEMPT_FAILED, NEXT_ATTEMPT},
        {RUN_RETRY, "{}", STOP_KILL, 1, ATTEMPT_STOPPED, NEXT_OBEY_STOP},
        {RUN_REFUSED, "{}", STOP_NONE, 1, ATTEMPT_FAILED, NEXT_FAIL},
        {RUN_DISRUPTED, "{}", STOP_NONE, 100, ATTEMPT_DISRUPTED, NEXT_ATTEMPT},
        {RUN_DISRUPTED, "{}", STOP_NONE, 101, ATTEMPT_DISRUPTED, NEXT_FAIL},
    };
    json_auto_t *template =
        unit_json("{'successCondition': 'status.#(ok==true)', 'failureCondition': 'status.#(bad==true)'}");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_auto_t *job = json_pack("{s:[o]}", "status", unit_json(cases[i].job));
        Judgement got = judge_attempt(template, &(TrialRow){.stop = cases[i].stop, .attempt = cases[i].attempt},
                                      &(AttemptEnd){cases[i].end, job}, NULL);
        if (got.outcome != cases[i].outcome || (int)got.next != cases[i].next ||
            got.blames_point != cases[i].blames_point)
            fail_msg("case %zu gives outcome %d and next %d", i, got.outcome, got.next);
        free(got.reason);
        free(got.message);
    }
}

static void a_failure_quotes_the_runner_the_collector_and_the_log(void **state) {
    AttemptEnd end = {RUN_RETRY, .message = "exit code 3", .log_tail = "Traceback"};
    Judgement judgement = judge_attempt(NULL, &(TrialRow){.attempt = 1}, &end, "line 7 is not JSON");
    for (const char *const *part = (const char *const[]){"exit code 3", "line 7", "Traceback", NULL}; *part; part++)
        assert_contains(judgement.message, *part);
    free(judgement.message);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_end_and_a_stop_decide_what_comes_next),
        cmocka_unit_test(a_failure_quotes_the_runner_the_collector_and_the_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
