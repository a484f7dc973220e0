// A built-in service ends with its command, so the command stays until the experiment's events are out.
#pragma once

#include "server/cli/objects.h"

// Returns once none is pending, after some seconds, or when `signals` is readable, and warns of those that are left.
void notifications_await(Client *client, const json_t *experiment, int signals);
