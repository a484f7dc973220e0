// JSON in and out, on jansson. Functions on parsed documents are named doc_*, since json_* is jansson's.
// A returned json_t is the caller's unless it is said to be borrowed. Threads may share a value that none changes.
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/buffer.h"

typedef struct {
    size_t bytes, depth, nodes;
} DocLimits;

#define DOC_DEFAULT_LIMITS ((DocLimits){.bytes = 4 << 20, .depth = 64, .nodes = 500000})

// Parses a user's JSON: skips a BOM and refuses duplicate keys. Errors carry the line.
json_t *doc_parse_json(const char *text, size_t length, DocLimits limits, Error *error);

// Numbers are written in their shortest exact form, a whole real with .0. An `indent` of 0 is compact.
void doc_write_json(Buffer *out, const json_t *value, int indent);
char *doc_to_json(const json_t *value);

// These take their last argument, which may be NULL, and return what lasts as long as the array `owner`.
json_t *doc_keep(json_t *owner, json_t *value);
const char *doc_keep_text(json_t *owner, char *text);

// A string from any bytes: invalid UTF-8 and NUL become U+FFFD. doc_string(NULL) is NULL.
json_t *doc_string(const char *text);
json_t *doc_string_of(const char *bytes, size_t length);
// A number, which is an integer if it is whole, or the string NaN, Inf or -Inf.
json_t *doc_number(double value);

// The member at a dotted path such as "spec.objective.type", borrowed. NULL if absent, or if `value` is NULL.
json_t *doc_get(const json_t *value, const char *path);
// The same, or NULL if it is not a string.
const char *doc_text(const json_t *value, const char *path);
int64_t doc_integer(const json_t *value, const char *path, int64_t otherwise);
// The object at a dotted path, borrowed; it and those above it are made if they are missing.
json_t *doc_ensure_object(json_t *value, const char *path);
// A string, number or boolean as text, for the caller to free; NULL for anything else.
char *doc_scalar_text(const json_t *value);
// "text", "a number", "a list" and so on, for messages.
const char *doc_type_name(const json_t *value);
