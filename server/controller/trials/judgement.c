#include "server/controller/trials/judgement.h"

#include <string.h>

#include "base/text.h"
#include "trialgen/conditions.h"

enum { MOST_DISRUPTIONS = 100 };

void attempt_end_free(AttemptEnd *end) {
    json_decref(end->job);
    free(end->message);
    free(end->log_tail);
    free(end->hint);
}

static void add_log_tail(Buffer *message, const char *tail) {
    // Katib's SDK writes scripts that call `python`. Bash and dash say so in these words.
    if (strstr(tail, " python: command not found") || strstr(tail, " python: not found"))
        buffer_add(message, ". The trial's PATH has no `python`: start the service in a virtual environment, or "
                            "install python-is-python3");
    buffer_format(message, ". Last log lines:\n%s", tail);
}

static char *describe(const char *opening, const char *detail, const char *problem, const char *log_tail) {
    Buffer message = {0};
    buffer_add(&message, opening);
    if (detail && *detail)
        buffer_format(&message, ". Job message: %s", detail);
    if (problem)
        buffer_format(&message, ". Some metrics could not be read: %s", problem);
    if (log_tail && *log_tail)
        add_log_tail(&message, log_tail);
    return buffer_detach(&message);
}

static Judgement judge_job(const json_t *template, const AttemptEnd *end, const char *problem) {
    const char *failure = doc_text(template, "failureCondition");
    const char *success = doc_text(template, "successCondition");
    char *reason = NULL;
    AUTO_FREE char *said = NULL;
    bool failed = failure && condition_holds(failure, end->job, &reason, &said);
    if (!failed && success && condition_holds(success, end->job, &reason, &said))
        return (Judgement){ATTEMPT_SUCCEEDED, NEXT_SUCCEED, false, reason,
                           said || problem ? describe("Trial has succeeded", said, problem, NULL) : NULL};
    // The runner's message tells more than the job's, such as the exit code, and may include it.
    bool both = said && end->message && !strstr(end->message, said) && !strstr(said, end->message);
    AUTO_FREE char *detail = both ? text_format("%s; %s", said, end->message) : NULL;
    const char *longer = !said || (end->message && strlen(end->message) > strlen(said)) ? end->message : said;
    const char *opening =
        failed ? "Trial has failed"
               : "Trial has failed: its job ended, but neither successCondition nor failureCondition holds";
    return (Judgement){ATTEMPT_FAILED, NEXT_FAIL, failed, reason,
                       describe(opening, both ? detail : longer, problem, end->log_tail)};
}

static Judgement judge_end(const json_t *template, const TrialRow *trial, const AttemptEnd *end, const char *problem) {
    switch (end->state) {
    case RUN_ENDED:
        return judge_job(template, end, problem);
    case RUN_RETRY:
        return (Judgement){ATTEMPT_FAILED, NEXT_ATTEMPT,
                           .message = describe("Attempt has failed", end->message, problem, end->log_tail)};
    case RUN_REFUSED:
    case RUN_BLOCKED:
        return (Judgement){ATTEMPT_FAILED, NEXT_FAIL,
                           .message = describe("Trial could not start", end->message, NULL, end->log_tail)};
    default:
        if (trial->attempt - trial->failures > MOST_DISRUPTIONS)
            return (Judgement){ATTEMPT_DISRUPTED, NEXT_FAIL,
                               .message = describe("Trial was disrupted too often", end->message, NULL, NULL)};
        return (Judgement){ATTEMPT_DISRUPTED, NEXT_ATTEMPT};
    }
}

Judgement judge_attempt(const json_t *template, const TrialRow *trial, const AttemptEnd *end, const char *problem) {
    Stop stop = trial->stop;
    Judgement judgement = judge_end(template, trial, end, problem);
    // A job that reached its end before the stop reached it keeps its result, unless it ended because it was told to.
    bool has_result = judgement.next == NEXT_SUCCEED || (judgement.next == NEXT_FAIL && stop == STOP_INTERRUPT);
    if (stop == STOP_NONE || (has_result && stop != STOP_EARLY_TOLD))
        return judgement;
    free(judgement.reason);
    free(judgement.message);
    return (Judgement){ATTEMPT_STOPPED, NEXT_OBEY_STOP};
}
