#include "server/controller/judgement.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "trialgen/conditions.h"

enum { TAIL_BYTES = 1024, TAIL_LINES = 10, MOST_DISRUPTIONS = 100 };

void attempt_end_free(AttemptEnd *end) {
    json_decref(end->job);
    free(end->message);
    free(end->hint);
}

static void add_log_tail(Buffer *message, const Run *run) {
    AUTO_FREE char *path = text_format("%s/logs/%s.log", run->attempt_folder, run->primary_log);
    AUTO_CLOSE int log = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char tail[TAIL_BYTES];
    off_t size = lseek(log, 0, SEEK_END);
    ssize_t end = pread(log, tail, sizeof tail, size > TAIL_BYTES ? size - TAIL_BYTES : 0);
    while (end > 0 && (tail[end - 1] == '\n' || tail[end - 1] == '\r'))
        end--;
    if (end <= 0)
        return;
    ssize_t start = end;
    for (int lines = 1; start > 0 && (tail[start - 1] != '\n' || lines++ < TAIL_LINES);)
        start--;
    json_auto_t *text = doc_string_of(tail + start, end - start);
    // Katib's SDK writes scripts that call `python`. Bash and dash say so in these words.
    if (strstr(json_string_value(text), " python: command not found") ||
        strstr(json_string_value(text), " python: not found"))
        buffer_add(message, ". The trial's PATH has no `python`: start the service in a virtual environment, or "
                            "install python-is-python3");
    buffer_format(message, ". Last log lines:\n%s", json_string_value(text));
}

static char *describe(const char *opening, const char *detail, const char *problem, const Run *failed) {
    Buffer message = {0};
    buffer_add(&message, opening);
    if (detail && *detail)
        buffer_format(&message, ". Job message: %s", detail);
    if (problem)
        buffer_format(&message, ". Some metrics could not be read: %s", problem);
    if (failed)
        add_log_tail(&message, failed);
    return buffer_detach(&message);
}

static Judgement judge_job(const Run *run, const AttemptEnd *end, const char *problem) {
    const char *failure = doc_text(run->template, "failureCondition");
    const char *success = doc_text(run->template, "successCondition");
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
                       describe(opening, both ? detail : longer, problem, run)};
}

static Judgement judge_end(const Run *run, const AttemptEnd *end, const char *problem) {
    switch (end->state) {
    case RUN_ENDED:
        return judge_job(run, end, problem);
    case RUN_RETRY:
        return (Judgement){ATTEMPT_FAILED, NEXT_ATTEMPT,
                           .message = describe("Attempt has failed", end->message, problem, run)};
    case RUN_REFUSED:
        return (Judgement){ATTEMPT_FAILED, NEXT_FAIL,
                           .message = describe("Trial could not start", end->message, NULL, run)};
    default:
        if (run->attempt - run->failures > MOST_DISRUPTIONS)
            return (Judgement){ATTEMPT_DISRUPTED, NEXT_FAIL,
                               .message = describe("Trial was disrupted too often", end->message, NULL, NULL)};
        return (Judgement){ATTEMPT_DISRUPTED, NEXT_ATTEMPT};
    }
}

Judgement judge_attempt(const Run *run, const AttemptEnd *end, Stop stop, const char *problem) {
    Judgement judgement = judge_end(run, end, problem);
    // A job that reached its end before the stop reached it keeps its result, unless it ended because it was told to.
    bool has_result = judgement.next == NEXT_SUCCEED || (judgement.next == NEXT_FAIL && stop == STOP_INTERRUPT);
    if (stop == STOP_NONE || (has_result && stop != STOP_EARLY_TOLD))
        return judgement;
    free(judgement.reason);
    free(judgement.message);
    return (Judgement){ATTEMPT_STOPPED, NEXT_OBEY_STOP};
}
