// The Gaussian process and its arithmetic.
#include <math.h>

#include "algorithms/gp/gp.h"
#include "algorithms/gp/minimise.h"
#include "algorithms/rng.h"
#include "algorithms/simd.h"
#include "base/memory.h"
#include "tests/unit/unit.h"

enum { DIMENSIONS = 3, COUNT = 45, SHAPE = GP_LENGTHS + 2 * DIMENSIONS };

static void assert_near(double found, double wanted, double tolerance) {
    if (!(fabs(found - wanted) <= tolerance))
        fail_msg("%.17g is not within %g of %.17g", found, tolerance, wanted);
}

static void the_fast_exponential_is_accurate(void **state) {
    for (int i = 0; i < 20000; i++)
        assert_near(simd_exp(-i * 0.00997) / exp(-i * 0.00997), 1, 2e-14);
    assert_true(simd_exp(-1e300) > 0 && simd_exp(-1e300) < 1e-80);
}

static double valley(void *argument, const double *at) {
    return 100 * pow(at[1] - at[0] * at[0], 2) + pow(1 - at[0], 2);
}

static void valley_gradient(void *argument, const double *at, double *gradient) {
    gradient[1] = 200 * (at[1] - at[0] * at[0]);
    gradient[0] = -2 * at[0] * gradient[1] - 2 * (1 - at[0]);
}

static void minimising_follows_a_curved_valley_to_its_bound(void **state) {
    double at[] = {-1.2, 1}, lower[] = {-2, -2}, upper[] = {0.5, 2};
    minimise(&(Minimisation){2, lower, upper, NULL, valley, valley_gradient, 100, 1e-12}, at);
    assert_near(at[0], 0.5, 0);
    assert_near(at[1], 0.25, 1e-4);
}

static void draw_inputs(Rng *rng, double *inputs) {
    for (size_t i = 0; i < COUNT * DIMENSIONS; i++)
        inputs[i] = rng_uniform(rng);
}

static double weighted_covariances(const Kernel *kernel, const double *input, const double *factors) {
    double row[COUNT + KERNEL_LANES], sum = 0;
    kernel_row(kernel, input, COUNT, row);
    for (size_t i = 0; i < COUNT; i++)
        sum += factors[i] * row[i];
    return sum;
}

static void check_kernel_gradient(bool smooth) {
    Rng rng = rng_stream(1, 0);
    double inputs[COUNT * DIMENSIONS], factors[COUNT + KERNEL_LANES] = {0}, input[] = {0.3, 0.9, 1.5};
    draw_inputs(&rng, inputs);
    Kernel kernel = kernel_make(DIMENSIONS, COUNT);
    kernel.smooth = smooth;
    for (size_t i = 0; i < COUNT; i++) {
        kernel_store(&kernel, i, inputs + i * DIMENSIONS);
        factors[i] = rng_normal(&rng);
    }
    double by_weight[DIMENSIONS * KERNEL_LANES] = {0}, by_slant[DIMENSIONS * KERNEL_LANES] = {0};
    KernelGradient gradient = {by_weight, by_slant};
    double *fields[] = {&kernel.joint,      &kernel.separate, &kernel.sharpness, kernel.weights,  kernel.weights + 1,
                        kernel.weights + 2, kernel.slant,     kernel.slant + 1,  kernel.slant + 2};
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        *fields[i] = 0.5 + 2 * rng_uniform(&rng);
    kernel_add_gradient(&kernel, input, COUNT, factors, &gradient);
    double slopes[9] = {gradient.joint, gradient.separate, gradient.sharpness};
    for (size_t i = 0; i < DIMENSIONS * KERNEL_LANES; i++) {
        slopes[3 + i / KERNEL_LANES] += by_weight[i];
        slopes[6 + i / KERNEL_LANES] += by_slant[i] * kernel.slant[i / KERNEL_LANES];
    }
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        double before = weighted_covariances(&kernel, input, factors);
        *fields[i] *= 1 + 1e-8;
        assert_near(slopes[i], (weighted_covariances(&kernel, input, factors) - before) / 1e-8, 1e-4);
    }
    kernel_free(&kernel);
}

static void the_kernel_gradient_matches_finite_differences(void **state) {
    check_kernel_gradient(false);
    check_kernel_gradient(true);
}

// The last stored row's covariances and variance, weighted. The fourth of `shape` is the noise's logarithm.
static double weighted_stages(Stages *stages, const double *shape, const double *signal, const double *factors) {
    double row[COUNT], noise = exp(shape[STAGE_SHAPE_SIZE]);
    memcpy(row, signal, sizeof row);
    stages_set_shape(stages, shape, COUNT);
    Stage last = {stages->lags[COUNT - 1], stages->trials[COUNT - 1]};
    stages_apply(stages, last, noise, COUNT - 1, row);
    double sum = factors[COUNT - 1] * stages_variance(stages, last, signal[COUNT - 1], noise);
    for (size_t i = 0; i < COUNT - 1; i++)
        sum += factors[i] * row[i];
    return sum;
}

static void the_gradient_of_stages_matches_finite_differences(void **state) {
    Rng rng = rng_stream(3, 0);
    Stages stages = stages_make(COUNT);
    double shape[] = {0.5, 0.2, 0.1, -1}, slopes[COUNT_OF(shape)] = {0}, signal[COUNT], factors[COUNT], scaled[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        stages_store(&stages, i, (Stage){4 * rng_uniform(&rng), (double)(i % 5)});
        signal[i] = rng_uniform(&rng);
        scaled[i] = factors[i] = rng_normal(&rng);
    }
    stages_set_shape(&stages, shape, COUNT);
    stages_add_gradient(&stages, COUNT - 1, signal, signal[COUNT - 1], exp(-1), scaled, slopes, &slopes[3]);
    slopes[3] += scaled[COUNT - 1] * exp(-1);
    for (size_t i = 0; i < COUNT_OF(shape); i++) {
        double before = weighted_stages(&stages, shape, signal, factors);
        shape[i] += 1e-8;
        assert_near(slopes[i], (weighted_stages(&stages, shape, signal, factors) - before) / 1e-8, 1e-4);
    }
    stages_free(&stages);
}

typedef struct {
    double inputs[COUNT * DIMENSIONS], values[COUNT], shape[SHAPE];
    Gp *gp;
} Fitted;

// The last input does not matter.
static double wave(const double *input) {
    return sin(4 * input[0]) + input[1] * input[1];
}

static void fit(Fitted *fitted, double noise, bool skewed) {
    Rng rng = rng_stream(2, 0);
    draw_inputs(&rng, fitted->inputs);
    for (size_t i = 0; i < COUNT; i++) {
        double value = wave(fitted->inputs + i * DIMENSIONS) + noise * rng_normal(&rng);
        fitted->values[i] = skewed ? exp(4 * value) : value;
    }
    double expected[SHAPE] = {0};
    gp_expect_shape(expected);
    memcpy(fitted->shape, expected, sizeof expected);
    fitted->gp = gp_new((GpData){COUNT, DIMENSIONS, fitted->inputs, fitted->values}, 1);
    assert_true(isfinite(gp_fit(fitted->gp, expected, fitted->shape, 60)));
}

static void a_fit_predicts_and_finds_the_idle_input(void **state) {
    Fitted fitted;
    fit(&fitted, 0, false);
    assert_true(fitted.shape[GP_LENGTHS + 2] > fitted.shape[GP_LENGTHS] + 2);
    double input[] = {0.4, 0.6, 0.1}, mean;
    gp_predict(fitted.gp, input, 1, &mean, NULL);
    assert_near(mean, warp_apply(&fitted.gp->warp, wave(input)), 0.02);
    gp_free(fitted.gp);
}

static void a_fit_learns_the_noise(void **state) {
    Fitted fitted;
    fit(&fitted, 0.15, false);
    assert_near(sqrt(fitted.gp->noise), 0.15 / 0.6, 0.1); // the wave's deviation is about 0.6
    gp_free(fitted.gp);
}

static void a_fantasy_removes_doubt_and_keeps_the_prediction(void **state) {
    Fitted fitted;
    fit(&fitted, 0.15, false);
    double input[] = {0.4, 0.6, 0.1}, mean, deviation, after;
    gp_predict(fitted.gp, input, 1, &mean, &deviation);
    assert_near(gp_add_fantasy(fitted.gp, input, -INFINITY), mean, 1e-6);
    gp_predict(fitted.gp, input, 1, &mean, &after);
    assert_true(after < deviation / 2);
    gp_free(fitted.gp);
}

static void a_fit_takes_the_logarithm_of_skewed_values(void **state) {
    Fitted fitted;
    fit(&fitted, 0, true);
    assert_near(fitted.gp->warp.power, 0, 0.15);
    gp_free(fitted.gp);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fast_exponential_is_accurate),
        cmocka_unit_test(minimising_follows_a_curved_valley_to_its_bound),
        cmocka_unit_test(the_kernel_gradient_matches_finite_differences),
        cmocka_unit_test(the_gradient_of_stages_matches_finite_differences),
        cmocka_unit_test(a_fit_predicts_and_finds_the_idle_input),
        cmocka_unit_test(a_fit_learns_the_noise),
        cmocka_unit_test(a_fantasy_removes_doubt_and_keeps_the_prediction),
        cmocka_unit_test(a_fit_takes_the_logarithm_of_skewed_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
