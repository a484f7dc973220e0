#include "store/documents.h"

#include "store/connection.h"

static const Table documents = {"documents", sizeof(DocumentRow),
                                (const Column[]){
                                    FIXED(DocumentRow, id),
                                    FIXED(DocumentRow, resource),
                                    FIXED(DocumentRow, namespace),
                                    FIXED(DocumentRow, name),
                                    FIXED(DocumentRow, uid),
                                    FIXED(DocumentRow, created_time),
                                    FIXED(DocumentRow, created_version),
                                    CHANGING(DocumentRow, version),
                                    CHANGING(DocumentRow, manifest),
                                    {0},
                                }};

void document_row_clear(DocumentRow *row) {
    table_clear(&documents, row);
}

void store_save_document(Store *store, DocumentRow *row) {
    if (row->id)
        table_update(store, &documents, row);
    else
        table_insert(store, &documents, row);
}

void store_remove_document(Store *store, int64_t id) {
    store_run(store, "DELETE FROM documents WHERE id = ?", ARGUMENTS(INTEGER(id)));
}

bool store_find_document(Store *store, Resource resource, const char *namespace, const char *name, DocumentRow *row) {
    return table_find(store, &documents, "WHERE resource = ? AND namespace = ? AND name = ?",
                      ARGUMENTS(INTEGER(resource), TEXT(namespace), TEXT(name)), row);
}

Rows store_documents_after(Store *store, Resource resource, int64_t id) {
    return table_select(store, &documents, "WHERE +resource = ? AND id > ? ORDER BY id",
                        ARGUMENTS(INTEGER(resource), INTEGER(id)));
}

Rows store_documents_since(Store *store, Resource resource, int64_t version) {
    return table_select(store, &documents, "WHERE resource = ? AND version > ? ORDER BY version",
                        ARGUMENTS(INTEGER(resource), INTEGER(version)));
}
