// The parts of a conversion. Private to this folder.
#pragma once

#include "base/schema.h"

// How a program is given a value that is no plain word: as Python prints it, or as JSON.
typedef enum { NOTATION_PYTHON, NOTATION_JSON } Notation;

typedef struct {
    const SourceMap *source;
    Faults *faults;
    Notation notation;
    json_t *parameters; // the manifest's, so far
    json_t *switches;   // names of the top-level parameters that can be true or false
    bool has_literals;  // some list is spelled in the notation
} Conversion;

// A new mapping of the known members. Faults are placed under `field`.
json_t *conversion_read(Conversion *conversion, const Field *members, const json_t *written, const char *field);

// ranges.c. {parameterType, feasibleSpace} for a distribution over numbers, or NULL. `read` is `written` as read.
json_t *range_convert(Conversion *conversion, const json_t *written, const json_t *read, const char *field);

// parameters.c. Adds the sweep's parameters. Returns, by top-level name, the template of its value in the notation.
json_t *parameters_convert(Conversion *conversion, const json_t *parameters);
// Appends the mapping that such templates make.
void notation_write_templates(Buffer *out, const json_t *templates, Notation notation);

// command.c. `command` may be NULL, for the default one.
Notation command_notation(const json_t *command);
json_t *command_convert(Conversion *conversion, const json_t *command, const char *program, const json_t *templates);
