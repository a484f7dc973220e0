// Looks for the bottom of the objective's overall trend, when ripples or noise hide it from a descent.
//
// A survey scatters probes around a centre, widely at first and then ever closer. The centre is the lowest place of a
// bowl fitted to the probes alone: other trials sit at the bottoms of ripples, and would pull it there. Each survey is
// twice as long as the one before.
#pragma once

#include "algorithms/gp/standings.h"

// Places the next probe. `probes` are the earlier ones, in ascending order.
void survey_choose(const History *history, const Standings *standings, const TrialNumber *probes, size_t probe_count,
                   Rng *rng, double *unit);
