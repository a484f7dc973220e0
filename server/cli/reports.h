// A collector's batch as the `points` of a metrics request.
#pragma once

#include "server/collectors/collection.h"

// `names` are those of the CollectionRequest. The caller releases the array.
json_t *reports_of_batch(const MetricBatch *batch, const char *const *names);
