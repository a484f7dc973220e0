// ConfigMaps and Secrets.
#pragma once

#include "base/clock.h"
#include "store/versions.h"

typedef struct {
    int64_t id;
    Resource resource;
    char *namespace, *name, *uid;
    Micros created_time;
    int64_t created_version, version;
    json_t *manifest;
} DocumentRow;

void document_row_clear(DocumentRow *row);
#define AUTO_DOCUMENT __attribute__((cleanup(document_row_clear)))

// Inserts the row if its id is 0.
void store_save_document(Store *store, DocumentRow *row);
void store_remove_document(Store *store, int64_t id);
bool store_find_document(Store *store, Resource resource, const char *namespace, const char *name, DocumentRow *row);
// DocumentRows in order of id, or of version.
Rows store_documents_after(Store *store, Resource resource, int64_t id);
Rows store_documents_since(Store *store, Resource resource, int64_t version);
