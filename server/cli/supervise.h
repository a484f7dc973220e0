// Seeing one experiment through, for `run`: its progress, Ctrl-C, and a service that goes away.
#pragma once

#include "server/cli/objects.h"

// Returns the experiment once it has finished or been stopped by a signal, and no trial is running. `signals` is from
// signals_catch. Sets *interrupted if there was one.
json_t *supervise(Client *client, json_t *experiment, int signals, bool *interrupted, Error *error);
// Says on stderr where the dashboard is.
void supervise_announce(const Client *client);
