// Aligned columns on stdout. All zeros is an empty table.
#pragma once

#include "base/memory.h"

typedef struct {
    ARRAY(char *) cells; // NULL ends a row
    ARRAY(int) widths;
    size_t column;
} Table;

// Any text is safe here. NULL is shown as "-".
void table_add(Table *table, const char *text);
void table_end_row(Table *table);
// Prints the rows added since the last call. Columns never get narrower, so later rows line up where they can.
void table_print(Table *table);
void table_free(Table *table);
