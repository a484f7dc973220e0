// The API's objects, seen from a client: where they are, and what they say. Returned `char *` are the caller's.
#pragma once

#include "server/cli/request.h"

typedef struct {
    const char *name;  // Experiment
    const char *word;  // experiment
    const char *brief; // kubectl's short name
    const char *group; // the start of its paths
} Kind;

extern const Kind kind_experiment, kind_trial, kind_suggestion, kind_config_map, kind_secret;

// By any name that kubectl takes, such as Trial, trials or trials.kubeflow.org; NULL if there is none.
const Kind *kind_named(const char *name);

// Borrows its strings. With no name it is a collection, and then with no namespace that of all namespaces.
typedef struct {
    const Kind *kind;
    const char *namespace, *name;
} Address;

Address object_address(const json_t *object);
// `rest` follows as it is, such as "/log" or "?dryRun=All".
char *address_path(Address address, const char *rest);
// The path, with a query, that lists the object or the collection. `selector` is for labels and may be NULL.
char *address_list_path(Address address, const char *selector, bool brief);
// The label selector for an experiment's trials.
char *experiment_selector(const char *experiment);

// One request about an object; see address_path. Returns the reply.
json_t *object_request(Client *client, const char *method, Address address, const char *rest, const char *body,
                       Error *error);
json_t *object_get(Client *client, Address address, Error *error);
// Visits all that a path from address_list_path lists, a page at a time.
bool objects_visit(Client *client, const char *path, WatchHandler *visit, void *context, Error *error);
// The same, as an array.
json_t *objects_list(Client *client, const char *path, Error *error);
// Visits them, and adds a watch that goes on from there. A watch alone would miss a deletion just before its start.
bool objects_follow(Client *client, Watches *watches, const char *path, WatchHandler *handle, void *context,
                    Error *error);
// The same for an object that was seen earlier. If it has gone since, it is handled as deleted.
bool object_follow(Client *client, Watches *watches, json_t *object, bool brief, WatchHandler *handle, void *context,
                   Error *error);

int64_t object_version(const json_t *object);
// The last condition, borrowed; may be NULL.
json_t *object_condition(const json_t *object);
// Its type, except that a trial that was only Created is Pending and a suspended experiment is Suspended. Never NULL.
const char *object_state(const json_t *object);
bool object_is_finished(const json_t *object);
// NULL if it has none.
const char *experiment_best_trial(const json_t *experiment);
const char *trial_experiment(const json_t *trial);
// A member of the entry that has that name in a list such as parameterAssignments, borrowed; NULL if there is none.
const char *named_entry_text(const json_t *list, const char *name, const char *member);
// The value that the service shows for a trial, or for an experiment's best one, for the caller to free; NULL if the
// metric was not reported.
char *metric_value(const json_t *object, const char *name);
// The names of the metrics that an objective declares, its own first, as the keys of a new object.
json_t *objective_metrics(const json_t *objective);
