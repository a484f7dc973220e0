#include "server/controller/experiments/imports.h"

#include "base/text.h"
#include "server/controller/core/receipts.h"
#include "server/controller/experiments/past_trials.h"
#include "server/controller/trials/measurements.h"
#include "server/spec/points.h"

typedef ARRAY(TrialRow) PastTrials;

static void free_past_trials(PastTrials *trials) {
    array_each (row, trials)
        trial_row_clear(row);
    array_free(trials);
}

// The error's field is relative to the entry.
static bool read_entry(const ExperimentSpec *spec, const json_t *entry, PastTrials *trials, Error *error) {
    const json_t *parameters = json_object_get(entry, "parameters");
    AUTO_FREE double *point = NEW_ARRAY(double, spec->space.count);
    if (!point_read(spec, parameters, point, error)) {
        AUTO_FREE char *field = text_format("parameters%s%s", *error->field ? "." : "", error->field);
        return error_invalid(error, field, "%s", error->message);
    }
    AUTO_MEASUREMENTS Measurements measurements = {0};
    json_auto_t *ignored = json_object();
    if (!measurements_read(spec, json_object_get(entry, "metrics"), "metrics", &measurements, ignored, error))
        return false;
    Summary *summaries = summaries_load(spec, NULL);
    array_each (measurement, &measurements)
        summaries_add(spec, summaries, measurement);
    const char *missing = NULL;
    for (size_t i = spec->problem.objective_count; i--;)
        if (!summaries[spec->objectives[i].metric].count)
            missing = spec->metric_names[spec->objectives[i].metric];
    if (!missing)
        array_push(trials, past_trial_make(spec, ORIGIN_IMPORT, point, summaries));
    summaries_free(spec, summaries);
    return !missing || error_invalid(error, "metrics", "lacks the objective metric %s", missing);
}

static bool read_import(const ExperimentSpec *spec, const json_t *body, PastTrials *trials, Error *error) {
    json_t *entries = json_object_get(body, "trials"), *entry;
    if (!entries)
        return error_invalid(error, "trials", "is required: a list of {\"parameters\": {...}, \"metrics\": {...}}");
    size_t i;
    json_array_foreach (entries, i, entry) {
        if (!read_entry(spec, entry, trials, error)) {
            AUTO_FREE char *field = text_format("trials[%zu].%s", i, error->field);
            return error_invalid(error, field, "%s", error->message);
        }
    }
    return true;
}

static void apply_import(Call *call, Experiment *experiment) {
    if (receipt_replay(call, experiment))
        return;
    PastTrials trials = {0};
    if (read_import(experiment->spec, call->body, &trials, &call->error)) {
        array_each (row, &trials)
            past_trial_add(experiment, row);
        json_t *reply = json_pack("{s:I}", "imported", (json_int_t)trials.count);
        receipt_keep(call, experiment, reply);
        call_succeed(call, reply);
    } else {
        call_fail(call);
    }
    free_past_trials(&trials);
}

void imports_apply(Experiment *experiment) {
    array_each (call, &experiment->imports)
        apply_import(*call, experiment);
    experiment->imports.count = 0;
}
