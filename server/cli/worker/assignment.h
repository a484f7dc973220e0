// An attempt that the service gave this worker, as the local runner and the collectors need it.
//
//   FOLDER/active/TRIAL.N           the assignment, for as long as the service has not heard of its end
//   FOLDER/trials/TRIAL/files/      TRIMPOT_TRIAL_DIR
//   FOLDER/trials/TRIAL/parent/     a copy of its parent's files, for PBT
//   FOLDER/trials/TRIAL/attempts/N/ what the runner writes
//   FOLDER/cache/                   checkouts and virtual environments
#pragma once

#include "server/cli/objects.h"
#include "server/spec/trial.h"

// The same for all of a worker's assignments.
typedef struct {
    const Config *config;
    const RunnerType *runner;
    const char *name;
    const char *folder, *directory; // absolute: the worker's own, and the one with the code
    const char *url;                // the service's, for trials
} Workplace;

typedef struct {
    const Workplace *place;
    // An entry of an ask's `launches`. Once the attempt has started, `started` has {gpus, cursor, time}.
    json_t *document;
    ExperimentSpec *spec;
    TrialLaunch launch;
    Run run;
    Error obstacle; // why it cannot run here; ERROR_NONE if it can
    char *trial_home;
    char *parent_folder; // NULL if it has no parent, or another worker kept some of the parent's files
    bool fetches_parent; // into `parent_folder`, which is otherwise the parent's own
    json_t *owned;       // keeps the Run's JSON and text
} Assignment;

// Takes `document`. `id` is unique among those of this process.
Assignment *assignment_new(const Workplace *place, json_t *document, int64_t id);
void assignment_free(Assignment *assignment);
// The path of a request about its trial, for the caller to free; see address_path.
char *assignment_path(const Assignment *assignment, const char *rest);

// The documents that an earlier process saved and did not remove.
json_t *assignments_saved(const Workplace *place);
bool assignment_save(const Assignment *assignment, Error *error);
// Makes its folders, completes the Run and saves it as started. `grant` is borrowed, and may be NULL.
bool assignment_start(Assignment *assignment, json_t *grant, Error *error);
// Removes what the worker keeps of it, except the trial's own files if `keep_files`.
void assignment_remove(const Assignment *assignment, bool keep_files);
