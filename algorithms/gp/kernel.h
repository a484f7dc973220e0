// The covariance of the Gaussian process, and its vectorised loops.
//
// It is the sum of a Matérn-5/2 term over all inputs, and of one term per input. The second kind learns what an input
// does by itself from far fewer trials. The distance along an input is capped at 1, so a category is an input whose
// values are at least 1 apart. The slant lets the model follow a diagonal ridge, as where a larger batch wants a
// larger learning rate.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { KERNEL_LANES = 8 };

typedef struct {
    size_t dimensions;
    double *weights;  // per input: 1 / length scale²
    double *slant;    // the Matérn term's distance also grows along this vector
    double joint;     // variance of the Matérn term
    double separate;  // variance of each input's own term
    double sharpness; // the own terms' weights, as a multiple of the Matérn term's
    bool smooth;    // a rational quadratic replaces the Matérn term: it infers more from each value, if all is smooth
    double *blocks; // the stored inputs, KERNEL_LANES at a time, dimension by dimension
} Kernel;

// Derivatives by the logarithms of the kernel's fields.
typedef struct {
    double *weights; // KERNEL_LANES partial sums per input
    double *slant;   // the same, but by the slant itself
    double joint, separate, sharpness;
} KernelGradient;

// Rows of covariances need this much room for `count` entries.
static inline size_t kernel_padded(size_t count) {
    return (count + KERNEL_LANES - 1) / KERNEL_LANES * KERNEL_LANES;
}

Kernel kernel_make(size_t dimensions, size_t capacity);
void kernel_free(Kernel *kernel);
void kernel_store(Kernel *kernel, size_t index, const double *input);

// The covariance of an input with itself.
double kernel_variance(const Kernel *kernel);
// The covariances of `input` with the first `count` stored inputs.
void kernel_row(const Kernel *kernel, const double *input, size_t count, double *row);
// Adds the derivatives of those covariances, each times its factor. `factors` is padded with zeros.
void kernel_add_gradient(const Kernel *kernel, const double *input, size_t count, const double *factors,
                         KernelGradient *gradient);
