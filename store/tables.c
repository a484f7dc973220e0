// Statements, and moving structs in and out of tables by their column descriptions.
#include <math.h>

#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/connection.h"

// Stand in for SQL text in the statement cache.
static const char INSERT[] = "insert", UPDATE[] = "update";

static void write_sql(Buffer *sql, const Table *table, const char *clause) {
    AUTO_BUFFER Buffer names = {0}, marks = {0}, changes = {0};
    for (const Column *column = table->columns; column->name; column++) {
        buffer_format(&names, "%s%s", names.length ? ", " : "", column->name);
        buffer_add(&marks, marks.length ? ", ?" : "?");
        if (column->changes)
            buffer_format(&changes, "%s%s = ?%td", changes.length ? ", " : "", column->name,
                          column - table->columns + 1);
    }
    if (clause == INSERT)
        buffer_format(sql, "INSERT INTO %s (%s) VALUES (%s)", table->name, names.data, marks.data);
    else if (clause == UPDATE)
        buffer_format(sql, "UPDATE %s SET %s WHERE %s = ?1", table->name, changes.data, table->columns->name);
    else
        buffer_format(sql, "SELECT %s FROM %s %s", names.data, table->name, clause);
}

// NULL after a failure. Without a table, `clause` is the whole statement.
static sqlite3_stmt *prepare(Store *store, const Table *table, const char *clause, const Argument *arguments) {
    if (store->failure.code)
        return NULL;
    if (!store->begun) {
        store->begun = true;
        store_integer(store, "BEGIN", NULL);
    }
    const void *key[] = {table, clause};
    sqlite3_stmt *statement = map_get(&store->statements, key, sizeof key);
    if (!statement) {
        AUTO_BUFFER Buffer sql = {0};
        if (table)
            write_sql(&sql, table, clause);
        if (!store_check(store, sqlite3_prepare_v3(store->database, table ? sql.data : clause, -1,
                                                   SQLITE_PREPARE_PERSISTENT, &statement, NULL)))
            return NULL;
        map_put(&store->statements, key, sizeof key, statement);
    }
    for (int i = 0; arguments && i < sqlite3_bind_parameter_count(statement); i++)
        store_check(store, arguments[i].is_integer
                               ? sqlite3_bind_int64(statement, i + 1, arguments[i].integer)
                               : sqlite3_bind_text(statement, i + 1, arguments[i].text, -1, SQLITE_TRANSIENT));
    return statement;
}

static bool step(Store *store, sqlite3_stmt *statement) {
    if (!statement || store->failure.code)
        return false;
    int status = sqlite3_step(statement);
    return store_check(store, status) && status == SQLITE_ROW;
}

static void write_with(Store *store, sqlite3_stmt *statement) {
    store->changed = true;
    step(store, statement);
    sqlite3_reset(statement);
}

int64_t store_run(Store *store, const char *sql, const Argument *arguments) {
    write_with(store, prepare(store, NULL, sql, arguments));
    return store->failure.code ? 0 : sqlite3_changes(store->database);
}

int64_t store_integer(Store *store, const char *sql, const Argument *arguments) {
    sqlite3_stmt *statement = prepare(store, NULL, sql, arguments);
    int64_t value = step(store, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return value;
}

static int bind_field(sqlite3_stmt *statement, int at, ColumnType type, const void *field) {
    switch (type) {
    case COLUMN_INTEGER:
        return sqlite3_bind_int64(statement, at, *(const int64_t *)field);
    case COLUMN_ENUM:
        return sqlite3_bind_int64(statement, at, *(const unsigned *)field);
    case COLUMN_BOOL:
        return sqlite3_bind_int(statement, at, *(const bool *)field);
    case COLUMN_REAL:
        return sqlite3_bind_double(statement, at, *(const double *)field);
    case COLUMN_TEXT:
        return sqlite3_bind_text(statement, at, *(char *const *)field, -1, SQLITE_STATIC);
    case COLUMN_JSON: {
        const json_t *value = *(json_t *const *)field;
        return value ? sqlite3_bind_text(statement, at, doc_to_json(value), -1, free)
                     : sqlite3_bind_null(statement, at);
    }
    default: {
        const Blob *bytes = field;
        return sqlite3_bind_blob64(statement, at, bytes->data, bytes->size, SQLITE_STATIC);
    }
    }
}

static void read_field(Store *store, sqlite3_stmt *statement, int at, const Column *column, void *field) {
    if (sqlite3_column_type(statement, at) == SQLITE_NULL) {
        if (column->type == COLUMN_REAL)
            *(double *)field = NAN; // SQLite stores NaN as NULL
        return;
    }
    switch (column->type) {
    case COLUMN_INTEGER:
        *(int64_t *)field = sqlite3_column_int64(statement, at);
        break;
    case COLUMN_ENUM:
        *(unsigned *)field = sqlite3_column_int(statement, at);
        break;
    case COLUMN_BOOL:
        *(bool *)field = sqlite3_column_int(statement, at);
        break;
    case COLUMN_REAL:
        *(double *)field = sqlite3_column_double(statement, at);
        break;
    case COLUMN_TEXT:
        *(char **)field = text_copy((const char *)sqlite3_column_text(statement, at));
        break;
    case COLUMN_JSON:
        if (!(*(json_t **)field = json_loads((const char *)sqlite3_column_text(statement, at), 0, NULL)))
            error_fill(&store->failure, ERROR_SYSTEM, "", "the database is damaged: a value of %s is not JSON",
                       column->name);
        break;
    case COLUMN_BLOB: {
        const void *data = sqlite3_column_blob(statement, at);
        size_t size = sqlite3_column_bytes(statement, at);
        *(Blob *)field = (Blob){memory_copy(data, size), size};
    }
    }
}

void table_clear(const Table *table, void *row) {
    for (const Column *column = table->columns; column->name; column++) {
        void *field = (char *)row + column->offset;
        if (column->type == COLUMN_TEXT)
            free(*(char **)field);
        else if (column->type == COLUMN_JSON)
            json_decref(*(json_t **)field);
        else if (column->type == COLUMN_BLOB)
            free(((Blob *)field)->data);
    }
    memset(row, 0, table->row_size);
}

Rows table_select(Store *store, const Table *table, const char *clause, const Argument *arguments) {
    return (Rows){store, table, prepare(store, table, clause, arguments)};
}

bool rows_next(Rows *rows, void *row) {
    const Column *columns = rows->table->columns;
    table_clear(rows->table, row);
    bool found = step(rows->store, rows->statement);
    for (int i = 0; found && columns[i].name; i++)
        read_field(rows->store, rows->statement, i, &columns[i], (char *)row + columns[i].offset);
    if (found && !rows->store->failure.code)
        return true;
    table_clear(rows->table, row);
    rows_close(rows);
    return false;
}

void rows_close(Rows *rows) {
    sqlite3_reset(TAKE(rows->statement));
}

bool table_find(Store *store, const Table *table, const char *clause, const Argument *arguments, void *row) {
    AUTO_ROWS Rows rows = table_select(store, table, clause, arguments);
    return rows_next(&rows, row);
}

static sqlite3_stmt *bind_row(Store *store, const Table *table, const char *verb, const void *row) {
    sqlite3_stmt *statement = prepare(store, table, verb, NULL);
    const Column *columns = table->columns;
    for (int i = 0; statement && columns[i].name; i++)
        if (verb == INSERT || i == 0 || columns[i].changes)
            store_check(store, bind_field(statement, i + 1, columns[i].type, (const char *)row + columns[i].offset));
    return statement;
}

void table_insert(Store *store, const Table *table, void *row) {
    sqlite3_stmt *statement = bind_row(store, table, INSERT, row);
    int64_t *key = (int64_t *)((char *)row + table->columns->offset);
    if (statement && !*key)
        sqlite3_bind_null(statement, 1);
    write_with(store, statement);
    // Callers go on to the end of a failed transaction, and until then tell their rows apart by key.
    if (!*key)
        *key = store->failure.code ? --store->unsaved_key : sqlite3_last_insert_rowid(store->database);
}

void table_update(Store *store, const Table *table, const void *row) {
    write_with(store, bind_row(store, table, UPDATE, row));
}
