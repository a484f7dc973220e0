// Putting text into shell scripts. Private to this folder.
#pragma once

#include "base/buffer.h"

// A script that is being written. All zeros is an empty one; the owner frees `text`.
typedef struct {
    Buffer text;
    size_t scanned;
    char quote; // the one that is open after `scanned` bytes, or 0
} Script;

// Adds `value` so that the shell reads it as it is, also inside quotes that the script has opened.
void script_add_value(Script *script, const char *value);

// The length of the variable's name that `text` starts with, or 0.
size_t shell_name_length(const char *text);
// Whether `text` starts with $NAME or ${NAME...}.
bool shell_starts_variable(const char *text);
// Whether a script uses $0, $1, "$@" or the like.
bool script_reads_arguments(const char *text);

// Whether the words `program` and `option` start a shell on a script, as `bash -c` and `/bin/sh -ec` do.
bool shell_runs_script(const char *program, const char *option);
