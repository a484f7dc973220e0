#include "algorithms/samplers/parzen.h"

#include "algorithms/simd.h"

Parzen parzen_make(const History *history, const Kernels *kernels, double prior_weight, const double *widths) {
    size_t count = kernels->count, axes = history->cube->count;
    Parzen parzen = {history->cube, count, widths, prior_weight, prior_weight, NEW_ARRAY(double, (axes + 2) * count)};
    parzen.scratch = parzen.weights + count;
    parzen.columns = parzen.scratch + count;
    for (size_t i = 0; i < count; i++) {
        parzen.total_weight += parzen.weights[i] = kernels->items[i].weight;
        const double *unit = history_unit(history, kernels->items[i].trial);
        for (size_t axis = 0; axis < axes; axis++)
            parzen.columns[axis * count + i] = unit[axis];
    }
    return parzen;
}

void parzen_free(Parzen *parzen) {
    free(parzen->weights);
}

void parzen_draw(const Parzen *parzen, size_t first, size_t end, Rng *rng, double *unit) {
    size_t kernel = rng_pick(rng, parzen->weights, parzen->count + 1, parzen->total_weight); // the last is the prior
    for (size_t axis = first; axis < end; axis++) {
        double centre = kernel < parzen->count ? parzen->columns[axis * parzen->count + kernel] : NAN;
        double width = parzen->widths[axis];
        if (isnan(centre))
            unit[axis] = rng_uniform(rng);
        else if (parzen->cube->axes[axis].categorical)
            unit[axis] = rng_uniform(rng) < width ? rng_uniform(rng) : centre;
        else
            unit[axis] = position_reflect(centre + width * rng_normal(rng));
    }
}

// These two add one axis to each kernel's log density. On an axis that its trial lacked, a kernel is uniform.
VECTORISED static void add_gaussian(double *restrict sums, const double *restrict centres, size_t count, double at,
                                    double width) {
    double peak = -log(width * sqrt(2 * M_PI)), fall = 0.5 / (width * width);
    for (size_t i = 0; i < count; i++) {
        double term = peak - fall * (centres[i] - at) * (centres[i] - at);
        sums[i] += isnan(term) ? 0 : term;
    }
}

VECTORISED static void add_categorical(double *restrict sums, const double *restrict centres, size_t count, double at,
                                       double width, double levels) {
    double same = log(width + (1 - width) * levels), different = log(width);
    for (size_t i = 0; i < count; i++) {
        double term = centres[i] == at ? same : different;
        sums[i] += isnan(centres[i]) ? 0 : term;
    }
}

VECTORISED static double log_of_sum(const double *logs, const double *weights, size_t count, double prior_weight) {
    double most = 0, sum = 0;
#pragma omp simd reduction(max : most)
    for (size_t i = 0; i < count; i++)
        most = logs[i] > most ? logs[i] : most;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++)
        sum += weights[i] * simd_exp(logs[i] - most);
    return most + log(sum + prior_weight * simd_exp(-most));
}

double parzen_log_density(const Parzen *parzen, size_t first, size_t end, const double *unit) {
    memset(parzen->scratch, 0, parzen->count * sizeof(double));
    for (size_t i = first; i < end; i++) {
        const Axis *axis = &parzen->cube->axes[i];
        const double *centres = parzen->columns + i * parzen->count;
        if (isnan(unit[i]) || axis->levels == 1)
            continue;
        if (axis->categorical)
            add_categorical(parzen->scratch, centres, parzen->count, unit[i], parzen->widths[i], axis->levels);
        else
            add_gaussian(parzen->scratch, centres, parzen->count, unit[i], parzen->widths[i]);
    }
    return log_of_sum(parzen->scratch, parzen->weights, parzen->count, parzen->prior_weight);
}
