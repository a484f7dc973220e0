#include "server/runners/log_tail.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

enum { REPORTED_BYTES = 1024, REPORTED_LINES = 10 };

char *log_tail(const char *attempt_folder, const char *log, size_t most_bytes, int most_lines) {
    AUTO_FREE char *path = text_format("%s/logs/%s.log", attempt_folder, log);
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    AUTO_FREE char *text = NEW_ARRAY(char, most_bytes);
    off_t from = MAX(lseek(file, 0, SEEK_END) - (off_t)most_bytes, 0);
    ssize_t end = pread(file, text, most_bytes, from);
    while (end > 0 && strchr("\r\n", text[end - 1]))
        end--;
    if (end <= 0)
        return NULL;
    ssize_t start = end;
    for (int lines = 1; start > 0 && (text[start - 1] != '\n' || lines++ < most_lines); start--)
        text[start - 1] = text[start - 1] ?: '?';
    const char *first_end = from && !start ? memchr(text, '\n', end) : NULL;
    if (first_end) // the first line has lost its beginning
        start = first_end + 1 - text;
    return text_slice(text + start, end - start);
}

char *log_tail_for_report(const char *attempt_folder, const char *log) {
    return log_tail(attempt_folder, log, REPORTED_BYTES, REPORTED_LINES);
}
