// A launch (protocol.h), as the shim holds it. The shim is short-lived and frees none of this.
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "trialgen/mount_kind.h"

#define NEVER INT64_MAX

typedef ARRAY(const char *) Words;
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    const char *source, *target;
    MountKind kind;
    bool read_only;
} Mount;

typedef struct {
    const char *name, *log;
    Words argv, environment; // with late values
    const char *folder;      // NULL for ours
    const char *fills;       // a step's folder in the cache
    bool sidecar, agent_target;
    bool from_point; // its program, folder or image holds a parameter's value
    Micros linger;
    const char *image; // may be NULL
    // For a job that runs in containers. See PlanProcess.
    const char *pull_policy, *gpus;
    bool uses_entry_point;
    int64_t millicores, memory;
    ARRAY(Mount) mounts;
} Process;

typedef ARRAY(Process) Processes;
typedef ARRAY(const Process *) ProcessList;

typedef struct {
    const char *name, *host;
    Processes init, containers;
    bool decides, may_fail, needs_port;
    // Known once the shim that runs the replica has announced them.
    const char *address;
    int port, metrics_port;
} Replica;

typedef struct {
    const char *name, *content;
} GeneratedFile;

typedef struct {
    char *storage;
    const char *attempt_folder, *files_folder, *primary_log;
    Words peer_logs;          // further logs that metrics are read from
    const char *metrics_port; // to publish; NULL if there is none
    const char *spread;       // see LaunchOptions
    const char *agent;        // our own executable
    int64_t mark;
    Micros deadline, running_limit, grace;
    int primary;
    bool on_slurm, stopped, any_decides, needs_agent, needs_metrics_port;
    Words environment;
    ARRAY(GeneratedFile) files;
    Processes steps;
    ARRAY(Replica) replicas;
    bool in_containers, only_clears_up;
    const char *engine; // NULL for whichever is installed
    Words engine_options, run_options;
    const char *containers_folder, *shared_cache, *experiment_cache;
} Job;

// Reads a launch from the descriptor, into `text` as it came and into `job`. What followed it is left in `rest`.
bool job_read(Job *job, int descriptor, Buffer *text, Buffer *rest);
// A copy of the text with its late values filled in.
char *job_fill(const Job *job, const char *text);
char *job_log_path(const Job *job, const char *log);
bool job_log_has_metrics(const Job *job, const char *log);
// Those of the steps and of the replicas. The caller frees the list.
ProcessList job_processes(const Job *job);
