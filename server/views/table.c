// The table that an export holds: a row for each trial. Later releases add columns only at its end.
#include <math.h>

#include "base/text.h"
#include "server/spec/points.h"
#include "server/spec/stored_points.h"
#include "server/values/summary.h"
#include "server/views/stream.h"

typedef struct {
    ViewStream stream;
    json_t *columns;
    int64_t next, end; // trial numbers
} TableStream;

static json_t *columns_of(const ExperimentSpec *spec) {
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
    for (const char *const *column = (const char *const[]){"cost", "seed", "attributes", NULL}; *column; column++)
        json_array_append_new(columns, json_string(*column));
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

// By column.
static json_t *cells_of(const ExperimentSpec *spec, const TrialRow *trial) {
    json_t *cells =
        json_pack("{s:s, s:s, s:o*, s:o*, s:I, s:o*, s:I, s:O*}", "name", trial->name, "state",
                  object_state_name(trial->state), "startTime", show_time(trial->start_time), "completionTime",
                  show_time(trial->completion_time), "number", (json_int_t)trial->position, "cost",
                  json_real(trial->cost), "seed", (json_int_t)trial->seed, "attributes", trial->attributes);
    json_auto_t *parameters = stored_point_parameters(spec, trial->parameters);
    const char *name;
    json_t *value;
    json_object_foreach (parameters, name, value)
        set_cell(cells, "param", name, json_incref(value));
    Summary *summaries = summaries_load(spec, trial->observation);
    for (size_t i = 0; i < spec->metric_count; i++) {
        set_cell(cells, "metric", spec->metric_names[i], summary_show_value(&summaries[i], spec->strategies[i]));
        set_cell(cells, "atBest", spec->metric_names[i], summary_show_value(&summaries[i], STRATEGY_AT_BEST));
    }
    summaries_free(spec, summaries);
    return cells;
}

static json_t *line_of(const json_t *columns, const ExperimentSpec *spec, const TrialRow *trial) {
    json_auto_t *cells = cells_of(spec, trial);
    json_t *line = json_array(), *column;
    size_t i;
    json_array_foreach (columns, i, column)
        json_array_append(line, json_object_get(cells, json_string_value(column)) ?: json_null());
    return line;
}

static bool read_lines(ViewStream *base, Store *store, const Subject *subject, ItemVisitor *visit, void *context) {
    TableStream *stream = (TableStream *)base;
    AUTO_ROWS Rows rows = store_trials_from(store, subject->row->id, stream->next);
    AUTO_TRIAL TrialRow trial = {0};
    while (rows_next(&rows, &trial) && trial.number < stream->end) {
        stream->next = trial.number + 1;
        if (trial.origin != ORIGIN_RUN)
            continue;
        json_auto_t *line = line_of(stream->columns, subject->spec, &trial);
        if (!visit(context, line))
            return false;
    }
    return true;
}

static void clear_stream(ViewStream *base) {
    json_decref(((TableStream *)base)->columns);
}

ViewStream *views_table(Views *views, const char *namespace, const char *experiment, json_t **columns, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    const Subject *subject = snapshot_find_experiment(&snapshot, RESOURCE_EXPERIMENT, namespace, experiment);
    if (!subject)
        return view_stream_finish(&snapshot, NULL);
    TableStream *stream = NEW(TableStream);
    *stream = (TableStream){{views, subject->row->id, read_lines, clear_stream},
                            columns_of(subject->spec),
                            .end = subject->progress->numbered};
    *columns = json_incref(stream->columns);
    return view_stream_finish(&snapshot, &stream->stream);
}
