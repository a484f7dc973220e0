// From a Weights & Biases sweep configuration to an Experiment. Pure functions.
#pragma once

#include "base/faults.h"
#include "base/source.h"

// A new Experiment, or NULL if it adds an error. What has no equivalent is a warning. Faults name the sweep's fields.
// `name` serves if the sweep has none, and `source` may be NULL.
json_t *sweep_convert(const json_t *sweep, const char *name, const SourceMap *source, Faults *faults);
