// Which finished trials are best: the feasible ones by their losses, then the others by how far they break the
// constraints, then bad outcomes. Ties go to the earlier trial.
#pragma once

#include "algorithms/history.h"

// -1 if `a` is better, 1 if `b` is, and 0 for a tie. Of the losses, only the first counts.
int merit_compare(const History *history, TrialNumber a, TrialNumber b);
// Sorts `trials`, best first; with several objectives, by front and then by crowding. Returns how many have losses.
size_t merit_sort(const History *history, TrialNumber *trials, size_t count);

// The best of a stream of finished trials, at a constant cost for each. Start from `Elite elite = {.size = N}`, and
// release it with array_free(&elite.pool).
typedef struct {
    size_t size, seen;
    ARRAY(TrialNumber) pool;
} Elite;

void elite_add(Elite *elite, const History *history, TrialNumber trial);
// Up to `size` trials that have losses, best first, for the caller to free.
TrialNumber *elite_best(const Elite *elite, const History *history, size_t *count);
