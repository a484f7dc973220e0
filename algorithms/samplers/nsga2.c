// NSGA-II in its steady-state form: the population is the best trials so far, by front and crowding, so no worker waits
// for a generation. Children come from tournaments, simulated binary crossover and polynomial mutation.
#include "algorithms/merit.h"
#include "algorithms/sampler.h"
#include "algorithms/sobol.h"

enum { MOST_POPULATION = 1000, BREEDINGS = 16 };

// The larger, the nearer a child is to its parents. These are low, for budgets of hundreds of trials.
static const double CROSSOVER_INDEX = 1, MUTATION_INDEX = 5;

typedef struct {
    double crossover, mutation;
    Elite own, priors;
    Sobol *start;
} Nsga2;

static void *create(const SamplerContext *context) {
    const Settings *settings = &context->problem->settings;
    size_t size = settings_number(settings, "population_size", 20);
    Nsga2 nsga2 = {
        .crossover = settings_number(settings, "crossover_prob", 0.9),
        .mutation = settings_number(settings, "mutation_prob", fmin(0.5, 1.0 / context->cube->count)),
        .own = {size},
        .priors = {size},
        .start = sobol_new(context->cube->count, context->problem->seed),
    };
    return memory_copy(&nsga2, sizeof nsga2);
}

static void observe(void *state, const SamplerContext *context, TrialNumber trial) {
    Nsga2 *nsga2 = state;
    const TrialRecord *record = &context->history->trials.items[trial];
    if (!record->running)
        elite_add(record->prior ? &nsga2->priors : &nsga2->own, context->history, trial);
}

// The population is sorted, so the lower of two places wins.
static size_t tournament(Rng *rng, size_t count) {
    size_t first = rng_below(rng, count), second = rng_below(rng, count);
    return first < second ? first : second;
}

static double cross(const Axis *axis, double a, double b, Rng *rng) {
    bool swap = rng_uniform(rng) < 0.5;
    if (isnan(a) || isnan(b))
        return isnan(a) ? b : a;
    if (axis->categorical || rng_uniform(rng) < 0.5)
        return swap ? b : a;
    double draw = rng_uniform(rng), spread = pow(draw < 0.5 ? 2 * draw : 0.5 / (1 - draw), 1 / (CROSSOVER_INDEX + 1));
    return (a + b) / 2 + (swap ? spread : -spread) * (b - a) / 2;
}

// A stepped parameter moves by at least one step.
static double mutate(const Axis *axis, double position, Rng *rng) {
    if (axis->categorical)
        return rng_uniform(rng);
    double distance = fmax(1 - pow(rng_uniform(rng), 1 / (MUTATION_INDEX + 1)), 1 / axis->levels);
    return position + (rng_uniform(rng) < 0.5 ? distance : -distance);
}

static void breed(const Nsga2 *nsga2, const History *history, const TrialNumber *population, size_t count, Rng *rng,
                  double *point) {
    const double *first = history_unit(history, population[tournament(rng, count)]);
    const double *second = history_unit(history, population[tournament(rng, count)]);
    bool crosses = rng_uniform(rng) < nsga2->crossover;
    for (size_t i = 0; i < history->cube->count; i++) {
        const Axis *axis = &history->cube->axes[i];
        point[i] = crosses ? cross(axis, first[i], second[i], rng) : first[i];
        if (isnan(point[i]))
            point[i] = rng_uniform(rng);
        else if (rng_uniform(rng) < nsga2->mutation)
            point[i] = mutate(axis, point[i], rng);
    }
    cube_decode(history->cube, point, point);
}

static ProposalStatus suggest(void *state, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    const Nsga2 *nsga2 = state;
    const History *history = context->history;
    size_t started = history_own_count(history), count;
    // The first generation is bred from a warm start's trials, if there are any.
    bool founding = started < nsga2->own.size || nsga2->own.pool.count < (nsga2->own.size + 1) / 2;
    AUTO_FREE TrialNumber *population = elite_best(founding ? &nsga2->priors : &nsga2->own, history, &count);
    if (count == 0) {
        sobol_point(nsga2->start, started, proposal->point);
        cube_decode(context->cube, proposal->point, proposal->point);
        return PROPOSAL_READY;
    }
    for (int attempt = 0; attempt == 0 || (attempt < BREEDINGS && !history_is_open(history, proposal->point));
         attempt++)
        breed(nsga2, history, population, count, rng, proposal->point);
    return PROPOSAL_READY;
}

static void destroy(void *state) {
    Nsga2 *nsga2 = state;
    array_free(&nsga2->own.pool);
    array_free(&nsga2->priors.pool);
    free(nsga2->start);
    free(nsga2);
}

static const SettingRule rules[] = {
    {"population_size", SETTING_INTEGER, .min = 2, .max = MOST_POPULATION},
    {"crossover_prob", SETTING_NUMBER, .max = 1},
    {"mutation_prob", SETTING_NUMBER, .max = 1},
    {0},
};

const SamplerType nsga2_sampler = {
    .name = "nsga2",
    .capabilities = SAMPLER_OBJECTIVES | SAMPLER_LEARNS,
    .settings = rules,
    .create = create,
    .observe = observe,
    .suggest = suggest,
    .destroy = destroy,
};
