// Reading the result of a query, a row at a time.
//
// Row structs own their fields. Start from all zeros; reading into a row frees what it held, and its *_row_clear
// function frees the rest. Each query may be open only once at a time on a Store.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "store/store.h"

typedef struct {
    void *data;
    size_t size;
} Blob;

typedef struct Table Table;

typedef struct {
    Store *store;
    const Table *table;
    struct sqlite3_stmt *statement;
} Rows;

// `row` is of the type that the query names. At the end it is left empty.
bool rows_next(Rows *rows, void *row);
void rows_close(Rows *rows);

#define AUTO_ROWS __attribute__((cleanup(rows_close)))
