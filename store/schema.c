#include "store/schema.h"

#include "base/memory.h"
#include "base/text.h"
#include "store/connection.h"

enum { APPLICATION_ID = 0x5472696d }; // "Trim"

// A released migration is never edited: append another. The row structs in this folder's headers explain the columns.
// Times are microseconds since 1970, and lists of numbers are blobs of little-endian doubles.
static const char format_1[] =
    "CREATE TABLE versions (latest INTEGER NOT NULL, forgotten INTEGER NOT NULL);"
    "INSERT INTO versions VALUES (1, 0);"

    "CREATE TABLE experiments ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, uid TEXT NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,"
    "  seed INTEGER NOT NULL, folder TEXT NOT NULL, created_time INTEGER NOT NULL, created_version INTEGER NOT NULL,"
    "  edit_version INTEGER NOT NULL, generation INTEGER NOT NULL, deleted INTEGER NOT NULL, manifest TEXT NOT NULL);"
    "CREATE UNIQUE INDEX experiments_by_name ON experiments (namespace, name) WHERE NOT deleted;"

    "CREATE TABLE progress ("
    "  experiment INTEGER PRIMARY KEY REFERENCES experiments ON DELETE CASCADE, version INTEGER NOT NULL,"
    "  changed_time INTEGER NOT NULL, completion_time INTEGER NOT NULL, pending INTEGER NOT NULL,"
    "  running INTEGER NOT NULL, succeeded INTEGER NOT NULL, failed INTEGER NOT NULL, killed INTEGER NOT NULL,"
    "  early_stopped INTEGER NOT NULL, metrics_unavailable INTEGER NOT NULL, imported INTEGER NOT NULL,"
    "  numbered INTEGER NOT NULL, results INTEGER NOT NULL, first_failures INTEGER NOT NULL, queued INTEGER NOT NULL,"
    "  best_trial INTEGER NOT NULL, best_loss REAL, exhausted INTEGER NOT NULL, settled INTEGER NOT NULL,"
    "  fallback TEXT, conditions TEXT NOT NULL);"

    "CREATE TABLE queued_points ("
    "  id INTEGER PRIMARY KEY, experiment INTEGER NOT NULL REFERENCES experiments ON DELETE CASCADE,"
    "  point BLOB NOT NULL, parent INTEGER NOT NULL, lapses INTEGER NOT NULL, labels TEXT);"
    "CREATE INDEX queued_points_by_experiment ON queued_points (experiment);"

    "CREATE TABLE trials ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, experiment INTEGER NOT NULL REFERENCES experiments,"
    "  number INTEGER NOT NULL, origin INTEGER NOT NULL, results_before INTEGER NOT NULL, result INTEGER NOT NULL,"
    "  outcome INTEGER NOT NULL, state INTEGER NOT NULL, version INTEGER NOT NULL, position INTEGER NOT NULL,"
    "  name TEXT, uid TEXT, parent INTEGER NOT NULL, lapses INTEGER NOT NULL, created_version INTEGER NOT NULL,"
    "  created_time INTEGER NOT NULL, start_time INTEGER NOT NULL, job_start_time INTEGER NOT NULL,"
    "  completion_time INTEGER NOT NULL, attempt INTEGER NOT NULL, failures INTEGER NOT NULL, stop INTEGER NOT NULL,"
    "  point_count INTEGER NOT NULL, has_files INTEGER NOT NULL, loss REAL, losses BLOB, point BLOB NOT NULL,"
    "  labels TEXT, reason TEXT, message TEXT, told TEXT, observation TEXT, note BLOB);"
    "CREATE UNIQUE INDEX trials_by_number ON trials (experiment, number);"
    "CREATE UNIQUE INDEX trials_by_name ON trials (name) WHERE name IS NOT NULL;"
    "CREATE INDEX trials_by_result ON trials (experiment, result);"
    "CREATE INDEX trials_by_version ON trials (version);"
    "CREATE INDEX trials_with_files ON trials (experiment) WHERE has_files;"

    "CREATE TABLE jobs (trial INTEGER PRIMARY KEY REFERENCES trials ON DELETE CASCADE, job TEXT NOT NULL);"

    "CREATE TABLE attempts ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, trial INTEGER NOT NULL REFERENCES trials ON DELETE CASCADE,"
    "  number INTEGER NOT NULL, outcome INTEGER NOT NULL, start_time INTEGER NOT NULL,"
    "  completion_time INTEGER NOT NULL, exit_code REAL, primary_log TEXT NOT NULL, message TEXT, problem TEXT,"
    "  gpus TEXT, cursor TEXT, memo TEXT);"
    "CREATE UNIQUE INDEX attempts_by_trial ON attempts (trial, number);"

    "CREATE TABLE points ("
    "  trial INTEGER NOT NULL REFERENCES trials ON DELETE CASCADE, sequence INTEGER NOT NULL,"
    "  attempt INTEGER NOT NULL, metric TEXT NOT NULL, value REAL, text TEXT, step INTEGER NOT NULL,"
    "  time INTEGER NOT NULL, PRIMARY KEY (trial, sequence)) WITHOUT ROWID;"

    "CREATE TABLE receipts ("
    "  experiment INTEGER NOT NULL REFERENCES experiments ON DELETE CASCADE, key TEXT NOT NULL,"
    "  fingerprint INTEGER NOT NULL, time INTEGER NOT NULL, answer TEXT NOT NULL,"
    "  PRIMARY KEY (experiment, key)) WITHOUT ROWID;"

    "CREATE TABLE documents ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, resource INTEGER NOT NULL, namespace TEXT NOT NULL, name TEXT NOT NULL,"
    "  uid TEXT NOT NULL, created_time INTEGER NOT NULL, created_version INTEGER NOT NULL, version INTEGER NOT NULL,"
    "  manifest TEXT NOT NULL, UNIQUE (resource, namespace, name));"

    "CREATE TABLE deletions (version INTEGER PRIMARY KEY, resource INTEGER NOT NULL, metadata TEXT NOT NULL);";

static const char format_2[] =
    "ALTER TABLE experiments ADD revision INTEGER NOT NULL DEFAULT 1;"
    "ALTER TABLE experiments ADD created_by TEXT;"
    "ALTER TABLE experiments ADD notes_from INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE experiments ADD edits TEXT;"
    "CREATE TABLE revisions ("
    "  experiment INTEGER NOT NULL REFERENCES experiments ON DELETE CASCADE, number INTEGER NOT NULL,"
    "  trial_spec TEXT NOT NULL, manifest TEXT NOT NULL, PRIMARY KEY (experiment, number));"

    "ALTER TABLE progress ADD notifications TEXT;"
    "ALTER TABLE progress ADD stalled INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE progress ADD cost REAL NOT NULL DEFAULT 0;"
    "ALTER TABLE progress ADD finished_cost REAL NOT NULL DEFAULT 0;"
    "ALTER TABLE progress ADD warm_start TEXT;"
    "ALTER TABLE progress ADD runner_memo TEXT;"
    "ALTER TABLE progress ADD warnings TEXT;"
    "ALTER TABLE progress ADD unbudgeted INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE progress ADD first_position INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE progress ADD invalidated INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE progress ADD since_best INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE progress ADD patience_from INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE progress ADD repeats INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE progress ADD estimated_results INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE progress ADD estimate TEXT;"
    "ALTER TABLE progress ADD review TEXT;"

    "ALTER TABLE queued_points RENAME lapses TO lost_leases;"
    "ALTER TABLE queued_points ADD parameters TEXT;"

    "ALTER TABLE trials RENAME lapses TO lost_leases;"
    "ALTER TABLE trials RENAME point_count TO measurement_count;"
    "ALTER TABLE trials ADD revision INTEGER NOT NULL DEFAULT 1;"
    "ALTER TABLE trials ADD seed INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE trials ADD provisional INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE trials ADD on_front INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE trials ADD cost REAL;"
    "ALTER TABLE trials ADD earlier_cost REAL NOT NULL DEFAULT 0;"
    "ALTER TABLE trials ADD repeat INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE trials ADD invalidated TEXT;"
    "ALTER TABLE trials ADD import_id TEXT;"
    "CREATE UNIQUE INDEX trials_by_import_id ON trials (experiment, import_id) WHERE import_id IS NOT NULL;"
    "ALTER TABLE trials ADD attributes TEXT;"
    "ALTER TABLE trials ADD parameters TEXT;"
    "DROP INDEX trials_with_files;"
    "CREATE INDEX trials_with_files ON trials (experiment, loss IS NULL, provisional, loss) WHERE has_files;"
    "CREATE INDEX trials_to_prune ON trials (experiment) WHERE has_files AND NOT on_front;"
    "CREATE INDEX trials_on_front ON trials (experiment, number, provisional, losses, name, on_front) WHERE on_front;"

    "ALTER TABLE attempts ADD run_time INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE attempts ADD cost_rate REAL NOT NULL DEFAULT 1;"
    "ALTER TABLE attempts ADD lease_seconds INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE attempts ADD needs_mark INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE attempts ADD metrics_path TEXT;"
    "ALTER TABLE attempts ADD worker TEXT;"
    "ALTER TABLE attempts ADD provenance TEXT;"

    "ALTER TABLE points RENAME TO measurements;"
    "ALTER TABLE measurements ADD same_report INTEGER NOT NULL DEFAULT 0;"

    "CREATE TABLE notifications ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, experiment INTEGER NOT NULL REFERENCES experiments ON DELETE CASCADE,"
    "  hook INTEGER NOT NULL, time INTEGER NOT NULL, body TEXT NOT NULL);"
    "CREATE INDEX notifications_by_hook ON notifications (experiment, hook);"

    // Backups of one database should get one lineage, though each is converted by itself.
    "CREATE TABLE lineage (id TEXT NOT NULL);"
    "INSERT INTO lineage SELECT coalesce((SELECT uid FROM experiments ORDER BY id LIMIT 1), hex(randomblob(16)));"

    "CREATE INDEX receipts_by_time ON receipts (time);";

// Users name waiting points by id, so none may be used twice.
static const char format_2_cleanup[] =
    "ALTER TABLE trials DROP point;"

    "ALTER TABLE queued_points RENAME TO old_points;"
    "CREATE TABLE queued_points ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, experiment INTEGER NOT NULL REFERENCES experiments ON DELETE CASCADE,"
    "  parameters TEXT, parent INTEGER NOT NULL, lost_leases INTEGER NOT NULL, labels TEXT);"
    "INSERT INTO queued_points SELECT id, experiment, parameters, parent, lost_leases, labels FROM old_points;"
    "DROP TABLE old_points;"
    "CREATE INDEX queued_points_by_experiment ON queued_points (experiment);";

// The caller's conversion of the rows stands between the two parts.
static const struct {
    const char *before, *after;
} migrations[] = {
    {format_1, ""},
    {format_2, format_2_cleanup},
};

int schema_format(void) {
    return COUNT_OF(migrations);
}

bool schema_read_format(Store *store, int *format, Error *error) {
    int64_t application = store_integer(store, "PRAGMA application_id", NULL);
    int64_t tables = store_integer(store, "SELECT count(*) FROM sqlite_schema", NULL);
    *format = store_integer(store, "PRAGMA user_version", NULL);
    const char *path = sqlite3_db_filename(store->database, "main");
    if (!store_commit(store, error))
        return error_set(error, error->code, "%s; it is left as it is, so restore a backup or use another --data",
                         error->message);
    if (*format < 0 || (application != APPLICATION_ID && (tables || *format)))
        return error_set(error, ERROR_SYSTEM, "%s is not a Trimpot database", path);
    if (*format > schema_format())
        return error_set(error, ERROR_SYSTEM, "%s has format %d, from a newer Trimpot; this one reads up to %d", path,
                         *format, schema_format());
    return true;
}

bool schema_migrate(Store *store, int format, StoreConversion *convert, Error *error) {
    store_integer(store, "PRAGMA user_version", NULL); // begins the transaction
    if (format == schema_format())
        return store_commit(store, error);
    for (int next = format; next < schema_format(); next++)
        store_execute(store, migrations[next].before);
    if (format && !store->failure.code && !convert(store, error))
        store->failure = *error;
    for (int next = format; next < schema_format(); next++)
        store_execute(store, migrations[next].after);
    AUTO_FREE char *stamp =
        text_format("PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, schema_format());
    store_execute(store, stamp);
    return store_commit(store, error);
}
