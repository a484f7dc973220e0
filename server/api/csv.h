// CSV (RFC 4180) that a spreadsheet cannot take for formulas.
#pragma once

#include "base/json.h"

// Appends one line from an array of cells; null is empty, and an object is JSON. Text that could start a formula gets
// an apostrophe before it, unless it is a number.
void csv_write_row(Buffer *out, const json_t *cells);
