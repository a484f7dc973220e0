#include "server/controller/trials/results.h"

#include <math.h>

#include "base/log.h"
#include "base/text.h"
#include "server/controller/core/notifications.h"
#include "server/controller/core/review_plan.h"
#include "server/controller/trials/discard.h"
#include "server/controller/trials/measurements.h"
#include "server/controller/trials/misreads.h"
#include "server/controller/trials/pacing.h"
#include "server/values/optimum.h"
#include "server/views/objects.h"

void result_offer(Experiment *experiment, TrialRow *row) {
    const ExperimentSpec *spec = experiment->spec;
    ProgressRow *progress = &experiment->progress;
    row->on_front = false;
    if (!row->name || row->invalidated)
        return;
    int64_t best = progress->best_trial;
    if (!progress->estimate)
        optimum_offer(experiment->state->store, spec, progress, row, trial_has_text_result(row));
    optimum_offer_to_front(experiment->state->store, spec, &experiment->front, row);
    if (row->origin == ORIGIN_RUN && !row->repeat && row->result > progress->patience_from)
        progress->since_best = progress->best_trial != best || row->on_front ? 0 : progress->since_best + 1;
}

static bool collector_has_changed(const Trial *trial) {
    const char *field = "spec.metricsCollectorSpec";
    return !json_equal(doc_get(trial_job_spec(trial)->manifest, field),
                       doc_get(trial->experiment->spec->manifest, field));
}

static void rank(Trial *trial, Outcome outcome) {
    Experiment *experiment = trial->experiment;
    bool has_value = (outcome == OUTCOME_COMPLETE || outcome == OUTCOME_STOPPED) && trial->summaries->count;
    ranking_judge(experiment->spec, trial->summaries, outcome, &trial->row);
    if (has_value)
        misreads_review(experiment, experiment->spec, trial->summaries, &trial->row);
    if (!doc_get(experiment->progress.review, "elect")) // which will come to it
        result_offer(experiment, &trial->row);
    if (has_value)
        measurements_review(trial);
    if (trial->row.state == TRIAL_METRICS_UNAVAILABLE && collector_has_changed(trial))
        review_plan_reread(experiment, trial->row.number);
}

void trial_finish(Trial *trial, TrialState state, Outcome outcome, const char *message) {
    Experiment *experiment = trial->experiment;
    ProgressRow *progress = &experiment->progress;
    State *service = experiment->state;
    TrialRow *row = &trial->row;
    row->result = ++progress->results;
    if (!row->completion_time)
        row->completion_time = clock_now();
    row->has_files = row->attempt && trial->may_have_files;
    trial_set_state(trial, state, message);
    rank(trial, outcome);
    trial_save(trial);
    progress->finished_cost += row->cost;
    if (row->revision == experiment->row.revision && row->position < progress->first_position + FIRST_TRIALS &&
        (state == TRIAL_FAILED || state == TRIAL_METRICS_UNAVAILABLE) && row->outcome != OUTCOME_COMPLETE)
        progress->first_failures++;
    pacing_note_result(experiment, row);
    if (progress->best_trial == row->id)
        notifications_raise(experiment, EVENT_NEW_BEST, row->name, NULL);
    if (state == TRIAL_FAILED || state == TRIAL_METRICS_UNAVAILABLE)
        notifications_raise(experiment, EVENT_TRIAL_FAILED, row->name, row->message);

    service->figures.trials_finished++;
    log_write(state == TRIAL_FAILED ? LOG_INFO : LOG_DEBUG, row->name, "%s%s%s", object_state_name(state),
              row->message ? ": " : "", row->message ? row->message : "");
    if (calls_await(service, COMMAND_KILL, row->id)) {
        json_auto_t *shown = trial_show(trial);
        calls_stop_awaiting(service, COMMAND_KILL, row->id, shown);
    }
    if (trial->shown_at_end)
        *trial->shown_at_end = trial_show(trial);
    if (row->has_files) {
        discard_later(experiment, row->id);
        experiment->prune_due = true;
    }
    trial_unload(trial);
}

void trial_succeed(Trial *trial, const char *message, const char *hint) {
    if (trial->summaries[0].count) {
        trial_finish(trial, TRIAL_SUCCEEDED, OUTCOME_COMPLETE, message);
        return;
    }
    AUTO_FREE char *missing = text_format(MISSING_OBJECTIVE "%s%s%s", trial->experiment->spec->metric_names[0],
                                          hint ? ": " : "", hint ? hint : "");
    trial_finish(trial, TRIAL_METRICS_UNAVAILABLE, OUTCOME_COMPLETE, missing);
}
