// A trials folder outside the data folder is named by its absolute path, so a backup of the database names it too. Of a
// database and its copies, only one may use that folder: the others would adopt, stop and remove its trials.
//
// TRIALS/.owners/LINEAGE names that one's data folder. The lineage is in the database, and so is shared by its copies;
// DATA/identity is not. Unrelated databases may share a trials folder, since their experiments' folders differ.
#pragma once

#include "server/config/config.h"
#include "store/store.h"

// Claims each such folder, unless another copy that still exists has it. Fails if that is so of the configured one.
// Experiments in any other get new, empty folders, and their jobs run again. Commits.
bool ownership_settle(Store *store, const Config *config, Error *error);
