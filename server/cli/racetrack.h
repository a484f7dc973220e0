// The parts of a Racetrack manifest that are files on the client.
#pragma once

#include "server/cli/manifest_file.h"

// If the experiment's trialSpec is such a manifest: merges it over the one that it extends, and appends a Secret to
// the file's documents for each of its secret files. No fault quotes those files.
void racetrack_load_files(ManifestFile *file, json_t *experiment, DocLimits limits, Faults *faults);
