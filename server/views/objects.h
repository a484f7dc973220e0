// Rows as the objects of the API. These read the store and change nothing; a result is the caller's, but shares parts
// with its arguments.
#pragma once

#include "server/spec/spec.h"
#include "store/documents.h"
#include "store/experiments.h"

// An experiment, all borrowed. Trials and metadata need no `progress`.
typedef struct {
    const ExperimentRow *row;
    const ProgressRow *progress;
    const ExperimentSpec *spec;
} Subject;

// Without its lists of trial names, so it takes no longer for a large experiment.
json_t *object_experiment(Store *store, const Subject *subject);
// Returns `experiment`. With `brief`, here and below, what grows is left out: see ViewQuery.
json_t *object_add_trial_lists(json_t *experiment, Store *store, int64_t id, bool brief);
json_t *object_listed_experiment(Store *store, const Subject *subject, bool brief);
json_t *object_suggestion(Store *store, const Subject *subject, bool brief);
json_t *object_trial(Store *store, const Subject *subject, const TrialRow *row, bool brief);
// What the specs of a revision's Trials have in common.
json_t *object_shared_trial_spec(const ExperimentSpec *spec);
// A Secret's values are left out.
json_t *object_document(const DocumentRow *row);
// What a watch shows of a deleted object.
json_t *object_deleted(const DeletionRow *row);

json_t *object_experiment_metadata(const Subject *subject);
json_t *object_trial_metadata(const Subject *subject, const TrialRow *row);
json_t *object_new_condition(const char *type, bool holds, const char *reason, const char *message, Micros time);
// Pending, Running, Succeeded and so on.
const char *object_state_name(TrialState state);

// Both return false.
bool object_not_found(Error *error, Resource resource, const char *namespace, const char *name);
bool object_exists(Error *error, Resource resource, const char *namespace, const char *name);
