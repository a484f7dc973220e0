#include "server/cli/worker/reporter.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "server/api/folder.h"
#include "server/cli/reports.h"

#define LOG_SUFFIX ".log"

enum { SMALLEST_PIECE = 16 << 10, BYTES_PER_MEASUREMENT = 256 };
// A trial that reports every second needs no heartbeat between.
static const Micros LONGEST_BEAT = 1500 * MILLISECOND, LOG_TURN = 300 * MILLISECOND;

static char *progress_path(const Reporter *reporter) {
    return text_format("%s/progress.json", reporter->assignment->run.attempt_folder);
}

static size_t largest_piece(const Reporter *reporter) {
    return doc_integer(reporter->assignment->document, "pieceBytes", SMALLEST_PIECE);
}

void reporter_init(Reporter *reporter, const Assignment *assignment, Link *link) {
    *reporter = (Reporter){assignment, link, .log_sizes = json_object()};
    AUTO_FREE char *path = progress_path(reporter);
    reporter->progress = json_load_file(path, 0, NULL);
    reporter->piece_bytes = largest_piece(reporter);
}

void reporter_free(Reporter *reporter) {
    json_decref(reporter->progress);
    json_decref(reporter->log_sizes);
    free(reporter->problem);
}

const json_t *reporter_cursor(const Reporter *reporter) {
    return doc_get(reporter->progress, "cursor") ?: doc_get(reporter->assignment->document, "started.cursor");
}

bool reporter_note_failure(Reporter *reporter, const Error *error) {
    Standing standing = reporter->standing;
    if (error->code == ERROR_NOT_FOUND)
        standing = STANDING_DELETED;
    else if (error->code == ERROR_CONFLICT || error->code == ERROR_UNAUTHORIZED || error->code == ERROR_FORBIDDEN)
        standing = MAX(standing, STANDING_LOST);
    if (standing != reporter->standing)
        log_write(LOG_WARNING, reporter->assignment->run.trial, "the attempt is given up: %s", error->message);
    reporter->standing = standing;
    return link_may_recover(error);
}

static size_t report_count(const Reporter *reporter) {
    return json_array_size(doc_get(reporter->progress, "reports"));
}

// Not synced: after a power cut an older cursor reads the same reports again, at the same offsets.
bool reporter_take(Reporter *reporter, const MetricBatch *batch) {
    json_auto_t *progress =
        json_pack("{so* sI so}", "cursor", json_deep_copy(batch->cursor ?: reporter_cursor(reporter)), "offset",
                  (json_int_t)doc_integer(reporter->progress, "offset", 0) + (json_int_t)report_count(reporter),
                  "reports", reports_of_batch(batch, reporter->assignment->run.metric_names));
    AUTO_FREE char *path = progress_path(reporter), *temporary = text_format("%s.new", path);
    reporter->cannot_save = reporter->standing < STANDING_LOST &&
                            (json_dump_file(progress, temporary, JSON_COMPACT) != 0 || rename(temporary, path) != 0);
    if (reporter->cannot_save)
        return false;
    json_decref(reporter->progress);
    reporter->progress = TAKE(progress);
    reporter->reports_sent = 0;
    return true;
}

bool reporter_has_unsent(const Reporter *reporter) {
    return reporter->standing < STANDING_LOST && reporter->reports_sent < report_count(reporter);
}

static json_t *next_reports(const Reporter *reporter) {
    json_t *all = doc_get(reporter->progress, "reports"), *part = json_array();
    for (size_t i = reporter->reports_sent, bytes = 0; i < json_array_size(all) && bytes < reporter->piece_bytes; i++) {
        json_array_append(part, json_array_get(all, i));
        bytes += json_object_size(doc_get(json_array_get(all, i), "metrics")) * BYTES_PER_MEASUREMENT;
    }
    return part;
}

bool reporter_beat(Reporter *reporter) {
    Micros now = clock_steady();
    if (reporter->standing >= STANDING_LOST || (!reporter_has_unsent(reporter) && now < reporter->beat_due))
        return true;
    const Assignment *assignment = reporter->assignment;
    json_t *reports = next_reports(reporter);
    json_auto_t *body = json_pack(
        "{si sI so so*}", "attempt", assignment->run.attempt, "offset",
        (json_int_t)doc_integer(reporter->progress, "offset", 0) + (json_int_t)reporter->reports_sent, "points",
        reports, "waiting",
        doc_string(reporter->cannot_save ? "Its metrics are held up, since its worker cannot write to its folder"
                                         : reporter->waiting_for));
    AUTO_FREE char *path = assignment_path(assignment, "/metrics");
    Error error;
    json_auto_t *verdict = link_post(reporter->link, path, body, NULL, &error);
    reporter->beat_due = now + MIN(LONGEST_BEAT, doc_integer(assignment->document, "leaseSeconds", 1) * SECOND / 4);
    if (!verdict && reporter_note_failure(reporter, &error))
        return false;
    if (!verdict)
        text_assign(&reporter->problem, error.message);
    if (json_is_true(doc_get(verdict, "stop")))
        reporter->standing = STANDING_TO_STOP;
    reporter->reports_sent += json_array_size(reports);
    return true;
}

json_t *reporter_send_piece(Reporter *reporter, const char *method, const char *rest, int file, off_t offset, off_t end,
                            Error *error) {
    AUTO_BUFFER Buffer piece = {0};
    if (folder_read(file, offset, MIN((size_t)(end - offset), reporter->piece_bytes), &piece) <= 0 && offset < end) {
        error_fill(error, ERROR_INVALID, "", "it cannot be read to its end");
        return NULL;
    }
    AUTO_FREE char *query =
        text_format("%s&attempt=%d&offset=%lld", rest, reporter->assignment->run.attempt, (long long)offset);
    AUTO_FREE char *path = assignment_path(reporter->assignment, query);
    json_t *reply = link_upload(reporter->link, method, path, &piece, error);
    reporter->pieces_sent++;
    reporter->failing = !reply && link_may_recover(error);
    size_t next = reply ? reporter->piece_bytes * 2 : MAX(reporter->piece_bytes / 4, SMALLEST_PIECE);
    reporter->piece_bytes = MIN(next, largest_piece(reporter));
    return reply;
}

static bool send_log(Reporter *reporter, int folder, const char *file_name, Micros deadline) {
    AUTO_FREE char *replica = text_slice(file_name, strlen(file_name) - strlen(LOG_SUFFIX));
    bool primary = text_equal(replica, reporter->assignment->run.primary_log); // the service has its own name for it
    AUTO_FREE char *escaped = request_escape(replica), *rest = text_format("/log?replica=%s", primary ? "" : escaped);
    AUTO_CLOSE int file = openat(folder, file_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    off_t size = lseek(file, 0, SEEK_END);
    for (off_t sent; (sent = json_integer_value(json_object_get(reporter->log_sizes, replica))) < size;) {
        off_t start = MIN(MAX(lseek(file, sent, SEEK_DATA), sent), size); // past what was trimmed
        Error error;
        json_auto_t *reply = reporter_send_piece(reporter, "POST", rest, file, start, size, &error);
        if (!reply && reporter_note_failure(reporter, &error))
            return false;
        json_object_set_new(reporter->log_sizes, replica, json_integer(doc_integer(reply, "size", size)));
        if (doc_integer(reply, "size", size) < size && clock_steady() > deadline)
            return false;
    }
    return true;
}

bool reporter_send_logs(Reporter *reporter) {
    AUTO_FREE char *path = text_format("%s/logs", reporter->assignment->run.attempt_folder);
    DIR *folder = opendir(path);
    if (!folder)
        return true;
    Micros deadline = clock_steady() + LOG_TURN;
    bool whole = true;
    for (const struct dirent *entry; reporter->standing < STANDING_LOST && (entry = readdir(folder));) {
        if (text_ends_with(entry->d_name, LOG_SUFFIX))
            whole &= send_log(reporter, dirfd(folder), entry->d_name, deadline);
        if (!whole && reporter->link->uplink->down)
            break;
        reporter_beat(reporter); // however many replicas there are
    }
    closedir(folder);
    return whole;
}
