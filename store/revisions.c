#include "store/revisions.h"

#include "store/connection.h"

#define ONE_REVISION "WHERE experiment = ? AND number = ?"

static const Table revisions = {"revisions", sizeof(RevisionRow),
                                (const Column[]){FIXED(RevisionRow, experiment),
                                                 FIXED(RevisionRow, number),
                                                 FIXED(RevisionRow, manifest),
                                                 FIXED(RevisionRow, trial_spec),
                                                 {0}}};
static const Table manifests = {"revisions", sizeof(RevisionRow), (const Column[]){FIXED(RevisionRow, manifest), {0}}};
static const Table trial_specs = {"revisions", sizeof(RevisionRow),
                                  (const Column[]){FIXED(RevisionRow, trial_spec), {0}}};

void store_add_revision(Store *store, RevisionRow *row) {
    table_insert(store, &revisions, row);
}

json_t *store_revision_manifest(Store *store, int64_t experiment, int64_t number) {
    RevisionRow row = {0};
    table_find(store, &manifests, ONE_REVISION, ARGUMENTS(INTEGER(experiment), INTEGER(number)), &row);
    return row.manifest;
}

json_t *store_revision_trial_spec(Store *store, int64_t experiment, int64_t number) {
    RevisionRow row = {0};
    table_find(store, &trial_specs, ONE_REVISION, ARGUMENTS(INTEGER(experiment), INTEGER(number)), &row);
    return row.trial_spec;
}
