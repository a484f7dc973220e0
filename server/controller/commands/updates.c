#include "server/controller/commands/updates.h"

#include "base/text.h"
#include "server/controller/commands/handlers.h"
#include "server/controller/core/review_plan.h"
#include "server/controller/experiments/conditions.h"
#include "server/controller/experiments/deliveries.h"
#include "server/controller/experiments/endings.h"
#include "server/controller/experiments/revisions.h"
#include "server/controller/experiments/searcher.h"
#include "server/controller/experiments/warm_start.h"
#include "server/controller/trials/scheduler.h"
#include "server/spec/edit.h"
#include "server/spec/placement.h"
#include "server/views/objects.h"

enum { REVISIONS_SHOWN = 20 };

// An edit, and the experiment as it would leave it. `after` is a shallow copy that owns only its row's `edits`.
typedef struct {
    Edit edit;
    Experiment after;
} Update;

// The same for two entries that differ only in spelling, defaults, or parameters that have been dropped.
static json_t *initial_point(Placement *placement, const json_t *values, char **key) {
    json_auto_t *present = placement_own_values(placement, values);
    json_t *point = placement_read(placement, present, &(Error){0});
    *key = point ? doc_to_json(point) : NULL;
    return point;
}

void update_queue_initial_trials(Experiment *experiment, const json_t *before) {
    AUTO_PLACEMENT Placement placement = placement_make(experiment->spec);
    json_auto_t *earlier = json_object(); // how often each point was there
    json_t *values;
    size_t i;
    json_array_foreach (doc_get(before, "spec.initialTrials"), i, values) {
        AUTO_FREE char *key = NULL;
        json_decref(initial_point(&placement, values, &key));
        json_object_set_new(earlier, key, json_integer(json_integer_value(json_object_get(earlier, key)) + 1));
    }
    json_array_foreach (doc_get(experiment->spec->manifest, "spec.initialTrials"), i, values) {
        AUTO_FREE char *key = NULL;
        json_auto_t *point = initial_point(&placement, values, &key);
        json_t *times = json_object_get(earlier, key);
        if (json_integer_value(times) > 0)
            json_integer_set(times, json_integer_value(times) - 1);
        else if (point) // admission has checked it
            experiment_queue_point(experiment, point, NULL, 0);
    }
}

void update_mark_submitted(Experiment *experiment, const Caller *caller) {
    State *state = experiment->state;
    if (state->options->only_submitted)
        map_put(&state->submitted, ID_KEY(experiment->row.id), (void *)caller);
    scheduler_reconsider(experiment);
    deliveries_reconsider(experiment);
}

// What the search has concluded does not hold for a new revision or algorithm.
static void start_afresh(ExperimentRow *row, ProgressRow *progress, unsigned kinds) {
    if (kinds & (EDIT_SPACE | EDIT_ALGORITHM))
        row->notes_from = progress->numbered;
    if (kinds & (EDIT_NEW_POINTS | EDIT_ALGORITHM))
        progress->exhausted = false;
    if (kinds & (EDIT_NEW_REVISION | EDIT_ALGORITHM)) {
        progress->since_best = 0;
        progress->patience_from = progress->results;
    }
    if (kinds & EDIT_NEW_REVISION) {
        row->revision++;
        progress->first_failures = 0;
        progress->first_position = progress_next_position(progress);
    }
}

static bool rereads(const Update *update) {
    return update->edit.kinds & EDIT_COLLECTOR && update->after.progress.counts[TRIAL_METRICS_UNAVAILABLE];
}

// Why the new revision would give no result of its own, or NULL.
static json_t *why_idle(const Update *update) {
    const Experiment *after = &update->after;
    if (!(update->edit.kinds & EDIT_NEW_REVISION) ||
        (rereads(update) && !(update->edit.kinds & (EDIT_SPACE | EDIT_TEMPLATE))))
        return NULL;
    Ending end = ending_due(after, after->spec);
    if (end.type)
        return json_string(strstr(end.message, ": ") + 2);
    int64_t begun = 0;
    map_each (entry, &after->trials)
        begun += trial_has_begun(entry->value);
    return experiment_budget_left(after, begun) > 0 ? NULL : json_string("the trials under way use up maxTrialCount");
}

static json_t *with_revision(const json_t *revisions, const json_t *last_edit) {
    json_t *list = revisions ? json_copy((json_t *)revisions) : json_array(), *messages = json_array(), *change;
    size_t i;
    json_array_foreach (doc_get(last_edit, "changes"), i, change)
        json_array_append(messages, doc_get(change, "message"));
    json_array_append_new(list, json_pack("{s:O, s:O, s:o}", "revision", doc_get(last_edit, "revision"), "time",
                                          doc_get(last_edit, "time"), "changes", messages));
    if (json_array_size(list) > REVISIONS_SHOWN)
        json_array_remove(list, 0);
    return list;
}

// ExperimentRow.edits, from the one before.
static json_t *record_of(const Update *update, const json_t *before) {
    const ExperimentRow *row = &update->after.row;
    json_t *last_edit = json_pack("{s:I, s:s, s:I, s:O, s:o*}", "generation", (json_int_t)row->generation, "time",
                                  clock_text(clock_now()).text, "revision", (json_int_t)row->revision, "changes",
                                  update->edit.changes, "noNewTrials", why_idle(update));
    json_t *revisions = doc_get(before, "revisions");
    return json_pack("{s:o, s:o*, s:O}", "lastEdit", last_edit, "revisions",
                     update->edit.kinds & EDIT_NEW_REVISION ? with_revision(revisions, last_edit)
                                                            : json_incref(revisions),
                     "lacking", update->edit.lacking);
}

static Update update_plan(const Experiment *experiment, ExperimentSpec *spec) {
    const ExperimentRow *row = &experiment->row;
    EditSubject subject = {experiment->spec, row->revision, experiment->progress.numbered,
                           doc_get(row->edits, "lacking")};
    Update update = {edit_describe(&subject, spec), *experiment};
    Experiment *after = &update.after;
    after->spec = spec;
    after->row.manifest = spec->manifest;
    after->row.generation += !json_equal(doc_get(row->manifest, "spec"), doc_get(spec->manifest, "spec"));
    start_afresh(&after->row, &after->progress, update.edit.kinds);
    after->row.edits =
        after->row.generation > row->generation ? record_of(&update, row->edits) : json_incref(row->edits);
    return update;
}

static void update_free(Update *update) {
    edit_free(&update->edit);
    json_decref(update->after.row.edits);
}

static void hold_back_pending(Experiment *experiment) {
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        if (!trial->attempt && trial->row.state == TRIAL_PENDING)
            trial_set_state(trial, TRIAL_PENDING, "Waiting for the experiment to be resumed");
    }
}

static void plan_review(Experiment *experiment, const Update *update, const ExperimentSpec *before) {
    const ExperimentSpec *spec = experiment->spec;
    unsigned kinds = update->edit.kinds;
    if (kinds & (EDIT_SPACE | EDIT_ALGORITHM | EDIT_SEARCH) || spec->problem.max_trials != before->problem.max_trials ||
        spec->problem.repeats != before->problem.repeats ||
        spec->problem.ends_on_plateau != before->problem.ends_on_plateau)
        searcher_rebuild(experiment);
    if (kinds & (EDIT_SPACE | EDIT_WARM_START) || spec->confirm_trials != before->confirm_trials)
        review_plan_begin(experiment);
    if (kinds & EDIT_RANKING)
        review_plan_rescore(experiment);
    if (spec->strategies[0] != before->strategies[0] && spec->metric_count > 1)
        review_plan_summarise(experiment);
    if ((experiment->progress.estimate && !spec->confirm_trials) || (spec->patience && !before->patience))
        review_plan_elect(experiment);
    if (rereads(update))
        review_plan_reread(experiment, 0);
}

// Takes the update's spec.
static void update_apply(Experiment *experiment, Update *update) {
    ExperimentRow *row = &experiment->row;
    AUTO_SPEC ExperimentSpec *before = experiment->spec;
    json_decref(row->manifest);
    json_decref(row->edits);
    *row = update->after.row;
    json_incref(row->manifest);
    json_incref(row->edits);
    experiment->progress = update->after.progress;
    experiment->spec = update->after.spec;
    experiment->nothing_to_repeat_at = 0;
    experiment->doubts_exhaustion |= update->edit.kinds & EDIT_SPACE && experiment->progress.completion_time;
    experiment_changed(experiment);
    row->edit_version = experiment->progress.version;
    store_update_experiment(experiment->state->store, row);

    revisions_carry_trials(experiment, before, update->edit.kinds & EDIT_NEW_REVISION);
    if (experiment->spec->suspend && !before->suspend)
        hold_back_pending(experiment);
    if (update->edit.kinds & (EDIT_SPACE | EDIT_WARM_START))
        warm_start_follow_edit(experiment, before);
    update_queue_initial_trials(experiment, before->manifest);
    deliveries_forget_removed(experiment, before->manifest);
    plan_review(experiment, update, before);
    // Whoever waits for the end is to wait for the reading too.
    if (rereads(update) && experiment->progress.completion_time && experiment->spec->resume_policy != RESUME_NEVER)
        endings_restart(experiment);
    endings_reconsider(experiment);
}

void update_replace_spec(Experiment *experiment, ExperimentSpec *spec) {
    Update update = update_plan(experiment, spec);
    update_apply(experiment, &update);
    update_free(&update);
}

static bool update_check(const Experiment *experiment, const Update *update, Error *error) {
    const Experiment *after = &update->after;
    if (update->edit.refusal.code) {
        *error = update->edit.refusal;
        return false;
    }
    if (after->spec->resume_policy == RESUME_NEVER && after->progress.completion_time &&
        !ending_due(after, after->spec).type && ending_due(experiment, experiment->spec).type)
        return error_invalid(error, "spec.resumePolicy",
                             "is Never, so the finished experiment cannot be restarted by raising its limit");
    return warm_start_check(experiment->state->store, after->spec, experiment->spec, error);
}

void command_update_experiment(Call *call, Experiment *experiment) {
    if (!call_check_version(call, experiment->row.edit_version))
        return;
    AUTO_SPEC ExperimentSpec *spec = spec_load(call->command->body, experiment->row.seed, &call->error);
    if (!spec) {
        call_fail(call);
        return;
    }
    Update update = update_plan(experiment, spec);
    if (!update_check(experiment, &update, &call->error)) {
        call_fail(call);
    } else if (call->command->dry_run) {
        call_succeed(call, experiment_show(&update.after));
    } else {
        if (!json_equal(spec->manifest, experiment->row.manifest)) {
            spec_retain(spec);
            update_apply(experiment, &update);
        }
        update_mark_submitted(experiment, call->command->caller);
        endings_check(experiment);
        conditions_describe(experiment);
        if (experiment->progress.review)
            call_await(call, experiment_show(experiment), experiment->row.id);
        else
            call_succeed(call, experiment_show(experiment));
    }
    update_free(&update);
}
