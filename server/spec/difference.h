// The places where two documents differ, and their values in words. Pure functions.
#pragma once

#include "base/json.h"

// A missing value is NULL.
typedef void DifferenceVisitor(void *context, const char *field, const json_t *before, const json_t *after);

// Visits each differing scalar, list of scalars, or part that only one side has. `field` names the two values.
void difference_walk(const json_t *before, const json_t *after, const char *field, DifferenceVisitor *visit,
                     void *context);
bool difference_exists(const json_t *before, const json_t *after, const char *field);
// The value as short JSON, or "nothing". The caller frees it.
char *difference_show(const json_t *value);
