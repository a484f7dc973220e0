// Why one operation failed. A fallible function returns false or NULL and fills the caller's Error, its last argument.
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, (position), (position) + 1)))

typedef enum {
    ERROR_NONE,
    ERROR_MALFORMED, // cannot be parsed
    ERROR_INVALID,   // parsed, but breaks a rule
    ERROR_UNAUTHORIZED,
    ERROR_FORBIDDEN,
    ERROR_NOT_FOUND,
    ERROR_EXISTS,
    ERROR_CONFLICT,
    ERROR_EXPIRED,
    ERROR_TOO_LARGE,
    ERROR_NO_SPACE,
    ERROR_UNAVAILABLE, // worth trying again
    ERROR_SYSTEM,
} ErrorCode;

typedef struct {
    ErrorCode code;
    int line;           // in the input, from 1; 0 if unknown
    char field[256];    // such as spec.parameters[0].name; may be empty
    char message[1024]; // the cause, without the field; a long one is cut
} Error;

PRINTF_LIKE(4) void error_fill(Error *error, ErrorCode code, const char *field, const char *format, ...);
PRINTF_LIKE(2) void error_fill_errno(Error *error, const char *format, ...);

static inline bool error_result(void) {
    return false;
}

// Each is false, for `return error_set(...)`. The arguments may quote the error's present message.
#define error_set(error, code, ...) (error_fill((error), (code), "", __VA_ARGS__), error_result())
#define error_invalid(error, field, ...) (error_fill((error), ERROR_INVALID, (field), __VA_ARGS__), error_result())
// Appends errno's description, and takes the code from it.
#define error_errno(error, ...) (error_fill_errno((error), __VA_ARGS__), error_result())
