#include "server/controller/trials/handouts.h"

#include "base/text.h"

enum { MOST_LOST_LEASES = 2 };

// There is nobody to signal: the worker hears of it in the answer to its next report.
static void stop(Attempt *attempt) {
    attempt_close(attempt, (Judgement){ATTEMPT_STOPPED, NEXT_OBEY_STOP}, 0, NULL);
}

static const AttemptType handout_type = {.stop = stop, .leased = true};

void handout_finish(Attempt *attempt, const char *failure) {
    Judgement success = {ATTEMPT_SUCCEEDED, NEXT_SUCCEED};
    attempt_close(attempt,
                  failure
                      ? (Judgement){ATTEMPT_FAILED, NEXT_FAIL, true, .message = text_copy(*failure ? failure : NULL)}
                      : success,
                  0, NULL);
}

void handout_lose(Attempt *attempt, const char *why) {
    Trial *trial = attempt->trial;
    text_assign(&attempt->row.message, why);
    AUTO_FREE char *message = text_format("Waiting for another worker. %s", why);
    if (attempt_close(attempt,
                      judge_attempt(NULL, &trial->row, &(AttemptEnd){RUN_DISRUPTED, .message = (char *)why}, NULL), 0,
                      NULL))
        trial_set_state(trial, TRIAL_PENDING, message);
}

// Such a worker may name no attempt, so only another trial keeps its late reports apart from the next one's.
static void fail_and_queue_again(Attempt *attempt, int64_t seconds) {
    Trial *trial = attempt->trial;
    bool again = trial->row.lost_leases < MOST_LOST_LEASES;
    if (again)
        experiment_queue_point(trial->experiment, trial->row.parameters, &trial->row, trial->row.lost_leases + 1);
    char *message = text_format(
        "The lease expired: its worker was silent for leaseSeconds (%lld). The point is %s", (long long)seconds,
        again ? "handed out again as a new trial" : "not handed out again, having been lost three times");
    attempt_close(attempt, (Judgement){ATTEMPT_FAILED, NEXT_FAIL, !again, .message = message}, 0, NULL);
}

static void expire_lease(void *argument) {
    Attempt *attempt = argument;
    if (!attempt->row.lease_seconds) {
        fail_and_queue_again(attempt, attempt->trial->experiment->spec->lease_seconds);
        return;
    }
    AUTO_FREE char *why =
        text_format("The lease expired: %s%s was silent for %lld s", attempt->row.worker ? "worker " : "its worker",
                    attempt->row.worker ?: "", (long long)attempt->row.lease_seconds);
    handout_lose(attempt, why);
}

void handout_renew_lease(Attempt *attempt) {
    const Experiment *experiment = attempt->trial->experiment;
    int64_t seconds = attempt->row.lease_seconds ?: experiment->spec->lease_seconds;
    if (!attempt->type->leased)
        return;
    if (seconds > 0)
        loop_set_timer(experiment->state->loop, &attempt->timer, seconds * SECOND, expire_lease, attempt);
    else
        loop_cancel_timer(experiment->state->loop, &attempt->timer);
}

void handout_begin(Trial *trial, const char *worker, int64_t lease_seconds) {
    Attempt *attempt = NEW(Attempt);
    *attempt = (Attempt){&handout_type,
                         trial,
                         {.run_time = clock_now(),
                          .cost_rate = 1,
                          .primary_log = text_copy("main"),
                          .worker = text_copy(worker),
                          .lease_seconds = lease_seconds}};
    attempt_begin(attempt);
    trial_set_state(trial, TRIAL_RUNNING, NULL);
    handout_renew_lease(attempt);
}

// The lease starts anew, since the worker could not reach the service meanwhile.
void handout_adopt(Trial *trial, AttemptRow *row) {
    Attempt *attempt = NEW(Attempt);
    *attempt = (Attempt){&handout_type, trial, *row};
    *row = (AttemptRow){0};
    attempt_adopt(attempt);
    handout_renew_lease(attempt);
}
