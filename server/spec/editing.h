// What the parts of edit_describe share.
#pragma once

#include "server/spec/edit.h"

typedef struct {
    const EditSubject *subject;
    const ExperimentSpec *after;
    Edit edit;
    size_t left_out; // changes beyond those that are listed
} Editing;

// `effect` may be NULL, and is dropped while there are no trials.
PRINTF_LIKE(4) void editing_add(Editing *editing, const char *field, const char *effect, const char *format, ...);
void editing_describe_parameters(Editing *editing);
