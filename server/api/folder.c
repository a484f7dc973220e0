#include "server/api/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

enum {
    MOST_ENTRIES = 10000,
    DEEPEST = 32,
    OPEN_FLAGS = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, // opening a pipe would otherwise block
};

int folder_open(const char *root, const char *path, struct stat *status, Error *error) {
    AUTO_FREE char *copy = text_copy(path);
    int opened = open(root, OPEN_FLAGS | O_DIRECTORY);
    for (char *rest = copy, *name; opened >= 0 && (name = strsep(&rest, "/"));) {
        AUTO_CLOSE int parent = opened;
        errno = ELOOP;
        opened = text_equal(name, "..") ? -1 : openat(parent, *name ? name : ".", OPEN_FLAGS);
    }
    if (opened >= 0 && fstat(opened, status) == 0 && (S_ISREG(status->st_mode) || S_ISDIR(status->st_mode)))
        return opened;
    if (opened >= 0 || errno == ELOOP || errno == ENXIO)
        error_fill(error, ERROR_FORBIDDEN, "",
                   "\"%.300s\" is not served: only plain files are, with no symbolic link or \"..\" on the way", path);
    else if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG)
        error_fill(error, ERROR_NOT_FOUND, "", "the trial has no file \"%.300s\"", path);
    else if (errno == EACCES)
        error_fill(error, ERROR_FORBIDDEN, "", "the service may not read \"%.300s\"", path);
    else
        error_fill_errno(error, "cannot open \"%.300s\"", path);
    file_close_indirect(&opened);
    return -1;
}

typedef ARRAY(json_t *) Entries;

typedef struct {
    Entries files, links;
    size_t entries;
    bool truncated;
} Walk;

static json_t *describe_link(int folder, const char *name, const char *path) {
    char target[PATH_MAX];
    ssize_t length = readlinkat(folder, name, target, sizeof target);
    return json_pack("{so so}", "path", doc_string(path), "target", doc_string_of(target, length > 0 ? length : 0));
}

static void walk_folder(Walk *walk, int parent, const char *name, const char *prefix, int depth) {
    int opened = openat(parent, name, OPEN_FLAGS | O_DIRECTORY);
    DIR *folder = opened >= 0 ? fdopendir(opened) : NULL;
    if (!folder) {
        file_close_indirect(&opened);
        return;
    }
    for (const struct dirent *entry; walk->entries <= MOST_ENTRIES && (entry = readdir(folder));) {
        struct stat status;
        if (text_equal(entry->d_name, ".") || text_equal(entry->d_name, "..") ||
            fstatat(opened, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        AUTO_FREE char *path = text_format("%s%s%s", prefix, *prefix ? "/" : "", entry->d_name);
        if (++walk->entries > MOST_ENTRIES || (S_ISDIR(status.st_mode) && depth == DEEPEST))
            walk->truncated = true;
        else if (S_ISDIR(status.st_mode))
            walk_folder(walk, opened, entry->d_name, path, depth + 1);
        else if (S_ISLNK(status.st_mode))
            array_push(&walk->links, describe_link(opened, entry->d_name, path));
        else if (S_ISREG(status.st_mode))
            array_push(&walk->files,
                       json_pack("{so sI ss}", "path", doc_string(path), "size", (json_int_t)status.st_size, "time",
                                 clock_text(status.st_mtime * SECOND).text));
    }
    closedir(folder);
}

static int compare_paths(const void *a, const void *b) {
    return strverscmp(doc_text(*(json_t *const *)a, "path"), doc_text(*(json_t *const *)b, "path"));
}

// Takes the entries.
static json_t *sorted_by_path(Entries *entries) {
    if (entries->count)
        qsort(entries->items, entries->count, sizeof *entries->items, compare_paths);
    json_t *sorted = json_array();
    array_each (entry, entries)
        json_array_append_new(sorted, *entry);
    array_free(entries);
    return sorted;
}

json_t *folder_list(int folder, const char *prefix) {
    Walk walk = {0};
    walk_folder(&walk, folder, ".", prefix, 0);
    return json_pack("{so so* sb}", "files", sorted_by_path(&walk.files), "links",
                     walk.links.count ? sorted_by_path(&walk.links) : NULL, "truncated", walk.truncated);
}

ssize_t folder_read(int file, off_t offset, size_t most, Buffer *out) {
    AUTO_FREE char *block = memory_resize(NULL, most + 1, 1);
    ssize_t length = TEMP_FAILURE_RETRY(pread(file, block, most, offset));
    if (length > 0)
        buffer_append(out, block, length);
    return length;
}
