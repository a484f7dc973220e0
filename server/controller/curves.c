// Metric points, whole or thinned for plotting.
#include <math.h>

#include "base/text.h"
#include "server/controller/snapshot.h"
#include "store/points.h"

// Of each run of `stride` points of one metric, the lowest and the highest are kept; so are the first and the last.
typedef struct {
    int64_t count, stride, seen;
    PointRow low, high; // of the present run; sequence 0 if there is none yet
} Thinning;

typedef ARRAY(PointRow) Kept;

static void keep(Kept *kept, PointRow *point) {
    if (point->sequence)
        array_push(kept, *point);
    *point = (PointRow){0};
}

static void replace(PointRow *slot, const PointRow *point) {
    point_row_clear(slot);
    *slot = *point;
    slot->metric = text_copy(point->metric);
    slot->text = text_copy(point->text);
}

static void thin(Thinning *thinning, PointRow *point, Kept *kept) {
    int64_t at = thinning->seen++;
    if (thinning->stride <= 1 || at == 0 || at == thinning->count - 1) {
        keep(kept, point);
    } else {
        if (!thinning->low.sequence || point->value < thinning->low.value || isnan(thinning->low.value))
            replace(&thinning->low, point);
        if (!thinning->high.sequence || point->value > thinning->high.value || isnan(thinning->high.value))
            replace(&thinning->high, point);
    }
    if (thinning->stride > 1 && (thinning->seen % thinning->stride == 0 || thinning->seen == thinning->count)) {
        if (thinning->high.sequence == thinning->low.sequence)
            point_row_clear(&thinning->high);
        keep(kept, &thinning->low);
        keep(kept, &thinning->high);
    }
}

static int by_sequence(const void *a, const void *b) {
    int64_t first = ((const PointRow *)a)->sequence, second = ((const PointRow *)b)->sequence;
    return (first > second) - (first < second);
}

// `metric` may be NULL for all. The caller clears the points and frees the array.
static Kept read_points(Store *store, const ExperimentSpec *spec, const TrialRow *trial, int64_t attempt,
                        const char *metric, size_t most) {
    AUTO_FREE Thinning *thinnings = NEW_ARRAY(Thinning, spec->metric_count);
    for (size_t i = 0; most && i < spec->metric_count; i++) {
        if (metric && !text_equal(metric, spec->metric_names[i]))
            continue;
        int64_t count = thinnings[i].count = store_count_points(store, trial->id, attempt, spec->metric_names[i]);
        thinnings[i].stride = (size_t)count > most ? (2 * count + most - 1) / most : 1;
    }
    Kept kept = {0};
    AUTO_ROWS Rows rows = store_points_of(store, trial->id, attempt, metric);
    for (PointRow point = {0}; rows_next(&rows, &point);)
        thin(&thinnings[text_index(point.metric, spec->metric_names)], &point, &kept);
    if (most && kept.count)
        qsort(kept.items, kept.count, sizeof *kept.items, by_sequence);
    return kept;
}

static json_t *show_value(const PointRow *point) {
    return point->text ? doc_string(point->text) : doc_number(point->value);
}

static json_t *metrics(Snapshot *snapshot, const char *namespace, const char *name, int attempt, size_t most) {
    AUTO_TRIAL TrialRow trial = {0};
    const Subject *subject = snapshot_find_trial(snapshot, namespace, name, &trial);
    if (!subject || !snapshot_check_attempt(snapshot, &trial, attempt))
        return NULL;
    json_t *points = json_array();
    Kept kept = read_points(snapshot->store, subject->spec, &trial, attempt ? attempt : trial.attempt, NULL, most);
    array_each (point, &kept) {
        json_array_append_new(points,
                              json_pack("{s:s, s:o, s:I, s:s}", "name", point->metric, "value", show_value(point),
                                        "step", (json_int_t)point->step, "time", clock_precise_text(point->time).text));
        point_row_clear(point);
    }
    array_free(&kept);
    return json_pack("{s:o}", "points", points);
}

json_t *views_metrics(Views *views, const char *namespace, const char *trial, int attempt, size_t most, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    return snapshot_finish(&snapshot, metrics(&snapshot, namespace, trial, attempt, most));
}

// Puts it first, since trials come newest first.
static void add_curve(json_t *curves, Store *store, const Subject *subject, const TrialRow *trial, const char *metric,
                      size_t most) {
    json_auto_t *steps = json_array(), *values = json_array();
    Kept kept = read_points(store, subject->spec, trial, trial->attempt, metric, most);
    array_each (point, &kept) {
        json_array_append_new(steps, json_integer(point->step));
        json_array_append_new(values, show_value(point));
        point_row_clear(point);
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
        if (trial.point_count)
            add_curve(list, snapshot->store, subject, &trial, metric, most);
        best = trial.id == best ? 0 : best;
    }
    if (best && store_get_trial(snapshot->store, best, &trial))
        add_curve(list, snapshot->store, subject, &trial, metric, most);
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
