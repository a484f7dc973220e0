#include "server/controller/trials/results.h"

#include <math.h>

#include "base/log.h"
#include "base/text.h"
#include "server/controller/core/notifications.h"
#include "server/controller/trials/discard.h"
#include "server/controller/trials/measurements.h"
#include "server/controller/trials/pacing.h"
#include "server/values/optimum.h"
#include "server/views/objects.h"

static void rank(Trial *trial, Outcome outcome) {
    Experiment *experiment = trial->experiment;
    const ExperimentSpec *spec = experiment->spec;
    const Summary *objective = trial->summaries;
    TrialRow *row = &trial->row;
    bool has_result = (outcome == OUTCOME_COMPLETE || outcome == OUTCOME_STOPPED) && objective->count;
    bool is_text = has_result && objective->text && isnan(objective->min);
    // Whatever else became of it, a broken constraint tells the search where not to go.
    bool broke = outcome != OUTCOME_ABANDONED && ranking_breaks_constraint(spec, trial->summaries);
    if (has_result || broke)
        ranking_score(spec, trial->summaries, row);
    bool says_nothing = is_text || (!has_result && !broke && outcome != OUTCOME_CRASHED);
    row->outcome = says_nothing ? OUTCOME_ABANDONED : outcome;
    if (!has_result)
        return;
    optimum_offer(experiment->state->store, spec, &experiment->progress, row, is_text);
    optimum_offer_to_front(experiment->state->store, spec, &experiment->front, row);
    measurements_review(trial);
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
    if (row->position < FIRST_TRIALS && (state == TRIAL_FAILED || state == TRIAL_METRICS_UNAVAILABLE) &&
        row->outcome != OUTCOME_COMPLETE)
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
    AUTO_FREE char *missing = text_format("The trial ended without reporting the objective metric %s%s%s",
                                          trial->experiment->spec->metric_names[0], hint ? ": " : "", hint ? hint : "");
    trial_finish(trial, TRIAL_METRICS_UNAVAILABLE, OUTCOME_COMPLETE, missing);
}
