// The edits that advice offers. Each is a new {"label", "patch"} with a JSON Patch that first tests what it assumes, or
// NULL if there is no edit that can be recommended. Pure functions.
#pragma once

#include "server/views/objects.h"

json_t *remedy_widen(const Subject *subject, size_t parameter, bool upper);
json_t *remedy_raise_budget(const Subject *subject);
json_t *remedy_confirm(const Subject *subject);
