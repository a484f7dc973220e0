// Runners: where trials run. Each is one RunnerType in the registry.
//
// The controller commits an attempt and only then starts it. Starting is idempotent: after a restart of the service
// it starts every unfinished attempt again, and the runner adopts what it finds, never running an attempt twice.
// The controller's thread calls these functions, so they must not block: a runner works on threads of its own.
//
// Whatever the runner, an attempt's output ends up in its folder, where collectors and the API read it:
//   logs/NAME.log     stdout and stderr of each process, only appended to; the primary one is Run.primary_log
//   metrics-logs      the NAME of each further log that metrics are read from, a line each; only ever added to
//   metrics-endpoint  HOST:PORT of the trial's Prometheus port, written atomically once known
#pragma once

#include "base/clock.h"
#include "server/config/config.h"
#include "trialgen/plan.h"

// One attempt of one trial. It is immutable, and stays valid until the runner has made its last report on it.
typedef struct {
    int64_t id;   // unique in the data folder
    int attempt;  // from 1
    int failures; // earlier attempts that count against backoffLimit
    const char *namespace, *experiment, *experiment_uid, *trial, *trial_uid;
    const json_t *labels;          // the trial's
    const json_t *annotations;     // the experiment's, such as trimpot/directory and trimpot/path
    const json_t *template;        // spec.trialTemplate, with defaults: conditions, primaryPodLabels, retain
    const json_t *collector;       // spec.metricsCollectorSpec, with defaults
    const json_t *job;             // as rendered
    const Plan *plan;              // with Secret and ConfigMap values filled in; NULL if the kind has no plan,
                                   // or if an adopted job no longer lowers: it is then followed, but never started
    const json_t *environment;     // TRIMPOT_* and the like, for every process
    const json_t *devices;         // replica name → its CUDA_VISIBLE_DEVICES; NULL where we hand out no GPUs
    const json_t *memo;            // the runner's last memo on this trial, from this attempt or an earlier one, or NULL
    const json_t *experiment_memo; // the first that the runner reported on any of the experiment's trials, or NULL
    const char *trial_folder;      // TRIMPOT_TRIAL_DIR; exists
    const char *attempt_folder;    // exists, with logs/
    const char *cache_folder;      // shared by all experiments, for preparation steps
    const char *primary_log;       // NAME of the log that metrics are read from
    Micros first_start;            // when the job's activeDeadlineSeconds began to count
    bool adopted;                  // an earlier process of the service may have started this attempt
    bool has_run;                  // and it is known to have begun running

    // For runners that do not share files.
    const char *const *metric_names; // NULL-terminated, the objective first
    size_t step_metric;              // as in CollectionRequest
    bool numeric_objective;          // likewise
    const char *checkpoint_folder;   // trial_folder followed by PBT's suggestion_trial_dir; otherwise NULL
    // A new {key: text} of a Secret or ConfigMap that the service holds, or NULL. Only for use within `start`.
    json_t *(*lookup)(void *context, bool secret, const char *name);
    void *lookup_context;
} Run;

typedef enum {
    RUN_WAITING, // not running yet; the message says what for
    RUN_RUNNING,
    // Each of the others is the last report on an attempt: its processes are gone and its logs are complete.
    RUN_ENDED,     // the trial's conditions judge `job`; if neither holds, the trial fails with the message
    RUN_RETRY,     // failed, and the job allows another attempt
    RUN_DISRUPTED, // lost through no fault of its own (eviction, reboot): runs again, at no cost
    RUN_STOPPED,   // ended by `stop`
    RUN_REFUSED,   // could not be started, and never will be
    // Could not be started, for a cause that is not its point's; the message says what to mend. It has an exit code,
    // 127 or 126, only if the cause is that the program is missing or not executable.
    RUN_BLOCKED,
} RunState;

// Borrowed for the length of the call.
typedef struct {
    int64_t id;
    RunState state;
    const char *message; // for the user; may be NULL
    const json_t *job;   // with its Kubernetes-shaped status; needed for RUN_ENDED, and never changed afterwards
    const json_t *memo;  // if not NULL, stored for Run.memo; never changed afterwards
    bool has_exit_code;
    int exit_code;
    const char *problem;  // in a last report: what a sidecar could not read; may be NULL
    const char *log_tail; // with RUN_ENDED and RUN_RETRY: the primary log's last lines, in UTF-8; may be NULL
    // When the attempt really began to run, also with RUN_RUNNING, and when it ended; 0 if unknown. They are by the
    // clock of the machine that ran it, which may differ from ours.
    Micros start_time, end_time;
    const json_t *experiment_memo; // may be NULL; stored unless the experiment has one
    const json_t *provenance;      // {host, git: {commit, dirty}} as far as they are known; may be NULL
} RunReport;

// Any thread may call `report`. It does not block.
typedef struct {
    void (*report)(void *context, const RunReport *report);
    void *context;
} RunnerHost;

typedef struct {
    const char *name;
    bool hands_out;          // starts nothing, and has none of the functions: outside workers ask for its trials
    bool on_this_host;       // counts against maxRunningTrials, and takes this host's GPUs
    bool shares_files;       // trials see their folder, so collectors read their files directly
    bool needs_plan;         // cannot run a job that has none
    bool output_only;        // no file, port or sidecar of a job is within our reach
    size_t longest_name;     // of an experiment, if its jobs' names need more room than its trials'; otherwise 0
    const char *native_kind; // a JobKind's name: such a job is passed on as it is, whatever its plan lacks
    // Optional; pure. At submission: errors for what it cannot run and warnings for fields that it cannot honour.
    // Fields are relative to the job. `plan` may be NULL.
    void (*check)(const Config *config, const json_t *job, const Plan *plan, Faults *faults);
    // Optional; pure. Likewise for the experiment's annotations, which may be NULL. Fields are their keys.
    void (*check_annotations)(const json_t *annotations, Faults *faults);
    // Called when the runner is first needed. Returns the state that the other functions get.
    void *(*open)(const Config *config, RunnerHost host, Error *error);
    void (*start)(void *runner, const Run *run);
    // TERM, the grace period or `grace` if that is shorter and not negative, then KILL. May be repeated, may follow
    // `start` at once, and is ignored after the last report. An attempt that had ended by itself is reported as such.
    void (*stop)(void *runner, int64_t id, Micros grace);
    // Optional. The trial's result is committed or the trial deleted: removes what it left outside its folders, such
    // as a job in a cluster. `memo` is borrowed and may be NULL. Best effort; may be repeated.
    void (*discard)(void *runner, const char *namespace, const char *trial, const json_t *memo);
    // Leaves trials running. No report follows its return.
    void (*close)(void *runner);
} RunnerType;

// NULL if there is none of that name.
const RunnerType *runner_find(const char *name);
// NULL-terminated.
const RunnerType *const *runner_types(void);
// Likewise. The caller frees the list.
const char **runner_names(void);
