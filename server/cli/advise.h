// An experiment's advice, for `advise` and the end of `run`.
#pragma once

#include "server/cli/objects.h"

// Prints it on stderr, and nothing if there is none or it cannot be had.
void advise_in_passing(Client *client, const json_t *experiment);
