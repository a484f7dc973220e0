// Every search algorithm.
#include <pthread.h>

#include "algorithms/sampler.h"
#include "base/text.h"

extern const SamplerType auto_sampler;
extern const SamplerType bayesian_sampler;
extern const SamplerType grid_sampler;
extern const SamplerType random_sampler;
extern const SamplerType sobol_sampler;
extern const SamplerType tpe_sampler;
extern const SamplerType multivariate_tpe_sampler;
extern const SamplerType cmaes_sampler;
extern const SamplerType nsga2_sampler;
extern const SamplerType hyperband_sampler;
extern const SamplerType pbt_sampler;
extern const SamplerType enas_sampler;
extern const SamplerType darts_sampler;

const SamplerType *const sampler_types[] = {
    &auto_sampler,
    &bayesian_sampler,
    &random_sampler,
    &grid_sampler,
    &sobol_sampler,
    &tpe_sampler,
    &multivariate_tpe_sampler,
    &cmaes_sampler,
    &nsga2_sampler,
    &hyperband_sampler,
    &pbt_sampler,
    &enas_sampler,
    &darts_sampler,
    NULL,
};

static const char *names[COUNT_OF(sampler_types)];

static void list_names(void) {
    for (size_t i = 0; sampler_types[i]; i++)
        names[i] = sampler_types[i]->name;
}

const char *const *search_algorithms(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, list_names);
    return names;
}

const SamplerType *sampler_find(const char *name) {
    int index = text_index(name, search_algorithms());
    return index < 0 ? NULL : sampler_types[index];
}

unsigned search_capabilities(const char *algorithm) {
    const SamplerType *type = algorithm ? sampler_find(algorithm) : NULL;
    return type ? type->capabilities : 0;
}
