#include "server/controller/metrics.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "server/controller/experiments.h"
#include "server/controller/trials.h"
#include "store/points.h"

static bool read_value(const ExperimentSpec *spec, const json_t *value, MetricPoint *point) {
    const char *text = json_string_value(value);
    point->value = json_number_value(value);
    if (json_is_number(value) || (text && number_parse(text, &point->value)))
        return true;
    // Only an architecture search has results that are text, such as a genotype.
    if (!text || !spec->problem.layer_count)
        return false;
    point->value = NAN;
    point->text = text_copy(text);
    return true;
}

bool metrics_read(const ExperimentSpec *spec, const json_t *metrics, const char *field, MetricPoints *points,
                  json_t *ignored, Error *error) {
    if (!json_is_object(metrics))
        return error_invalid(error, field, "must be an object such as {\"%s\": 0.5}, not %s", spec->metric_names[0],
                             doc_type_name(metrics));
    const char *name;
    json_t *value;
    Micros now = clock_now();
    json_object_foreach ((json_t *)metrics, name, value) {
        int metric = text_index(name, spec->metric_names);
        MetricPoint point = {.metric = metric, .time = now};
        if (metric < 0) {
            json_object_set_new(ignored, name, json_true());
        } else if (read_value(spec, value, &point)) {
            array_push(points, point);
        } else {
            AUTO_FREE char *path = text_format("%s.%s", field, name);
            AUTO_FREE char *shown = doc_to_json(value);
            return error_invalid(error, path, "must be a number, \"NaN\", \"Inf\" or \"-Inf\", not %.80s", shown);
        }
    }
    return true;
}

bool metrics_check_declared(const ExperimentSpec *spec, const MetricPoints *points, json_t *ignored, const char *field,
                            Error *error) {
    if (points->count || !json_object_size(ignored))
        return true;
    AUTO_FREE char *declared = text_join(spec->metric_names, ", ");
    return error_invalid(error, field, "\"%s\" is not a metric of this experiment, whose spec.objective declares: %s",
                         json_object_iter_key(json_object_iter(ignored)), declared);
}

void metrics_free(MetricPoints *points) {
    array_each (point, points)
        free(point->text);
    array_free(points);
}

static Stopper *restore_stopper(Experiment *experiment) {
    const ExperimentSpec *spec = experiment->spec;
    Store *store = experiment->state->store;
    Stopper *stopper = stopper_new(spec->stopper, &spec->stopper_settings);
    experiments_save(experiment->state);
    AUTO_ROWS Rows trials = store_trials_from(store, experiment->row.id, 0);
    for (TrialRow trial = {0}; rows_next(&trials, &trial);) {
        AUTO_ROWS Rows points = store_points_of(store, trial.id, trial.attempt, spec->metric_names[0]);
        for (PointRow point = {0}; rows_next(&points, &point);)
            if (!point.text)
                stopper_report(stopper, trial.number, point.step, objective_flip(spec, point.value));
        if (trial.origin == ORIGIN_RUN && trial.result)
            stopper_finish(stopper, trial.number, trial.outcome);
    }
    return stopper;
}

static char *judge(const Trial *trial, int64_t step, double value) {
    const ExperimentSpec *spec = trial->experiment->spec;
    Verdict verdict = stopper_report(trial->experiment->stopper, trial->row.number, step, objective_flip(spec, value));
    if (!verdict.stop)
        return NULL;
    return text_format("Stopped early by %s at step %lld: %s %s is worse than the threshold %s, %s", spec->stopper,
                       (long long)step, spec->metric_names[0], number_text(objective_flip(spec, verdict.loss)).text,
                       number_text(objective_flip(spec, verdict.threshold)).text, verdict.rule);
}

char *metrics_record(Trial *trial, const MetricPoint *points, size_t count) {
    Experiment *experiment = trial->experiment;
    if (!count)
        return NULL;
    if (experiment->spec->stopper && !experiment->stopper)
        experiment->stopper = restore_stopper(experiment);
    char *verdict = NULL;
    for (const MetricPoint *point = points; point < points + count; point++) {
        Summary *summary = &trial->summaries[point->metric];
        summary_add(summary, point);
        PointRow row = {.trial = trial->row.id,
                        .sequence = ++trial->row.point_count,
                        .attempt = trial->row.attempt,
                        .metric = (char *)experiment->spec->metric_names[point->metric],
                        .value = point->value,
                        .text = point->text,
                        .step = point->has_step ? point->step : summary->count,
                        .time = point->time};
        store_add_point(experiment->state->store, &row);
        AUTO_FREE char *why =
            experiment->stopper && point->metric == 0 && !point->text ? judge(trial, row.step, point->value) : NULL;
        if (!verdict)
            verdict = TAKE(why);
    }
    experiment->state->figures.metric_points += count;
    trial_metrics_changed(trial);
    return verdict;
}
