// Which of the points that have run is truly best when results are noisy, and which to run again to find out.
// One thread at a time may use it. The same runs in the same order give the same answers.
#pragma once

#include "algorithms/analysis/evaluation.h"
#include "algorithms/space.h"

typedef struct Confirmation Confirmation;

typedef struct {
    size_t run;                  // of that point's eligible repeats, the one nearest to the mean; else its first run
    double mean, standard_error; // of the point's true loss
    size_t runs;                 // with a loss
} Estimate;

// NULL if no point is eligible. It keeps nothing of its arguments. The cost of the model is bounded for any count.
Confirmation *confirmation_new(const Space *space, const Evaluation *runs, size_t count);
void confirmation_free(Confirmation *confirmation);

// The point with the least expected loss. False until some point has two losses, since the noise is unknown.
bool confirmation_best(const Confirmation *confirmation, Estimate *estimate);
// Gives the first run of the point to run next, and counts that as running. `left` is how many repeats are still to
// begin, this one included. False if no point is repeatable.
bool confirmation_next(Confirmation *confirmation, size_t left, size_t *run);
