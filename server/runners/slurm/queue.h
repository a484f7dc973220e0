// What Slurm says of our jobs, and what it means. The functions that run a command block until it ends.
#pragma once

#include "base/map.h"
#include "server/runners/launch.h"

typedef struct {
    const char *id, *state, *reason;
    Micros end; // 0 unless it has ended
} QueueEntry;

// All zeros is an empty queue.
typedef struct {
    Buffer text;
    Map entries; // by job name
} Queue;

// launch_environment, less what would narrow Slurm's commands or mislead a job. Ends with NULL.
Texts queue_environment(void);

// One squeue for all of this user's jobs, also the ended ones that Slurm still remembers.
bool queue_read(Queue *queue, const char *const *environment, Error *error);
void queue_free(Queue *queue);
// One scancel. With a `signal`, such as USR1, only that is sent, and only to each job's shim.
void queue_cancel(const Texts *ids, const char *signal, const char *const *environment);

bool queue_state_is_final(const char *state);
// Whether what sbatch printed speaks of trouble that passes, such as a controller that is down.
bool queue_error_passes(const char *message);
// Whether it refuses the CPUs, memory or GPUs that were asked for, which may differ from point to point.
bool queue_error_is_about_resources(const char *message);
// A program that exits because Slurm ends its job has neither succeeded nor failed: this makes it an interruption.
void queue_correct_result(const Run *run, Record *record);
// Gives a result to an attempt whose job was ended from outside or never ran its shim. `entry` is NULL if Slurm has
// forgotten the job.
void queue_explain_end(const Run *run, const QueueEntry *entry, Record *record);
