// A Gaussian process fitted to runs, for questions about the objective. One thread at a time may use it.
#pragma once

#include "algorithms/analysis/evaluation.h"
#include "algorithms/cube.h"
#include "algorithms/gp/gp.h"

enum { SURFACE_ROWS = 120 }; // a fit costs the cube of this

typedef enum {
    SURFACE_WARPED = 1 << 0, // otherwise the process stays linear in the values
    SURFACE_SMOOTH = 1 << 1, // as in Kernel
} SurfaceTrait;

typedef struct {
    Gp *gp;
    double *inputs, *values, *shape;
    double cost; // minus the log probability of the shape
} Surface;

typedef struct {
    double mean, deviation;
} Normal;

// Writes a run's input of the process: one number per axis.
void surface_place(const Cube *cube, const Evaluation *run, double *input);
// Of `count` losses, the positions of up to SURFACE_ROWS to fit, ascending: the least ones, those marked in `wanted`
// (which may be NULL), and an even sample of the rest. Returns how many.
size_t surface_choose_rows(const double *losses, const bool *wanted, size_t count, size_t *rows);

// Takes `inputs` and `values`; `traits` are SurfaceTrait flags. False after a numerical failure; the surface has to be
// freed either way.
bool surface_fit(Surface *surface, size_t axes, double *inputs, double *values, size_t count, unsigned traits);
void surface_free(Surface *surface);

// The log odds for the fitted noise, against the best model that has next to none.
double surface_odds_against_quiet(Surface *surface);
// By how much the warped value at `from` exceeds that at `to`.
Normal surface_difference(Surface *surface, const double *from, const double *to);
// What a small warped difference amounts to near the warped value `at`.
double surface_unwarp_difference(const Surface *surface, double at, double difference);
