// Tells the parts of a rendered job that came from the trial's point from those that every trial has. Pure.
#pragma once

#include "server/runners/runner.h"

// Whether `text`, which may be NULL, holds a parameter's value and does not stand in the template as it is. A template
// in a ConfigMap is not at hand, so there a value that is in the text by chance counts too.
bool point_text_varies(const Run *run, const char *text);
// Whether the CPUs, memory, GPUs or replicas that the job asks for may differ from point to point.
bool point_text_in_resources(const Run *run);
