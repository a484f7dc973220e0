// A step within one valley. A model of the nearest trials alone sees detail that the global one takes for noise, and
// its neighbourhood shrinks as trials gather, so the search converges however many trials there are.
#pragma once

#include "algorithms/gp/valleys.h"

// Chooses a position near the trial of that rank, ignoring the better ones. False if it finds none.
bool local_choose(const Landscape *landscape, size_t rank, Rng *rng, double *unit);
