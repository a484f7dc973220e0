// Preparation steps. Private to this folder. Each function returns the step's position in the plan.
#pragma once

#include "trialgen/building.h"

// Clones once per experiment, so that all its trials see one commit. `branch` and `commit` may be NULL.
// With no branch it is the repository's default one or, with `prefers_master`, master if there is such a branch.
size_t step_add_checkout(Plan *plan, const char *url, const char *branch, const char *commit, bool prefers_master);
// A virtual environment, filled by `pip install` with these arguments (text), run in `working_folder` with these
// variables ({name: text}). The last two may be NULL.
size_t step_add_environment(Plan *plan, const json_t *pip_arguments, const char *working_folder,
                            const json_t *variables);
// Puts the environment's programs first on the process's PATH.
void step_activate(size_t environment, PlanProcess *process);
