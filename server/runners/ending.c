#include "server/runners/ending.h"

const char *const run_state_names[] = {
    [RUN_WAITING] = "Waiting", [RUN_RUNNING] = "Running",     [RUN_ENDED] = "Ended",
    [RUN_RETRY] = "Retry",     [RUN_DISRUPTED] = "Disrupted", [RUN_STOPPED] = "Stopped",
    [RUN_REFUSED] = "Refused", [RUN_BLOCKED] = "Blocked",     NULL};

json_t *ending_to_json(const RunReport *report) {
    bool timed = report->start_time && report->end_time >= report->start_time;
    json_t *ending = json_pack("{ss so* so* so* so* so*}", "state", run_state_names[report->state], "message",
                               doc_string(report->message), "status", json_deep_copy(doc_get(report->job, "status")),
                               "exitCode", report->has_exit_code ? json_integer(report->exit_code) : NULL, "logTail",
                               doc_string(report->log_tail), "seconds",
                               timed ? json_real((double)(report->end_time - report->start_time) / SECOND) : NULL);
    json_object_update_new(ending, json_deep_copy(report->provenance));
    return ending;
}
