// Output for people. Results go to stdout and all else to stderr. Text that users wrote cannot steer the terminal.
#pragma once

#include "base/faults.h"
#include "base/json.h"
#include "server/cli/subcommand.h"

// A copy of `text` for the caller to free: valid UTF-8, each control character but the newline shown as an escape.
char *print_safe_text(const char *text);
// The same on one line.
char *print_safe_line(const char *text);

// Each adds the newline: the first on stdout, the second on stderr.
PRINTF_LIKE(1) void print_line(const char *format, ...);
PRINTF_LIKE(1) void print_note(const char *format, ...);

// Returns EXIT_USAGE if the error is about bad input, else EXIT_FAILED.
ExitStatus print_failure(const Error *error);
// A line for each fault, as FILE:LINE: field: cause.
void print_faults(const char *file, const Faults *faults);
// On stdout; `format` is json or yaml.
void print_document(const json_t *document, const char *format);
