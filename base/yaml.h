// YAML in and out, as jansson values. Pure functions.
//
// Bare true, false, null and numbers are typed as kubectl types them. Bare yes, no, on, off, y and n stay text, since
// they are far more often a name or a choice than a boolean. Who knows that a field is one asks
// yaml_old_boolean.
#pragma once

#include "base/json.h"
#include "base/source.h"

// Parses YAML or JSON into an array with one value per document that is not empty. Anchors and merges are expanded
// within `limits`. If `source` is not NULL, it receives a map for the caller to free, or NULL on failure.
json_t *doc_parse_all(const char *text, size_t length, DocLimits limits, SourceMap **source, Error *error);
// 1 for yes, on and y, and 0 for no, off and n, as YAML 1.1 spells them; -1 for any other text, or NULL.
int yaml_old_boolean(const char *text);
// One document, without `---`, that YAML 1.1 and 1.2 readers read alike.
void doc_write_yaml(Buffer *out, const json_t *value);
