// Tells when the search has reached the bottom of a valley, and finds another to descend. For one objective.
#pragma once

#include "algorithms/gp/standings.h"
#include "algorithms/horizon.h"

typedef struct {
    const History *history;
    const Standings *standings;
    const double *lengths;  // per axis; a long one counts for little
    const Horizon *horizon; // or NULL
} Landscape;

// Grows with the trials since the search first came to where the best one is. From 1, that place has settled.
double valleys_staleness(const Landscape *landscape);
// The rank of the best trial that lies far from all better ones and has not settled, or 0 if there is none.
size_t valleys_find_rival(const Landscape *landscape);
