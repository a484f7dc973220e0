// Downloads: a trial's files, and a copy of the database. They are only ever attachments of plain bytes.
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/api/folder.h"
#include "server/api/routes.h"
#include "server/data/data.h"

typedef struct {
    int file;
    off_t sent, size;
} Download;

static HttpNext fill_download(void *source, Buffer *out) {
    Download *download = source;
    ssize_t length =
        folder_read(download->file, download->sent, MIN(download->size - download->sent, HTTP_PIECE_BYTES), out);
    download->sent += MAX(length, 0);
    bool whole = download->sent == download->size;
    return (HttpNext){.end = whole, .failed = !whole && length <= 0};
}

static void free_download(void *source) {
    close(((Download *)source)->file);
    free(source);
}

// Takes the descriptor.
static bool reply_file(Request *request, int file, off_t size, const char *name) {
    Download *download = memory_copy(&(Download){file, .size = size}, sizeof *download);
    reply_as_download(request, name);
    return reply_stream(request, BYTES_TYPE, &(Buffer){0}, (HttpStream){fill_download, free_download, download, size});
}

bool handle_files(Request *request, Error *error) {
    TrialPlace place = {0};
    if (!views_place(request->api->views, &place, request->namespace, request->name, 0, error))
        return false;
    AUTO_FREE char *path = text_copy(request->file ?: "");
    if (text_ends_with(path, "/"))
        path[strlen(path) - 1] = '\0';
    struct stat status;
    int opened = folder_open(place.trial_folder, path, &status, error);
    trial_place_free(&place);
    if (opened >= 0 && S_ISREG(status.st_mode))
        return reply_file(request, opened, status.st_size, basename(path));
    AUTO_CLOSE int folder = opened;
    return (folder >= 0 || (!*path && error->code == ERROR_NOT_FOUND)) &&
           reply_result(request, folder_list(folder, path));
}

// The copy is unlinked once it is open. -1 on failure.
static int copy_database(const Api *api, const char *folder, struct stat *status, Error *error) {
    AUTO_FREE char *path = text_format("%s/copy", folder);
    // Without a controller, the views may be reading a converted copy.
    bool saved = api->controller ? views_backup(api->views, path, error) : data_backup(api->config, path, error);
    int file = saved ? folder_open(folder, "copy", status, error) : -1;
    file_remove_tree(folder, &(Error){0});
    return file;
}

// A copy that filled the data folder's disk would hold up the service's own writes.
static bool has_room_for_copy(const char *data_folder) {
    AUTO_FREE char *database = text_format("%s/" STORE_FILE, data_folder), *log = text_format("%s-wal", database);
    struct stat main = {0}, recent = {0};
    struct statvfs disk = {0};
    stat(database, &main);
    stat(log, &recent);
    statvfs(data_folder, &disk);
    return disk.f_bavail * disk.f_frsize > 2 * (uint64_t)(main.st_size + recent.st_size);
}

bool handle_backup(Request *request, Error *error) {
    // One at a time, under one name, so that what a crash leaves in the data folder goes with the next backup.
    static atomic_flag copying = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&copying))
        return error_set(error, ERROR_UNAVAILABLE, "another backup is being made; try again");
    const char *data_folder = request->api->config->data_folder;
    AUTO_FREE char *here = text_format("%s/backup.tmp", data_folder);
    AUTO_FREE char *elsewhere = text_format("%s/trimpot-backup-XXXXXX", getenv("TMPDIR") ?: "/var/tmp");
    struct stat status;
    int file = -1;
    if (file_remove_tree(here, error) && has_room_for_copy(data_folder))
        file = file_make_folders(here, error) ? copy_database(request->api, here, &status, error) : -1;
    else if (mkdtemp(elsewhere))
        file = copy_database(request->api, elsewhere, &status, error);
    else
        error_fill_errno(error, "the data folder has no room for a copy, and %s cannot be made", elsewhere);
    atomic_flag_clear(&copying);
    return file >= 0 && reply_file(request, file, status.st_size, STORE_FILE);
}
