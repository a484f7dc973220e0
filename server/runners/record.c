#include "server/runners/record.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "server/runners/lines.h"

enum { LONGEST_RECORD = 4096 };

static const char *const OUTCOMES[] = {"none",    "succeeded",   "failed",  "deadline",
                                       "stopped", "interrupted", "blocked", NULL};

static int open_record(const char *attempt_folder, int flags) {
    AUTO_FREE char *path = text_format("%s/record", attempt_folder);
    return open(path, flags | O_CLOEXEC, 0600);
}

static bool append(int file, const Buffer *text) {
    return write(file, text->data, text->length) == (ssize_t)text->length;
}

int record_claim(const char *attempt_folder) {
    int file = open_record(attempt_folder, O_RDWR | O_CREAT | O_APPEND);
    if (file < 0)
        return -1;
    // Some cluster file systems have no locks. There the first line alone decides, and Slurm starts a job only once.
    bool contended =
        fcntl(file, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 && (errno == EAGAIN || errno == EACCES);
    AUTO_BUFFER Buffer text = {0};
    lines_add_number(&text, "start", clock_now());
    if (contended || lseek(file, 0, SEEK_END) != 0)
        errno = EEXIST;
    else if (append(file, &text))
        return file;
    file_close_indirect(&file);
    return -1;
}

void record_note_wait(int file, const char *message) {
    AUTO_BUFFER Buffer text = {0};
    AUTO_FREE char *cut = text_format("%.*s", (int)sizeof((Record){0}).wait - 1, message);
    lines_add(&text, "wait", cut);
    if (lseek(file, 0, SEEK_END) < LONGEST_RECORD / 4) // the rest is kept for the result
        append(file, &text);
}

void record_note_start(int file) {
    AUTO_BUFFER Buffer text = {0};
    lines_add_number(&text, "has-images", clock_now());
    append(file, &text);
}

bool record_finish(int file, const Record *record) {
    AUTO_BUFFER Buffer text = {0};
    lines_add_number(&text, "replica", record->replica);
    lines_add_number(&text, "code", record->exit_code);
    lines_add_number(&text, "end", clock_now());
    lines_add(&text, "message", record->message);
    lines_add(&text, "outcome", OUTCOMES[record->outcome]);
    return append(file, &text) && fdatasync(file) == 0;
}

static pid_t lock_holder(int file) {
    struct flock lock = {.l_type = F_WRLCK};
    if (file < 0 || fcntl(file, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
        return 0;
    return lock.l_pid ? lock.l_pid : -1;
}

bool record_read(const char *attempt_folder, Record *record, Error *error) {
    *record = EMPTY_RECORD;
    AUTO_CLOSE int file = open_record(attempt_folder, O_RDONLY);
    if (file < 0 && errno == ENOENT)
        return true;
    // The content is read between two looks at the lock. If both find it free, no shim was midway through its work.
    pid_t before = lock_holder(file);
    char text[LONGEST_RECORD + 1] = "";
    ssize_t length = file < 0 ? -1 : read(file, text, LONGEST_RECORD);
    if (length < 0)
        return error_errno(error, "cannot read the record in %s", attempt_folder);
    record->shim = lock_holder(file) ?: before;
    record->claimed = length > 0;
    Line line;
    for (char *cursor = text; lines_next(&cursor, &line);) {
        record->has_images |= line_is(&line, "has-images");
        if (line_is(&line, "replica"))
            record->replica = (int)line_number(&line);
        else if (line_is(&line, "code"))
            record->exit_code = (int)line_number(&line);
        else if (line_is(&line, "wait"))
            snprintf(record->wait, sizeof record->wait, "%s", line.value);
        else if (line_is(&line, "start") || line_is(&line, "has-images"))
            record->start = line_number(&line);
        else if (line_is(&line, "end"))
            record->end = line_number(&line);
        else if (line_is(&line, "message"))
            snprintf(record->message, sizeof record->message, "%s", line.value);
        else if (line_is(&line, "outcome"))
            record->outcome = MAX(text_index(line.value, OUTCOMES), RECORD_NONE);
    }
    return true;
}
