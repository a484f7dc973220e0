// The error that most of an experiment's failed trials have in common.
#pragma once

#include "server/views/objects.h"

// A sentence for the caller to free, or NULL if there is no such error. Only the present revision's trials count.
char *shared_error_describe(Store *store, const Subject *subject);
