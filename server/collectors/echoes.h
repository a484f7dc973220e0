// Tells the source code that Python's warnings and tracebacks quote from what a program means to say.
#pragma once

#include <jansson.h>
#include <stddef.h>

// What the lines so far lead to expect. All zeros is nothing.
typedef struct {
    int warning_lines; // how many more may follow before the line that a warning quotes
    int frame_indent;  // after a traceback's `File "...", line N`: the column of the source under it
    int in_panel;      // in the box that Rich draws around a traceback
} Echoes;

// Takes each line in turn. Returns how many bytes at its start are the program's own output.
size_t echoes_pass(Echoes *echoes, const char *line, size_t length);

// NULL if nothing is expected.
json_t *echoes_to_json(const Echoes *echoes);
Echoes echoes_from_json(const json_t *saved);
