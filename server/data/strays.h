// Trials that run from this data folder's paths, but that its database cannot adopt: it was restored from before they
// began, or their folders have been moved away.
#pragma once

#include "server/config/config.h"
#include "store/store.h"

// Stops them, and waits a while for them to end. Returns how many did, and warns of each of the others.
size_t strays_stop(Store *store, const Config *config);
