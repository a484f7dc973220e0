// What an experiment's runs suggest doing next. Pure functions, whose models cost the same for any number of runs.
// They keep silent unless the evidence is clear.
#pragma once

#include "algorithms/analysis/evaluation.h"
#include "algorithms/space.h"
#include "base/memory.h"

// The best runs crowd one end of a parameter's range, and the loss still falls towards it.
typedef struct {
    size_t parameter;
    bool upper;
    double limit;          // the value at that end, as in a point
    size_t crowd, leaders; // how many of the best runs lie in the quarter at that end
    double gain;           // of the loss, over that quarter
} BoundAdvice;

typedef struct {
    size_t parameter;
    double most_effect; // on the loss of a good run
} IrrelevanceAdvice;

typedef enum { SIDE_AT_MOST, SIDE_AT_LEAST, SIDE_EQUAL } Side;

typedef struct {
    size_t parameter;
    Side side;
    double value; // as in a point
} Cut;

typedef struct {
    size_t cut_count; // 0 if failures share no region
    Cut cuts[2];      // all hold in the region
    size_t inside, failed_inside, outside, failed_outside;
} FailingRegion;

typedef struct {
    double deviation; // of one run's loss; 0 unless the lead is within the noise
    double lead;      // of the best point over the next
    bool measured;    // by runs of the same point, and not by runs of nearly the same
} NoiseAdvice;

typedef struct {
    enum { TREND_UNCLEAR, TREND_PLATEAU, TREND_IMPROVING } kind;
    size_t window;        // how many of the latest runs it speaks of
    double before, after; // the best loss
} Trend;

typedef struct {
    size_t runs; // with a loss
    ARRAY(BoundAdvice) bounds;
    ARRAY(IrrelevanceAdvice) irrelevant;
    FailingRegion failing;
    NoiseAdvice noise;
    Trend trend;
} Advice;

// `runs` have finished, in this order. Without `ranked`, as with several objectives, only failures are looked at.
Advice advice_make(const Space *space, const Evaluation *runs, size_t count, bool ranked);
void advice_free(Advice *advice);

FailingRegion advice_failing_region(const Space *space, const Evaluation *runs, size_t count);
