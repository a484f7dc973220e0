// Inner loops that use the widest vector instructions of the processor that they run on.
#pragma once

#include <stdint.h>
#include <string.h>

// Compiles a function once for AVX2 with FMA and once for any x86-64; the loader picks one. The loader does that before
// ThreadSanitizer is ready, so that build has only the portable one.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

// exp(x) for x ≤ 0, to a relative 1e-14, in a form that the compiler can vectorise. It never falls below exp(-200).
static inline __attribute__((always_inline)) double simd_exp(double x) {
    const double rounder = 0x1.8p52; // adding it leaves the nearest integer in the low bits
    // With a plain -200, GCC 12 makes a branch of this, and does not vectorise the loop.
    x = x < -200 ? __builtin_copysign(200, x) : x;
    double shifted = x * 1.4426950408889634 + rounder, twos = shifted - rounder;
    double rest = x - twos * 0.6931471803691238 - twos * 1.9082149292705877e-10;
    double sum = 1 / 39916800.0;
    const double taylor[] = {1 / 3628800.0, 1 / 362880.0, 1 / 40320.0, 1 / 5040.0, 1 / 720.0, 1 / 120.0,
                             1 / 24.0,      1 / 6.0,      1 / 2.0,     1,          1};
#pragma GCC unroll 11
    for (int i = 0; i < 11; i++)
        sum = sum * rest + taylor[i];
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return sum * power;
}
