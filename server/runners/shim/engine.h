// The program that runs containers: Podman, Docker or Apptainer, and its command lines.
#pragma once

#include "base/error.h"
#include "server/runners/shim/job.h"

// Where a container finds our executable, which is its first process (init.h) and its MPI agent.
#define SHIM_IN_CONTAINER "/.trimpot-shim"

typedef enum { ENGINE_PODMAN, ENGINE_DOCKER, ENGINE_APPTAINER } EngineKind;

typedef struct {
    EngineKind kind;
    Words command; // the program and its global options
} Engine;

// Asks the program what it is, on the first call. NULL if it cannot be run.
const Engine *engine_find(const Job *job, Error *error);

// The engine's command followed by `words`, which end with NULL. The caller frees the array.
Words engine_command(const Engine *engine, const char *const *words);
// Runs that command, which should be a quick one, and appends its stdout.
bool engine_ask(const Engine *engine, const char *const *words, Buffer *reply, Error *error);

// The command that runs SHIM_IN_CONTAINER in the image, with the process's mounts, limits and GPUs. The caller appends
// the arguments. `as_root` overrides the image's user.
Words engine_run_command(const Engine *engine, const Job *job, const Process *process, const char *image, bool as_root);
// CUDA_VISIBLE_DEVICES inside the container, or NULL.
const char *engine_visible_gpus(const Engine *engine, const Job *job, const Process *process);
// Kills and removes all containers of the attempt.
void engine_remove_containers(const Engine *engine, const Job *job);
