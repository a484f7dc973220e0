// The neutral plan that every job kind lowers to, and that runners without a cluster run.
//
// One attempt goes like this:
//   1. The runner picks addresses, ports and folders, calls plan_bind and writes `files`.
//   2. It runs the `steps` in order, except those that are already done.
//   3. It starts every replica together. A replica runs its `init` in order, then all its `containers` at once.
//   4. A replica fails when a process that is not a sidecar exits nonzero, and succeeds when all of those have exited
//      with 0; one that has only sidecars does neither. A failure ends the attempt, unless the replica `may_fail`, and
//      plan_retries says whether another follows: a restart is always a new attempt of the whole job.
//   5. The job succeeds when all replicas that decide have (with `any_decides`, one of them). Each process that is left
//      gets its `linger_seconds` to end by itself and is then stopped; its exit no longer matters.
//
// Until it is bound, a plan's text holds markers for what is known only at launch. They are bytes that UTF-8 forbids
// and users' text arrives as JSON, so no user can write one. A plan owns all that it points to.
#pragma once

#include "base/faults.h"
#include "base/json.h"
#include "trialgen/mount_kind.h"

enum { PLAN_MOST_REPLICAS = 1024 };

typedef enum { VARIABLE_TEXT, VARIABLE_SECRET, VARIABLE_CONFIG_MAP } VariableSource;

// Once references are resolved, each has a name and a value. In a bound plan no name is there twice.
typedef struct {
    char *name; // for a reference to all of an object's keys, the prefix of their names
    char *value;
    bool expands;          // $(NAME) in the value stands for an earlier variable
    VariableSource source; // stays after resolving, so that secrets can be kept out of sight
    char *object, *key;    // of an unresolved reference; no key means all keys
    bool optional;
} PlanVariable;

typedef struct {
    double gpus, cpu; // 0 if not asked for
    int64_t memory;   // bytes; 0 if not asked for
} PlanResources;

typedef struct {
    char *source, *target; // outside and inside the container
    MountKind kind;
    bool read_only;
} PlanMount;

typedef struct {
    char *name;
    char *log; // a safe file name, unique in the plan, without .log
    // Looked up in PATH and run with no shell. Empty for an agent's target that has nothing of its own to run.
    ARRAY(char *) argv;
    ARRAY(PlanVariable) environment; // on top of what every trial gets
    char *working_folder;            // NULL for the experiment's, where a relative one also starts
    bool expands;                    // $(NAME) in argv stands for a variable
    bool sidecar;                    // not waited for, and its exit is ignored
    bool agent_target;               // the agent runs commands with this one's environment, folder and log
    int linger_seconds;
    char *image; // NULL if the job names none, and for a step that needs none
    // These count only if the plan runs in containers. A working folder is then the image's unless it is given.
    char *pull_policy;     // imagePullPolicy, or NULL
    bool uses_entry_point; // argv follows the image's entry point; if it is empty, the image's arguments do
    PlanResources limits;
    ARRAY(PlanMount) mounts;
} PlanProcess;

typedef enum {
    RESTART_NEVER,
    RESTART_ON_FAILURE,
    RESTART_ON_SIGNAL, // Kubeflow's ExitCode: only for codes from 128 up
} PlanRestart;

typedef struct {
    char *group; // such as worker
    int index;   // in its group
    char *name;  // GROUP-INDEX
    char *host;  // its pod's name, such as JOB-GROUP-INDEX: what a hostfile and the agent call it
    json_t *labels;
    PlanResources resources;
    ARRAY(PlanProcess) init, containers;
    PlanRestart restart;
    bool decides, may_fail;
    bool needs_port; // a free TCP port at its address
} PlanReplica;

// Fills a folder of the cache, such as a checkout or a virtual environment. The runner holds a lock on the folder,
// empties it, runs the process and marks the folder as done. The folder never moves. A failure fails the trial.
typedef struct {
    char *key;           // a safe file name; equal keys share a folder
    bool per_experiment; // only trials of one experiment (by uid) share it
    PlanProcess process;
} PlanStep;

typedef struct {
    char *name; // a safe file name
    char *content;
} PlanFile;

typedef struct Plan {
    char *namespace; // the job's, or NULL
    ARRAY(PlanReplica) replicas;
    ARRAY(PlanStep) steps;
    ARRAY(PlanFile) files;
    size_t primary_replica, primary_container; // where metrics come from
    bool any_decides;
    bool all_report;    // metrics also come from that container of every other replica, as without primaryPodLabels
    bool in_containers; // each process that has an image runs in it
    int backoff_limit;  // failed attempts after which another may follow
    int64_t deadline_seconds;    // over all attempts; -1 if there is none
    int64_t running_seconds;     // the longest that one attempt may run, not counting any queue; -1 for no limit
    int grace_seconds;           // between TERM and KILL; -1 for the service's
    int priority;                // higher goes first; 1 unless the job says
    const char *resources_field; // static; what the job calls them, for messages
    bool needs_agent;
    bool needs_metrics_port; // a free TCP port at the primary replica's address
    // Errors say why the job needs a cluster, and warnings name fields that the plan leaves out. Fields are relative
    // to the job. A plan with such errors can be shown but not run.
    Faults gaps;
} Plan;

// All are text, and are inserted as they are. Those that the plan does not need may be NULL.
typedef struct {
    const char *const *addresses; // by position in `replicas`
    const char *const *ports;     // likewise
    const char *metrics_port;
    const char *files_folder;        // where `files` are written
    const char *const *step_folders; // by position in `steps`
    // An executable. `AGENT HOST WORD...` joins the words with spaces, runs them with `sh -c` as the agent's target
    // in the replica with that `host`, and exits as they do. Its path should hold no spaces.
    const char *agent;
    const json_t *environment; // what every trial gets, so that $(NAME) finds it; it is not copied into the plan
} PlanBindings;

// Fills in secretKeyRef, configMapKeyRef and envFrom. `lookup` returns a new {key: plain text}, or NULL.
bool plan_resolve_references(Plan *plan, json_t *(*lookup)(void *context, bool secret, const char *name), void *context,
                             Error *error);
// Overwrites the resolved values of Secrets with asterisks, in a message that quotes a log. Either may be NULL.
void plan_hide_secrets(const Plan *plan, char *text);
// A copy with markers replaced and $(NAME) expanded.
Plan *plan_bind(const Plan *plan, const PlanBindings *bindings);

const PlanProcess *plan_primary(const Plan *plan);
// Whether another attempt follows that replica's failure. `exit_code` is 128 + N for signal N, and `failures` counts
// the earlier failed attempts.
bool plan_retries(const Plan *plan, size_t replica, int exit_code, int failures);

// For people: markers read like <address of worker-0>. Call it before references are resolved.
json_t *plan_to_json(const Plan *plan);
void plan_free(Plan *plan);
