// GJSON 1.14 paths: keys with escapes and wildcards, indexes, #, nested queries with every comparison operator, pipes,
// @this and multipaths. Pure functions.
#pragma once

#include "base/json.h"

enum { GJSON_LONGEST_PATH = 4096, GJSON_DEEPEST_PATH = 32 };

// Refuses all other syntax, and says what and where.
bool gjson_check(const char *path, Error *error);
// A new reference to what the path yields; NULL if that is nothing, or if the path does not pass the check.
json_t *gjson_get(const json_t *document, const char *path);
