// What the runners that use the shim share: from a Run to its launch, and from its record to the last report.
#pragma once

#include "base/process.h"
#include "server/runners/record.h"
#include "server/runners/runner.h"

#define CANNOT_BE_STARTED "it had not started, and its job does not suit the present configuration"

// Owns its entries.
typedef ARRAY(char *) Texts;
void launch_free_texts(Texts *texts);
#define AUTO_TEXTS __attribute__((cleanup(launch_free_texts)))

typedef struct {
    bool stopped;        // the shim runs nothing, and records that it was stopped
    bool only_clears_up; // the shim removes the containers that a lost one has left, and does not touch the record
    bool on_slurm;       // addresses are those of Slurm's nodes
    const char *spread;  // a shell command that starts `trimpot-shim --member` once per replica; NULL to run all here
} LaunchOptions;

void launch_write(Buffer *out, const Run *run, const Config *config, LaunchOptions options);
// See sweep.h.
int64_t launch_mark(const Run *run);
Micros launch_grace(const Run *run, const Config *config);
// When the job's time is up, or 0.
Micros launch_deadline(const Run *run);
// How long the attempt may run once it has started, or 0.
Micros launch_running_limit(const Run *run);

// The service's environment without its token, for a Command. The caller frees the list, but not the entries.
const char **launch_environment(void);

// The last report, for a record that has an outcome.
void launch_report(RunnerHost host, const Run *run, const Record *record);
// What an attempt that has a shim still waits for, borrowed; NULL if it runs.
const char *launch_wait(const Run *run, const Record *record);
// RUN_RUNNING since `start`. The message may be NULL. False if the shim has yet to note its provenance.
bool launch_say_running(RunnerHost host, const Run *run, Micros start, const char *message);
// A report that carries only a message, which may be NULL.
void launch_say(RunnerHost host, const Run *run, RunState state, const char *message);
