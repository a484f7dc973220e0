// A small, seeded stream of random numbers that is the same in every release. Copying an Rng copies its position.
#pragma once

#include <math.h>

#include "base/hash.h"

typedef struct {
    uint64_t state;
} Rng;

// Streams with different arguments are unrelated.
static inline Rng rng_stream(uint64_t seed, uint64_t stream) {
    return (Rng){hash_mix(hash_mix(seed) ^ stream)};
}

static inline uint64_t rng_bits(Rng *rng) {
    rng->state += 0x9e3779b97f4a7c15;
    return hash_mix(rng->state);
}

// Strictly between 0 and 1.
static inline double rng_uniform(Rng *rng) {
    return ((double)(rng_bits(rng) >> 12) + 0.5) * 0x1p-52;
}

// From 0 to count - 1.
static inline size_t rng_below(Rng *rng, size_t count) {
    return (size_t)(((unsigned __int128)rng_bits(rng) * count) >> 64);
}

// An index drawn in proportion to `weights`, or the last one with whatever they lack of `total`.
static inline size_t rng_pick(Rng *rng, const double *weights, size_t count, double total) {
    size_t index = 0;
    for (double left = rng_uniform(rng) * total; index + 1 < count && (left -= weights[index]) > 0;)
        index++;
    return index;
}

static inline double rng_normal(Rng *rng) {
    double radius = sqrt(-2 * log(rng_uniform(rng)));
    return radius * cos(2 * M_PI * rng_uniform(rng));
}
