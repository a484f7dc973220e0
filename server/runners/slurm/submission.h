// What is handed to sbatch for one attempt. Pure functions.
#pragma once

#include "server/runners/launch.h"

// Unique to the attempt, which is how its job is found in the queue.
char *submission_job_name(const Run *run);
// Where Slurm writes what it, srun and the shim have to say.
char *submission_output_path(const Run *run);

// Adds sbatch's command line, with the closing NULL. Fails on an option that the user may not give.
bool submission_command(Texts *argv, const Run *run, const Config *config, Error *error);
void submission_script(Buffer *out, const Run *run, const Config *config, const char *shim_path);

// RunnerType.check and check_annotations
void submission_check(const Config *config, const json_t *job, const Plan *plan, Faults *faults);
void submission_check_annotations(const json_t *annotations, Faults *faults);
