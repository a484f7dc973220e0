// The Secrets and ConfigMaps that a plan needs, for running it where they are not kept.
#pragma once

#include "trialgen/plan.h"

// {"secrets": {NAME: {KEY: text}}, "configMaps": the same}, with only the keys that the plan refers to. The plan is not
// resolved yet, and `lookup` is as for plan_resolve_references.
json_t *plan_gather_references(Plan *plan, json_t *(*lookup)(void *context, bool secret, const char *name),
                               void *context);
