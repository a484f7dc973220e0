#include "server/runners/pai_dlc/log.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum {
    WINDOW_LINES = 2000,   // the API's default, and the only limit that it is known to honour
    SECOND_LINES = 100000, // asked for when one second overflows that
    CLOSING_LINES = 200,   // an open window that has as many is worth closing
    ROUND_COUNT = 1000,    // a larger reply of a multiple of this is taken to be cut
};

// What is kept in NAME.cursor.
typedef struct {
    char *pod_id, *pod_uid;
    Micros from;    // the window's start, a whole second
    int64_t offset; // where the window's lines begin in the file
    bool has_gap;
} Cursor;

struct DlcLog {
    DlcLogSource source;
    char *job, *path, *cursor_path;
    Cursor cursor;
    json_t *pod; // the one that is wanted
    Micros now, grown;
    Micros width; // of the window; 0 if it is open
    int limit;
    bool last, limit_refused;
    DlcCall *call;
};

static Micros whole_seconds(Micros time) {
    return time / SECOND * SECOND;
}

DlcLog *dlc_log_new(const DlcLogSource *source) {
    DlcLog *log = NEW(DlcLog);
    *log =
        (DlcLog){*source, text_copy(source->job), text_format("%s/logs/%s.log", source->attempt_folder, source->name),
                 text_format("%s/%s.cursor", source->attempt_folder, source->name), .limit = WINDOW_LINES};
    json_auto_t *saved = json_load_file(log->cursor_path, 0, NULL);
    log->cursor = (Cursor){text_copy(doc_text(saved, "podId")), text_copy(doc_text(saved, "podUid")),
                           doc_integer(saved, "from", whole_seconds(source->start)), doc_integer(saved, "offset", 0),
                           json_is_true(doc_get(saved, "gap"))};
    return log;
}

void dlc_log_free(DlcLog *log) {
    if (!log)
        return;
    dlc_cancel(&log->call);
    json_decref(log->pod);
    free(log->cursor.pod_id);
    free(log->cursor.pod_uid);
    free(log->job);
    free(log->path);
    free(log->cursor_path);
    free(log);
}

static bool save_cursor(const DlcLog *log, Error *error) {
    const Cursor *cursor = &log->cursor;
    json_auto_t *saved =
        json_pack("{ss* ss* sI sI sb}", "podId", cursor->pod_id, "podUid", cursor->pod_uid, "from",
                  (json_int_t)cursor->from, "offset", (json_int_t)cursor->offset, "gap", cursor->has_gap);
    AUTO_FREE char *text = doc_to_json(saved);
    return file_write_atomically(log->cursor_path, text, strlen(text), error);
}

// Adds the part of the window's text that the file lacks, and tells how long the file then is.
static bool append(DlcLog *log, const Buffer *window, int64_t *size, Error *error) {
    AUTO_CLOSE int file = open(log->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0)
        return error_errno(error, "cannot open %s", log->path);
    size_t known = MAX(status.st_size - log->cursor.offset, 0);
    for (*size = status.st_size; known < window->length;) {
        ssize_t length = write(file, window->data + known, window->length - known);
        if (length < 0)
            return error_errno(error, "cannot write %s", log->path);
        known += length;
        *size += length;
        log->grown = clock_steady();
    }
    return *size == status.st_size || fdatasync(file) == 0 || error_errno(error, "cannot write %s", log->path);
}

static void join_lines(const json_t *lines, Buffer *text) {
    size_t i;
    json_t *line;
    json_array_foreach (lines, i, line) {
        size_t length = json_string_length(line);
        buffer_append(text, json_string_value(line) ?: "", length);
        if (!length || json_string_value(line)[length - 1] != '\n')
            buffer_add_char(text, '\n');
    }
}

static bool was_replaced(const DlcLog *log) {
    return !text_equal(log->cursor.pod_uid, doc_text(log->pod, "PodUid"));
}

static void turn_to_pod(DlcLog *log) {
    text_assign(&log->cursor.pod_id, doc_text(log->pod, "PodId"));
    text_assign(&log->cursor.pod_uid, doc_text(log->pod, "PodUid"));
}

static void ask(DlcLog *log);

// False if the window is one second already, and as many lines were asked for as can be.
static bool narrow(DlcLog *log) {
    Micros width = log->width ?: MAX(log->now - log->cursor.from, 0) + 2 * SECOND;
    if (width > SECOND)
        log->width = whole_seconds(width / 2);
    else if (log->limit == WINDOW_LINES && !log->limit_refused)
        log->limit = SECOND_LINES;
    else
        return false;
    return true;
}

// Moves on from a window that has been copied. Sets *more if there is another to read now.
static bool advance(DlcLog *log, size_t lines, int64_t length, int64_t size, bool *more, Error *error) {
    Cursor *cursor = &log->cursor;
    Micros settled = whole_seconds(log->now - log->source.delay);
    if (log->width) {
        *more = log->last || was_replaced(log) || cursor->from + log->width <= settled;
        if (!*more)
            return true;
        cursor->from += log->width;
        cursor->offset += length;
        log->width = cursor->from + 2 * log->width > log->now ? 0 : 2 * log->width;
        log->limit = WINDOW_LINES;
        return save_cursor(log, error);
    }
    if (was_replaced(log)) {
        turn_to_pod(log);
        cursor->from = whole_seconds(log->source.start);
        cursor->offset = size;
        *more = true;
        return save_cursor(log, error);
    }
    if (lines >= CLOSING_LINES && settled > cursor->from && !log->last)
        log->width = settled - cursor->from; // for the next pull
    return true;
}

static void on_lines(void *argument, const DlcReply *reply) {
    DlcLog *log = argument;
    if (reply->outcome == DLC_REFUSED && log->limit != WINDOW_LINES) {
        log->limit = WINDOW_LINES;
        log->limit_refused = true;
        ask(log);
        return;
    }
    // Nothing more is to be had of a pod that is gone.
    if (reply->outcome != DLC_DONE && !(reply->outcome == DLC_MISSING && was_replaced(log))) {
        log->source.pulled(log->source.argument, reply);
        return;
    }
    const json_t *lines = doc_get(reply->body, "Logs");
    size_t count = json_array_size(lines);
    if (count >= WINDOW_LINES && narrow(log)) {
        ask(log);
        return;
    }
    log->cursor.has_gap |= count >= WINDOW_LINES && count % ROUND_COUNT == 0;
    AUTO_BUFFER Buffer text = {0};
    join_lines(lines, &text);
    Error error;
    int64_t size = 0;
    bool more = false;
    // Before the first line, the cursor has to say whose it is.
    if ((access(log->cursor_path, F_OK) != 0 && !save_cursor(log, &error)) || !append(log, &text, &size, &error) ||
        !advance(log, count, (int64_t)text.length, size, &more, &error))
        log->source.pulled(log->source.argument, &(DlcReply){DLC_BUSY, .trouble = error.message});
    else if (more)
        ask(log);
    else
        log->source.pulled(log->source.argument, NULL);
}

static void ask(DlcLog *log) {
    const Cursor *cursor = &log->cursor;
    AUTO_FREE char *pod = dlc_escape(cursor->pod_id), *rest = text_format("/pods/%s/logs", pod);
    AUTO_FREE char *path = dlc_job_path(log->job, rest);
    TimeText start = clock_text(cursor->from), end = clock_text(cursor->from + log->width);
    json_auto_t *query = json_pack("{ss* so ss* ss}", "EndTime", log->width ? end.text : NULL, "MaxLines",
                                   json_sprintf("%d", log->limit), "PodUid", cursor->pod_uid, "StartTime", start.text);
    dlc_call(log->source.api, &log->call,
             &(DlcRequest){"GetPodLogs", "GET", path, query, .done = on_lines, .argument = log});
}

void dlc_log_pull(DlcLog *log, const json_t *pod, Micros now, bool last) {
    json_decref(log->pod);
    log->pod = json_incref((json_t *)pod);
    log->now = now;
    log->last = last;
    if (!log->cursor.pod_id)
        turn_to_pod(log);
    ask(log);
}

Micros dlc_log_grown(const DlcLog *log) {
    return log->grown;
}

bool dlc_log_has_gap(const DlcLog *log) {
    return log->cursor.has_gap;
}
