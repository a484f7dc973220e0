// Numbers as text. The process never calls setlocale for LC_NUMERIC, so the decimal mark is always a point.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    char text[32];
} NumberText;

// The shortest text that reads back as exactly `value`; NaN, Inf and -Inf for those.
// `number_text(x).text` lasts until the end of the statement.
NumberText number_text(double value);

// The same, but a whole number ends in .0, so that it is read as a float.
NumberText number_float_text(double value);

// Exact too, but without the search for the shortest form.
NumberText number_exact_text(double value);
NumberText number_integer_text(int64_t value);

// True if all of `text` is one decimal number, or nan, inf or infinity in any case, with an optional sign.
bool number_parse(const char *text, double *value);
bool number_parse_integer(const char *text, int64_t *value);
