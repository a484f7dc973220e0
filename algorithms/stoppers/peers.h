// How the other trials stood at a trial's latest step, by the rule that ranks the results.
#pragma once

#include "algorithms/history.h"

typedef struct {
    double own; // the trial's loss; INFINITY if that is not finite
    // The peers' losses, least first. A peer that could not rank ahead of the trial, whatever its loss, has INFINITY:
    // it has no finite loss, is not known to meet the constraints, or is behind on a further objective.
    // One that met the constraints at that step, where the trial breaks one, has -INFINITY.
    double *losses;
    size_t count;
    size_t unranked; // of those, how many had no finite loss
} Peers;

// Takes the trials that have reported by that step and have reached `least_step`; with `completed`, also those that
// completed in fewer. In a large experiment they come from the `span` that were created around the trial.
Peers peers_gather(const History *history, TrialNumber trial, int64_t least_step, bool completed, size_t span);
void peers_free(Peers *peers);
// Stops the trial if it is worse than `threshold`. `rule` is static.
Verdict peers_verdict(const Peers *peers, double threshold, const char *rule);

#define AUTO_PEERS __attribute__((cleanup(peers_free)))

enum { PEER_SPAN = 500 };
