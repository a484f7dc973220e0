// A SQLite VFS for LD_PRELOAD that plays a disk which can lose power or fail.
//
// Beside the database and its WAL it keeps FILE.durable: what a power cut would leave. A write reaches that copy when
// the file is synced, and now and then sooner, since a real disk stores unsynced writes in any order.
// While a file named DATABASE.fail-write, .fail-sync or .full exists, those operations fail.
#include <fcntl.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EARLY_WRITE_ODDS = 4, TRUNCATION = -1 };

typedef struct Unsynced {
    struct Unsynced *next;
    sqlite3_int64 offset;
    int size; // or TRUNCATION
    char bytes[];
} Unsynced;

// Follows the real VFS's own struct.
typedef struct {
    const char *path;
    Unsynced *first, **last;
    const sqlite3_io_methods *real;
    sqlite3_io_methods faulty;
} Shadow;

static sqlite3_vfs *real_vfs, faulty_vfs;

static Shadow *shadow_of(sqlite3_file *file) {
    return (Shadow *)((char *)file + real_vfs->szOsFile);
}

static bool is_switched_on(sqlite3_file *file, const char *fault) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.%s", sqlite3_filename_database(shadow_of(file)->path), fault);
    return access(path, F_OK) == 0;
}

static void make_durable(const Shadow *shadow, const Unsynced *changes, bool all) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s.durable", shadow->path);
    int copy = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    for (const Unsynced *change = changes; change; change = all ? change->next : NULL)
        if (change->size == TRUNCATION ? ftruncate(copy, change->offset) != 0
                                       : pwrite(copy, change->bytes, change->size, change->offset) != change->size)
            abort();
    close(copy);
}

static void note(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    Shadow *shadow = shadow_of(file);
    Unsynced *change = malloc(sizeof *change + (bytes ? size : 0));
    *change = (Unsynced){NULL, offset, size};
    if (bytes)
        memcpy(change->bytes, bytes, size);
    *shadow->last = change;
    shadow->last = &change->next;
    if (random() % EARLY_WRITE_ODDS == 0)
        make_durable(shadow, change, false);
}

static void forget(Shadow *shadow) {
    for (Unsynced *change; (change = shadow->first); free(change))
        shadow->first = change->next;
    shadow->last = &shadow->first;
}

static int faulty_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    if (is_switched_on(file, "full"))
        return SQLITE_FULL;
    if (is_switched_on(file, "fail-write"))
        return SQLITE_IOERR_WRITE;
    note(file, bytes, size, offset);
    return shadow_of(file)->real->xWrite(file, bytes, size, offset);
}

static int faulty_truncate(sqlite3_file *file, sqlite3_int64 size) {
    note(file, NULL, TRUNCATION, size);
    return shadow_of(file)->real->xTruncate(file, size);
}

static int faulty_sync(sqlite3_file *file, int flags) {
    if (is_switched_on(file, "fail-sync"))
        return SQLITE_IOERR_FSYNC;
    make_durable(shadow_of(file), shadow_of(file)->first, true);
    forget(shadow_of(file));
    return SQLITE_OK;
}

static int faulty_close(sqlite3_file *file) {
    forget(shadow_of(file));
    return shadow_of(file)->real->xClose(file);
}

static int faulty_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *granted) {
    int status = real_vfs->xOpen(real_vfs, path, file, flags, granted);
    if (status != SQLITE_OK || !(flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL)))
        return status;
    Shadow *shadow = shadow_of(file);
    *shadow = (Shadow){path, NULL, &shadow->first, file->pMethods, *file->pMethods};
    shadow->faulty.xWrite = faulty_write;
    shadow->faulty.xTruncate = faulty_truncate;
    shadow->faulty.xSync = faulty_sync;
    shadow->faulty.xClose = faulty_close;
    file->pMethods = &shadow->faulty;
    return SQLITE_OK;
}

__attribute__((constructor)) static void install(void) {
    unsetenv("LD_PRELOAD"); // trials get a real disk
    faulty_vfs = *(real_vfs = sqlite3_vfs_find(NULL));
    faulty_vfs.zName = "faulty";
    faulty_vfs.szOsFile += sizeof(Shadow);
    faulty_vfs.xOpen = faulty_open;
    sqlite3_vfs_register(&faulty_vfs, true);
}
