#include "store/store.h"

#include <errno.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>
#include <uuid/uuid.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/connection.h"
#include "store/schema.h"

enum { BUSY_MILLISECONDS = 10000, LUSTRE_MAGIC = 0x0BD00BD0, GPFS_MAGIC = 0x47504653, BEEGFS_MAGIC = 0x19830326 };
// Old kernels' headers lack these.
#define SMB2_MAGIC 0xFE534D42
#define CIFS_MAGIC 0xFF534D42
#define CEPH_MAGIC 0x00C36400

// Otherwise every allocation of every connection takes one lock.
__attribute__((constructor)) static void stop_counting_memory(void) {
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

bool store_check(Store *store, int status) {
    if (!store->failure.code && status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE) {
        int cause = status == SQLITE_IOERR ? sqlite3_system_errno(store->database) : 0;
        if (status == SQLITE_FULL || cause == ENOSPC || cause == EDQUOT || cause == EFBIG)
            error_fill(&store->failure, ERROR_NO_SPACE, "",
                       "the data folder's disk is full, so nothing was stored; work goes on when there is room");
        else
            error_fill(&store->failure, ERROR_SYSTEM, "", "the database %s failed: %s",
                       sqlite3_db_filename(store->database, "main"), sqlite3_errmsg(store->database));
    }
    return !store->failure.code;
}

void store_execute(Store *store, const char *sql) {
    if (!store->failure.code)
        store_check(store, sqlite3_exec(store->database, sql, NULL, NULL, NULL));
}

bool store_check_place(Store *store, Error *error) {
    int moved = 0;
    sqlite3_file_control(store->database, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return !moved || error_set(error, ERROR_UNAVAILABLE,
                               "the database %s has been moved, removed or replaced, so nothing can be stored; "
                               "put it back, or start the service again where it is now",
                               sqlite3_db_filename(store->database, "main"));
}

bool store_commit(Store *store, Error *error) {
    if (store->changed && !store->failure.code)
        store_check_place(store, &store->failure);
    if (store->begun)
        store_integer(store, "COMMIT", NULL);
    if (!sqlite3_get_autocommit(store->database))
        sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
    store->begun = store->changed = false;
    if (!store->failure.code)
        return true;
    *error = store->failure;
    store->failure.code = ERROR_NONE;
    return false;
}

bool store_has_changes(const Store *store) {
    return store->changed;
}

static void warn_of_shared_disk(const char *folder) {
    static const uint32_t shared[] = {NFS_SUPER_MAGIC, SMB2_MAGIC,   CIFS_MAGIC, CEPH_MAGIC,
                                      V9FS_MAGIC,      LUSTRE_MAGIC, GPFS_MAGIC, BEEGFS_MAGIC};
    struct statfs disk;
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (statfs(folder, &disk) == 0 && (uint32_t)disk.f_type == shared[i])
            log_write(LOG_WARNING, folder,
                      "the database is on a shared disk, where SQLite cannot promise to keep it whole; put --data on "
                      "a local disk, and only trialsFolder on the shared one");
}

static Store *connect_to_file(const char *path, int flags, Error *error) {
    if (!(flags & SQLITE_OPEN_CREATE) && access(path, F_OK) != 0) {
        error_fill_errno(error, "cannot open the database %s", path);
        return NULL;
    }
    // It holds Secrets, and the folder may be one that others can read. SQLite's other files take this one's mode.
    if (flags & SQLITE_OPEN_CREATE)
        mknod(path, S_IFREG | 0600, 0);
    Store *store = NEW(Store);
    if (sqlite3_open_v2(path, &store->database, flags | SQLITE_OPEN_NOMUTEX, NULL)) {
        error_fill(error, ERROR_SYSTEM, "", "cannot open the database %s: %s", path, sqlite3_errmsg(store->database));
        store_close(store);
        return NULL;
    }
    sqlite3_busy_timeout(store->database, BUSY_MILLISECONDS);
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return store;
}

static Store *connect_to(const char *data_folder, int flags, Error *error) {
    AUTO_FREE char *path = text_format("%s/" STORE_FILE, data_folder);
    return connect_to_file(path, flags | SQLITE_OPEN_READWRITE, error);
}

static bool prepare_writer(Store *store, StoreConversion *convert, Error *error) {
    int format;
    if (!schema_read_format(store, &format, error))
        return false;
    sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    store_execute(store,
                  "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
                  "PRAGMA journal_size_limit = 16777216; PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY");
    return schema_migrate(store, format, convert, error);
}

Store *store_open_writer(const char *data_folder, StoreConversion *convert, Error *error) {
    warn_of_shared_disk(data_folder);
    Store *store = connect_to(data_folder, SQLITE_OPEN_CREATE, error);
    if (store && !prepare_writer(store, convert, error))
        store_close(TAKE(store));
    return store;
}

static bool prepare_reader(Store *store, Error *error) {
    int format;
    store_execute(store, "PRAGMA wal_autocheckpoint = 0");
    if (!schema_read_format(store, &format, error))
        return false;
    return format == schema_format() ||
           error_set(error, ERROR_UNAVAILABLE,
                     "the database has format %d, not %d; `trimpot serve` brings it up to date", format,
                     schema_format());
}

Store *store_open_reader(const char *data_folder, Error *error) {
    Store *store = connect_to(data_folder, 0, error);
    if (store && !prepare_reader(store, error))
        store_close(TAKE(store));
    return store;
}

void store_close(Store *store) {
    if (!store)
        return;
    map_each (entry, &store->statements)
        sqlite3_finalize(entry->value);
    map_free(&store->statements);
    sqlite3_close(store->database);
    free(store);
}

bool store_copy_to(Store *store, const char *path, Error *error) {
    mknod(path, S_IFREG | 0600, 0);
    char *sql = sqlite3_mprintf("VACUUM INTO %Q", path);
    store_execute(store, sql);
    sqlite3_free(sql);
    return store_commit(store, error);
}

bool store_copy_backup(const char *backup, const char *path, Error *error) {
    Store *store = connect_to_file(backup, SQLITE_OPEN_READONLY, error);
    int format = 0;
    bool ok = store && schema_read_format(store, &format, error) &&
              (format || error_set(error, ERROR_INVALID, "%s is empty, so it is no backup", backup)) &&
              store_copy_to(store, path, error);
    store_close(store);
    return ok;
}

char *store_lineage(Store *store) {
    typedef struct {
        char *id;
    } LineageRow;
    static const Column columns[] = {FIXED(LineageRow, id), {0}};
    static const Table lineage = {"lineage", sizeof(LineageRow), columns};
    LineageRow row = {0};
    table_find(store, &lineage, "", NULL, &row);
    return row.id;
}

char *store_new_uid(void) {
    uuid_t uid;
    char *text = NEW_ARRAY(char, UUID_STR_LEN);
    uuid_generate_random(uid);
    uuid_unparse_lower(uid, text);
    return text;
}
