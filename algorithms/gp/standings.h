// Which finished trials are best, and which of them a model of bounded size should see.
#pragma once

#include "algorithms/history.h"
#include "algorithms/ranking.h"

typedef struct {
    // Best first: the feasible trials, then the others by their violation, then the bad outcomes.
    TrialNumber *trials;
    size_t count, feasible, usable; // usable ones have finite losses
    // With several objectives and a feasible trial: losses to get below, all at once, to extend the front. Else NULL.
    double *target;
} Standings;

// Ranks either the prior trials or the others. Several objectives are ranked towards a random part of the front.
Standings standings_make(const History *history, bool priors, Rng *rng);
void standings_free(Standings *standings);

// These fill `chosen` with at most `most` trials, in the order of the standings, and return how many.
// The best, the latest, and a lasting random sample of the rest.
size_t standings_sample(const Standings *standings, size_t most, TrialNumber *chosen);
// The nearest to `centre`.
size_t standings_near(const Standings *standings, const History *history, const double *centre, const double *lengths,
                      size_t most, TrialNumber *chosen);

// The squared distance between two positions, in length scales.
double scaled_distance(const Cube *cube, const double *lengths, const double *a, const double *b);
