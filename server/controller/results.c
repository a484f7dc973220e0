// An experiment's results as a whole: the table for exports, and parameter importance.
#include <math.h>

#include "algorithms/importance.h"
#include "base/text.h"
#include "server/controller/observation.h"
#include "server/controller/snapshot.h"
#include "server/spec/points.h"

static json_t *show_time(Micros time) {
    return time ? json_string(clock_text(time).text) : json_null();
}

// Takes the row's cells into `cells`, by column name.
static void fill_cells(json_t *cells, const ExperimentSpec *spec, const TrialRow *trial) {
    json_auto_t *parameters = point_parameters(spec, trial->point.data);
    const char *name;
    json_t *value;
    json_object_foreach (parameters, name, value) {
        AUTO_FREE char *column = text_format("param.%s", name);
        json_object_set(cells, column, value);
    }
    Summary *summaries = summaries_load(spec, trial->observation);
    for (size_t i = 0; i < spec->metric_count; i++) {
        AUTO_FREE char *column = text_format("metric.%s", spec->metric_names[i]);
        double number = summaries_value(spec, summaries, i);
        if (summaries[i].count)
            json_object_set_new(
                cells, column, isnan(number) && summaries[i].text ? doc_string(summaries[i].text) : doc_number(number));
    }
    summaries_free(spec, summaries);
}

static json_t *table_columns(const ExperimentSpec *spec) {
    json_t *columns = json_pack("[s, s, s, s]", "name", "state", "startTime", "completionTime");
    if (spec->problem.layer_count) {
        // An architecture is handed over under other names than those of its space.
        AUTO_FREE double *point = NEW_ARRAY(double, spec->space.count);
        json_auto_t *parameters = point_parameters(spec, point);
        const char *name;
        json_t *value;
        json_object_foreach (parameters, name, value)
            json_array_append_new(columns, json_sprintf("param.%s", name));
    }
    for (size_t i = 0; !spec->problem.layer_count && i < spec->space.count; i++)
        json_array_append_new(columns, json_sprintf("param.%s", spec->space.parameters[i].name));
    for (size_t i = 0; i < spec->metric_count; i++)
        json_array_append_new(columns, json_sprintf("metric.%s", spec->metric_names[i]));
    return columns;
}

static json_t *table(Store *store, const Subject *subject) {
    json_t *columns = table_columns(subject->spec), *lines = json_array();
    AUTO_ROWS Rows rows = store_trials_from(store, subject->row->id, 0);
    for (TrialRow trial = {0}; rows_next(&rows, &trial);) {
        if (trial.origin != ORIGIN_RUN)
            continue;
        json_auto_t *cells =
            json_pack("{s:s, s:s, s:o, s:o}", "name", trial.name, "state", object_state_name(trial.state), "startTime",
                      show_time(trial.start_time), "completionTime", show_time(trial.completion_time));
        fill_cells(cells, subject->spec, &trial);
        json_t *line = json_array(), *column;
        size_t i;
        json_array_foreach (columns, i, column) {
            json_t *cell = json_object_get(cells, json_string_value(column));
            json_array_append(line, cell ? cell : json_null());
        }
        json_array_append_new(lines, line);
    }
    return json_pack("{s:o, s:o}", "columns", columns, "rows", lines);
}

static json_t *importance(Store *store, const Subject *subject) {
    const Space *space = &subject->spec->space;
    AUTO_BUFFER Buffer points = {0}, losses = {0};
    AUTO_ROWS Rows rows = store_history_from(store, subject->row->id, 0);
    for (TrialRow trial = {0}; rows_next(&rows, &trial);) {
        if (!trial.result || trial.outcome == OUTCOME_ABANDONED || trial.origin == ORIGIN_WARM_START)
            continue;
        buffer_append(&points, trial.point.data, trial.point.size);
        buffer_append(&losses, trial.losses.data ? trial.losses.data : &(double){NAN}, sizeof(double));
    }
    json_t *named = json_object();
    AUTO_FREE double *shares = NEW_ARRAY(double, space->count);
    if (losses.length && space->count &&
        importance_estimate(space, (double *)points.data, (double *)losses.data, losses.length / sizeof(double),
                            shares))
        for (size_t i = 0; i < space->count; i++)
            json_object_set_new(named, space->parameters[i].name, doc_number(shares[i]));
    return json_pack("{s:o}", "importance", named);
}

static json_t *of_experiment(Views *views, const char *namespace, const char *experiment,
                             json_t *(*derive)(Store *, const Subject *), Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    const Subject *subject = snapshot_find_experiment(&snapshot, RESOURCE_EXPERIMENT, namespace, experiment);
    return snapshot_finish(&snapshot, subject ? derive(snapshot.store, subject) : NULL);
}

json_t *views_table(Views *views, const char *namespace, const char *experiment, Error *error) {
    return of_experiment(views, namespace, experiment, table, error);
}

json_t *views_importance(Views *views, const char *namespace, const char *experiment, Error *error) {
    return of_experiment(views, namespace, experiment, importance, error);
}
