// What a warm start knows: a model of the related problem's trials. All zeros is no guide.
//
// Those losses may be shifted or on another scale, so they never join this problem's. The guide gives the first points
// and the length scales to expect; its prediction is an input of the models, which learn how far to trust it.
#pragma once

#include "algorithms/gp/model.h"

enum { GUIDE_TRIALS = 128 };

typedef struct {
    size_t learnt; // how many prior trials had finished
    TrialNumber trials[GUIDE_TRIALS];
    Model model;
    Gp *gp; // the model's, of the first objective; NULL if there is nothing to go by
    double *shape;
} Guide;

// Fits the guide again if `finished_priors` has changed. It must then stay where it is.
void guide_refresh(Guide *guide, const History *history, size_t finished_priors);
void guide_free(Guide *guide);
// Copies the position of the best prior trial that is well apart from all of this problem's. False if there is none.
bool guide_opening(const Guide *guide, double *unit);
