// The data folder as a whole: opening its database, copying it, and putting a backup in its place.
#pragma once

#include "server/config/config.h"
#include "store/store.h"

// These two change nothing in the folder, so an earlier release can still open it, and they need no lock.
// Writes a consistent copy of the database, in the format that it has, to a new or empty file.
bool data_backup(const Config *config, const char *path, Error *error);
// A new temporary folder with a copy in the present format. The caller removes it, and frees its path.
char *data_convert_copy(const Config *config, Error *error);

// For the rest, the caller holds the folder's lock.
// The writing connection, to a database of the present format. The trials folders that it names are then its own: see
// ownership.h.
Store *data_open(const Config *config, Error *error);

typedef struct {
    size_t stopped;      // trials that were running from this folder, and that the restored database cannot adopt
    char *former_folder; // where the database that it replaced now lies, for the caller to free; or NULL
} Restored;

// Fails as ERROR_EXISTS if the folder has a database, unless `replace` is set. A failure changes nothing.
bool data_restore(const Config *config, const char *backup, bool replace, Restored *restored, Error *error);
