// Appends a container's log, as the API serves it with timestamps, to a file: each byte once, however often the
// request is repeated and whenever the service dies.
//
// The API can only resume at a whole second, so we remember an anchor, the line with the latest timestamp, and how
// many bytes have come since it began. A repeated request drops all before the anchor and then that many bytes.
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

enum { LOG_STAMP_BYTES = 48 };

typedef struct {
    int64_t anchor; // nanoseconds since the epoch; 0 at the start
    int64_t since_anchor, file_size;
} LogPosition;

typedef struct {
    const char *path, *position_path; // borrowed
    LogPosition position;
    bool lost_anchor;  // the reply began after it, so the log has been rotated or is another run's
    bool needs_anchor; // set by the caller: such a reply is then refused, with ERROR_CONFLICT
    bool seeking;      // has not met the anchor yet
    int64_t replayed;  // bytes from the anchor on that we already have
    int64_t surplus;   // bytes that reached the file but not its position
    enum { LINE_STAMP, LINE_KEPT, LINE_STRAGGLER, LINE_DROPPED } line;
    char stamp[LOG_STAMP_BYTES];
    size_t stamp_length;
    Buffer remark; // the start of what came without a timestamp: the kubelet's own complaint
} LogSplice;

// Prepares for a request, and returns its sinceTime, or 0 for none. *splice must be all zeros or have been used.
Micros log_splice_begin(LogSplice *splice, const char *path, const char *position_path);
// Takes the next piece of the reply. After a failure, begin again.
bool log_splice_feed(LogSplice *splice, const char *bytes, size_t length, Error *error);
void log_splice_free(LogSplice *splice);
