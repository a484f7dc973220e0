#include "server/controller/trials/measurements.h"

#include <math.h>

#include "base/number.h"
#include "base/text.h"

// Reports that are fewer, or closer together, give no rate worth comparing.
enum { FEWEST_FOR_RATE = 3, UNEVEN_FACTOR = 4 };
#define SHORTEST_FOR_RATE SECOND

static bool read_value(const ExperimentSpec *spec, const json_t *value, Measurement *measurement) {
    const char *text = json_string_value(value);
    measurement->value = json_number_value(value);
    if (json_is_number(value) || (text && number_parse(text, &measurement->value)))
        return true;
    // Only an architecture search has results that are text, such as a genotype.
    if (!text || !spec->problem.layer_count)
        return false;
    measurement->value = NAN;
    measurement->text = text_copy(text);
    return true;
}

bool measurements_read(const ExperimentSpec *spec, const json_t *metrics, const char *field, Measurements *read,
                       json_t *ignored, Error *error) {
    if (!metrics)
        return error_invalid(error, field, "is required: an object such as {\"%s\": 0.5}", spec->metric_names[0]);
    const char *name;
    json_t *value;
    Micros now = clock_now();
    size_t first = read->count;
    json_object_foreach ((json_t *)metrics, name, value) {
        int metric = text_index(name, spec->metric_names);
        Measurement measurement = {.metric = metric, .time = now};
        if (metric < 0) {
            json_object_set_new(ignored, name, json_true());
        } else if (read_value(spec, value, &measurement)) {
            array_push(read, measurement);
        } else {
            AUTO_FREE char *path = text_format("%s.%s", field, name);
            AUTO_FREE char *shown = doc_to_json(value);
            return error_invalid(error, path, "must be a number, \"NaN\", \"Inf\" or \"-Inf\", not %.80s", shown);
        }
    }
    if (read->count > first)
        measurements_join(read->items + first, read->count - first, spec->step_metric);
    return true;
}

bool measurements_check_declared(const ExperimentSpec *spec, const Measurements *read, json_t *ignored,
                                 const char *field, Error *error) {
    if (read->count || !json_object_size(ignored))
        return true;
    AUTO_FREE char *declared = text_join(spec->metric_names, ", ");
    return error_invalid(error, field, "\"%s\" is not a metric of this experiment, whose spec.objective declares: %s",
                         json_object_iter_key(json_object_iter(ignored)), declared);
}

void measurements_give_step(Measurements *measurements, size_t first, int64_t step) {
    for (size_t i = first; i < measurements->count; i++) {
        measurements->items[i].has_step = true;
        measurements->items[i].step = step;
    }
}

void measurements_free(Measurements *measurements) {
    array_each (measurement, measurements)
        free(measurement->text);
    array_free(measurements);
}

void measurements_record(Trial *trial, const Measurement *measurements, size_t count) {
    Experiment *experiment = trial->experiment;
    if (!count)
        return;
    for (const Measurement *measurement = measurements; measurement < measurements + count; measurement++) {
        MeasurementRow row = {.trial = trial->row.id,
                              .sequence = ++trial->row.measurement_count,
                              .attempt = trial->row.attempt,
                              .metric = (char *)experiment->spec->metric_names[measurement->metric],
                              .value = measurement->value,
                              .text = measurement->text,
                              .step = summaries_add(experiment->spec, trial->summaries, measurement),
                              .time = measurement->time,
                              .same_report = measurement->same_report};
        store_add_measurement(experiment->state->store, &row);
    }
    experiment->state->figures.measurements += count;
    trial_metrics_changed(trial);
    trial_curve_changed(trial);
    if (experiment->spec->cost_metric >= 0)
        experiment_touch(experiment);
}

void measurements_start_over(Trial *trial) {
    const ExperimentSpec *spec = trial->experiment->spec;
    summaries_free(spec, trial->summaries);
    trial->summaries = summaries_load(spec, NULL);
    trial_metrics_changed(trial);
    trial_curve_changed(trial);
}

// Whether the range is now uneven.
static bool widen(double *least, double *greatest, double value) {
    *least = *least ? fmin(*least, value) : value;
    *greatest = fmax(*greatest, value);
    return *greatest >= UNEVEN_FACTOR * *least;
}

static void compare_rates(const Trial *trial) {
    static const char advice[] = "Early stopping compares them by their number of reports, which may then not mean "
                                 "equal progress; set objective.stepMetricName to a metric such as the epoch";
    Experiment *experiment = trial->experiment;
    const Summary *objective = trial->summaries;
    const char *name = experiment->spec->metric_names[0];
    ReportRates *rates = &experiment->report_rates;
    Micros span = objective->latest_time - trial->row.start_time;
    if (objective->count >= FEWEST_FOR_RATE && span >= SHORTEST_FOR_RATE &&
        widen(&rates->least_rate, &rates->greatest_rate, (double)objective->count * SECOND / (double)span))
        experiment_warn(experiment, "rates",
                        "Trials report %s at very different rates, from %.2g to %.2g times a second. %s", name,
                        rates->least_rate, rates->greatest_rate, advice);
    // A stopped trial would have gone on to report at least as often.
    double count = (double)objective->count;
    if (trial->row.state != TRIAL_SUCCEEDED)
        count = rates->least_count && count > rates->least_count ? count : 0;
    if (count && widen(&rates->least_count, &rates->greatest_count, count))
        experiment_warn(experiment, "rates",
                        "Trials report %s at very different rates, from %.0f to %.0f times in a run. %s", name,
                        rates->least_count, rates->greatest_count, advice);
}

void measurements_review(const Trial *trial) {
    Experiment *experiment = trial->experiment;
    const ExperimentSpec *spec = experiment->spec;
    const Summary *objective = trial->summaries;
    if (spec->step_metric && !trial->summaries[spec->step_metric].count && !objective->step)
        experiment_warn(
            experiment, "steps",
            "Trial %s never reported %s, the objective's stepMetricName, so all of its reports are at step 0",
            trial->row.name, spec->metric_names[spec->step_metric]);
    if (spec->cost_metric >= 0 && !trial->summaries[spec->cost_metric].count)
        experiment_warn(experiment, "cost", "Trial %s never reported %s, the cost's metricName, so it counts as free",
                        trial->row.name, spec->metric_names[spec->cost_metric]);
    if (spec->problem.stopper && !spec->step_metric && !objective->has_own_steps)
        compare_rates(trial);
}
