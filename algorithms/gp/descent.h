// The trials after an edit's scouts. The earlier ones have mapped the space, so these go straight down to the best
// place that the edit has opened: with a smooth model, ever less exploration and ever shorter steps. For one objective.
#pragma once

#include "algorithms/gp/acquisition.h"
#include "algorithms/gp/standings.h"

// Whether the search has had only a few trials since an edit.
bool descent_edit_is_recent(const History *history);
// False if the edit is not recent, or no untried place was found. At least one trial has losses.
bool descent_choose(const History *history, const Standings *standings, Encoder encoder, Rng *rng, double *unit);
