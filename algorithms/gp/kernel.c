#include "algorithms/gp/kernel.h"

#include <math.h>

#include "algorithms/simd.h"
#include "base/memory.h"

#define EACH_LANE _Pragma("omp simd") for (int lane = 0; lane < KERNEL_LANES; lane++)

Kernel kernel_make(size_t dimensions, size_t capacity) {
    return (Kernel){.dimensions = dimensions,
                    .weights = NEW_ARRAY(double, dimensions),
                    .slant = NEW_ARRAY(double, dimensions),
                    .blocks = NEW_ARRAY(double, kernel_padded(capacity) * dimensions)};
}

void kernel_free(Kernel *kernel) {
    free(kernel->weights);
    free(kernel->slant);
    free(kernel->blocks);
}

void kernel_store(Kernel *kernel, size_t index, const double *input) {
    size_t lane = index % KERNEL_LANES;
    for (size_t j = 0; j < kernel->dimensions; j++)
        kernel->blocks[(index - lane) * kernel->dimensions + j * KERNEL_LANES + lane] = input[j];
}

double kernel_variance(const Kernel *kernel) {
    return kernel->joint + kernel->separate * (double)kernel->dimensions;
}

static inline __attribute__((always_inline)) double capped_square(double gap) {
    return gap * gap < 1 ? gap * gap : 1;
}

// The root of the rational quadratic at that squared distance.
static inline __attribute__((always_inline)) double smooth_root(double square) {
    return 1 / (1 + square / 2);
}

VECTORISED void kernel_row(const Kernel *kernel, const double *input, size_t count, double *row) {
    const Kernel k = *kernel;
    for (size_t first = 0; first < count; first += KERNEL_LANES) {
        const double *block = k.blocks + first * k.dimensions;
        double squares[KERNEL_LANES] = {0}, own[KERNEL_LANES] = {0}, along[KERNEL_LANES] = {0};
        for (size_t j = 0; j < k.dimensions; j++) {
            double at = input[j], weight = k.weights[j], slant = k.slant[j];
            EACH_LANE {
                double square = weight * capped_square(at - block[j * KERNEL_LANES + lane]);
                squares[lane] += square;
                along[lane] += slant * (at - block[j * KERNEL_LANES + lane]);
                own[lane] += 1 / (1 + k.sharpness * square);
            }
        }
        if (k.smooth) {
            EACH_LANE {
                double root = smooth_root(squares[lane] + along[lane] * along[lane]);
                row[first + lane] = k.joint * root * root + k.separate * own[lane];
            }
            continue;
        }
        EACH_LANE {
            squares[lane] += along[lane] * along[lane];
            double distance = sqrt(5 * squares[lane]);
            double matern = (1 + distance + 5.0 / 3 * squares[lane]) * simd_exp(-distance);
            row[first + lane] = k.joint * matern + k.separate * own[lane];
        }
    }
}

VECTORISED void kernel_add_gradient(const Kernel *kernel, const double *input, size_t count, const double *factors,
                                    KernelGradient *gradient) {
    const Kernel k = *kernel;
    double joint[KERNEL_LANES] = {0}, separate[KERNEL_LANES] = {0}, sharpness[KERNEL_LANES] = {0};
    for (size_t first = 0; first < count; first += KERNEL_LANES) {
        const double *block = k.blocks + first * k.dimensions, *factor = factors + first;
        double squares[KERNEL_LANES] = {0}, along[KERNEL_LANES] = {0}, slopes[KERNEL_LANES];
        for (size_t j = 0; j < k.dimensions; j++) {
            double at = input[j], weight = k.weights[j], slant = k.slant[j];
            EACH_LANE {
                along[lane] += slant * (at - block[j * KERNEL_LANES + lane]);
                squares[lane] += weight * capped_square(at - block[j * KERNEL_LANES + lane]);
            }
        }
        if (k.smooth) { // NOLINT(bugprone-branch-clone): the check does not look inside an OpenMP loop
            EACH_LANE {
                double root = smooth_root(squares[lane] + along[lane] * along[lane]);
                double term = factor[lane] * k.joint * root * root;
                joint[lane] += term;
                slopes[lane] = -term * root;
            }
        } else {
            EACH_LANE {
                squares[lane] += along[lane] * along[lane];
                double distance = sqrt(5 * squares[lane]), decay = factor[lane] * k.joint * simd_exp(-distance);
                joint[lane] += (1 + distance + 5.0 / 3 * squares[lane]) * decay;
                slopes[lane] = -5.0 / 6 * (1 + distance) * decay;
            }
        }
        for (size_t j = 0; j < k.dimensions; j++) {
            double at = input[j], weight = k.weights[j], *sums = gradient->weights + j * KERNEL_LANES;
            double *slant_sums = gradient->slant + j * KERNEL_LANES;
            EACH_LANE {
                double square = weight * capped_square(at - block[j * KERNEL_LANES + lane]);
                double own = 1 / (1 + k.sharpness * square), term = factor[lane] * k.separate * own;
                separate[lane] += term;
                sharpness[lane] -= term * (1 - own);
                slant_sums[lane] += 2 * slopes[lane] * along[lane] * (at - block[j * KERNEL_LANES + lane]);
                sums[lane] += slopes[lane] * square - term * (1 - own);
            }
        }
    }
    for (int lane = 0; lane < KERNEL_LANES; lane++) {
        gradient->joint += joint[lane];
        gradient->separate += separate[lane];
        gradient->sharpness += sharpness[lane];
    }
}
