// Reading inside a folder whose content a trial chose. Nothing here follows a symbolic link or leaves the folder.
#pragma once

#include <sys/stat.h>

#include "base/json.h"

// Opens the regular file or the folder at `path` under `root`; an empty path is `root`. -1 on failure.
int folder_open(const char *root, const char *path, struct stat *status, Error *error);
// {"files": [{path, size, time}], "truncated"}: the regular files at any depth, sorted, with paths after `prefix`.
// Symbolic links, if there are any, are in "links": [{path, target}]. A negative descriptor is an empty folder.
json_t *folder_list(int folder, const char *prefix);
// Appends up to `most` bytes from `offset`, and returns how many; -1 on failure.
ssize_t folder_read(int file, off_t offset, size_t most, Buffer *out);
