// Trial logs. A log only grows, but its old part may have been trimmed away, which leaves a hole. Followed logs are
// polled, since on a cluster's shared disk nothing tells of another machine's writes.
#include <limits.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/api/folder.h"
#include "server/api/routes.h"
#include "server/api/trial_objects.h"

#define LOG_SUFFIX ".log"

enum { FOLLOW_PAUSE = 150 * MILLISECOND };

typedef struct {
    const Request *request;
    const char *replica; // NULL for the primary one
    bool follow, next_attempts;
    int attempt;        // 0 until there is one
    int file;           // -1 until it exists
    off_t offset, stop; // `stop` is the size when it was opened, or less if the request says so
    int64_t bytes_left;
} LogReader;

typedef struct {
    bool ended;    // this attempt's log is complete
    bool finished; // and no attempt follows it
} LogState;

static void free_reader(void *source) {
    file_close_indirect(&((LogReader *)source)->file);
    free(source);
}

// The state is read first: what is in the file after that is all of an ended log.
static bool look(LogReader *reader, LogState *state, Error *error) {
    const Request *request = reader->request;
    TrialPlace place = {0};
    if (!views_place(request->api->views, &place, request->namespace, request->name, reader->attempt, error))
        return false;
    *state = (LogState){place.attempt_folder ? place.attempt_ended : place.finished, place.finished};
    reader->attempt = place.attempt;
    const char *replica = reader->replica ?: place.primary_log;
    bool ok = true;
    if (reader->file < 0 && place.attempt_folder && replica) {
        AUTO_FREE char *path = text_format("logs/%s" LOG_SUFFIX, replica);
        struct stat status = {0};
        reader->file = folder_open(place.attempt_folder, path, &status, error);
        reader->stop = status.st_size;
        bool may_come = !reader->replica || (reader->follow && !state->finished);
        ok = reader->file >= 0 || (error->code == ERROR_NOT_FOUND && may_come);
        if (!ok && error->code == ERROR_NOT_FOUND)
            error_fill(error, ERROR_NOT_FOUND, "", "attempt %d has no log \"%.100s\"; its primary one is \"%s\"",
                       place.attempt, replica, place.primary_log ?: "");
    }
    trial_place_free(&place);
    return ok;
}

// Where the first byte at or after `offset` that was not trimmed is; `offset` if there is none.
static off_t skip_hole(int file, off_t offset) {
    return MAX(lseek(file, offset, SEEK_DATA), offset);
}

static off_t start_of_last_lines(const LogReader *reader, int64_t lines) {
    off_t first = skip_hole(reader->file, 0);
    // The last byte ends the last line, whatever it is.
    for (off_t end = reader->stop - 1, start; lines && end > first; end = start) {
        start = MAX(end - HTTP_PIECE_BYTES, first);
        AUTO_BUFFER Buffer block = {0};
        if (folder_read(reader->file, start, end - start, &block) <= 0)
            break;
        for (const char *at = block.data + block.length; (at = memrchr(block.data, '\n', at - block.data));)
            if (!--lines)
                return start + (at - block.data) + 1;
    }
    return lines ? first : reader->stop;
}

// Returns how far it moved on; -1 on failure.
static ssize_t read_more(LogReader *reader, Buffer *out) {
    if (reader->file < 0)
        return 0;
    off_t start = skip_hole(reader->file, reader->offset);
    off_t wanted = reader->follow ? HTTP_PIECE_BYTES : MIN(MAX(reader->stop - start, 0), HTTP_PIECE_BYTES);
    AUTO_BUFFER Buffer piece = {0};
    ssize_t length = folder_read(reader->file, start, wanted, &piece);
    size_t zeros = 0; // a hole that ends inside a block ends in these
    while (zeros < piece.length && !piece.data[zeros])
        zeros++;
    size_t kept = MIN(piece.length - zeros, (size_t)reader->bytes_left);
    buffer_append(out, buffer_text(&piece) + zeros, kept);
    reader->bytes_left -= kept;
    reader->offset = start + piece.length;
    return length;
}

static bool move_to_next_attempt(LogReader *reader) {
    const Request *request = reader->request;
    TrialPlace latest = {0};
    bool exists = views_place(request->api->views, &latest, request->namespace, request->name, 0, &(Error){0}) &&
                  latest.attempt > reader->attempt;
    trial_place_free(&latest);
    if (exists) {
        file_close_indirect(&reader->file);
        reader->file = -1;
        reader->offset = 0;
        reader->attempt++;
    }
    return exists;
}

static HttpNext fill_log(void *source, Buffer *out) {
    LogReader *reader = source;
    LogState state = {true, true};
    Error error;
    if (reader->follow && !look(reader, &state, &error)) // most likely the trial was deleted
        return (HttpNext){.end = true, .failed = error.code != ERROR_NOT_FOUND};
    ssize_t length = read_more(reader, out);
    if (length < 0 || !reader->bytes_left)
        return (HttpNext){.end = true, .failed = length < 0};
    if (length == HTTP_PIECE_BYTES || (state.ended && reader->next_attempts && move_to_next_attempt(reader)))
        return (HttpNext){0};
    return (HttpNext){FOLLOW_PAUSE, FOLLOW_PAUSE, .end = state.ended && (state.finished || !reader->next_attempts)};
}

// A pod's name may hold its replica's, which the request then keeps in place of a file's.
static const char *read_replica(Request *request) {
    if (request->route->type == &pod_type) {
        AUTO_FREE char *pod = request->name;
        const char *replica;
        request->name = trial_name_of_pod(pod, &replica);
        request->file = text_copy(replica);
    }
    return request->file ?: query_text(request, "replica");
}

bool handle_log(Request *request, Error *error) {
    LogReader reader = {request, read_replica(request), .file = -1, .bytes_left = INT64_MAX};
    int64_t attempt = 0, lines = -1, from = 0, to = INT64_MAX;
    if (!query_flag(request, "follow", &reader.follow, error) ||
        !query_count(request, "attempt", INT_MAX, &attempt, error) ||
        !query_count(request, "tailLines", INT64_MAX, &lines, error) ||
        !query_count(request, "fromByte", INT64_MAX, &from, error) ||
        !query_count(request, "toByte", INT64_MAX, &to, error) ||
        !query_count(request, "limitBytes", INT64_MAX, &reader.bytes_left, error))
        return false;
    if (reader.follow && (from || to < INT64_MAX))
        return error_set(error, ERROR_MALFORMED, "fromByte and toByte cannot be given with follow");
    reader.attempt = attempt;
    reader.follow &= request->api->controller != NULL;
    reader.next_attempts = reader.follow && !attempt;
    if ((reader.follow && !http_has_room_for_stream(request->api->http, error)) ||
        !look(&reader, &(LogState){0}, error))
        return false;
    reader.stop = MIN(reader.stop, to);
    if (reader.file >= 0 && lines >= 0)
        reader.offset = start_of_last_lines(&reader, lines);
    reader.offset = MAX(reader.offset, MIN(from, reader.stop));
    HttpStream stream = {fill_log, free_reader, memory_copy(&reader, sizeof reader)};
    return reply_stream(request, TEXT_TYPE, &(Buffer){0}, stream);
}

bool handle_log_list(Request *request, Error *error) {
    TrialPlace place = {0};
    int64_t attempt = 0;
    if (!query_count(request, "attempt", INT_MAX, &attempt, error) ||
        !views_place(request->api->views, &place, request->namespace, request->name, attempt, error))
        return false;
    AUTO_CLOSE int folder =
        place.attempt_folder ? folder_open(place.attempt_folder, "logs", &(struct stat){0}, error) : -1;
    json_auto_t *listing = folder_list(folder, "");
    json_t *logs = json_array(), *file;
    size_t i;
    json_array_foreach (doc_get(listing, "files"), i, file) {
        const char *path = doc_text(file, "path");
        if (!text_ends_with(path, LOG_SUFFIX))
            continue;
        AUTO_FREE char *replica = text_slice(path, strlen(path) - strlen(LOG_SUFFIX));
        json_array_append_new(logs, json_pack("{ss sO sb}", "replica", replica, "size", doc_get(file, "size"),
                                              "primary", text_equal(replica, place.primary_log)));
    }
    json_t *result = json_pack("{si so}", "attempt", place.attempt, "logs", logs);
    trial_place_free(&place);
    return reply_result(request, result);
}
