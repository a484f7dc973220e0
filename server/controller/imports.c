#include "server/controller/imports.h"

#include <math.h>

#include "base/log.h"
#include "base/text.h"
#include "server/controller/commands.h"
#include "server/controller/experiments.h"
#include "server/controller/metrics.h"
#include "server/controller/receipts.h"
#include "server/spec/points.h"

enum { MOST_WARM_START_TRIALS = 10000 }; // the newest of each experiment

typedef ARRAY(TrialRow) PastTrials;

// Takes `point`.
static TrialRow past_trial(const ExperimentSpec *spec, Origin origin, double *point, const Summary *summaries) {
    TrialRow row = {.origin = origin,
                    .outcome = OUTCOME_COMPLETE,
                    .state = TRIAL_SUCCEEDED,
                    .point = {point, spec->space.count * sizeof *point},
                    .observation = summaries_store(spec, summaries)};
    summaries_score(spec, summaries, &row);
    return row;
}

static void add_past_trial(Experiment *experiment, TrialRow *row) {
    ProgressRow *progress = &experiment->progress;
    row->experiment = experiment->row.id;
    row->number = progress->numbered++;
    row->results_before = progress->results;
    row->result = ++progress->results;
    row->created_time = clock_now();
    store_save_trial(experiment->state->store, row);
    progress->imported++;
    experiment_changed(experiment);
}

static void free_past_trials(PastTrials *trials) {
    array_each (row, trials)
        trial_row_clear(row);
    array_free(trials);
}

// The error's field is relative to the entry.
static bool read_entry(const ExperimentSpec *spec, const json_t *entry, PastTrials *trials, Error *error) {
    const json_t *parameters = json_object_get(entry, "parameters");
    AUTO_FREE double *point = NEW_ARRAY(double, spec->space.count);
    if (!json_is_object(parameters))
        return error_invalid(error, "parameters", "must be an object of names and values, not %s",
                             doc_type_name(parameters));
    if (!point_read(spec, parameters, point, error)) {
        AUTO_FREE char *field = text_format("parameters%s%s", *error->field ? "." : "", error->field);
        return error_invalid(error, field, "%s", error->message);
    }
    AUTO_METRICS MetricPoints points = {0};
    json_auto_t *ignored = json_object();
    if (!metrics_read(spec, json_object_get(entry, "metrics"), "metrics", &points, ignored, error))
        return false;
    Summary *summaries = summaries_load(spec, NULL);
    array_each (metric, &points)
        summary_add(&summaries[metric->metric], metric);
    const char *missing = NULL;
    for (size_t i = spec->problem.objective_count; i--;)
        if (!summaries[spec->objectives[i].metric].count)
            missing = spec->metric_names[spec->objectives[i].metric];
    if (!missing)
        array_push(trials, past_trial(spec, ORIGIN_IMPORT, TAKE(point), summaries));
    summaries_free(spec, summaries);
    return !missing || error_invalid(error, "metrics", "lacks the objective metric %s", missing);
}

static bool read_import(const ExperimentSpec *spec, const json_t *body, PastTrials *trials, Error *error) {
    if (!body_check_members(body, "", (const char *[]){"trials", NULL}, error))
        return false;
    json_t *entries = json_object_get(body, "trials"), *entry;
    if (!json_is_array(entries))
        return error_invalid(error, "trials", "must be a list of {\"parameters\": {...}, \"metrics\": {...}}, not %s",
                             doc_type_name(entries));
    size_t i;
    json_array_foreach (entries, i, entry) {
        AUTO_FREE char *place = text_format("trials[%zu]", i);
        if (!body_check_members(entry, place, (const char *[]){"parameters", "metrics", NULL}, error))
            return false;
        if (!read_entry(spec, entry, trials, error)) {
            AUTO_FREE char *field = text_format("%s.%s", place, error->field);
            return error_invalid(error, field, "%s", error->message);
        }
    }
    return true;
}

static void apply_import(Call *call, Experiment *experiment) {
    if (receipt_replay(call, experiment))
        return;
    PastTrials trials = {0};
    if (read_import(experiment->spec, call->command->body, &trials, &call->error)) {
        array_each (row, &trials)
            add_past_trial(experiment, row);
        json_t *reply = json_pack("{s:I}", "imported", (json_int_t)trials.count);
        receipt_keep(call, experiment, reply);
        call_succeed(call, reply);
    } else {
        call_fail(call);
    }
    free_past_trials(&trials);
}

void command_import(Call *call, Experiment *experiment) {
    array_push(&experiment->imports, call);
    experiment_touch(experiment);
}

void imports_apply(Experiment *experiment) {
    array_each (call, &experiment->imports)
        apply_import(*call, experiment);
    experiment->imports.count = 0;
}

bool imports_check_warm_start(Store *store, const ExperimentSpec *spec, Error *error) {
    json_t *name;
    size_t i;
    json_array_foreach (doc_get(spec->manifest, "spec.warmStart.experiments"), i, name)
        if (!store_experiment_id(store, spec->namespace, json_string_value(name))) {
            AUTO_FREE char *field = text_format("spec.warmStart.experiments[%zu]", i);
            return error_invalid(error, field, "there is no experiment \"%s\" in namespace \"%s\"",
                                 json_string_value(name), spec->namespace);
        }
    return true;
}

// The point of a trial of `source` in our space, for the caller to free; NULL if it does not fit.
static double *translate_point(const ExperimentSpec *spec, const ExperimentSpec *source, const TrialRow *row) {
    json_auto_t *theirs = point_assignments(source, row->point.data), *ours = json_object();
    json_t *assignment;
    size_t i;
    json_array_foreach (theirs, i, assignment)
        for (size_t j = 0; j < spec->space.count; j++)
            if (text_equal(spec->space.parameters[j].name, doc_text(assignment, "name")))
                json_object_set(ours, spec->space.parameters[j].name, json_object_get(assignment, "value"));
    AUTO_FREE double *point = NEW_ARRAY(double, spec->space.count);
    Error error;
    return point_read(spec, ours, point, &error) ? TAKE(point) : NULL;
}

static void borrow_trial(const ExperimentSpec *spec, const ExperimentSpec *source, const TrialRow *row,
                         PastTrials *trials) {
    double *point = row->result && row->outcome != OUTCOME_ABANDONED ? translate_point(spec, source, row) : NULL;
    if (!point)
        return;
    Summary *summaries = summaries_load(spec, row->observation);
    // Where the objective has another name, the other experiment's own one stands in for it.
    if (row->losses.data && !summaries[0].count)
        summary_add(summaries, &(MetricPoint){.value = objective_flip(spec, *(double *)row->losses.data)});
    array_push(trials, past_trial(spec, ORIGIN_WARM_START, point, summaries));
    trials->items[trials->count - 1].outcome = row->outcome;
    summaries_free(spec, summaries);
}

void imports_warm_start(Experiment *experiment) {
    State *state = experiment->state;
    json_t *name;
    size_t i;
    json_array_foreach (doc_get(experiment->spec->manifest, "spec.warmStart.experiments"), i, name) {
        Error error;
        int64_t id = store_experiment_id(state->store, experiment->row.namespace, json_string_value(name));
        const Experiment *source = experiment_get(state, id, &error);
        PastTrials trials = {0};
        AUTO_TRIAL TrialRow row = {0};
        Rows rows = store_trials_newest_first(state->store, id);
        while (source && trials.count < MOST_WARM_START_TRIALS && rows_next(&rows, &row))
            borrow_trial(experiment->spec, source->spec, &row, &trials);
        rows_close(&rows);
        for (size_t left = trials.count; left--;)
            add_past_trial(experiment, &trials.items[left]);
        log_write(trials.count ? LOG_INFO : LOG_WARNING, experiment->row.name,
                  "warm start: %zu trials of %s fit this space", trials.count, json_string_value(name));
        free_past_trials(&trials);
    }
}
