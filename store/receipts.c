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

void store_remove_receipts_before(Store *store, Micros time) {
    store_run(store, "DELETE FROM receipts WHERE time < ?", ARGUMENTS(INTEGER(time)));
}
