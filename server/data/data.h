// The data folder as a whole: opening its database, and putting a backup in its place. The caller holds its lock.
#pragma once

#include "server/config/config.h"
#include "store/store.h"

// The writing connection, to a database of the present format. With `to_serve`, the trials folders that it names are
// then its own: see ownership.h.
Store *data_open(const Config *config, bool to_serve, Error *error);

typedef struct {
    size_t stopped;      // trials that were running from this folder, and that the restored database cannot adopt
    char *former_folder; // where the database that it replaced now lies, for the caller to free; or NULL
} Restored;

// Fails as ERROR_EXISTS if the folder has a database, unless `replace` is set. A failure changes nothing.
bool data_restore(const Config *config, const char *backup, bool replace, Restored *restored, Error *error);
