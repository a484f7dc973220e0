// The text that runners and shims exchange: lines of `KEY VALUE`, where a value is any C string. Pure functions.
#pragma once

#include <stdint.h>

#include "base/buffer.h"

typedef struct {
    const char *key;
    char *value;
} Line;

// Adds nothing if `value` is NULL.
void lines_add(Buffer *text, const char *key, const char *value);
void lines_add_number(Buffer *text, const char *key, int64_t value);

// Decodes the line at *cursor in place and moves past it. False, changing nothing, if no whole line is left.
bool lines_next(char **cursor, Line *line);
bool line_is(const Line *line, const char *key);
int64_t line_number(const Line *line);
