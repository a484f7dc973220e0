#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

void error_fill(Error *error, ErrorCode code, const char *field, const char *format, ...) {
    Error filled = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);
    snprintf(filled.field, sizeof filled.field, "%s", field);
    *error = filled;
}

void error_fill_errno(Error *error, const char *format, ...) {
    int cause = errno;
    char action[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(action, sizeof action, format, arguments);
    va_end(arguments);
    ErrorCode code = cause == ENOENT                      ? ERROR_NOT_FOUND
                     : cause == ENOSPC || cause == EDQUOT ? ERROR_NO_SPACE
                                                          : ERROR_SYSTEM;
    errno = cause;
    error_fill(error, code, "", "%s: %m", action);
}
