// The resourceVersion. Every change to an object takes the next one, so "what changed since N" is a query, and only
// deletions need a record of their own.
#pragma once

#include "store/resource.h"
#include "store/rows.h"

enum { DELETIONS_KEPT = 20000 };

typedef struct {
    int64_t version;
    Resource resource;
    json_t *metadata;
} DeletionRow;

void deletion_row_clear(DeletionRow *row);

int64_t store_latest_version(Store *store);
void store_set_latest_version(Store *store, int64_t version);

void store_add_deletion(Store *store, DeletionRow *row);
// DeletionRows in order of version.
Rows store_deletions_since(Store *store, Resource resource, int64_t version);
// Deletions up to this version may be unknown, so a watch cannot resume from before it.
int64_t store_forgotten_version(Store *store);
// Forgets all but the newest DELETIONS_KEPT, and any up to `version`.
void store_forget_deletions(Store *store, int64_t version);
