// Files and folders. What these create is private to the service's user.
#pragma once

#include "base/buffer.h"

// Appends the file to `content`; fails as too large at the buffer's limit.
bool file_read(const char *path, Buffer *content, Error *error);
// The same for a descriptor, such as standard input. `path` is for messages.
bool file_read_open(int file, const char *path, Buffer *content, Error *error);
// Replaces the file in one step that survives a power cut.
bool file_write_atomically(const char *path, const void *bytes, size_t length, Error *error);
// Makes the folder and any that are missing above it.
bool file_make_folders(const char *path, Error *error);
// Opens each folder on the way to `path`. NFS then asks its server again for files that it had found missing there.
void file_revalidate_folders(const char *path);
// Neither follows symbolic links. Removing what does not exist succeeds; copying adds to what `to` holds.
bool file_remove_tree(const char *path, Error *error);
bool file_copy_tree(const char *from, const char *to, Error *error);

// `AUTO_CLOSE int descriptor = ...;` closes it, unless it is negative, at the end of the scope.
void file_close_indirect(const int *descriptor);
#define AUTO_CLOSE __attribute__((cleanup(file_close_indirect)))
