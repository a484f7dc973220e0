// The kinds of object that the API shows.
#pragma once

#include "server/spec/admit.h"
#include "server/views/views.h"
#include "trialgen/kinds/train_job.h"

#define KATIB_GROUP "kubeflow.org"
#define KATIB_VERSION "v1beta1"
#define KATIB_API KATIB_GROUP "/" KATIB_VERSION
#define TRAINER_API TRAINER_GROUP "/v1alpha1"
#define EXPERIMENT_LABEL "katib.kubeflow.org/experiment"
#define TRIAL_LABEL "katib.kubeflow.org/trial"

typedef struct {
    const char *name;
    json_t *(*cell)(const json_t *object, const char *path); // NULL for an empty cell
    const char *path;
    bool wide; // only for `kubectl get -o wide`
} Column;

typedef struct {
    const char *kind, *plural, *short_name, *api_version;
    Resource stored_as;
    json_t *(*derive)(const json_t *stored, const Config *config);                        // NULL if shown as stored
    json_t *(*admit)(const json_t *document, const Admission *admission, Faults *faults); // NULL if it is read-only
    const Column *columns;                                                                // ends with a NULL name
    bool cluster_wide;                                                                    // in no namespace
} ResourceType;

extern const ResourceType experiment_type, trial_type, suggestion_type, config_map_type, secret_type, pod_type,
    train_job_type;
// These are stored nowhere.
extern const ResourceType namespace_type, event_type, runtime_type;

// The objects that clients see of a stored one, as an array. Only a derived type has another number than one.
json_t *resource_show(const ResourceType *type, json_t *stored, const Config *config);
// The last of its status.conditions, borrowed; or NULL.
const json_t *resource_condition(const json_t *object);
// What a Table with rows of this type has before `rows`, and one row. The row's `object` is only the metadata, unless
// `whole` is set.
json_t *resource_columns(const ResourceType *type);
json_t *resource_row(const ResourceType *type, json_t *object, bool whole);
// A Table of one object.
json_t *resource_table(const ResourceType *type, json_t *object, bool whole);
