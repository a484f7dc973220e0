// One consistent read of the database, for the views. It belongs to the thread that opened it.
#pragma once

#include "base/map.h"
#include "server/views/objects.h"
#include "server/views/views.h"
#include "store/readers.h"

struct Views {
    const Config *config;
    Readers *readers;
};

typedef struct {
    Views *views;
    Store *store;
    Map experiments; // those read so far, by id
    Error *error;    // its code stays ERROR_NONE while all is well
} Snapshot;

bool snapshot_open(Snapshot *snapshot, Views *views, Error *error);
// False if anything failed, including a lookup that found nothing.
bool snapshot_close(Snapshot *snapshot);
// Closes it, and returns `result`, which it takes, unless anything failed.
json_t *snapshot_finish(Snapshot *snapshot, json_t *result);

// These return what lasts until the snapshot closes. NULL, with no error, if the experiment is deleted.
const Subject *snapshot_experiment(Snapshot *snapshot, int64_t id);
// NULL, with the error that no such `resource` was found, if there is none.
const Subject *snapshot_find_experiment(Snapshot *snapshot, Resource resource, const char *namespace, const char *name);
// Fills `row` and returns the trial's experiment.
const Subject *snapshot_find_trial(Snapshot *snapshot, const char *namespace, const char *name, TrialRow *row);
// False, with the error, unless `attempt` is 0 or one that the trial has had.
bool snapshot_check_attempt(Snapshot *snapshot, const TrialRow *trial, int attempt);
