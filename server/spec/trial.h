// From an experiment and a point to the job that a trial gets, and on to its plan. Pure functions.
#pragma once

#include "server/spec/spec.h"

// After the experiment's name, for a trial that is only checked or shown. It is as long as a real one.
#define SAMPLE_TRIAL_SUFFIX "-sample00"

// The job, named after the trial. `config_map_text` is the template's text if it is kept in a ConfigMap, else NULL.
json_t *trial_render(const ExperimentSpec *spec, const char *trial, int64_t seed, const json_t *assignments,
                     const char *config_map_text, Error *error);

typedef struct {
    Plan *plan;              // NULL if the kind has none and the runner needs none
    char *primary_log;       // names the primary process's log; never NULL
    char *metrics_path;      // where a collector of files reads; NULL unless the runner shares files
    char *checkpoint_folder; // PBT's suggestion_trial_dir, inside the trial's folder; otherwise NULL
    char *exclusive;         // a path or port that only one trial at a time can use, or NULL
} TrialLaunch;

// Lowers the job, with the collector's path and port and PBT's folder made private to the trial. The same arguments
// give the same result. The caller makes the checkpoint folder and the folder that holds `metrics_path`.
bool trial_lower(TrialLaunch *launch, const ExperimentSpec *spec, const Config *config, const json_t *job,
                 const char *trial_folder, Error *error);
// The second half of trial_lower, for a launch that has only its plan, gaps or not. Fields are the Experiment's.
void trial_make_private(TrialLaunch *launch, const ExperimentSpec *spec, const char *trial_folder, Faults *faults);
void trial_launch_free(TrialLaunch *launch);
