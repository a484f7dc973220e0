#include "store/versions.h"

#include "store/connection.h"

static const Table deletions = {
    "deletions", sizeof(DeletionRow),
    (const Column[]){FIXED(DeletionRow, version), FIXED(DeletionRow, resource), FIXED(DeletionRow, metadata), {0}}};

void deletion_row_clear(DeletionRow *row) {
    table_clear(&deletions, row);
}

int64_t store_latest_version(Store *store) {
    return store_integer(store, "SELECT latest FROM versions", NULL);
}

void store_set_latest_version(Store *store, int64_t version) {
    store_run(store, "UPDATE versions SET latest = ?", ARGUMENTS(INTEGER(version)));
}

void store_add_deletion(Store *store, DeletionRow *row) {
    table_insert(store, &deletions, row);
}

Rows store_deletions_since(Store *store, Resource resource, int64_t version) {
    return table_select(store, &deletions, "WHERE resource = ? AND version > ? ORDER BY version",
                        ARGUMENTS(INTEGER(resource), INTEGER(version)));
}

int64_t store_forgotten_version(Store *store) {
    return store_integer(store, "SELECT forgotten FROM versions", NULL);
}

void store_forget_deletions(Store *store, int64_t version) {
    store_run(store,
              "UPDATE versions SET forgotten = max(forgotten, ?, "
              "coalesce((SELECT version FROM deletions ORDER BY version DESC LIMIT 1 OFFSET ?), 0))",
              ARGUMENTS(INTEGER(version), INTEGER(DELETIONS_KEPT)));
    store_run(store, "DELETE FROM deletions WHERE version <= (SELECT forgotten FROM versions)", NULL);
}
