// What the store's own files share: statements, and the mapping between structs and tables.
#pragma once

#include <sqlite3.h>
#include <stddef.h>

#include "base/map.h"
#include "store/rows.h"

struct Store {
    sqlite3 *database;
    Map statements; // by the addresses of their table and SQL
    bool begun, changed;
    Error failure;
    int64_t unsaved_key; // the last one given to a row that could not be inserted
};

// Records SQLite's last error, unless `status` means success or there is an earlier failure. True if all is well.
bool store_check(Store *store, int status);
// Runs several statements, which are not cached.
void store_execute(Store *store, const char *sql);

typedef enum {
    COLUMN_INTEGER,
    COLUMN_ENUM,
    COLUMN_BOOL,
    COLUMN_REAL,
    COLUMN_TEXT,
    COLUMN_JSON,
    COLUMN_BLOB
} ColumnType;

typedef struct {
    const char *name;
    ColumnType type;
    size_t offset;
    bool changes; // is written by table_update
} Column;

// The first column is the key.
struct Table {
    const char *name;
    size_t row_size;
    const Column *columns; // ends with one that has no name
};

#define COLUMN_TYPE(field)                                                                                             \
    _Generic((field), int64_t: COLUMN_INTEGER, unsigned: COLUMN_ENUM, bool: COLUMN_BOOL, double: COLUMN_REAL,              \
        char *: COLUMN_TEXT, json_t *: COLUMN_JSON, Blob: COLUMN_BLOB)
#define COLUMN(Row, name, field, changes)                                                                              \
    { name, COLUMN_TYPE(((Row *)0)->field), offsetof(Row, field), changes }
#define FIXED(Row, field) COLUMN(Row, #field, field, false)
#define CHANGING(Row, field) COLUMN(Row, #field, field, true)

// A statement's arguments: the text if there is one, else the integer, else NULL.
typedef struct {
    const char *text;
    int64_t integer;
    bool is_integer;
} Argument;

#define INTEGER(value)                                                                                                 \
    { .integer = (value), .is_integer = true }
#define TEXT(value)                                                                                                    \
    { .text = (value) }
#define ARGUMENTS(...) ((const Argument[]){__VA_ARGS__})

// `sql` and `clause` are literals: statements are cached by their address.
// Returns how many rows it changed.
int64_t store_run(Store *store, const char *sql, const Argument *arguments);
// The first column of the first row, or 0.
int64_t store_integer(Store *store, const char *sql, const Argument *arguments);
Rows table_select(Store *store, const Table *table, const char *clause, const Argument *arguments);
bool table_find(Store *store, const Table *table, const char *clause, const Argument *arguments, void *row);
// A key of 0 is chosen by SQLite and set in the row.
void table_insert(Store *store, const Table *table, void *row);
void table_update(Store *store, const Table *table, const void *row);
// Frees the row's fields and zeroes it.
void table_clear(const Table *table, void *row);
