// A scrambled Sobol sequence in any number of dimensions; GSL's stops at 40. Immutable once made.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Sobol Sobol;

// Released with free().
Sobol *sobol_new(size_t dimensions, uint64_t seed);
// Each coordinate is strictly between 0 and 1.
void sobol_point(const Sobol *sobol, uint32_t index, double *unit);
