// YAML in and out, as jansson values. Pure functions.
#pragma once

#include "base/json.h"

// Where the nodes of parsed documents stood in their text.
typedef struct SourceMap SourceMap;

// Parses YAML or JSON into an array with one value per document that is not empty. Anchors and merges are expanded
// within `limits`. If `source` is not NULL, it receives a map for the caller to free.
json_t *doc_parse_all(const char *text, size_t length, DocLimits limits, SourceMap **source, Error *error);
void doc_write_yaml(Buffer *out, const json_t *value);

// The line of a field such as spec.parameters[0].name in `document`, or of its nearest parent; 0 if `source` is NULL.
int source_line(const SourceMap *source, const json_t *document, const char *field);
// A bare number as its author spelled it, such as 0.10 or 1e-3, borrowed; NULL if unknown or if `source` is NULL.
const char *source_spelling(const SourceMap *source, const json_t *number);
void source_free(SourceMap *source);
