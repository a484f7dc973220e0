// A trial's successCondition and failureCondition: GJSON paths over the whole job. Pure functions.
#pragma once

#include "base/json.h"

// True if the path yields an object or an array that is not empty. Then *reason and *message are those of the object
// or the first element, for the caller to free; otherwise, or if it has none, NULL. Either pointer may be NULL.
bool condition_holds(const char *path, const json_t *job, char **reason, char **message);

// The path that holds when the job has a status condition of this type that is True.
char *condition_for_type(const char *type);
