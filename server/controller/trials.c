#include "server/controller/trials.h"

#include <math.h>
#include <sys/random.h>

#include "base/log.h"
#include "base/text.h"
#include "server/controller/attempts.h"
#include "server/controller/discard.h"
#include "server/controller/experiments.h"
#include "server/controller/objects.h"
#include "server/controller/retention.h"
#include "server/controller/tracker.h"
#include "server/spec/points.h"

enum { MOST_LAPSES = 2 };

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

// Takes the row's fields.
static Trial *keep(Experiment *experiment, TrialRow *row) {
    Trial *trial = NEW(Trial);
    *trial = (Trial){experiment, *row, summaries_load(experiment->spec, row->observation)};
    *row = (TrialRow){0};
    map_put(&experiment->trials, ID_KEY(trial->row.id), trial);
    map_put(&experiment->state->trials, ID_KEY(trial->row.id), trial);
    experiment->state->schedule_needed |= experiment->spec->runner != NULL;
    return trial;
}

static void render(Trial *trial, const char *template_text) {
    const ExperimentSpec *spec = trial->experiment->spec;
    json_auto_t *assignments = point_assignments(spec, trial->row.point.data);
    Error error;
    if ((trial->job = trial_render(spec, trial->row.name, assignments, template_text, &error))) {
        store_add_job(trial->experiment->state->store, trial->row.id, trial->job);
        return;
    }
    AUTO_FREE char *message = text_format("The template cannot be rendered: %s %s", error.field, error.message);
    trial_finish(trial, TRIAL_FAILED, OUTCOME_ABANDONED, message);
}

void trial_create(Experiment *experiment, const TrialSeed *seed, const char *template_text) {
    State *state = experiment->state;
    size_t point_size = experiment->spec->space.count * sizeof(double);
    int64_t version = ++state->version;
    TrialRow row = {.experiment = experiment->row.id,
                    .number = experiment->progress.numbered++,
                    .results_before = seed->results_before,
                    .point = {memory_copy(seed->point, point_size), point_size},
                    .note = {seed->note.data ? memory_copy(seed->note.data, seed->note.size) : NULL, seed->note.size},
                    .loss = NAN,
                    .name = new_name(experiment),
                    .uid = store_new_uid(),
                    .position = progress_trial_total(&experiment->progress),
                    .parent = seed->parent,
                    .lapses = seed->lapses,
                    .labels = json_incref(seed->labels),
                    .created_version = version,
                    .version = version,
                    .created_time = clock_now()};
    store_save_trial(state->store, &row);
    experiment->progress.counts[TRIAL_PENDING]++;
    experiment_changed(experiment);
    state->figures.trials_created++;
    Trial *trial = keep(experiment, &row);
    if (experiment->spec->runner)
        render(trial, template_text);
}

void trials_load(Experiment *experiment) {
    Store *store = experiment->state->store;
    AUTO_ROWS Rows rows = store_active_trials(store, experiment->row.id);
    for (TrialRow row = {0}; rows_next(&rows, &row);)
        keep(experiment, &row);
    map_each (entry, &experiment->trials) {
        Trial *trial = entry->value;
        if (experiment->spec->runner) {
            trial->job = store_get_job(store, trial->row.id);
            attempt_adopt(trial);
        } else if (trial->row.state == TRIAL_RUNNING) {
            trial_renew_lease(trial); // its worker could not reach us meanwhile
        }
    }
}

void trial_unload(Trial *trial) {
    Experiment *experiment = trial->experiment;
    map_remove(&experiment->trials, ID_KEY(trial->row.id));
    map_remove(&experiment->state->trials, ID_KEY(trial->row.id));
    loop_cancel_timer(experiment->state->loop, &trial->timer);
    attempt_unload(trial);
    summaries_free(experiment->spec, trial->summaries);
    trial_launch_free(&trial->launch);
    json_decref(trial->job);
    trial_row_clear(&trial->row);
    free(trial);
}

void trial_metrics_changed(Trial *trial) {
    State *state = trial->experiment->state;
    if (trial->unsaved == UNSAVED_NOTHING) {
        array_push(&state->changed_trials, trial->row.id);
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
    return store_get_trial(experiment->state->store, id, &row) ? show_row(experiment, &row) : NULL;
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

void trial_start_over(Trial *trial) {
    Experiment *experiment = trial->experiment;
    summaries_free(experiment->spec, trial->summaries);
    trial->summaries = summaries_load(experiment->spec, NULL);
    if (experiment->stopper)
        stopper_forget(experiment->stopper, trial->row.number);
    trial->row.attempt++;
    trial->row.stop = STOP_NONE;
    trial_changed(trial);
}

void trial_finish(Trial *trial, TrialState state, Outcome outcome, const char *message) {
    Experiment *experiment = trial->experiment;
    TrialRow *row = &trial->row;
    bool has_result = outcome == OUTCOME_COMPLETE || outcome == OUTCOME_STOPPED;
    if (has_result)
        summaries_score(experiment->spec, trial->summaries, row);
    bool is_text = has_result && trial->summaries[0].text && isnan(trial->summaries[0].min);
    row->outcome = is_text ? OUTCOME_ABANDONED : outcome;
    row->result = ++experiment->progress.results;
    row->completion_time = clock_now();
    row->has_files = experiment->spec->runner && row->attempt;
    trial_set_state(trial, state, message);
    tracker_count_result(experiment, row, is_text);
    // A front compares the losses that were reached. The optimum uses row->loss, which stays as it is.
    if (experiment->stopper && row->outcome == OUTCOME_STOPPED && experiment->spec->problem.objective_count == 1) {
        double *loss = row->losses.data;
        *loss = stopper_forecast(experiment->stopper, row->number, *loss);
    }
    if (experiment->stopper)
        stopper_finish(experiment->stopper, row->number, row->outcome);
    trial_save(trial);

    State *service = experiment->state;
    service->figures.trials_finished++;
    log_write(state == TRIAL_FAILED ? LOG_INFO : LOG_DEBUG, row->name, "%s%s%s", object_state_name(state),
              row->message ? ": " : "", row->message ? row->message : "");
    if (service->awaiting.count) {
        json_auto_t *shown = trial_show(trial);
        state_ended(service, COMMAND_KILL, row->id, shown);
    }
    if (row->has_files) {
        discard_later(experiment, row->id);
        retention_apply(experiment);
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
    trial_finish(trial, TRIAL_METRICS_UNAVAILABLE, OUTCOME_ABANDONED, missing);
}

void trial_obey_stop(Trial *trial) {
    TrialRow *row = &trial->row;
    if (row->stop == STOP_KILL) {
        trial_finish(trial, TRIAL_KILLED, OUTCOME_ABANDONED, row->message);
    } else if (row->stop != STOP_INTERRUPT) {
        trial_finish(trial, TRIAL_EARLY_STOPPED, OUTCOME_STOPPED, row->message);
    } else {
        // An outside worker has yet to hear of it, so there the reason stays.
        if (trial->experiment->spec->runner)
            row->stop = STOP_NONE;
        row->job_start_time = 0;
        loop_cancel_timer(trial->experiment->state->loop, &trial->timer);
        trial_set_state(trial, TRIAL_PENDING, "Interrupted; it runs again when the experiment is resumed");
    }
}

void trial_stop(Trial *trial, Stop stop, const char *message) {
    if (stop > trial->row.stop) {
        trial->row.stop = stop;
        text_assign(&trial->row.message, message);
        trial_changed(trial);
    }
    if (trial->attempt)
        attempt_stop(trial);
    else
        trial_obey_stop(trial);
}

static void lapse(void *argument) {
    Trial *trial = argument;
    bool again = trial->row.lapses < MOST_LAPSES;
    if (again)
        experiment_queue_point(trial->experiment, trial->row.point.data, &trial->row, trial->row.lapses + 1);
    AUTO_FREE char *message =
        text_format("The lease expired: its worker was silent for leaseSeconds (%lld). The point is %s",
                    (long long)trial->experiment->spec->lease_seconds,
                    again ? "handed out again as a new trial" : "not handed out again, having been lost three times");
    trial_finish(trial, TRIAL_FAILED, again ? OUTCOME_ABANDONED : OUTCOME_CRASHED, message);
}

void trial_renew_lease(Trial *trial) {
    const Experiment *experiment = trial->experiment;
    if (!experiment->spec->runner && experiment->spec->lease_seconds > 0)
        loop_set_timer(experiment->state->loop, &trial->timer, experiment->spec->lease_seconds * SECOND, lapse, trial);
}
