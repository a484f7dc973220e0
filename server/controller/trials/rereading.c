#include "server/controller/trials/rereading.h"

#include "base/text.h"
#include "server/collectors/collector.h"
#include "server/controller/trials/misreads.h"
#include "server/controller/trials/results.h"
#include "server/spec/trial.h"
#include "server/values/ranking.h"
#include "server/views/folders.h"
#include "store/attempts.h"

typedef struct Rereading {
    ExperimentSpec *spec; // whose collector reads
    int64_t id;           // in the collection
    int64_t trial, attempt;
    int64_t sequence;   // of the last measurement stored
    json_t *known;      // the trial's observation before
    Summary *summaries; // of all that is read now
} Rereading;

void rereading_free(Experiment *experiment) {
    AUTO_FREE Rereading *rereading = TAKE(experiment->rereading);
    if (!rereading)
        return;
    summaries_free(rereading->spec, rereading->summaries);
    spec_release(rereading->spec);
    json_decref(rereading->known);
}

// A path outside the trial's folder is shared, so what it holds now may be any trial's.
static char *private_source(const Experiment *experiment, const TrialRow *row) {
    json_auto_t *job = store_get_job(experiment->state->store, row->id);
    AUTO_FREE char *folder = folder_of_trial(experiment->folder, row->name);
    TrialLaunch launch = {0};
    bool lowered = job && trial_lower(&launch, experiment->spec, experiment->state->config, job, folder, &(Error){0});
    char *path = lowered && launch.metrics_path && text_starts_with(launch.metrics_path, folder)
                     ? TAKE(launch.metrics_path)
                     : NULL;
    trial_launch_free(&launch);
    return path;
}

static void begin(Experiment *experiment, Collection *collection, int64_t id) {
    Store *store = experiment->state->store;
    ExperimentSpec *spec = experiment->spec;
    const json_t *collector = doc_get(spec->manifest, "spec.metricsCollectorSpec");
    AUTO_TRIAL TrialRow row = {0};
    AUTO_ATTEMPT AttemptRow attempt = {0};
    if (!store_get_trial(store, id, &row) || !row.has_files || !store_find_attempt(store, id, row.attempt, &attempt))
        return;
    AUTO_FREE char *source = private_source(experiment, &row);
    if (!source && collector_find(collector)->source != SOURCE_LOG)
        return;
    store_remove_measurements_after(store, id, row.measurement_count); // left by a reading that a crash cut short
    experiment->rereading = NEW(Rereading);
    *experiment->rereading = (Rereading){
        spec_retain(spec),         attempt.id, id, row.attempt, row.measurement_count, TAKE(row.observation),
        summaries_load(spec, NULL)};
    AUTO_FREE char *folder = folder_of_attempt(experiment->folder, row.name, row.attempt);
    collection_follow(collection, &(CollectionRequest){attempt.id, collector, spec->metric_names, folder,
                                                       attempt.primary_log, source, .step_metric = spec->step_metric,
                                                       .numeric_objective = !spec->problem.layer_count});
    collection_finish(collection, attempt.id);
}

bool rereading_advance(Experiment *experiment, Collection *collection) {
    ProgressRow *progress = &experiment->progress;
    for (Micros deadline = clock_steady() + TIME_SLICE; !experiment->rereading;) {
        json_t *next = json_object_get(progress->review, "reread");
        if (!next || json_integer_value(next) >= progress->numbered || !progress->counts[TRIAL_METRICS_UNAVAILABLE]) {
            json_object_del(progress->review, "reread");
            return true;
        }
        if (clock_steady() > deadline) {
            experiment_wake_in(experiment, 0);
            break;
        }
        AUTO_TRIAL TrialRow row = {0};
        if (store_get_numbered_result(experiment->state->store, experiment->row.id, json_integer_value(next), &row) &&
            row.state == TRIAL_METRICS_UNAVAILABLE)
            begin(experiment, collection, row.id);
        if (!experiment->rereading)
            json_integer_set(next, json_integer_value(next) + 1);
    }
    return false;
}

static void record(Experiment *experiment, const Measurement *measurement) {
    Rereading *rereading = experiment->rereading;
    const char *metric = rereading->spec->metric_names[measurement->metric];
    int64_t step = summaries_add(rereading->spec, rereading->summaries, measurement);
    if (!json_object_get(rereading->known, metric))
        store_add_measurement(experiment->state->store,
                              &(MeasurementRow){rereading->trial, ++rereading->sequence, rereading->attempt,
                                                (char *)metric, measurement->value, measurement->text, step,
                                                measurement->time, measurement->same_report});
}

static void finish(Experiment *experiment, const char *hint) {
    Rereading *rereading = experiment->rereading;
    ProgressRow *progress = &experiment->progress;
    AUTO_TRIAL TrialRow row = {0};
    if (!store_get_trial(experiment->state->store, rereading->trial, &row))
        return;
    json_decref(row.observation);
    row.observation = summaries_store(rereading->spec, rereading->summaries) ?: json_incref(rereading->known);
    json_object_update(row.observation, rereading->known);
    row.measurement_count = rereading->sequence;
    if (rereading->summaries->count) {
        progress->counts[row.state]--;
        progress->counts[row.state = TRIAL_SUCCEEDED]++;
        text_assign(&row.message, "Trial has succeeded; its metrics were read after an edit of the collector");
        misreads_review(experiment, rereading->spec, rereading->summaries, &row);
    } else if (hint) {
        free(row.message);
        row.message = text_format(MISSING_OBJECTIVE "%s: %s", rereading->spec->metric_names[0], hint);
    }
    ranking_rescore(experiment->spec, &row);
    row.version = ++experiment->state->version;
    store_save_trial(experiment->state->store, &row);
    // After a further edit of the collector, the reading has gone back to the first trial.
    json_t *next = json_object_get(progress->review, "reread");
    if (json_integer_value(next) == row.number && rereading->spec == experiment->spec)
        json_integer_set(next, row.number + 1);
    experiment_changed(experiment);
}

void rereading_take_batch(State *state, Collection *collection, const MetricBatch *batch) {
    map_each (entry, &state->experiments) {
        Experiment *experiment = entry->value;
        if (!experiment->rereading || experiment->rereading->id != batch->id)
            continue;
        array_each (measurement, &batch->measurements)
            record(experiment, measurement);
        if (batch->last) {
            finish(experiment, batch->hint);
            rereading_free(experiment);
        } else {
            collection_acknowledge(collection, batch->id);
        }
    }
}
