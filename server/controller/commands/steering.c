// `interrupt`, `kill` and `invalidate`.
#include "server/controller/commands/handlers.h"
#include "server/controller/commands/updates.h"
#include "server/controller/experiments/conditions.h"
#include "server/controller/experiments/invalidation.h"
#include "server/controller/trials/attempts.h"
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
        update_replace_spec(experiment, spec);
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

void command_invalidate(Call *call, const Target *target) {
    invalidation_add(call, target->experiment, target->row->id);
}

void command_invalidate_many(Call *call, Experiment *experiment) {
    long long revision = doc_integer(call->body, "revision", 0);
    if (!revision && !doc_get(call->body, "before"))
        error_fill(&call->error, ERROR_INVALID, "body", "needs `before` or `revision`, to choose the trials");
    else if (revision > experiment->row.revision)
        error_fill(&call->error, ERROR_INVALID, "revision", "there is no revision %lld; the latest is %lld", revision,
                   (long long)experiment->row.revision);
    if (call->error.code)
        call_fail(call);
    else
        invalidation_add(call, experiment, 0);
}
