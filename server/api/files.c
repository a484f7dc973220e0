// Downloads: a trial's files, and a copy of the database. They are only ever attachments of plain bytes.
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/api/folder.h"
#include "server/api/routes.h"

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

bool handle_backup(Request *request, Error *error) {
    // One at a time, under one name, so that what a crash leaves behind goes with the next backup.
    static atomic_flag copying = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&copying))
        return error_set(error, ERROR_UNAVAILABLE, "another backup is being made; try again");
    AUTO_FREE char *folder = text_format("%s/backup.tmp", request->api->config->data_folder);
    AUTO_FREE char *path = text_format("%s/copy", folder);
    struct stat status;
    bool copied = file_remove_tree(folder, error) && file_make_folders(folder, error) &&
                  views_backup(request->api->views, path, error);
    int file = copied ? folder_open(folder, "copy", &status, error) : -1;
    file_remove_tree(folder, &(Error){0});
    atomic_flag_clear(&copying);
    return file >= 0 && reply_file(request, file, status.st_size, "trimpot.db");
}
