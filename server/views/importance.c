// How much each parameter matters to an experiment's objective.
#include <math.h>

#include "algorithms/importance.h"
#include "server/spec/stored_points.h"
#include "server/views/snapshot.h"

static json_t *importance(Store *store, const Subject *subject) {
    const Space *space = &subject->spec->space;
    AUTO_BUFFER Buffer points = {0}, losses = {0};
    AUTO_FREE double *point = NEW_ARRAY(double, space->count);
    AUTO_ROWS Rows rows = store_history_from(store, subject->row->id, 0);
    for (TrialRow trial = {0}; rows_next(&rows, &trial);) {
        if (!trial.result || trial.outcome == OUTCOME_ABANDONED || trial.origin == ORIGIN_WARM_START ||
            !stored_point_load(subject->spec, trial.parameters, point))
            continue;
        buffer_append(&points, point, space->count * sizeof *point);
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

json_t *views_importance(Views *views, const char *namespace, const char *experiment, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    const Subject *subject = snapshot_find_experiment(&snapshot, RESOURCE_EXPERIMENT, namespace, experiment);
    return snapshot_finish(&snapshot, subject ? importance(snapshot.store, subject) : NULL);
}
