// Takes stored events to their receivers: one at a time and in order for each receiver, and with a growing pause after
// a failure. An event is removed only once it has arrived, so after a crash it is sent again.
#pragma once

#include "server/controller/core/experiment.h"

// Sends what is due, after the commit. Returns whether any event is pending.
bool deliveries_advance(Experiment *experiment);
// Ends the pauses, since their cause may have been mended.
void deliveries_reconsider(Experiment *experiment);
// After an edit: drops the events and counts of the receivers that `before`, the earlier manifest, had and this has
// not.
void deliveries_forget_removed(Experiment *experiment, const json_t *before);

void deliveries_unload(Experiment *experiment);
// Abandons the posts that are under way.
void deliveries_close(State *state);
