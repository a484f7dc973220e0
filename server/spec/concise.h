// From a stored Experiment back to what its author wrote.
#pragma once

#include "server/spec/admit.h"

// A new manifest without the fields that admission would fill in again, so that it means the same now and still means
// what its author meant after an edit. A stored default does not: it stays `min` when the objective is turned round.
json_t *experiment_without_defaults(const json_t *stored, const Admission *admission);
