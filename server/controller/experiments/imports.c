#include "server/controller/experiments/imports.h"

#include "base/text.h"
#include "server/controller/core/receipts.h"
#include "server/controller/experiments/past_trials.h"
#include "server/controller/trials/measurements.h"
#include "server/spec/placement.h"

typedef struct {
    TrialRow row;
    Measurements measurements;
} PastTrial;

typedef struct {
    Experiment *experiment;
    Placement placement;
    Origin origin;
    json_t *ids; // as keys, those of this request so far
    ARRAY(PastTrial) trials;
} Import;

static void import_free(Import *import) {
    array_each (trial, &import->trials) {
        trial_row_clear(&trial->row);
        measurements_free(&trial->measurements);
    }
    array_free(&import->trials);
    placement_free(&import->placement);
    json_decref(import->ids);
}

// The final metrics come at the end of the curve.
static bool read_measurements(const ExperimentSpec *spec, const json_t *entry, Measurements *read, Error *error) {
    json_auto_t *ignored = json_object();
    json_t *point;
    size_t i;
    int64_t step = -1;
    json_array_foreach (doc_get(entry, "points"), i, point) {
        AUTO_FREE char *field = text_format("points[%zu].metrics", i);
        size_t first = read->count;
        if (!measurements_read(spec, doc_get(point, "metrics"), field, read, ignored, error))
            return false;
        if ((step = doc_integer(point, "step", -1)) >= 0)
            measurements_give_step(read, first, step);
    }
    size_t first = read->count;
    if (doc_get(entry, "metrics") &&
        !measurements_read(spec, doc_get(entry, "metrics"), "metrics", read, ignored, error))
        return false;
    if (step >= 0)
        measurements_give_step(read, first, step);
    return true;
}

static bool check_objectives(const ExperimentSpec *spec, const Measurements *measurements, Error *error) {
    for (size_t i = 0; i < spec->problem.objective_count; i++) {
        bool found = false;
        array_each (measurement, measurements)
            found |= measurement->metric == spec->objectives[i].metric;
        if (!found)
            return error_invalid(error, "metrics", "lacks the objective metric %s",
                                 spec->metric_names[spec->objectives[i].metric]);
    }
    return true;
}

static bool read_time(const json_t *entry, const char *field, Micros *time, Error *error) {
    const char *text = doc_text(entry, field), *end = text ? clock_parse(text, time) : "";
    return (end && !*end) ||
           error_invalid(error, field, "must be a time such as 2026-03-01T14:30:00Z, not \"%.100s\"", text);
}

// The error's field is relative to the entry.
static bool read_entry(Import *import, const json_t *entry, PastTrial *trial, Error *error) {
    const ExperimentSpec *spec = import->experiment->spec;
    TrialRow *row = &trial->row;
    if (!(row->parameters = placement_read(&import->placement, doc_get(entry, "parameters"), error))) {
        AUTO_FREE char *field = text_format("parameters%s%s", *error->field ? "." : "", error->field);
        return error_invalid(error, field, "%s", error->message);
    }
    bool failed = text_equal(doc_text(entry, "state"), "Failed"),
         stopped = text_equal(doc_text(entry, "state"), "EarlyStopped");
    row->state = failed ? TRIAL_FAILED : stopped ? TRIAL_EARLY_STOPPED : TRIAL_SUCCEEDED;
    row->outcome = failed ? OUTCOME_CRASHED : stopped ? OUTCOME_STOPPED : OUTCOME_COMPLETE;
    row->attributes = json_deep_copy(doc_get(entry, "attributes"));
    if (!read_time(entry, "startTime", &row->start_time, error) ||
        !read_time(entry, "completionTime", &row->completion_time, error))
        return false;
    row->completion_time = row->completion_time ?: row->start_time ?: clock_now();
    row->start_time = row->start_time ?: row->completion_time;
    return read_measurements(spec, entry, &trial->measurements, error) &&
           (failed || check_objectives(spec, &trial->measurements, error));
}

// One that is skipped is not checked, so an import can be repeated after an edit of the space.
static bool read_entries(Import *import, const json_t *entries, Error *error) {
    if (!entries)
        return error_invalid(error, "trials", "is required: a list of {\"parameters\": {...}, \"metrics\": {...}}");
    json_t *entry;
    size_t i;
    json_array_foreach (entries, i, entry) {
        AUTO_FREE char *id = doc_scalar_text(doc_get(entry, "id"));
        if (id && (json_object_get(import->ids, id) ||
                   store_has_import(import->experiment->state->store, import->experiment->row.id, id)))
            continue;
        json_object_set(import->ids, id, json_true());
        array_push(&import->trials, {{.origin = import->origin, .import_id = TAKE(id)}});
        if (!read_entry(import, entry, &import->trials.items[import->trials.count - 1], error)) {
            AUTO_FREE char *field = text_format("trials[%zu].%s", i, error->field);
            return error_invalid(error, field, "%s", error->message);
        }
    }
    return true;
}

// A single report of a trial that is not listed is no curve, and nobody could read it.
static void add_trial(Experiment *experiment, PastTrial *trial) {
    const ExperimentSpec *spec = experiment->spec;
    TrialRow *row = &trial->row;
    Summary *summaries = summaries_load(spec, NULL);
    array_each (measurement, &trial->measurements)
        measurement->step = summaries_add(spec, summaries, measurement);
    if (row->origin == ORIGIN_ADOPTED || summaries->count > 1)
        row->measurement_count = (int64_t)trial->measurements.count;
    past_trial_add(experiment, row, summaries);
    for (int64_t i = 0; i < row->measurement_count; i++) {
        const Measurement *measurement = &trial->measurements.items[i];
        store_add_measurement(experiment->state->store,
                              &(MeasurementRow){row->id, i + 1, 0, (char *)spec->metric_names[measurement->metric],
                                                measurement->value, measurement->text, measurement->step,
                                                row->completion_time, measurement->same_report});
    }
    summaries_free(spec, summaries);
}

static void apply_import(Call *call, Experiment *experiment) {
    if (receipt_replay(call, experiment))
        return;
    const json_t *entries = doc_get(call->body, "trials");
    Import import = {experiment, placement_make(experiment->spec),
                     json_is_true(doc_get(call->body, "adopt")) ? ORIGIN_ADOPTED : ORIGIN_IMPORT, json_object()};
    if (read_entries(&import, entries, &call->error)) {
        array_each (trial, &import.trials)
            add_trial(experiment, trial);
        json_t *reply = json_pack("{s:I}", "imported", (json_int_t)import.trials.count);
        size_t skipped = json_array_size(entries) - import.trials.count;
        if (skipped || json_object_size(import.ids))
            json_object_set_new(reply, "skipped", json_integer((json_int_t)skipped));
        receipt_keep(call, experiment, reply);
        call_succeed(call, reply);
    } else {
        call_fail(call);
    }
    import_free(&import);
}

void imports_apply(Experiment *experiment) {
    array_each (call, &experiment->imports)
        apply_import(*call, experiment);
    experiment->imports.count = 0;
}
