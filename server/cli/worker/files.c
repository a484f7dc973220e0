#include "server/cli/worker/files.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/api/folder.h"

static const Micros RETRY_PAUSE = 250 * MILLISECOND;

static bool goes_on(const Reporter *reporter, Standing until) {
    return reporter->standing < until && !reporter->link->uplink->closing;
}

static bool wait_to_retry(Reporter *reporter, const Error *error, Standing until) {
    if (!link_may_recover(error))
        return false;
    usleep(RETRY_PAUSE);
    reporter_beat(reporter);
    return goes_on(reporter, until);
}

typedef struct {
    Reporter *reporter;
    FILE *file;
    int failure; // errno of a failed write
} Download;

static bool write_part(void *context, const char *bytes, size_t length) {
    Download *download = context;
    reporter_beat(download->reporter);
    if (!request_write(download->file, bytes, length))
        download->failure = errno;
    return !download->failure && goes_on(download->reporter, STANDING_TO_STOP);
}

// The target gets its name only when it is whole.
static bool download_file(Reporter *reporter, Link *link, const char *source, const char *target, Error *error) {
    const Run *run = &reporter->assignment->run;
    AUTO_FREE char *temporary = text_format("%s/download.%d", reporter->assignment->trial_home, run->attempt),
                   *copy = text_copy(target);
    if (!file_make_folders(dirname(copy), error))
        return false;
    Download download = {reporter};
    bool whole = false;
    do {
        if (!(download.file = fopen(temporary, "we")))
            return error_errno(error, "cannot write %s", temporary);
        whole = link_download(link, source, write_part, &download, error);
        fclose(download.file);
    } while (!whole && !download.failure && wait_to_retry(reporter, error, STANDING_TO_STOP));
    whole = whole && (rename(temporary, target) == 0 || error_errno(error, "cannot write %s", target));
    unlink(temporary);
    return whole;
}

bool files_download(Reporter *reporter, const char *trial, const char *folder, Error *error) {
    AUTO_FREE char *root = address_path((Address){&kind_trial, reporter->assignment->run.namespace, trial}, "/files");
    json_auto_t *listing = NULL;
    while (!(listing = link_get(reporter->link, root, error)) && wait_to_retry(reporter, error, STANDING_TO_STOP))
        continue;
    // The reporter's own link has to be free for heartbeats.
    __attribute__((cleanup(link_close))) Link link = link_open(reporter->link->uplink, reporter->link->timeout);
    bool ok = listing;
    const json_t *files = doc_get(listing, "files");
    for (size_t i = 0; ok && i < json_array_size(files); i++) {
        const char *path = doc_text(json_array_get(files, i), "path");
        AUTO_FREE char *escaped = request_escape(path), *source = text_format("%s/%s", root, escaped),
                       *target = text_format("%s/%s", folder, path);
        ok = download_file(reporter, &link, source, target, error);
    }
    return ok || !goes_on(reporter, STANDING_TO_STOP);
}

static bool upload_file(Reporter *reporter, const char *path, Error *error) {
    struct stat status;
    AUTO_CLOSE int file = folder_open(reporter->assignment->run.trial_folder, path, &status, error);
    if (file < 0)
        return false;
    AUTO_FREE char *escaped = request_escape(path),
                   *rest = text_format("/files/%s?size=%lld", escaped, (long long)status.st_size);
    for (off_t offset = 0; goes_on(reporter, STANDING_LOST);) {
        reporter_beat(reporter);
        json_auto_t *reply = reporter_send_piece(reporter, "PUT", rest, file, offset, status.st_size, error);
        if (reply && (offset = doc_integer(reply, "size", 0)) >= status.st_size)
            return true;
        // A file that the service cannot store, unless its disk is full, must not keep the result from it.
        if (!reply && (!reporter_note_failure(reporter, error) || error->code == ERROR_SYSTEM ||
                       !wait_to_retry(reporter, error, STANDING_LOST)))
            return false;
    }
    return error_set(error, ERROR_CONFLICT, "the attempt is over");
}

static int smallest_first(const void *a, const void *b) {
    int64_t first = doc_integer(*(json_t *const *)a, "size", 0), second = doc_integer(*(json_t *const *)b, "size", 0);
    return (first > second) - (first < second);
}

char *files_upload(Reporter *reporter) {
    const Assignment *assignment = reporter->assignment;
    Error error, first = {0};
    AUTO_CLOSE int folder = folder_open(assignment->run.trial_folder, "", &(struct stat){0}, &error);
    json_auto_t *listing = folder_list(folder, "");
    size_t count = json_array_size(doc_get(listing, "files")), left = json_array_size(doc_get(listing, "links"));
    if (left)
        error_fill(&first, ERROR_INVALID, "", "symbolic links are not uploaded");
    if (json_is_true(doc_get(listing, "truncated")) && ++left)
        error_fill(&first, ERROR_INVALID, "", "the folder has too many entries");
    AUTO_FREE json_t **files = NEW_ARRAY(json_t *, count + 1);
    for (size_t i = 0; i < count; i++)
        files[i] = json_array_get(doc_get(listing, "files"), i);
    qsort(files, count, sizeof *files, smallest_first);
    for (size_t i = 0; i < count; i++)
        if (!upload_file(reporter, doc_text(files[i], "path"), &error) && !left++)
            error_fill(&first, error.code, "", "%s: %s", doc_text(files[i], "path"), error.message);
    return left ? text_format("Not all files were uploaded (%s). They are kept on the worker %s, in %s", first.message,
                              assignment->place->name, assignment->run.trial_folder)
                : NULL;
}
