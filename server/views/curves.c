// Measurements, whole or thinned for plotting.
#include <math.h>

#include "base/text.h"
#include "server/views/stream.h"
#include "store/measurements.h"

typedef ARRAY(int64_t) Sequences;

typedef struct {
    int64_t sequence; // 0 if there is none yet
    double value;
} Extreme;

// Keeps the first and the last of a metric's measurements, and the lowest and the highest of each run of several.
static void thin(Store *store, int64_t trial, int64_t attempt, const char *metric, int64_t most, Sequences *kept) {
    int64_t count = store_count_measurements(store, trial, attempt, metric), seen = 0;
    int64_t stride = most && count > most ? (2 * count + most - 1) / most : 1;
    Extreme low = {0}, high = {0};
    AUTO_ROWS Rows rows = store_measurements_of(store, trial, attempt, metric);
    for (MeasurementRow row = {0}; rows_next(&rows, &row);) {
        if (++seen == 1 || seen == count) {
            array_push(kept, row.sequence);
        } else {
            if (!low.sequence || row.value < low.value || isnan(low.value))
                low = (Extreme){row.sequence, row.value};
            if (!high.sequence || row.value > high.value || isnan(high.value))
                high = (Extreme){row.sequence, row.value};
        }
        if (seen % stride && seen != count)
            continue;
        if (low.sequence)
            array_push(kept, low.sequence);
        if (high.sequence != low.sequence)
            array_push(kept, high.sequence);
        low = high = (Extreme){0};
    }
}

static int ascending(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static void sort(Sequences *sequences) {
    if (sequences->count)
        qsort(sequences->items, sequences->count, sizeof *sequences->items, ascending);
}

static json_t *show_value(const MeasurementRow *row) {
    return row->text ? doc_string(row->text) : doc_number(row->value);
}

typedef struct {
    ViewStream stream;
    int64_t trial, attempt;
    int64_t sent, last; // sequences; what a running trial reports meanwhile is left out, so that the list ends
    Sequences kept;     // if it is thinned
    size_t kept_sent;
} MeasurementStream;

static bool send(const MeasurementRow *row, ItemVisitor *visit, void *context) {
    json_auto_t *item = json_pack("{s:s, s:o, s:I, s:s}", "name", row->metric, "value", show_value(row), "step",
                                  (json_int_t)row->step, "time", clock_precise_text(row->time).text);
    return visit(context, item);
}

static bool read_all(ViewStream *base, Store *store, const Subject *subject, ItemVisitor *visit, void *context) {
    MeasurementStream *stream = (MeasurementStream *)base;
    AUTO_ROWS Rows rows = store_measurements_after(store, stream->trial, stream->attempt, stream->sent);
    AUTO_MEASUREMENT MeasurementRow row = {0};
    while (rows_next(&rows, &row) && row.sequence <= stream->last) {
        stream->sent = row.sequence;
        if (!send(&row, visit, context))
            return false;
    }
    return true;
}

static bool read_kept(ViewStream *base, Store *store, const Subject *subject, ItemVisitor *visit, void *context) {
    MeasurementStream *stream = (MeasurementStream *)base;
    AUTO_MEASUREMENT MeasurementRow row = {0};
    while (stream->kept_sent < stream->kept.count)
        if (store_get_measurement(store, stream->trial, stream->kept.items[stream->kept_sent++], &row) &&
            !send(&row, visit, context))
            return false;
    return true;
}

static void clear_stream(ViewStream *base) {
    array_free(&((MeasurementStream *)base)->kept);
}

static ViewStream *open_stream(Snapshot *snapshot, const char *namespace, const char *name, int attempt, size_t most) {
    AUTO_TRIAL TrialRow trial = {0};
    const Subject *subject = snapshot_find_trial(snapshot, namespace, name, &trial);
    if (!subject || !snapshot_check_attempt(snapshot, &trial, attempt))
        return NULL;
    MeasurementStream *stream = NEW(MeasurementStream);
    *stream = (MeasurementStream){{snapshot->views, trial.experiment, most ? read_kept : read_all, clear_stream},
                                  .trial = trial.id,
                                  .attempt = attempt ? attempt : trial.attempt,
                                  .last = trial.measurement_count};
    for (const char *const *metric = subject->spec->metric_names; most && *metric; metric++)
        thin(snapshot->store, trial.id, stream->attempt, *metric, most, &stream->kept);
    sort(&stream->kept);
    return &stream->stream;
}

ViewStream *views_measurements(Views *views, const char *namespace, const char *trial, int attempt, size_t most,
                               Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    return view_stream_finish(&snapshot, open_stream(&snapshot, namespace, trial, attempt, most));
}

// Puts it first, since trials come newest first.
static void add_curve(json_t *curves, Store *store, const TrialRow *trial, const char *metric, size_t most) {
    json_auto_t *steps = json_array(), *values = json_array();
    Sequences kept = {0};
    thin(store, trial->id, trial->attempt, metric, most, &kept);
    sort(&kept);
    AUTO_MEASUREMENT MeasurementRow row = {0};
    for (size_t i = 0; i < kept.count && store_get_measurement(store, trial->id, kept.items[i], &row); i++) {
        json_array_append_new(steps, json_integer(row.step));
        json_array_append_new(values, show_value(&row));
    }
    if (kept.count)
        json_array_insert_new(curves, 0,
                              json_pack("{s:s, s:s, s:O, s:O}", "trial", trial->name, "state",
                                        object_state_name(trial->state), "steps", steps, "values", values));
    array_free(&kept);
}

static json_t *curves(Snapshot *snapshot, const Subject *subject, const char *metric, size_t most_trials, size_t most) {
    if (text_index(metric, subject->spec->metric_names) < 0) {
        error_fill(snapshot->error, ERROR_INVALID, "metric", "the experiment declares no metric \"%s\"", metric);
        return NULL;
    }
    json_t *list = json_array();
    int64_t best = subject->progress->best_trial;
    AUTO_TRIAL TrialRow trial = {0};
    AUTO_ROWS Rows rows = store_trials_newest_first(snapshot->store, subject->row->id);
    while (json_array_size(list) < most_trials && rows_next(&rows, &trial)) {
        if (trial.measurement_count)
            add_curve(list, snapshot->store, &trial, metric, most);
        best = trial.id == best ? 0 : best;
    }
    if (best && store_get_trial(snapshot->store, best, &trial))
        add_curve(list, snapshot->store, &trial, metric, most);
    return json_pack("{s:o}", "curves", list);
}

json_t *views_curves(Views *views, const char *namespace, const char *experiment, const char *metric,
                     size_t most_trials, size_t most, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    const Subject *subject = snapshot_find_experiment(&snapshot, RESOURCE_EXPERIMENT, namespace, experiment);
    if (subject && !metric)
        metric = subject->spec->metric_names[0];
    return snapshot_finish(&snapshot, subject ? curves(&snapshot, subject, metric, most_trials, most) : NULL);
}
