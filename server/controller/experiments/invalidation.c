#include "server/controller/experiments/invalidation.h"

#include "server/controller/core/review_plan.h"
#include "server/controller/core/trial.h"
#include "server/controller/experiments/review.h"
#include "server/views/objects.h"

void invalidation_add(Call *call, Experiment *experiment, int64_t trial) {
    call->awaited = trial;
    array_push(&experiment->invalidations, call);
    experiment_touch(experiment);
}

// TrialRow.invalidated for the call's trials.
static json_t *validity_of(const Call *call) {
    if (json_is_true(doc_get(call->body, "undo")))
        return NULL;
    return json_pack("{s:s, s:s}", "reason", doc_text(call->body, "reason") ?: "", "time",
                     clock_text(clock_now()).text);
}

static bool change_active(Trial *trial, json_t *invalidated) {
    bool changed = review_set_validity(trial->experiment, &trial->row, invalidated);
    if (changed)
        trial_changed(trial);
    return changed;
}

static void change_one(Experiment *experiment, int64_t id, json_t *invalidated) {
    const ExperimentSpec *spec = experiment->spec;
    Trial *active = map_get(&experiment->trials, ID_KEY(id));
    AUTO_TRIAL TrialRow row = {0};
    if (active && change_active(active, invalidated))
        review_plan_begin(experiment);
    if (active || !store_get_trial(experiment->state->store, id, &row) || row.origin == ORIGIN_WITHDRAWN ||
        !review_set_validity(experiment, &row, invalidated))
        return;
    row.version = ++experiment->state->version;
    store_save_trial(experiment->state->store, &row);
    bool may_lead = !invalidated || id == experiment->progress.best_trial || row.on_front || spec->patience;
    (may_lead ? review_plan_elect : review_plan_begin)(experiment);
}

static void change_many(Experiment *experiment, const json_t *body, json_t *invalidated) {
    json_t *mark = json_pack("{s:I, s:O*, s:o*}", "end", (json_int_t)experiment->progress.numbered, "invalidated",
                             invalidated, "revision", json_copy(doc_get(body, "revision")));
    Micros before;
    if (doc_text(body, "before") && clock_parse(doc_text(body, "before"), &before))
        json_object_set_new(mark, "before", json_integer(before));
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        experiment->marked += review_mark_matches(mark, &trial->row) && change_active(trial, invalidated);
    }
    review_plan_mark(experiment, mark);
}

bool invalidations_advance(Experiment *experiment) {
    Calls *calls = &experiment->invalidations;
    for (Micros deadline = clock_steady() + TIME_SLICE; review_advance(experiment);) {
        Call *last = experiment->invalidations_begun ? calls->items[experiment->invalidations_begun - 1] : NULL;
        if (last && !last->awaited && !last->reply)
            last->reply = json_pack("{s:I}", "trials", (json_int_t)experiment->marked);
        if (experiment->invalidations_begun == calls->count)
            return true;
        if (clock_steady() > deadline) {
            experiment_wake_in(experiment, 0);
            break;
        }
        const Call *call = calls->items[experiment->invalidations_begun++];
        json_auto_t *invalidated = validity_of(call);
        experiment->marked = 0;
        if (call->awaited)
            change_one(experiment, call->awaited, invalidated);
        else
            change_many(experiment, call->body, invalidated);
    }
    return false;
}

// An edit may have withdrawn the trial while the call waited.
static void answer(Call *call, Experiment *experiment) {
    json_t *reply = call->reply ?: trial_show_stored(experiment, call->awaited);
    if (reply) {
        call_succeed(call, reply);
        return;
    }
    object_not_found(&call->error, RESOURCE_TRIAL, call->command->namespace, call->command->name);
    call_fail(call);
}

void invalidations_answer(Experiment *experiment) {
    array_each (call, &experiment->invalidations)
        answer(*call, experiment);
    experiment->invalidations.count = experiment->invalidations_begun = 0;
}
