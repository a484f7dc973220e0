// The revisions that edits have ended, for the trials that were made under them.
#pragma once

#include "store/rows.h"

typedef struct {
    int64_t experiment, number;
    json_t *manifest;   // its last
    json_t *trial_spec; // the part of a Trial's spec that comes from the manifest
} RevisionRow;

void store_add_revision(Store *store, RevisionRow *row);
// For the caller to release; NULL if the revision has not ended.
json_t *store_revision_manifest(Store *store, int64_t experiment, int64_t number);
json_t *store_revision_trial_spec(Store *store, int64_t experiment, int64_t number);
