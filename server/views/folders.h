// Where trials' files are. Pure functions; the caller frees the results.
//
//   TRIALS/NAMESPACE/EXPERIMENT.UID/TRIAL/              the trial's own folder
//   TRIALS/NAMESPACE/EXPERIMENT.UID/attempts/TRIAL/N/   what its Nth attempt's runner wrote
//   TRIALS/.cache/                                      checkouts and virtual environments
//
// The uid keeps a new experiment apart from a deleted one of the same name whose files are still being removed.
#pragma once

#include "server/config/config.h"
#include "store/experiments.h"

// Whether the trials folder lies inside the data folder.
bool folder_is_in_data(const Config *config);
// The value for a new ExperimentRow's `folder`.
char *folder_to_store(const Config *config, const ExperimentRow *row);
char *folder_of_experiment(const Config *config, const ExperimentRow *row);
char *folder_of_trial(const char *experiment_folder, const char *trial);
char *folder_of_attempt(const char *experiment_folder, const char *trial, int64_t attempt);
char *folder_of_cache(const Config *config);
