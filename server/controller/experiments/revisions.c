#include "server/controller/experiments/revisions.h"

#include "base/log.h"
#include "base/text.h"
#include "server/controller/trials/handouts.h"
#include "server/controller/trials/launch.h"
#include "server/spec/placement.h"
#include "server/views/objects.h"
#include "store/revisions.h"
#include "store/versions.h"

static bool same_metrics(const ExperimentSpec *a, const ExperimentSpec *b) {
    for (size_t i = 0; i < a->metric_count && a->metric_count == b->metric_count; i++)
        if (!text_equal(a->metric_names[i], b->metric_names[i]))
            return false;
    return a->metric_count == b->metric_count;
}

static void rename_summaries(Trial *trial, const ExperimentSpec *before) {
    json_auto_t *observation = summaries_store(before, trial->summaries);
    summaries_free(before, trial->summaries);
    trial->summaries = summaries_load(trial->experiment->spec, observation);
}

static void withdraw(Trial *trial) {
    Experiment *experiment = trial->experiment;
    ProgressRow *progress = &experiment->progress;
    State *state = experiment->state;
    TrialRow *row = &trial->row;
    log_write(LOG_INFO, row->name, "Withdrawn before it began, since its point is no longer in the space");
    json_auto_t *metadata = object_trial_metadata(&(Subject){&experiment->row, progress, experiment->spec}, row);
    store_add_deletion(state->store, &(DeletionRow){++state->version, RESOURCE_TRIAL, metadata});
    progress->counts[TRIAL_PENDING]--;
    progress->unbudgeted++;
    progress->finished_cost += row->cost;
    progress->repeats -= row->repeat;
    progress->invalidated -= row->invalidated != NULL;
    row->result = ++progress->results;
    row->outcome = OUTCOME_ABANDONED;
    row->state = TRIAL_KILLED;
    row->origin = ORIGIN_WITHDRAWN;
    row->version = 0;
    free(TAKE(row->name));
    store_save_trial(state->store, row);
    store_save_trial_identity(state->store, row);
    trial_unload(trial);
    experiment_changed(experiment);
}

static void move_to_new_revision(Trial *trial, Placement *placement) {
    json_t *parameters = placement_runnable(placement, trial->row.parameters);
    if (!parameters) {
        withdraw(trial);
        return;
    }
    json_decref(trial->row.parameters);
    trial->row.parameters = parameters;
    trial->row.revision = trial->experiment->row.revision;
    store_save_trial_identity(trial->experiment->state->store, &trial->row);
    spec_release(TAKE(trial->earlier_spec));
    launch_forget(trial);
    trial_changed(trial);
}

static bool is_behind(const Trial *trial) {
    return trial->row.revision < trial->experiment->row.revision && !trial_has_begun(trial);
}

void revisions_catch_up(Experiment *experiment) {
    bool any = false;
    map_each (entry, &experiment->trials)
        any |= is_behind(entry->value);
    if (!any)
        return;
    AUTO_PLACEMENT Placement placement = placement_make(experiment->spec);
    map_each (entry, &experiment->trials)
        if (is_behind(entry->value))
            move_to_new_revision(entry->value, &placement);
}

void revisions_carry_trials(Experiment *experiment, ExperimentSpec *before, bool new_revision) {
    if (new_revision) {
        json_auto_t *trial_spec = object_shared_trial_spec(before);
        store_add_revision(experiment->state->store, &(RevisionRow){experiment->row.id, experiment->row.revision - 1,
                                                                    before->manifest, trial_spec});
    }
    bool renamed = !same_metrics(before, experiment->spec);
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        if (renamed)
            rename_summaries(trial, before);
        if (trial->attempt && before->lease_seconds != experiment->spec->lease_seconds)
            handout_renew_lease(trial->attempt);
        if (new_revision && !trial->earlier_spec)
            trial->earlier_spec = spec_retain(before);
    }
    revisions_catch_up(experiment);
}
