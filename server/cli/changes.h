// What the service says of an experiment that was just created or edited. All of it goes to stderr.
#pragma once

#include "base/faults.h"
#include "base/json.h"

// The edit that led from one state of an experiment to the other, borrowed; NULL if its spec is the same.
const json_t *changes_between(const json_t *before, const json_t *after);
// Drops the warnings that repeat what changes_print says.
void changes_drop_warnings(const json_t *edit, Faults *faults);
void changes_print(const json_t *edit);
// How many trials each warm start has used, and why not the others; nothing for those that `before` had too.
void changes_print_warm_start(const json_t *before, const json_t *after);
