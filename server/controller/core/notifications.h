// Events for spec.notify. One is stored in the turn of its cause, so it is committed with it or not at all; see
// experiments/deliveries.h for the rest of its way.
#pragma once

#include "server/controller/core/experiment.h"
#include "server/notify/hook.h"

// `trial` and `detail` may be NULL. The best trial must have been saved.
void notifications_raise(Experiment *experiment, NotifyEvent event, const char *trial, const char *detail);

// The hook's entry in ProgressRow.notifications, borrowed; NULL if it has had no event.
json_t *notifications_tally(const Experiment *experiment, const json_t *hook);
// Adds to one of its counts.
void notifications_count(Experiment *experiment, const json_t *hook, const char *count, int64_t more);
