#include "algorithms/gp/warp.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>

#include "base/memory.h"

static const double SPREAD_QUANTILE = 0.5;
static const double FARTHEST = 1e30; // in spreads; keeps the powers finite

Warp warp_measure(const double *values, size_t count) {
    AUTO_FREE double *sorted = memory_copy(values, count * sizeof(double));
    gsl_sort(sorted, 1, count);
    size_t typical = (size_t)(SPREAD_QUANTILE * (double)count);
    while (typical + 1 < count && sorted[typical] == sorted[0])
        typical++;
    double spread = sorted[typical] - sorted[0];
    return (Warp){.least = sorted[0], .spread = isnormal(spread) ? spread : 1};
}

static double in_spreads(const Warp *warp, double value) {
    return fmin((value - warp->least) / warp->spread, FARTHEST);
}

static double box_cox(const Warp *warp, double logarithm) {
    return warp->power == 0 ? logarithm : expm1(warp->power * logarithm) / warp->power;
}

double warp_shape(Warp *warp, double offset, double power, const double *values, size_t count, double *warped) {
    warp->offset = offset;
    warp->power = power;
    double logarithms = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        double logarithm = log1p(in_spreads(warp, values[i]) / offset);
        logarithms += logarithm;
        sum += warped[i] = box_cox(warp, logarithm);
    }
    warp->mean = sum / (double)count;
    for (size_t i = 0; i < count; i++)
        squares += (warped[i] - warp->mean) * (warped[i] - warp->mean);
    warp->deviation = squares > 0 ? sqrt(squares / (double)count) : 1 / offset;
    for (size_t i = 0; i < count; i++)
        warped[i] = (warped[i] - warp->mean) / warp->deviation;
    return (power - 1) * logarithms - (double)count * log(offset * warp->deviation);
}

double warp_apply(const Warp *warp, double value) {
    double scaled = in_spreads(warp, value) / warp->offset;
    return ((scaled < 0 ? scaled : box_cox(warp, log1p(scaled))) - warp->mean) / warp->deviation;
}

double warp_invert(const Warp *warp, double warped) {
    double scaled = warped * warp->deviation + warp->mean;
    if (scaled > 0)
        scaled = expm1(warp->power == 0 ? scaled : log1p(fmax(warp->power * scaled, -1)) / warp->power);
    return warp->least + scaled * warp->offset * warp->spread;
}
