// A parsed GJSON path. Private to this folder.
#pragma once

#include "base/error.h"
#include "base/memory.h"

typedef enum {
    STEP_KEY,    // also an index
    STEP_COUNT,  // #, which before a dot means each element
    STEP_FIRST,  // #(...)
    STEP_ALL,    // #(...)#
    STEP_THIS,   // @this
    STEP_ARRAY,  // [...]
    STEP_OBJECT, // {...}
} StepType;

typedef enum {
    IS_PRESENT,
    IS_EQUAL,
    IS_UNEQUAL,
    IS_AT_MOST,
    IS_AT_LEAST,
    IS_LESS,
    IS_MORE,
    IS_LIKE,
    IS_UNLIKE
} Operator;

typedef struct Step Step;

typedef struct {
    ARRAY(Step) steps;
    char *name; // as a member of {...}
} GjsonPath;

struct Step {
    StepType type;
    bool piped; // | stands before it, not a dot
    char *text; // the key, or what a query compares with
    bool wild;  // the key holds * or ?
    Operator comparison;
    bool has_separator;       // a key or a query holds a dot or a pipe
    bool has_pipe;            // the first of those in a query acts as a pipe
    bool starts_nested;       // a quote or a bracket follows the {
    ARRAY(GjsonPath) members; // of a multipath; a query has one, which may have no steps
};

// The caller frees `path` whether or not this succeeds.
bool gjson_parse(GjsonPath *path, const char *text, Error *error);
void gjson_path_free(GjsonPath *path);
