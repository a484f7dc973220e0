#include "server/data/data.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "server/data/conversion.h"
#include "server/data/ownership.h"
#include "server/data/strays.h"

Store *data_open(const Config *config, Error *error) {
    Store *store = store_open_writer(config->data_folder, convert_format_1, error);
    if (store && !ownership_settle(store, config, error))
        store_close(TAKE(store));
    return store;
}

bool data_backup(const Config *config, const char *path, Error *error) {
    AUTO_FREE char *database = text_format("%s/" STORE_FILE, config->data_folder);
    return store_copy_backup(database, path, error);
}

char *data_convert_copy(const Config *config, Error *error) {
    AUTO_FREE char *folder = text_format("%s/trimpot-copy-XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
    if (!mkdtemp(folder)) {
        error_fill_errno(error, "the database has an earlier format, and %s cannot be made to read it", folder);
        return NULL;
    }
    AUTO_FREE char *copy = text_format("%s/" STORE_FILE, folder);
    bool copied = data_backup(config, copy, error);
    // It is empty while the folder's first service starts, and is then read as a new one.
    Store *store = copied || error->code == ERROR_INVALID ? store_open_writer(folder, convert_format_1, error) : NULL;
    if (!store) {
        file_remove_tree(folder, &(Error){0});
        return NULL;
    }
    store_close(store);
    if (copied)
        log_write(LOG_WARNING, NULL, "%s is from an earlier release, so a copy is read; `trimpot serve` converts it",
                  config->data_folder);
    return TAKE(folder);
}

static bool move_database(const char *from, const char *to, Error *error) {
    for (const char *const *suffix = (const char *const[]){"-shm", "-wal", "", NULL}; *suffix; suffix++) {
        AUTO_FREE char *old = text_format("%s/" STORE_FILE "%s", from, *suffix),
                       *new = text_format("%s/" STORE_FILE "%s", to, *suffix);
        if (rename(old, new) != 0 && errno != ENOENT)
            return error_errno(error, "cannot move %s to %s", old, new);
    }
    AUTO_CLOSE int folder = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fsync(folder) == 0 || error_errno(error, "cannot sync %s", to);
}

// Leaves in `scratch` a checked copy that is fit to serve.
static bool prepare(const Config *config, const char *backup, const char *scratch, Restored *restored, Error *error) {
    AUTO_FREE char *copy = text_format("%s/" STORE_FILE, scratch);
    if (!file_remove_tree(scratch, error) || !file_make_folders(scratch, error) ||
        !store_copy_backup(backup, copy, error))
        return false;
    Store *store = store_open_writer(scratch, convert_format_1, error);
    bool ok = store && ownership_settle(store, config, error);
    if (ok)
        restored->stopped = strays_stop(store, config);
    store_close(store);
    return ok;
}

static bool set_aside(const char *folder, Restored *restored, Error *error) {
    AUTO_FREE char *former = text_format("%s/replaced-XXXXXX", folder);
    if (!mkdtemp(former))
        return error_errno(error, "cannot make a folder in %s", folder);
    restored->former_folder = TAKE(former);
    return move_database(folder, restored->former_folder, error);
}

bool data_restore(const Config *config, const char *backup, bool replace, Restored *restored, Error *error) {
    const char *folder = config->data_folder;
    AUTO_FREE char *database = text_format("%s/" STORE_FILE, folder), *scratch = text_format("%s/restore.tmp", folder);
    bool exists = access(database, F_OK) == 0;
    if (exists && !replace)
        return error_set(error, ERROR_EXISTS,
                         "%s already has a database; name another folder with --data, or add --replace", folder);
    bool ok = prepare(config, backup, scratch, restored, error) && (!exists || set_aside(folder, restored, error)) &&
              move_database(scratch, folder, error);
    file_remove_tree(scratch, &(Error){0});
    return ok;
}
