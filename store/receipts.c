#include "store/receipts.h"

#include "store/connection.h"

static const Table receipts = {"receipts", sizeof(ReceiptRow),
                               (const Column[]){
                                   FIXED(ReceiptRow, experiment),
                                   FIXED(ReceiptRow, key),
                                   FIXED(ReceiptRow, fingerprint),
                                   FIXED(ReceiptRow, time),
                                   FIXED(ReceiptRow, answer),
                                   {0},
                               }};

void receipt_row_clear(ReceiptRow *row) {
    table_clear(&receipts, row);
}

void store_add_receipt(Store *store, ReceiptRow *row) {
    table_insert(store, &receipts, row);
}

bool store_find_receipt(Store *store, int64_t experiment, const char *key, ReceiptRow *row) {
    return table_find(store, &receipts, "WHERE experiment = ? AND key = ?", ARGUMENTS(INTEGER(experiment), TEXT(key)),
                      row);
}

bool store_remove_receipts_before(Store *store, Micros time, int64_t most) {
    // Looking first spares an idle service a write.
    return store_integer(store, "SELECT 1 FROM receipts WHERE time < ?", ARGUMENTS(INTEGER(time))) &&
           store_run(store,
                     "DELETE FROM receipts WHERE (experiment, key) IN "
                     "(SELECT experiment, key FROM receipts WHERE time < ? LIMIT ?)",
                     ARGUMENTS(INTEGER(time), INTEGER(most)));
}

bool store_remove_receipts_of(Store *store, int64_t experiment, int64_t most) {
    return store_run(store,
                     "DELETE FROM receipts WHERE experiment = ?1 AND key IN "
                     "(SELECT key FROM receipts WHERE experiment = ?1 LIMIT ?2)",
                     ARGUMENTS(INTEGER(experiment), INTEGER(most)));
}

void store_remove_receipts_under(Store *store, int64_t experiment, const char *prefix) {
    // A range, so that the index is used.
    store_run(store, "DELETE FROM receipts WHERE experiment = ?1 AND key >= ?2 AND key < ?2 || char(0x10FFFF)",
              ARGUMENTS(INTEGER(experiment), TEXT(prefix)));
}
