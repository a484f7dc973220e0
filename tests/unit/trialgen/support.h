// What the tests of this folder share. JSON is written with ' for ".
#pragma once

#include "base/text.h"
#include "tests/unit/unit.h"
#include "trialgen/render.h"

void plan_free_indirect(Plan **plan);
#define AUTO_PLAN __attribute__((cleanup(plan_free_indirect)))

// The kind's example, running `command`.
json_t *example_job(const JobKind *kind, const char *command);
// The example of the kind with that name, with `changes` merged into it.
json_t *example_with(const char *name, const char *changes);

// Fails unless the job lowers.
Plan *lowered(const json_t *job, const json_t *config);
// With replica N at hostN and port 700N, step N in /stepN, and TRIMPOT_TRIAL_DIR=/trial.
Plan *bound(const Plan *plan);
// Of a replica's first container; NULL if it is not set.
const char *variable_of(const Plan *plan, size_t replica, const char *name);

// `words` are joined with |.
void assert_argv(const PlanProcess *process, const char *words);
void assert_json(const json_t *value, const char *expected);
void assert_fault(const Faults *faults, bool warning, const char *field, const char *part);
// For the example of the kind with that name, with `changes` merged into it.
void assert_refused(const char *name, const char *changes, const char *field, const char *part);
