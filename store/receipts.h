// What was answered to requests that carried an idempotency key.
#pragma once

#include "base/clock.h"
#include "store/rows.h"

typedef struct {
    int64_t experiment;
    char *key;
    int64_t fingerprint; // of the request
    Micros time;
    json_t *answer;
} ReceiptRow;

void receipt_row_clear(ReceiptRow *row);
#define AUTO_RECEIPT __attribute__((cleanup(receipt_row_clear)))

void store_add_receipt(Store *store, ReceiptRow *row);
bool store_find_receipt(Store *store, int64_t experiment, const char *key, ReceiptRow *row);
// These remove up to `most`, and are false if there was none.
bool store_remove_receipts_before(Store *store, Micros time, int64_t most);
bool store_remove_receipts_of(Store *store, int64_t experiment, int64_t most);
// Removes those whose key starts with `prefix`.
void store_remove_receipts_under(Store *store, int64_t experiment, const char *prefix);
