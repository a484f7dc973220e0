// Reading one object, and where its files are.
#include "server/views/views.h"

#include "base/text.h"
#include "server/views/folders.h"
#include "server/views/snapshot.h"
#include "store/attempts.h"

static bool find_document(Snapshot *snapshot, Resource resource, const char *namespace, const char *name,
                          DocumentRow *row) {
    return store_find_document(snapshot->store, resource, namespace, name, row) ||
           object_not_found(snapshot->error, resource, namespace, name);
}

static json_t *get(Snapshot *snapshot, Resource resource, const char *namespace, const char *name) {
    if (resource == RESOURCE_CONFIG_MAP || resource == RESOURCE_SECRET) {
        AUTO_DOCUMENT DocumentRow row = {0};
        return find_document(snapshot, resource, namespace, name, &row) ? object_document(&row) : NULL;
    }
    if (resource == RESOURCE_TRIAL) {
        AUTO_TRIAL TrialRow row = {0};
        const Subject *subject = snapshot_find_trial(snapshot, namespace, name, &row);
        return subject ? object_trial(snapshot->store, subject, &row, false) : NULL;
    }
    const Subject *subject = snapshot_find_experiment(snapshot, resource, namespace, name);
    if (!subject)
        return NULL;
    return (resource == RESOURCE_EXPERIMENT ? object_listed_experiment : object_suggestion)(snapshot->store, subject,
                                                                                            false);
}

json_t *views_get(Views *views, Resource resource, const char *namespace, const char *name, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    return snapshot_finish(&snapshot, get(&snapshot, resource, namespace, name));
}

bool views_add_trial_lists(Views *views, json_t *experiment, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return false;
    int64_t id = store_experiment_id(snapshot.store, doc_text(experiment, "metadata.namespace"),
                                     doc_text(experiment, "metadata.name"));
    object_add_trial_lists(experiment, snapshot.store, id, false);
    return snapshot_close(&snapshot);
}

json_t *views_secret(Views *views, const char *namespace, const char *name, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return NULL;
    AUTO_DOCUMENT DocumentRow row = {0};
    json_t *secret = NULL;
    if (find_document(&snapshot, RESOURCE_SECRET, namespace, name, &row)) {
        secret = object_document(&row);
        json_object_set(secret, "data", doc_get(row.manifest, "data"));
    }
    return snapshot_finish(&snapshot, secret);
}

static void find_place(Snapshot *snapshot, TrialPlace *place, const char *namespace, const char *name, int attempt) {
    AUTO_TRIAL TrialRow trial = {0};
    const Subject *subject = snapshot_find_trial(snapshot, namespace, name, &trial);
    if (!subject || !snapshot_check_attempt(snapshot, &trial, attempt))
        return;
    AUTO_FREE char *folder = folder_of_experiment(snapshot->views->config, subject->row);
    AUTO_ATTEMPT AttemptRow row = {0};
    place->handed_out = subject->spec->runner->hands_out;
    place->trial_folder = folder_of_trial(folder, name);
    place->finished = trial_is_finished(&trial);
    if (!store_find_attempt(snapshot->store, trial.id, attempt ? attempt : trial.attempt, &row))
        return;
    place->attempt = row.number;
    place->attempt_folder = folder_of_attempt(folder, name, row.number);
    place->primary_log = TAKE(row.primary_log);
    place->attempt_ended = row.outcome != ATTEMPT_RUNNING;
}

bool views_place(Views *views, TrialPlace *place, const char *namespace, const char *trial, int attempt, Error *error) {
    Snapshot snapshot;
    *place = (TrialPlace){0};
    if (!snapshot_open(&snapshot, views, error))
        return false;
    find_place(&snapshot, place, namespace, trial, attempt);
    if (snapshot_close(&snapshot))
        return true;
    trial_place_free(place);
    return false;
}

void trial_place_free(TrialPlace *place) {
    free(place->trial_folder);
    free(place->attempt_folder);
    free(place->primary_log);
    *place = (TrialPlace){0};
}

bool views_check_place(Views *views, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return false;
    store_check_place(snapshot.store, error);
    return snapshot_close(&snapshot);
}

bool views_backup(Views *views, const char *path, Error *error) {
    Snapshot snapshot;
    if (!snapshot_open(&snapshot, views, error))
        return false;
    store_copy_to(snapshot.store, path, error);
    return snapshot_close(&snapshot);
}
