// The table that an export holds: a row for each trial. Later releases add columns only at its end.
#include <math.h>

#include "base/text.h"
#include "server/spec/parameters.h"
#include "server/spec/placement.h"
#include "server/spec/points.h"
#include "server/spec/stored_points.h"
#include "server/values/summary.h"
#include "server/views/stream.h"
#include "store/attempts.h"
#include "store/revisions.h"

typedef struct {
    ViewStream stream;
    json_t *columns;
    json_t *types;     // {name: parameterType} of the parameters of all revisions
    int64_t next, end; // trial numbers
} TableStream;

static json_t *types_of(Store *store, const Subject *subject) {
    json_t *types = json_object(), *parameter;
    for (int64_t revision = 1; revision <= subject->row->revision; revision++) {
        json_auto_t *earlier = store_revision_manifest(store, subject->row->id, revision);
        size_t i;
        json_array_foreach (doc_get(earlier ?: subject->row->manifest, "spec.parameters"), i, parameter)
            json_object_set_new(types, doc_text(parameter, "name"), json_copy(doc_get(parameter, "parameterType")));
    }
    return types;
}

static json_t *columns_of(const ExperimentSpec *spec, json_t *types) {
    json_t *columns = json_pack("[s, s, s, s]", "name", "state", "startTime", "completionTime");
    // These are the names under which a point is handed over, which for an architecture are not those of its space.
    AUTO_FREE double *point = point_at_end(spec, false);
    json_auto_t *parameters = point_parameters(spec, point);
    const char *name;
    json_t *value;
    json_object_foreach (parameters, name, value)
        json_array_append_new(columns, json_sprintf("param.%s", name));
    for (size_t i = 0; i < spec->metric_count; i++)
        json_array_append_new(columns, json_sprintf("metric.%s", spec->metric_names[i]));
    json_array_append_new(columns, json_string("number"));
    for (size_t i = 1; i < spec->metric_count; i++)
        json_array_append_new(columns, json_sprintf("atBest.%s", spec->metric_names[i]));
    for (const char *const *column = (const char *const[]){"cost", "seed", "attributes", "revision", "invalidated",
                                                           "host", "commit", "dirty", NULL};
         *column; column++)
        json_array_append_new(columns, json_string(*column));
    json_object_foreach (types, name, value) // those that an edit has dropped
        if (!json_object_get(parameters, name))
            json_array_append_new(columns, json_sprintf("param.%s", name));
    return columns;
}

static json_t *show_time(Micros time) {
    return time ? json_string(clock_text(time).text) : NULL;
}

// Takes `value`, which may be NULL.
static void set_cell(json_t *cells, const char *group, const char *name, json_t *value) {
    AUTO_FREE char *column = text_format("%s.%s", group, name);
    json_object_set_new(cells, column, value);
}

// What a trial lacks is its default, and a number stays one though the space no longer has it.
static void add_parameters(json_t *cells, const TableStream *stream, Placement *placement, const TrialRow *trial) {
    json_auto_t *stored = placement_with_defaults(placement, trial->parameters);
    json_auto_t *parameters = stored_point_parameters(placement->spec, stored);
    const char *name;
    json_t *value;
    json_object_foreach (parameters, name, value) {
        const char *type = json_string_value(json_object_get(stream->types, name));
        bool was_number = json_is_string(value) && type && !text_equal(type, "categorical") &&
                          (space_find(&placement->spec->space, name) < 0 ||
                           placement->spec->space.parameters[space_find(&placement->spec->space, name)].choice_values);
        json_auto_t *number = was_number ? json_loads(json_string_value(value), JSON_DECODE_ANY, NULL) : NULL;
        set_cell(cells, "param", name, json_incref(json_is_number(number) ? number : value));
    }
}

static void add_history(json_t *cells, Store *store, const TrialRow *trial) {
    AUTO_ATTEMPT AttemptRow attempt = {0};
    store_find_attempt(store, trial->id, trial->attempt, &attempt);
    const char *reason = doc_text(trial->invalidated, "reason");
    json_object_update_new(cells, json_pack("{s:I, s:s*, s:O*, s:O*, s:O*}", "revision", (json_int_t)trial->revision,
                                            "invalidated", reason && !*reason ? "no reason given" : reason, "host",
                                            doc_get(attempt.provenance, "host"), "commit",
                                            doc_get(attempt.provenance, "git.commit"), "dirty",
                                            doc_get(attempt.provenance, "git.dirty")));
    if (trial->origin != ORIGIN_RUN)
        json_object_del(cells, "seed");
}

// By column.
static json_t *cells_of(const ExperimentSpec *spec, const TrialRow *trial) {
    json_t *cells =
        json_pack("{s:s, s:s, s:o*, s:o*, s:I, s:o*, s:I, s:O*}", "name", trial->name, "state",
                  object_state_name(trial->state), "startTime", show_time(trial->start_time), "completionTime",
                  show_time(trial->completion_time), "number", (json_int_t)trial->position, "cost",
                  json_real(trial->cost), "seed", (json_int_t)trial->seed, "attributes", trial->attributes);
    Summary *summaries = summaries_load(spec, trial->observation);
    for (size_t i = 0; i < spec->metric_count; i++) {
        set_cell(cells, "metric", spec->metric_names[i], summary_show_value(&summaries[i], spec->strategies[i]));
        set_cell(cells, "atBest", spec->metric_names[i], summary_show_value(&summaries[i], STRATEGY_AT_BEST));
    }
    summaries_free(spec, summaries);
    return cells;
}

static json_t *line_of(const json_t *columns, const json_t *cells) {
    json_t *line = json_array(), *column;
    size_t i;
    json_array_foreach (columns, i, column)
        json_array_append(line, json_object_get(cells, json_string_value(column)) ?: json_null());
    return line;
}

static bool read_lines(ViewStream *base, Store *store, const Subject *subject, ItemVisitor *visit, void *context) {
    TableStream *stream = (TableStream *)base;
    AUTO_ROWS Rows rows = store_trials_from(store, subject->row->id, stream->next);
    AUTO_PLACEMENT Placement placement = placement_make(subject->spec);
    AUTO_TRIAL TrialRow trial = {0};
    while (rows_next(&rows, &trial) && trial.number < stream->end) {
        stream->next = trial.number + 1;
        if (!trial.name)
            continue;
        json_auto_t *cells = cells_of(subject->spec, &trial);
        add_parameters(cells, stream, &placement, &trial);
        add_history(cells, store, &trial);
        json_auto_t *line = line_of(stream->columns, cells);
        if (!visit(context, line))
            return false;
    }
    return true;
}

static void clear_stream(ViewStream *base) {
    json_decref(((TableStream *)base)->columns);
    json_decref(((TableStream *)base)->types);
}

ViewStream *views_table(Views *views, const char *namespace, const char *experiment, json_t **columns, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    const Subject *subject = snapshot_find_experiment(&snapshot, RESOURCE_EXPERIMENT, namespace, experiment);
    if (!subject)
        return view_stream_finish(&snapshot, NULL);
    json_t *types = types_of(snapshot.store, subject);
    TableStream *stream = NEW(TableStream);
    *stream = (TableStream){{views, subject->row->id, read_lines, clear_stream},
                            columns_of(subject->spec, types),
                            types,
                            .end = subject->progress->numbered};
    *columns = json_incref(stream->columns);
    return view_stream_finish(&snapshot, &stream->stream);
}
