// The constants follow Hansen's "The CMA Evolution Strategy: A Tutorial". A Cholesky factor stands in for the
// covariance's square root.
#include "algorithms/samplers/strategy.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_linalg.h>
#include <string.h>

#include "base/memory.h"

static void set_weights_and_rates(Strategy *strategy) {
    double n = strategy->dimensions, sums[2] = {0}, squares[2] = {0};
    for (size_t rank = 0; rank < strategy->population; rank++) {
        double weight = strategy->weights[rank] = log((strategy->population + 1) / 2.0 / (rank + 1));
        sums[weight < 0] += fabs(weight);
        squares[weight < 0] += weight * weight;
    }
    double effective = strategy->effective_count = sums[0] * sums[0] / squares[0];
    strategy->path_rate = (4 * n + effective) / (n * (n + 4) + 2 * effective);
    strategy->sigma_rate = (effective + 2) / (n + effective + 5);
    // Mirrored pairs shorten the path, which lets sigma react faster than the tutorial allows.
    strategy->sigma_damping = 0.6 * (1 + 2 * fmax(0, sqrt((effective - 1) / (n + 1)) - 1) + strategy->sigma_rate);
    double one = strategy->rank_one_rate = 2 / (pow(n + 1.3, 2) + effective);
    double many = strategy->rank_many_rate =
        fmin(0.9 * (1 - one), 2 * (effective - 1.75 + 1 / effective) / (pow(n + 2, 2) + effective));
    double negative = fmin(1 + one / many, 1 + 2 * sums[1] * sums[1] / squares[1] / (effective + 2));
    if (n > 0)
        negative = fmin(negative, (1 - one - many) / (n * many));
    for (size_t rank = 0; rank < strategy->population; rank++)
        strategy->weights[rank] *= strategy->weights[rank] < 0 ? negative / sums[1] : 1 / sums[0];
}

Strategy strategy_make(size_t dimensions, size_t population, double sigma) {
    size_t n = dimensions;
    Strategy strategy = {n, population, .sigma = sigma, .mean = NEW_ARRAY(double, 3 * n + 2 * n * n + population)};
    strategy.path = strategy.mean + n;
    strategy.sigma_path = strategy.path + n;
    strategy.covariance = strategy.sigma_path + n;
    strategy.factor = strategy.covariance + n * n;
    strategy.weights = strategy.factor + n * n;
    for (size_t i = 0; i < n; i++)
        strategy.covariance[i * n + i] = strategy.factor[i * n + i] = 1;
    set_weights_and_rates(&strategy);
    return strategy;
}

void strategy_free(Strategy *strategy) {
    free(TAKE(strategy->mean));
}

void strategy_shape(const Strategy *strategy, double *vector) {
    size_t n = strategy->dimensions;
    if (n > 0)
        cblas_dtrmv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, strategy->factor, n, vector, 1);
    for (size_t i = 0; i < n; i++)
        vector[i] = strategy->mean[i] + strategy->sigma * vector[i];
}

double strategy_deviation(const Strategy *strategy, size_t dimension) {
    return strategy->sigma * sqrt(strategy->covariance[dimension * strategy->dimensions + dimension]);
}

void strategy_widen(Strategy *strategy, size_t dimension, double deviation) {
    size_t n = strategy->dimensions;
    double stretch = deviation / strategy_deviation(strategy, dimension);
    if (stretch <= 1)
        return;
    cblas_dscal(n, stretch, strategy->factor + dimension * n, 1);
    cblas_dscal(n, stretch, strategy->covariance + dimension * n, 1);
    cblas_dscal(n, stretch, strategy->covariance + dimension, n);
}

// Turns a point into its step from the mean, and gives that step in whitened form too. Returns the whitened length.
static double measure_step(const Strategy *strategy, double *point, double *white) {
    size_t n = strategy->dimensions;
    for (size_t i = 0; i < n; i++)
        white[i] = point[i] = (point[i] - strategy->mean[i]) / strategy->sigma;
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, n, strategy->factor, n, white, 1);
    double length = cblas_dnrm2(n, white, 1), longest = sqrt(n) + 2.0 * n / (n + 2);
    if (length <= longest)
        return length;
    cblas_dscal(n, longest / length, point, 1);
    cblas_dscal(n, longest / length, white, 1);
    return longest;
}

static void follow(double *path, const double *step, size_t n, double rate, double effective_count) {
    for (size_t i = 0; i < n; i++)
        path[i] = (1 - rate) * path[i] + sqrt(rate * (2 - rate) * effective_count) * step[i];
}

static void adapt_covariance(Strategy *strategy, const double *steps, const double *lengths) {
    size_t n = strategy->dimensions;
    double kept = 1 - strategy->rank_one_rate;
    for (size_t rank = 0; rank < strategy->population; rank++)
        kept -= strategy->rank_many_rate * strategy->weights[rank];
    cblas_dscal(n * n, kept, strategy->covariance, 1);
    cblas_dsyr(CblasRowMajor, CblasLower, n, strategy->rank_one_rate, strategy->path, 1, strategy->covariance, n);
    for (size_t rank = 0; rank < strategy->population; rank++) {
        double weight = strategy->rank_many_rate * strategy->weights[rank];
        if (weight < 0)
            weight *= n / (lengths[rank] * lengths[rank] + 1e-12);
        cblas_dsyr(CblasRowMajor, CblasLower, n, weight, steps + rank * n, 1, strategy->covariance, n);
    }
}

bool strategy_update(Strategy *strategy, double *points) {
    size_t n = strategy->dimensions;
    strategy->generation++;
    if (n == 0)
        return true;
    AUTO_FREE double *move = NEW_ARRAY(double, 3 * n + strategy->population);
    double *white_move = move + n, *white = white_move + n, *lengths = white + n;
    for (size_t rank = 0; rank < strategy->population; rank++) {
        lengths[rank] = measure_step(strategy, points + rank * n, white);
        cblas_daxpy(n, fmax(strategy->weights[rank], 0), points + rank * n, 1, move, 1);
        cblas_daxpy(n, fmax(strategy->weights[rank], 0), white, 1, white_move, 1);
    }
    cblas_daxpy(n, strategy->sigma, move, 1, strategy->mean, 1);

    follow(strategy->sigma_path, white_move, n, strategy->sigma_rate, strategy->effective_count);
    double expected = sqrt(n) * (1 - 1.0 / (4 * n) + 1.0 / (21 * n * n));
    double ratio = cblas_dnrm2(n, strategy->sigma_path, 1) / expected;
    // While sigma is far too small, the path would stretch the covariance too fast.
    bool racing = ratio / sqrt(1 - pow(1 - strategy->sigma_rate, 2 * strategy->generation)) > 1.4 + 2.0 / (n + 1);
    follow(strategy->path, move, n, strategy->path_rate, racing ? 0 : strategy->effective_count);
    adapt_covariance(strategy, points, lengths);
    strategy->sigma *= exp(fmin(1, strategy->sigma_rate / strategy->sigma_damping * (ratio - 1)));

    // In many dimensions the covariance changes slowly, and factoring it is the main cost.
    if (strategy->generation % (1 + n / 50) != 0)
        return isfinite(strategy->sigma);
    memcpy(strategy->factor, strategy->covariance, n * n * sizeof(double));
    gsl_matrix_view factor = gsl_matrix_view_array(strategy->factor, n, n);
    return isfinite(strategy->sigma) && gsl_linalg_cholesky_decomp1(&factor.matrix) == GSL_SUCCESS;
}
