#include "server/runners/kubernetes/log_splice.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define NANOSECONDS ((int64_t)1000000000)
enum { REMARK_BYTES = 300 };

Micros log_splice_begin(LogSplice *splice, const char *path, const char *position_path) {
    log_splice_free(splice);
    struct stat status;
    int64_t size = stat(path, &status) == 0 ? status.st_size : 0;
    LogPosition position;
    AUTO_CLOSE int file = open(position_path, O_RDONLY | O_CLOEXEC);
    // After a power cut either file may be behind. Starting from the top then skips what the log already has.
    if (file < 0 || read(file, &position, sizeof position) != sizeof position || position.file_size > size)
        position = (LogPosition){0};
    *splice = (LogSplice){.path = path,
                          .position_path = position_path,
                          .position = position,
                          .seeking = position.anchor != 0,
                          .surplus = size - position.file_size};
    return position.anchor / NANOSECONDS * SECOND;
}

void log_splice_free(LogSplice *splice) {
    buffer_free(&splice->remark);
}

// Nanoseconds, or 0 if it is no timestamp.
static int64_t parse_stamp(const char *stamp) {
    Micros time;
    const char *end = clock_parse(stamp, &time), *fraction = strchr(stamp, '.');
    if (!end || *end || time <= 0 || time >= INT64_MAX / 1000 - SECOND)
        return 0;
    int64_t nanoseconds = (time - time % SECOND) * 1000, unit = NANOSECONDS;
    while (fraction && *++fraction >= '0' && *fraction <= '9')
        nanoseconds += (*fraction - '0') * (unit /= 10);
    return nanoseconds;
}

static void add_remark(LogSplice *splice, const char *bytes, size_t length) {
    buffer_append(&splice->remark, bytes, MIN(length, REMARK_BYTES - splice->remark.length));
}

static void begin_line(LogSplice *splice) {
    int64_t time = parse_stamp(splice->stamp);
    LogPosition *position = &splice->position;
    splice->line = LINE_DROPPED;
    if (!time)
        add_remark(splice, splice->stamp, splice->stamp_length);
    if (!time || (splice->seeking && time < position->anchor))
        return;
    splice->lost_anchor |= splice->seeking && time > position->anchor;
    if (splice->seeking)
        splice->replayed = position->since_anchor;
    buffer_free(&splice->remark); // it was the end of a line that began before sinceTime
    splice->seeking = false;
    if (time > position->anchor) {
        position->anchor = time;
        position->since_anchor = splice->replayed = 0;
    }
    // stdout and stderr are stamped apart. A line from before the anchor's second would not come again.
    splice->line = time >= position->anchor - position->anchor % NANOSECONDS ? LINE_KEPT : LINE_STRAGGLER;
}

static void take_text(LogSplice *splice, const char *bytes, size_t length, Buffer *out) {
    if (splice->line == LINE_DROPPED) {
        if (splice->remark.length)
            add_remark(splice, bytes, length);
        return;
    }
    size_t known = MIN((int64_t)length, splice->replayed);
    splice->replayed -= known;
    splice->position.file_size += length - known;
    splice->position.since_anchor += splice->line == LINE_KEPT ? length - known : 0;
    size_t written = MIN((int64_t)(length - known), splice->surplus);
    splice->surplus -= written;
    buffer_append(out, bytes + known + written, length - known - written);
}

static bool write_to(const char *path, int flags, const void *bytes, size_t length, Error *error) {
    AUTO_CLOSE int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
    if (file < 0 || write(file, bytes, length) != (ssize_t)length)
        return error_errno(error, "cannot write %s", path);
    return true;
}

bool log_splice_feed(LogSplice *splice, const char *bytes, size_t length, Error *error) {
    AUTO_BUFFER Buffer out = {0};
    for (const char *end = bytes + length; bytes < end;) {
        if (splice->line != LINE_STAMP) {
            const char *newline = memchr(bytes, '\n', end - bytes), *next = newline ? newline + 1 : end;
            take_text(splice, bytes, next - bytes, &out);
            bytes = next;
            if (newline)
                splice->line = LINE_STAMP;
        } else if (*bytes == ' ' || *bytes == '\n' || splice->stamp_length == LOG_STAMP_BYTES - 1) {
            splice->stamp[splice->stamp_length] = '\0';
            begin_line(splice);
            splice->stamp_length = 0;
            bytes += *bytes == ' ' && splice->line != LINE_DROPPED;
        } else {
            splice->stamp[splice->stamp_length++] = *bytes++;
        }
    }
    if (splice->lost_anchor && splice->needs_anchor)
        return error_set(error, ERROR_CONFLICT, "the log does not continue what was read before");
    return !out.length || (write_to(splice->path, O_APPEND, out.data, out.length, error) &&
                           write_to(splice->position_path, 0, &splice->position, sizeof splice->position, error));
}
