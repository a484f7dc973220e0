// The service's own log, on stderr. Any thread may write; configure it before threads start.
#pragma once

#include "base/error.h"

typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR } LogLevel;

// With `as_json`, each line is an object with time, level, subject and message.
void log_configure(LogLevel least, bool as_json);
// `subject` is what the line is about, such as NAMESPACE/NAME, or NULL.
PRINTF_LIKE(3) void log_write(LogLevel level, const char *subject, const char *format, ...);
