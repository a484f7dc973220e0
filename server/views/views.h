// What is stored, as the objects of the API. Reading needs no controller, so it works on a folder with no service.
// Any thread may call these; each call sees one snapshot, on a connection of its own, and blocks while it reads.
#pragma once

#include "base/clock.h"
#include "server/config/config.h"
#include "store/resource.h"

typedef struct Views Views;

// `folder` has the database, and outlives them. Fails as not found if it has none.
Views *views_open(const Config *config, const char *folder, Error *error);
void views_close(Views *views);

// A Secret is shown with its keys, each with an empty value.
json_t *views_get(Views *views, Resource resource, const char *namespace, const char *name, Error *error);
// Completes an Experiment that the controller has answered with.
bool views_add_trial_lists(Views *views, json_t *experiment, Error *error);

typedef struct {
    Resource resource;
    const char *namespace;  // NULL for all
    const char *name;       // NULL for all
    const char *experiment; // only this experiment's trials; NULL for all
    int64_t after;          // a list: continues after this position
    int64_t since;          // a watch: only what changed after this version, deletions too, in order of version
    bool watch;
    bool brief; // leaves out what grows: the name lists, a Suggestion's suggestions and a Trial's runSpec
} ViewQuery;

typedef enum { CHANGE_ADDED, CHANGE_MODIFIED, CHANGE_DELETED } Change;

// Borrows `object`. `position` is for ViewQuery.after, or in a watch for ViewQuery.since. False ends the listing.
typedef bool ViewVisitor(void *context, json_t *object, Change change, int64_t position);

// Lists in order of creation, and sets *version to the snapshot's resourceVersion. A watch sees only each object's
// latest state, and fails as expired if deletions after `since` are no longer known.
bool views_list(Views *views, const ViewQuery *query, ViewVisitor *visit, void *context, int64_t *version,
                Error *error);

// A long list that is read a piece at a time, each from a snapshot of its own. One thread at a time may use it.
typedef struct ViewStream ViewStream;
// Borrows `item`. False ends the piece after it.
typedef bool ItemVisitor(void *context, json_t *item);
// Sets *ended once the last item has been visited.
bool view_stream_read(ViewStream *stream, ItemVisitor *visit, void *context, bool *ended, Error *error);
void view_stream_free(ViewStream *stream);

// {name, value, step, time} of each measurement in order, of the attempt that counts, or of `attempt` if it is not 0.
// With `most` > 0, each metric's curve is thinned to about that many, keeping its ends and extremes.
ViewStream *views_measurements(Views *views, const char *namespace, const char *trial, int attempt, size_t most,
                               Error *error);
// A list of cells for each trial, under the names in *columns, which is the caller's. Numbers are numbers, or the
// strings NaN, Inf and -Inf; what is missing is null.
ViewStream *views_table(Views *views, const char *namespace, const char *experiment, json_t **columns, Error *error);

// {"curves": [{trial, state, steps: [], values: []}]} of one metric (the objective if NULL) for the newest
// `most_trials` trials and the best one, each thinned to about `most` points.
json_t *views_curves(Views *views, const char *namespace, const char *experiment, const char *metric,
                     size_t most_trials, size_t most, Error *error);
// {"importance": {NAME: share}}; the mapping is empty while there are too few results.
json_t *views_importance(Views *views, const char *namespace, const char *experiment, Error *error);
// {"advice": [{type, parameter, message, action}]}
json_t *views_advice(Views *views, const char *namespace, const char *experiment, Error *error);

// {"items": [{id, parameterAssignments, message}]}: the first `most` waiting points, or with 0 all.
json_t *views_queue(Views *views, const char *namespace, const char *experiment, int64_t most, Error *error);
// As plan_replay.
json_t *views_command(Views *views, const char *namespace, const char *trial, Error *error);

// Where a trial's files are. The folders may not exist.
typedef struct {
    char *trial_folder;
    char *attempt_folder; // of the attempt asked for; NULL if the trial has not had one
    char *primary_log;    // NAME in logs/NAME.log; NULL likewise
    int attempt;
    bool attempt_ended, finished; // the attempt's logs are complete; the trial will have no further attempt
    bool handed_out;              // to outside workers
} TrialPlace;

// `attempt` 0 is the latest.
bool views_place(Views *views, TrialPlace *place, const char *namespace, const char *trial, int attempt, Error *error);
void trial_place_free(TrialPlace *place);

// A stored Secret with its values, so that a patch can keep them. Never for a reply.
json_t *views_secret(Views *views, const char *namespace, const char *name, Error *error);
// Fails if the database is no longer where it was.
bool views_check_place(Views *views, Error *error);
// Writes a consistent copy of the database to a new file.
bool views_backup(Views *views, const char *path, Error *error);
