// A connection to the data folder's SQLite database. One thread at a time uses a Store.
//
// Exactly one connection writes and checkpoints; any number read, each seeing one snapshot per transaction.
// Failures are sticky: after one, reads find nothing and writes do nothing, and store_commit reports it. So callers
// check once per transaction, and act on nothing until it has committed.
#pragma once

#include "base/error.h"

#define STORE_FILE "trimpot.db"

typedef struct Store Store;

// Converts the rows of an older database where that takes more than SQL; see format1.h. It runs inside the migration's
// transaction, which its failure undoes.
typedef bool StoreConversion(Store *store, Error *error);

// Creates the database or migrates it to the present format. A damaged, foreign or newer one is refused untouched.
Store *store_open_writer(const char *data_folder, StoreConversion *convert, Error *error);
// Fails as unavailable if the database has an older format.
Store *store_open_reader(const char *data_folder, Error *error);
void store_close(Store *store);

// Ends the transaction that the first read or write began. On failure it is rolled back, and the store can be used
// again.
bool store_commit(Store *store, Error *error);
// Fails if the database is no longer at the path that it was opened by. A commit that has changes then fails too.
bool store_check_place(Store *store, Error *error);
// Whether the open transaction has written anything.
bool store_has_changes(const Store *store);

// Writes a consistent copy to a file that does not exist yet. No transaction may be open.
bool store_copy_to(Store *store, const char *path, Error *error);
// The same from a backup, which must be a sound database of ours, of this format or an earlier one.
bool store_copy_backup(const char *backup, const char *path, Error *error);
// What this database has in common with its copies alone. The caller frees it; NULL after a failure.
char *store_lineage(Store *store);

// A new random UUID, for the caller to free.
char *store_new_uid(void);
