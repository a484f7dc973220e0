// What outside workers send of an attempt that is under way: its logs, and the trial's files. A piece says where it
// belongs, so sending it again does no harm. A file is put together beside the attempt's logs, and moves into the
// trial's folder only when it is whole.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "server/api/folder.h"
#include "server/api/routes.h"
#include "server/collectors/trim.h"

#define AUTO_PLACE __attribute__((cleanup(trial_place_free)))
#define LARGEST_OFFSET ((int64_t)1 << 43)

enum { MOST_FILES = 2000, DEEPEST_PATH = 16, LONGEST_REPLICA = 200, TRIMS_PER_LIMIT = 16 };

// A worker that runs no template hears of a stop only once its attempt has ended, and then saves its work.
static bool was_just_stopped(const Request *request, int attempt) {
    json_auto_t *trial = views_get(request->api->views, RESOURCE_TRIAL, request->namespace, request->name, &(Error){0});
    const json_t *attempts = doc_get(trial, "status.attempts");
    return !doc_get(trial, "spec.runSpec") && doc_integer(trial, "status.attempt", 0) == attempt &&
           text_equal(doc_text(json_array_get(attempts, json_array_size(attempts) - 1), "outcome"), "Stopped");
}

static bool find_attempt(const Request *request, TrialPlace *place, Error *error) {
    int64_t attempt = 0;
    if (!request_refuse_dry_run(request, error) || !query_count(request, "attempt", INT_MAX, &attempt, error) ||
        !views_place(request->api->views, place, request->namespace, request->name, (int)attempt, error))
        return false;
    if (!place->handed_out)
        return error_set(
            error, ERROR_CONFLICT,
            "trial \"%s\" is run by the service, which keeps its logs and files; uploads need `runner: external`",
            request->name);
    return (place->attempt_folder && (!place->attempt_ended || was_just_stopped(request, place->attempt))) ||
           error_set(error, ERROR_CONFLICT, "attempt %d of trial \"%s\" is not under way, so it takes no logs or files",
                     place->attempt, request->name);
}

static int open_in(const char *folder, const char *name, int flags, Error *error) {
    AUTO_FREE char *path = text_format("%s/%s", folder, name);
    flags |= O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int file = open(path, flags, 0600);
    if (file < 0 && errno == ENOENT && file_make_folders(folder, error))
        file = open(path, flags, 0600);
    if (file < 0)
        error_fill_errno(error, "cannot store the upload");
    return file;
}

// With O_APPEND, at the end whatever the offset.
static bool write_body(const Request *request, int file, off_t offset, Error *error) {
    const Buffer *body = http_body(request->http);
    for (ssize_t done = 0, written; (size_t)done < body->length; done += written)
        if ((written = TEMP_FAILURE_RETRY(pwrite(file, body->data + done, body->length - done, offset + done))) < 0)
            return error_errno(error, "cannot store the upload");
    return true;
}

static bool reply_size(Request *request, off_t size) {
    return reply_result(request, json_pack("{sI}", "size", (json_int_t)size));
}

bool handle_log_upload(Request *request, Error *error) {
    AUTO_PLACE TrialPlace place = {0};
    int64_t offset = -1;
    const char *replica = query_text(request, "replica");
    if (replica && (strchr(replica, '/') || *replica == '.' || strlen(replica) > LONGEST_REPLICA))
        return error_set(error, ERROR_MALFORMED, "replica must be a name such as worker-0, not \"%.100s\"", replica);
    if (!query_count(request, "offset", LARGEST_OFFSET, &offset, error) || !find_attempt(request, &place, error))
        return false;
    AUTO_FREE char *folder = text_format("%s/logs", place.attempt_folder),
                   *name = text_format("%s.log", replica ?: place.primary_log);
    AUTO_CLOSE int file = open_in(folder, name, offset < 0 ? O_APPEND : 0, error);
    off_t before = lseek(file, 0, SEEK_END);
    if (file < 0 || !write_body(request, file, MAX(offset, 0), error))
        return false;
    off_t size = lseek(file, 0, SEEK_END), limit = (off_t)request->api->config->limits.log_bytes;
    if (before / (limit / TRIMS_PER_LIMIT) != size / (limit / TRIMS_PER_LIMIT))
        trim_logs(folder, limit, NULL, 0);
    return reply_size(request, size);
}

static bool check_path(const char *path, Error *error) {
    AUTO_FREE char *copy = text_copy(path);
    int depth = 0;
    for (char *rest = copy, *name; (name = strsep(&rest, "/")); depth++)
        if (!*name || text_equal(name, ".") || text_equal(name, "..") || strlen(name) > NAME_MAX ||
            depth == DEEPEST_PATH)
            return error_set(
                error, ERROR_MALFORMED,
                "\"%.300s\" is not a file's path in the trial's folder: up to %d names, none empty, . or ..", path,
                DEEPEST_PATH);
    return true;
}

// Adds up the files under `root`, except the one that is being replaced.
static void add_usage(const char *root, const char *replaced, int64_t *bytes, size_t *count) {
    AUTO_CLOSE int folder = folder_open(root, "", &(struct stat){0}, &(Error){0});
    json_auto_t *listing = folder_list(folder, "");
    size_t i;
    json_t *file;
    json_array_foreach (doc_get(listing, "files"), i, file)
        if (!text_equal(doc_text(file, "path"), replaced)) {
            *bytes += doc_integer(file, "size", 0);
            ++*count;
        }
    if (json_is_true(doc_get(listing, "truncated")))
        *count = MOST_FILES;
}

static bool check_room(const Request *request, const TrialPlace *place, const char *staging, const char *staged,
                       int64_t size, Error *error) {
    int64_t limit = doc_integer(request->api->config->document, "limits.uploadBytes", 0), bytes = size;
    size_t count = 1;
    add_usage(place->trial_folder, request->file, &bytes, &count);
    add_usage(staging, staged, &bytes, &count);
    if (count > MOST_FILES)
        return error_set(error, ERROR_TOO_LARGE, "a trial may upload at most %d files", MOST_FILES);
    return bytes <= limit ||
           error_set(error, ERROR_TOO_LARGE,
                     "the trial's files would pass the limit of %" PRId64 " bytes (limits.uploadBytes)", limit);
}

// Follows no symbolic link, as a worker on this machine can write in the trial's folder.
static bool move_into(const char *root, const char *path, const char *source, Error *error) {
    if (!file_make_folders(root, error))
        return false;
    AUTO_FREE char *copy = text_copy(path);
    AUTO_CLOSE int folder = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char *rest = copy, *name = strsep(&rest, "/");
    for (; rest && folder >= 0; name = strsep(&rest, "/")) {
        AUTO_CLOSE int parent = folder;
        folder = mkdirat(parent, name, 0700) == 0 || errno == EEXIST
                     ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                     : -1;
    }
    if (folder >= 0 && renameat(AT_FDCWD, source, folder, name) == 0 && fsync(folder) == 0)
        return true;
    return errno == ENOTDIR || errno == EISDIR || errno == ELOOP
               ? error_set(error, ERROR_INVALID, "\"%.300s\" is a folder, or lies under what is not one", path)
               : error_errno(error, "cannot store \"%.300s\"", path);
}

bool handle_file_upload(Request *request, Error *error) {
    AUTO_PLACE TrialPlace place = {0};
    int64_t offset = 0, length = (int64_t)http_body(request->http)->length, size = length;
    if (!check_path(request->file, error) || !query_count(request, "offset", LARGEST_OFFSET, &offset, error) ||
        !query_count(request, "size", LARGEST_OFFSET, &size, error))
        return false;
    if (offset + length > size)
        return error_set(error, ERROR_MALFORMED, "this piece ends after `size`, which must be that of the whole file");
    if (!find_attempt(request, &place, error))
        return false;
    AUTO_FREE char *staging = text_format("%s/uploads", place.attempt_folder),
                   *staged = text_format("%016" PRIx64, hash_bytes(request->file, strlen(request->file))),
                   *source = text_format("%s/%s", staging, staged);
    if (!check_room(request, &place, staging, staged, size, error))
        return false;
    AUTO_CLOSE int file = open_in(staging, staged, offset ? 0 : O_TRUNC, error);
    if (file < 0)
        return false;
    off_t held = lseek(file, 0, SEEK_END);
    if (offset > held) // the sender goes back to there
        return reply_size(request, held);
    if (!write_body(request, file, offset, error))
        return false;
    if (offset + length < size)
        return reply_size(request, offset + length);
    // The worker removes its copy on this reply.
    bool stored = ((ftruncate(file, size) == 0 && fsync(file) == 0) || error_errno(error, "cannot store the upload")) &&
                  move_into(place.trial_folder, request->file, source, error);
    if (!stored)
        unlink(source);
    return stored && reply_size(request, size);
}
