// What the controller is given: its options, and commands.
#pragma once

#include "server/config/config.h"
#include "server/config/tokens.h"
#include "store/resource.h"

// An Experiment in a reply lacks its lists of trial names: see views_add_trial_lists.
typedef enum {
    // With `resource`. The body is an admitted manifest; the reply is the stored object.
    COMMAND_CREATE,
    COMMAND_UPDATE, // the caller has checked it with admit_update
    COMMAND_DELETE, // an Experiment is gone at once, and the answer waits a while for its trials and files to go
    // On an experiment. Bodies and replies are those of the REST routes, and are checked here.
    COMMAND_ASK,
    COMMAND_IMPORT,          // → {"imported": N, "skipped": N}
    COMMAND_QUEUE,           // → a Status that says when the point will run
    COMMAND_DEQUEUE,         // {"id": N} → a Status
    COMMAND_INTERRUPT,       // → the Experiment
    COMMAND_INVALIDATE_MANY, // → {"trials": N}
    // On a trial.
    COMMAND_METRICS,
    COMMAND_ERASE_METRICS, // → {}. A finished trial keeps its result
    COMMAND_TELL,
    COMMAND_INVALIDATE, // → the Trial
    COMMAND_KILL,       // → the Trial
    COMMAND_RETRY,      // → a Status that says when the point will run
} CommandKind;

typedef struct Command Command;
struct Command {
    CommandKind kind;
    Resource resource;
    const Caller *caller; // for create and update
    const char *namespace, *name;
    json_t *body;                // may be NULL; not changed
    const char *idempotency_key; // may be NULL
    // For an update or a delete: a conflict if a user has edited the object since this resourceVersion; 0 for no
    // check. Changes of status are no conflict.
    int64_t version;
    bool dry_run;          // for create, update and delete
    bool skips_undeclared; // a report in which no metric is declared is no error
    // Called once, after the commit or with a refusal, on any thread; must not block. It takes `reply`, which is NULL
    // on failure, and may free the command. Parts of a reply are shared, so it is not to be changed.
    void (*done)(Command *command, json_t *reply, const Error *error);
    void *context;
};

typedef struct {
    const Config *config;
    const Tokens *tokens;
    const char *url;      // the service's own, for trials on this host
    const char *link_url; // the same for people, unless the configuration has a publicUrl
    // For a service inside `run`: an experiment starts trials only once it has been created or updated through this
    // controller. The folder's other experiments have their running trials recorded, and otherwise wait.
    bool only_submitted;
    // Called on the controller's thread after each commit that changed an object; must not block. May be NULL.
    void (*changed)(void *context, int64_t version);
    void *context;
} ControllerOptions;

// Counts since the start, and present levels.
typedef struct {
    int64_t commits, commands, measurements, trials_created, trials_finished, suggestions, suggestion_micros;
    int64_t experiments_active, trials_pending, trials_running;
    int64_t longest_turn_micros;
} ControllerFigures;
