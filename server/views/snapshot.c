#include "server/views/snapshot.h"

typedef struct {
    Subject subject;
    ExperimentRow row;
    ProgressRow progress;
    ExperimentSpec *spec; // NULL if it cannot be shown
} Loaded;

Views *views_open(const Config *config, const char *folder, Error *error) {
    Views *views = memory_copy(&(Views){config, readers_new(folder)}, sizeof *views);
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error) || !snapshot_close(&snapshot))
        views_close(TAKE(views));
    return views;
}

void views_close(Views *views) {
    if (views)
        readers_free(views->readers);
    free(views);
}

bool snapshot_open(Snapshot *snapshot, Views *views, Error *error) {
    error->code = ERROR_NONE;
    *snapshot = (Snapshot){views, readers_borrow(views->readers, error), .error = error};
    return snapshot->store;
}

bool snapshot_close(Snapshot *snapshot) {
    map_each (entry, &snapshot->experiments) {
        AUTO_FREE Loaded *loaded = entry->value;
        if (loaded->spec)
            spec_release(loaded->spec);
        experiment_row_clear(&loaded->row);
        progress_row_clear(&loaded->progress);
    }
    map_free(&snapshot->experiments);
    return readers_return(snapshot->views->readers, snapshot->store, snapshot->error) && !snapshot->error->code;
}

json_t *snapshot_finish(Snapshot *snapshot, json_t *result) {
    if (!snapshot_close(snapshot))
        json_decref(TAKE(result));
    return result;
}

const Subject *snapshot_experiment(Snapshot *snapshot, int64_t id) {
    Loaded *loaded = map_get(&snapshot->experiments, ID_KEY(id));
    if (!loaded) {
        map_put(&snapshot->experiments, ID_KEY(id), loaded = NEW(Loaded));
        Error error;
        if (store_get_experiment(snapshot->store, id, &loaded->row, &loaded->progress) && !loaded->row.deleted &&
            !(loaded->spec = spec_load(loaded->row.manifest, loaded->row.seed, &error)))
            *snapshot->error = error;
        loaded->subject = (Subject){&loaded->row, &loaded->progress, loaded->spec};
    }
    return loaded->spec ? &loaded->subject : NULL;
}

const Subject *snapshot_find_experiment(Snapshot *snapshot, Resource resource, const char *namespace,
                                        const char *name) {
    int64_t id = store_experiment_id(snapshot->store, namespace, name);
    if (id)
        return snapshot_experiment(snapshot, id);
    object_not_found(snapshot->error, resource, namespace, name);
    return NULL;
}

const Subject *snapshot_find_trial(Snapshot *snapshot, const char *namespace, const char *name, TrialRow *row) {
    if (store_get_trial(snapshot->store, store_trial_id(snapshot->store, namespace, name), row))
        return snapshot_experiment(snapshot, row->experiment);
    object_not_found(snapshot->error, RESOURCE_TRIAL, namespace, name);
    return NULL;
}

bool snapshot_check_attempt(Snapshot *snapshot, const TrialRow *trial, int attempt) {
    return (attempt >= 0 && attempt <= trial->attempt) ||
           error_set(snapshot->error, ERROR_NOT_FOUND, "trial \"%s\" has no attempt %d; it has had %lld", trial->name,
                     attempt, (long long)trial->attempt);
}
