// `interrupt`, `kill` and `retry`.
#include "base/text.h"
#include "server/controller/commands/edits.h"
#include "server/controller/commands/handlers.h"
#include "server/controller/core/receipts.h"
#include "server/controller/experiments/conditions.h"
#include "server/controller/experiments/endings.h"
#include "server/controller/trials/attempts.h"
#include "server/values/ranking.h"
#include "server/views/objects.h"

void command_interrupt(Call *call, Experiment *experiment) {
    bool finished = experiment->progress.completion_time;
    if (!finished && !experiment->spec->suspend) {
        json_auto_t *manifest = json_deep_copy(experiment->row.manifest);
        json_object_set_new(doc_get(manifest, "spec"), "suspend", json_true());
        ExperimentSpec *spec = spec_load(manifest, experiment->row.seed, &call->error);
        if (!spec) {
            call_fail(call);
            return;
        }
        edit_replace_spec(experiment, spec);
    }
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        if (finished)
            trial_stop(trial, STOP_KILL, "Killed by an interruption after the experiment had ended");
        else if (trial->attempt)
            trial_stop(trial, STOP_INTERRUPT, "Being interrupted");
    }
    conditions_describe(experiment);
    call_succeed(call, experiment_show(experiment));
}

void command_kill(Call *call, const Target *target) {
    int64_t id = target->row->id;
    if (!target->active && target->row->state != TRIAL_KILLED) {
        call_refuse(call, ERROR_CONFLICT, "trial \"%s\" has already finished as %s, so there is nothing to kill",
                    target->row->name, object_state_name(target->row->state));
        return;
    }
    if (target->active)
        trial_stop(target->active, STOP_KILL, "Killed on request");
    json_t *reply = trial_show_stored(target->experiment, id);
    if (map_get(&call->state->trials, ID_KEY(id)))
        call_await(call, reply, id);
    else
        call_succeed(call, reply);
}

static const char *when_it_runs(const Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    if (spec->max_trials >= 0 &&
        progress_trial_total(&experiment->progress) + experiment->progress.queued > spec->max_trials)
        return "once spec.maxTrialCount is raised, since the budget is used up";
    if (experiment->progress.completion_time)
        return "once the limit that ended the experiment is raised";
    return spec->suspend ? "once the experiment is resumed" : "next";
}

void command_retry(Call *call, const Target *target) {
    Experiment *experiment = target->experiment;
    const ExperimentSpec *spec = experiment->spec;
    if (receipt_replay(call, experiment))
        return;
    if (target->active) {
        call_refuse(call, ERROR_CONFLICT, "trial \"%s\" has not finished; wait for it or kill it first",
                    target->row->name);
        return;
    }
    bool goal_reached = experiment->progress.best_loss <= objective_flip(spec, spec->goal);
    if (experiment->progress.completion_time && (goal_reached || spec->resume_policy == RESUME_NEVER)) {
        call_refuse(call, ERROR_CONFLICT, "experiment \"%s\" runs no more trials, because %s", experiment->row.name,
                    goal_reached ? "it has reached its goal" : "it has ended and its resumePolicy is Never");
        return;
    }
    experiment_queue_point(experiment, target->row->parameters, target->row, 0);
    endings_reconsider(experiment);
    AUTO_FREE char *message = text_format("the point of trial %s is queued, and runs as a new trial %s",
                                          target->row->name, when_it_runs(experiment));
    json_t *reply = json_pack("{s:s, s:s, s:s, s:s}", "apiVersion", "v1", "kind", "Status", "status", "Success",
                              "message", message);
    receipt_keep(call, experiment, reply);
    call_succeed(call, reply);
}
