// Inner loops that use the widest vector instructions of the processor that they run on.
#pragma once

#include <stdint.h>
#include <string.h>

// Compiles a function once for AVX2 with FMA and once for any x86-64; the loader picks one. The loader does that before
// ThreadSanitizer is ready, so that build has only the portable one.
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
// Partial redundancy elimination reshapes short loops so that GCC 12 no longer vectorises them.
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default"), optimize("no-tree-pre")))
#else
#define VECTORISED
#endif

// exp(x) for x ≤ 0, to a relative 1e-14, in a form that the compiler can vectorise. It never falls below exp(-200).
static inline __attribute__((always_inline)) double simd_exp(double x) {
    const double rounder = 0x1.8p52; // adding it leaves the nearest integer in the low bits
    x = x < -200 ? -200 : x;
    double shifted = x * 1.4426950408889634 + rounder, twos = shifted - rounder;
    double rest = x - twos * 0.6931471803691238 - twos * 1.9082149292705877e-10;
    // Taylor's series, in pairs of terms that the processor works on side by side.
    double r2 = rest * rest, r4 = r2 * r2;
    double low = 1 + rest + r2 * (1 / 2.0 + rest * (1 / 6.0));
    double middle = 1 / 24.0 + rest * (1 / 120.0) + r2 * (1 / 720.0 + rest * (1 / 5040.0));
    double high = 1 / 40320.0 + rest * (1 / 362880.0) + r2 * (1 / 3628800.0 + rest * (1 / 39916800.0));
    double sum = low + r4 * (middle + r4 * high);
    uint64_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    bits = (bits + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return sum * power;
}
