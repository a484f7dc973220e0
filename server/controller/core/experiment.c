#include "server/controller/core/experiment.h"

#include "base/log.h"
#include "base/text.h"
#include "server/values/ranking.h"
#include "server/views/objects.h"

void experiment_touch(Experiment *experiment) {
    map_put(&experiment->state->touched, ID_KEY(experiment->row.id), experiment);
}

static void wake(void *argument) {
    Experiment *experiment = argument;
    experiment->state->schedule_needed |= experiment->trials.count > experiment->attempts;
    experiment_touch(experiment);
}

void experiment_wake_in(Experiment *experiment, Micros delay) {
    Micros time = clock_steady() + delay;
    if (experiment->wakeup && experiment->wakeup_time <= time)
        return;
    experiment->wakeup_time = time;
    loop_set_timer(experiment->state->loop, &experiment->wakeup, delay, wake, experiment);
}

static void save(State *state, int64_t id) {
    Experiment *experiment = map_get(&state->experiments, ID_KEY(id));
    if (!experiment)
        return;
    ProgressRow stored = experiment->progress;
    json_auto_t *review = NULL;
    if (experiment->doubts_exhaustion) { // see review_plan.h
        stored.review = review = json_copy(stored.review) ?: json_object();
        json_object_set_new(review, "doubt", json_true());
    }
    store_update_progress(state->store, &stored);
    experiment->changed = false;
}

void experiment_changed(Experiment *experiment) {
    State *state = experiment->state;
    experiment_touch(experiment);
    if (!experiment->changed)
        state_before_commit(state, save, experiment->row.id);
    experiment->changed = true;
    experiment->progress.version = ++state->version;
    experiment->progress.changed_time = clock_now();
}

json_t *experiment_show(Experiment *experiment) {
    return object_experiment(experiment->state->store,
                             &(Subject){&experiment->row, &experiment->progress, experiment->spec});
}

bool experiment_is_in_scope(const Experiment *experiment) {
    const State *state = experiment->state;
    return !state->options->only_submitted || map_get(&state->submitted, ID_KEY(experiment->row.id));
}

bool experiment_is_open(const Experiment *experiment) {
    return (experiment->spec->runner->hands_out || experiment_is_in_scope(experiment)) && !experiment->row.deleted &&
           !experiment->progress.completion_time && !experiment->spec->suspend;
}

int64_t experiment_budget_left(const Experiment *experiment, int64_t under_way) {
    if (experiment->spec->max_trials < 0)
        return INT64_MAX;
    return experiment->spec->max_trials - progress_finished_total(&experiment->progress) - under_way;
}

bool experiment_meets_goal(const Experiment *experiment, const ExperimentSpec *spec) {
    return experiment->progress.best_loss <= objective_flip(spec, spec->goal);
}

bool experiment_is_out_of_patience(const Experiment *experiment, const ExperimentSpec *spec) {
    return spec->patience && experiment->progress.best_trial && experiment->progress.since_best >= spec->patience;
}

int64_t experiment_queue_point(Experiment *experiment, json_t *parameters, const TrialRow *like, int64_t lost_leases) {
    QueuedPointRow row = {.experiment = experiment->row.id,
                          .parameters = parameters,
                          .parent = like ? like->parent : 0,
                          .lost_leases = lost_leases,
                          .labels = like ? like->labels : NULL};
    store_queue_point(experiment->state->store, &row);
    experiment->progress.queued++;
    experiment_changed(experiment);
    return row.id;
}

void experiment_warn(Experiment *experiment, const char *topic, const char *format, ...) {
    json_t **warnings = &experiment->progress.warnings;
    if (json_object_get(*warnings, topic))
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    if (!*warnings)
        *warnings = json_object();
    json_object_set_new(*warnings, topic, doc_string(text));
    log_write(LOG_WARNING, experiment->row.name, "%s", text);
    experiment_changed(experiment);
}

bool experiment_read_template(const Experiment *experiment, const ExperimentSpec *spec, char **text, Error *error) {
    const json_t *source = doc_get(spec->manifest, "spec.trialTemplate.configMap");
    if (!source)
        return true;
    const char *namespace = doc_text(source, "configMapNamespace"), *name = doc_text(source, "configMapName");
    const char *key = doc_text(source, "templatePath");
    AUTO_DOCUMENT DocumentRow row = {0};
    store_find_document(experiment->state->store, RESOURCE_CONFIG_MAP, namespace, name, &row);
    *text = text_copy(json_string_value(json_object_get(doc_get(row.manifest, "data"), key)));
    return *text || error_set(error, ERROR_UNAVAILABLE, "key %s of ConfigMap %s/%s", key, namespace, name);
}

bool experiment_can_read_template(const Experiment *experiment, Error *error) {
    AUTO_FREE char *text = NULL;
    return experiment_read_template(experiment, experiment->spec, &text, error);
}
