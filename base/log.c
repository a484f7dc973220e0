#include "base/log.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/memory.h"
#include "base/text.h"

static LogLevel least_level = LOG_INFO;
static bool json_lines;

void log_configure(LogLevel least, bool as_json) {
    least_level = least;
    json_lines = as_json;
}

void log_write(LogLevel level, const char *subject, const char *format, ...) {
    static const char *const names[] = {"debug", "info", "warning", "error"};
    if (level < least_level)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = text_vformat(format, arguments);
    va_end(arguments);
    TimeText time = clock_text(clock_now());
    if (json_lines) {
        json_auto_t *entry = json_pack("{s:s, s:s, s:s*, s:o}", "time", time.text, "level", names[level], "subject",
                                       subject, "message", doc_string(message));
        AUTO_FREE char *line = doc_to_json(entry);
        fprintf(stderr, "%s\n", line);
        return;
    }
    // Messages quote users' text, which must not start a line of its own or steer the terminal.
    for (char *at = message; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    fprintf(stderr, "%s %s %s%s%s\n", time.text, names[level], subject ? subject : "", subject ? ": " : "", message);
}
