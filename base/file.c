#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

void file_close_indirect(const int *descriptor) {
    int cause = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    errno = cause;
}

bool file_read_open(int file, const char *path, Buffer *content, Error *error) {
    char block[1 << 16];
    ssize_t length = -1;
    while (file >= 0 && !content->overflowed && (length = TEMP_FAILURE_RETRY(read(file, block, sizeof block))) > 0)
        buffer_append(content, block, length);
    if (content->overflowed)
        return error_set(error, ERROR_TOO_LARGE, "%s is larger than the limit of %zu bytes", path, content->limit);
    return length == 0 || error_errno(error, "cannot read %s", path);
}

bool file_read(const char *path, Buffer *content, Error *error) {
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    return file_read_open(file, path, content, error);
}

static bool write_all(int file, const char *bytes, size_t length) {
    for (ssize_t written; length; bytes += written, length -= written)
        if ((written = TEMP_FAILURE_RETRY(write(file, bytes, length))) < 0)
            return false;
    return true;
}

bool file_write_atomically(const char *path, const void *bytes, size_t length, Error *error) {
    AUTO_FREE char *temporary = text_format("%s.XXXXXX", path);
    AUTO_CLOSE int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0 || !write_all(file, bytes, length) || fsync(file) != 0 || rename(temporary, path) != 0) {
        error_fill_errno(error, "cannot write %s", path);
        unlink(temporary);
        return false;
    }
    AUTO_CLOSE int folder = open(dirname(temporary), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (folder >= 0 && fsync(folder) == 0) || error_errno(error, "cannot sync the folder of %s", path);
}

bool file_make_folders(const char *path, Error *error) {
    if (mkdir(path, 0700) == 0 || errno == EEXIST)
        return true;
    if (errno == ENOENT && *path) {
        AUTO_FREE char *copy = text_copy(path);
        if (!file_make_folders(dirname(copy), error))
            return false;
        if (mkdir(path, 0700) == 0 || errno == EEXIST)
            return true;
    }
    return error_errno(error, "cannot make the folder %s", path);
}

void file_revalidate_folders(const char *path) {
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        AUTO_FREE char *folder = text_slice(path, slash - path);
        AUTO_CLOSE int opened = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
}

// Visits folders before and after their content. `visit` sets errno when it fails.
static bool walk(const char *root, const char *verb, bool (*visit)(const FTSENT *entry, const char *target),
                 const char *target_root, Error *error) {
    FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!tree)
        return error_errno(error, "cannot %s %s", verb, root);
    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(tree));) {
        AUTO_FREE char *target = text_format("%s/%s", target_root, entry->fts_path + strlen(root));
        ok = visit(entry, target) || error_errno(error, "cannot %s %s", verb, entry->fts_path);
    }
    fts_close(tree);
    return ok;
}

static bool remove_entry(const FTSENT *entry, const char *target) {
    if (entry->fts_info != FTS_D)
        return remove(entry->fts_path) == 0 || errno == ENOENT;
    if ((entry->fts_statp->st_mode & S_IRWXU) != S_IRWXU)
        chmod(entry->fts_path, S_IRWXU); // trials leave read-only folders, such as package caches
    return true;
}

bool file_remove_tree(const char *path, Error *error) {
    return walk(path, "remove", remove_entry, "", error);
}

static bool copy_content(const FTSENT *entry, const char *target) {
    AUTO_CLOSE int from = open(entry->fts_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    unlink(target);
    AUTO_CLOSE int to = open(target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, entry->fts_statp->st_mode & 0777);
    ssize_t copied = -1;
    while (from >= 0 && to >= 0 && (copied = sendfile(to, from, NULL, 1 << 30)) > 0)
        continue;
    return copied == 0;
}

static bool copy_entry(const FTSENT *entry, const char *target) {
    char link[PATH_MAX] = "";
    switch (entry->fts_info) {
    case FTS_D:
        return mkdir(target, 0700) == 0 || errno == EEXIST;
    case FTS_F:
        return copy_content(entry, target);
    case FTS_SL:
        unlink(target);
        return readlink(entry->fts_path, link, sizeof link - 1) > 0 && symlink(link, target) == 0;
    default:
        errno = entry->fts_errno;
        return entry->fts_info == FTS_DP || entry->fts_info == FTS_DEFAULT;
    }
}

bool file_copy_tree(const char *from, const char *to, Error *error) {
    return walk(from, "copy", copy_entry, to, error);
}
