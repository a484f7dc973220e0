// What a program prints after a number, such as the ms of 12ms. It is never converted, only compared. Pure functions.
#pragma once

#include <stdbool.h>

typedef struct {
    char text[12]; // ASCII; empty for none
} Unit;

// The unit at the start of `rest`, which follows a number.
Unit unit_after_number(const char *rest);
// True if `rest` makes the number the first part of a duration, as in 1m30s.
bool unit_starts_compound(const char *rest);
// From the text of a Unit, or NULL.
Unit unit_from_text(const char *text);
bool units_equal(Unit first, Unit second);
