// Warnings about templates that are valid, but probably do not do what their author meant. Private to this folder.
#pragma once

#include "trialgen/template.h"

// `template` has its defaults, and `job` still has its placeholders. Fields are relative to the job.
void pitfalls_check(const json_t *template, const json_t *job, const RenderCheck *check, Faults *faults);
