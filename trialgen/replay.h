// A plan as a shell command that runs its trial again by hand. Pure functions.
#pragma once

#include "trialgen/plan.h"

// The trial's folder to lower the job with. The command makes a new one, so it neither resumes from the trial's
// checkpoints nor overwrites them. Like a plan's markers, it holds a byte that UTF-8 forbids.
#define REPLAY_TRIAL_FOLDER "\375TRIMPOT_TRIAL_DIR\375"

// All borrowed, and all but `variables` may be NULL.
typedef struct {
    const json_t *variables;                           // what every trial gets, less TRIMPOT_TRIAL_DIR
    const char *working_folder;                        // the experiment's
    const char *metrics_folder;                        // is made first
    const char *checkpoint_folder, *parent_checkpoint; // the former starts as a copy of the latter
    bool in_image;                                     // the trial ran in its container
} ReplaySetting;

// {command, program, notes}: the command for a POSIX shell, its last program with the arguments alone, and sentences
// about what it does not reproduce. Only `notes` is there if no command can stand for the plan.
// References should be resolved. The values of Secrets are overwritten in `plan`, and are taken from the shell.
json_t *plan_replay(Plan *plan, const ReplaySetting *setting);
