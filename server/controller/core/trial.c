#include "server/controller/core/trial.h"

#include <math.h>
#include <sys/random.h>

#include "base/text.h"
#include "server/spec/variables.h"
#include "server/views/objects.h"
#include "store/revisions.h"

static char *new_name(const Experiment *experiment) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    for (;;) {
        uint64_t bits;
        char suffix[9] = "";
        if (getentropy(&bits, sizeof bits) != 0)
            abort();
        for (size_t i = 0; i < sizeof suffix - 1; i++, bits /= sizeof letters - 1)
            suffix[i] = letters[bits % (sizeof letters - 1)];
        AUTO_FREE char *name = text_format("%s-%s", experiment->row.name, suffix);
        if (!store_trial_id(experiment->state->store, NULL, name))
            return TAKE(name);
    }
}

void trial_row_identify(Experiment *experiment, TrialRow *row) {
    row->name = new_name(experiment);
    row->uid = store_new_uid();
    row->position = progress_next_position(&experiment->progress);
    row->created_version = row->version = ++experiment->state->version;
}

// The active trials of one revision mostly lie next to each other, and so share it.
static ExperimentSpec *spec_of_revision(const Experiment *experiment, int64_t revision) {
    const Trial *previous = experiment->trials.count ? experiment->trials.newest->value : NULL;
    if (previous && previous->earlier_spec && previous->row.revision == revision)
        return spec_retain(previous->earlier_spec);
    json_auto_t *manifest = store_revision_manifest(experiment->state->store, experiment->row.id, revision);
    return manifest ? spec_load(manifest, experiment->row.seed, &(Error){0}) : NULL;
}

Trial *trial_load(Experiment *experiment, TrialRow *row) {
    Trial *trial = NEW(Trial);
    *trial = (Trial){experiment,
                     *row,
                     row->revision < experiment->row.revision ? spec_of_revision(experiment, row->revision) : NULL,
                     summaries_load(experiment->spec, row->observation),
                     .judged = row->measurement_count,
                     .may_have_files = !experiment->spec->runner->hands_out};
    *row = (TrialRow){0};
    map_put(&experiment->trials, ID_KEY(trial->row.id), trial);
    map_put(&experiment->state->trials, ID_KEY(trial->row.id), trial);
    experiment->state->schedule_needed |= !experiment->spec->runner->hands_out;
    return trial;
}

Trial *trial_create(Experiment *experiment, const NewTrial *new) {
    State *state = experiment->state;
    TrialRow row = {.experiment = experiment->row.id,
                    .number = experiment->progress.numbered++,
                    .results_before = new->results_before,
                    .parameters = json_incref(new->parameters),
                    .note = {new->note.size ? memory_copy(new->note.data, new->note.size) : NULL, new->note.size},
                    .loss = NAN,

                    .revision = experiment->row.revision,

                    .parent = new->parent,
                    .lost_leases = new->lost_leases,
                    .labels = json_incref(new->labels),
                    .repeat = new->repeat,
                    .created_time = clock_now()};
    trial_row_identify(experiment, &row);
    row.seed = trial_seed(experiment->spec, row.position);
    store_save_trial(state->store, &row);
    experiment->progress.repeats += row.repeat;
    experiment->progress.counts[TRIAL_PENDING]++;
    experiment_changed(experiment);
    state->figures.trials_created++;
    return trial_load(experiment, &row);
}

void trial_unload(Trial *trial) {
    Experiment *experiment = trial->experiment;
    map_remove(&experiment->trials, ID_KEY(trial->row.id));
    map_remove(&experiment->changed_curves, ID_KEY(trial->row.id));
    map_remove(&experiment->state->trials, ID_KEY(trial->row.id));
    summaries_free(experiment->spec, trial->summaries);
    trial_launch_free(&trial->launch);
    spec_release(trial->earlier_spec);
    json_decref(trial->job);
    trial_row_clear(&trial->row);
    free(trial);
}

static void save_by_id(State *state, int64_t id) {
    Trial *trial = map_get(&state->trials, ID_KEY(id));
    if (trial)
        trial_save(trial);
}

void trial_metrics_changed(Trial *trial) {
    State *state = trial->experiment->state;
    if (trial->unsaved == UNSAVED_NOTHING) {
        state_before_commit(state, save_by_id, trial->row.id);
        trial->unsaved = UNSAVED_METRICS;
    }
    trial->row.version = ++state->version;
}

void trial_changed(Trial *trial) {
    trial_metrics_changed(trial);
    trial->unsaved = UNSAVED_ALL;
}

void trial_save(Trial *trial) {
    if (trial->unsaved == UNSAVED_NOTHING)
        return;
    json_decref(trial->row.observation);
    trial->row.observation = summaries_store(trial->experiment->spec, trial->summaries);
    if (trial->unsaved == UNSAVED_ALL)
        store_save_trial(trial->experiment->state->store, &trial->row);
    else
        store_save_trial_metrics(trial->experiment->state->store, &trial->row);
    trial->unsaved = UNSAVED_NOTHING;
}

static json_t *show_row(Experiment *experiment, const TrialRow *row) {
    Subject subject = {&experiment->row, &experiment->progress, experiment->spec};
    return object_trial(experiment->state->store, &subject, row, false);
}

json_t *trial_show(Trial *trial) {
    trial_save(trial);
    return show_row(trial->experiment, &trial->row);
}

json_t *trial_show_stored(Experiment *experiment, int64_t id) {
    Trial *active = map_get(&experiment->trials, ID_KEY(id));
    if (active)
        return trial_show(active);
    AUTO_TRIAL TrialRow row = {0};
    return store_get_trial(experiment->state->store, id, &row) && row.name ? show_row(experiment, &row) : NULL;
}

void trial_set_state(Trial *trial, TrialState state, const char *message) {
    TrialRow *row = &trial->row;
    if (row->state == state && text_equal(row->message, message))
        return;
    trial->experiment->progress.counts[row->state]--;
    trial->experiment->progress.counts[row->state = state]++;
    text_assign(&row->message, message);
    trial->lack = LACK_NOTHING;
    if (state == TRIAL_RUNNING && !row->start_time)
        row->start_time = clock_now();
    trial_changed(trial);
    experiment_changed(trial->experiment);
}

void trial_curve_changed(Trial *trial) {
    Experiment *experiment = trial->experiment;
    // A repeat runs to its end, and an invalidated trial's curve says nothing.
    if (trial->row.repeat || trial->row.invalidated) {
        trial->judged = trial->row.measurement_count;
        map_remove(&experiment->changed_curves, ID_KEY(trial->row.id));
    } else if (search_wants_reports(&experiment->spec->problem))
        map_put(&experiment->changed_curves, ID_KEY(trial->row.id), trial);
    if (experiment->spec->problem.stopper)
        experiment_touch(experiment);
}
