#include "server/controller/trials/verdicts.h"

#include <math.h>

#include "server/controller/trials/attempts.h"

// Only a search that is being rebuilt, or a starved machine, takes so long. The next report then brings the verdict.
#define LONGEST_WAIT (2 * SECOND)

static bool must_stop(const Trial *trial, const WaitingReport *report) {
    return !trial || !trial->attempt || trial->row.attempt != report->attempt || trial->row.stop != STOP_NONE;
}

static void answer(Trial *trial, const WaitingReport *report) {
    bool stop = must_stop(trial, report);
    if (stop && trial && trial->row.stop == STOP_EARLY)
        trial_stop(trial, STOP_EARLY_TOLD, trial->row.message);
    json_object_set_new(report->call->reply, "stop", json_boolean(stop));
    // One that was committed while it waited for its verdict need not wait for the next commit too.
    if (!stop && report->version <= report->call->state->committed_version)
        call_succeed_now(report->call, report->call->reply);
    else
        call_succeed(report->call, report->call->reply);
}

void verdict_await(Call *call, Trial *trial, json_t *reply) {
    Experiment *experiment = trial->experiment;
    const SearchProblem *problem = &experiment->spec->problem;
    WaitingReport report = {call,
                            trial->row.id,
                            trial->row.attempt,
                            trial->row.measurement_count,
                            experiment->state->version,
                            clock_steady() + LONGEST_WAIT};
    call->reply = reply;
    if (!problem->stopper && isinf(problem->max_cost)) {
        answer(trial, &report);
        return;
    }
    trial->waiting_reports++;
    array_push(&experiment->reports, report);
    experiment_touch(experiment);
}

void verdicts_send(Experiment *experiment) {
    Micros now = clock_steady();
    size_t kept = 0;
    array_each (report, &experiment->reports) {
        Trial *trial = map_get(&experiment->trials, ID_KEY(report->trial));
        if (!must_stop(trial, report) && experiment->spec->problem.stopper && trial->judged < report->sequence &&
            now < report->deadline) {
            experiment->reports.items[kept++] = *report;
            continue;
        }
        if (trial)
            trial->waiting_reports--;
        answer(trial, report);
    }
    if ((experiment->reports.count = kept))
        experiment_wake_in(experiment, experiment->reports.items[0].deadline - now);
}
