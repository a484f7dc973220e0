// CMA-ES with restarts. Ordered parameters share one Gaussian, and each categorical has its own chances.
//
// A generation is the next `population` results to arrive, whenever they were asked for, so no worker waits. Trials
// that it did not propose choose where it starts, and later join a generation if they set a record.
#include <gsl/gsl_cdf.h>

#include "algorithms/merit.h"
#include "algorithms/sampler.h"
#include "algorithms/samplers/strategy.h"
#include "base/text.h"

enum { DRAWS = 32, MOST_DOUBLINGS = 6, FOUNDERS = 10 };

enum { NOTED_RUN, NOTED_POSITION }; // in a note

typedef struct {
    size_t dimensions, *ordered; // the axes that the Gaussian covers
    size_t base_population;
    double first_sigma;
    const char *restarts;

    size_t absorbed; // of history->finished
    Elite own_founders, prior_founders;
    bool founded;
    TrialNumber record;

    uint32_t run;
    bool broke; // the last run ended in a numerical failure
    Strategy strategy;
    double **chances; // for each categorical axis, by level
    ARRAY(TrialNumber) generation;
    TrialNumber run_best;
    size_t stale_generations;
} Cmaes;

// Katib gives sigma in the parameters' own units, where it suits the narrowest range.
static double first_sigma(const SearchProblem *problem) {
    double narrowest = INFINITY, sigma = settings_number(&problem->settings, "sigma", NAN);
    for (const Parameter *p = problem->space->parameters; p < problem->space->parameters + problem->space->count; p++)
        if ((p->type == PARAMETER_DOUBLE || p->type == PARAMETER_INT) && p->max > p->min)
            narrowest = fmin(narrowest, p->max - p->min);
    return isnan(sigma) || isinf(narrowest) ? 1.0 / 6 : fmin(fmax(sigma / narrowest, 1e-6), 0.5);
}

static void check(const SearchProblem *problem, Faults *faults) {
    if (problem->objective_count > 1)
        faults_warning(faults, "algorithm.algorithmName",
                       "cmaes explores one stretch of a Pareto front at a time; auto and nsga2 cover all of it");
}

static void *create(const SamplerContext *context) {
    const Cube *cube = context->cube;
    Cmaes *cmaes = NEW(Cmaes);
    *cmaes = (Cmaes){
        .ordered = NEW_ARRAY(size_t, cube->count),
        .first_sigma = first_sigma(context->problem),
        .restarts = settings_text(&context->problem->settings, "restart_strategy"),
        .own_founders = {FOUNDERS},
        .prior_founders = {FOUNDERS},
        .record = NO_TRIAL,
        .chances = NEW_ARRAY(double *, cube->count + 1),
    };
    size_t varying = 0, categoricals = 0;
    for (size_t i = 0; i < cube->count; i++) {
        varying += cube->axes[i].levels > 1;
        if (cube->axes[i].categorical)
            cmaes->chances[categoricals++] = NEW_ARRAY(double, cube->axes[i].levels);
        else if (cube->axes[i].levels > 1)
            cmaes->ordered[cmaes->dimensions++] = i;
    }
    cmaes->base_population = 4 + (size_t)(2 * log(fmax(varying, 1)));
    return cmaes;
}

static void begin_run(Cmaes *cmaes, const SamplerContext *context) {
    Rng rng = rng_stream(context->problem->seed, UINT64_MAX - cmaes->run);
    double doublings = 0, sigma = cmaes->first_sigma;
    if (text_equal(cmaes->restarts, "ipop"))
        doublings = fmin(cmaes->run, MOST_DOUBLINGS);
    if (text_equal(cmaes->restarts, "bipop")) {
        doublings = fmin(ceil(cmaes->run / 2.0), MOST_DOUBLINGS);
        if (cmaes->run > 0 && cmaes->run % 2 == 0) { // a small, local run between the large ones
            double draw = rng_uniform(&rng);
            doublings = (doublings - 1) * draw * draw;
            sigma *= pow(10, -2 * draw);
        }
    }
    strategy_free(&cmaes->strategy);
    cmaes->strategy = strategy_make(cmaes->dimensions, cmaes->base_population * exp2(doublings), sigma);
    for (size_t i = 0; i < cmaes->dimensions; i++)
        cmaes->strategy.mean[i] = cmaes->run == 0 ? 0.5 : 0.1 + 0.8 * rng_uniform(&rng);
    double **chances = cmaes->chances;
    for (const Axis *axis = context->cube->axes; axis < context->cube->axes + context->cube->count; axis++) {
        for (size_t level = 0; axis->categorical && level < axis->levels; level++)
            (*chances)[level] = 1 / axis->levels;
        chances += axis->categorical;
    }
    cmaes->generation.count = cmaes->stale_generations = 0;
    cmaes->run_best = NO_TRIAL;
}

// Moves each categorical's chances towards the trial's choice.
static void favour(Cmaes *cmaes, const History *history, TrialNumber trial, double rate) {
    double **chances = cmaes->chances;
    for (size_t i = 0; i < history->cube->count; i++) {
        const Axis *axis = &history->cube->axes[i];
        double choice = history_point(history, trial)[i];
        for (size_t level = 0; axis->categorical && !isnan(choice) && level < axis->levels; level++)
            (*chances)[level] += rate * ((level == choice) - (*chances)[level]);
        chances += axis->categorical;
    }
}

// Begins the first run: around the best of the trials that came before it, if there are enough to judge by.
static void found(Cmaes *cmaes, const SamplerContext *context) {
    begin_run(cmaes, context);
    const Elite *elite = cmaes->own_founders.seen >= FOUNDERS ? &cmaes->own_founders : &cmaes->prior_founders;
    size_t count;
    AUTO_FREE TrialNumber *best = elite_best(elite, context->history, &count);
    count = fmin(count, ceil(elite->seen / 10.0));
    if (count == 0)
        return;
    double squares = 0;
    for (size_t i = 0; i < cmaes->dimensions; i++) {
        double *mean = &cmaes->strategy.mean[i];
        for (size_t rank = count; rank-- > 0;) { // so the best counts most
            double position = history_unit(context->history, best[rank])[cmaes->ordered[i]];
            *mean += isnan(position) ? 0 : (position - *mean) * (rank + 1 == count ? 1 : 0.4);
        }
        for (size_t rank = 0; rank < count; rank++)
            squares += fmax(0, pow(history_unit(context->history, best[rank])[cmaes->ordered[i]] - *mean, 2));
    }
    double least = elite == &cmaes->own_founders && count == FOUNDERS ? 1e-3 : 0.08;
    cmaes->strategy.sigma = fmin(cmaes->first_sigma, fmax(sqrt(squares / fmax(count * cmaes->dimensions, 1)), least));
    for (size_t rank = count; rank-- > 0;)
        favour(cmaes, context->history, best[rank], 0.2);
}

static const double *note_of(const Cmaes *cmaes, const History *history, TrialNumber trial) {
    return note_read(history, trial, NOTE_DRAW, NOTED_POSITION + cmaes->dimensions);
}

// Rounding would hide small moves from the update, so the drawn position is used wherever it led to the trial's value.
static void read_position(const Cmaes *cmaes, const History *history, TrialNumber trial, double *position) {
    const double *note = note_of(cmaes, history, trial);
    for (size_t i = 0; i < cmaes->dimensions; i++) {
        size_t axis = cmaes->ordered[i];
        double value = history_point(history, trial)[axis];
        if (note && (isnan(value) || axis_decode(&history->cube->axes[axis], note[NOTED_POSITION + i]) == value))
            position[i] = note[NOTED_POSITION + i];
        else
            position[i] = isnan(value) ? cmaes->strategy.mean[i] : history_unit(history, trial)[axis];
    }
}

// Puts the trial in *best if it has losses and beats the one there.
static bool takes_lead(const History *history, TrialNumber trial, TrialNumber *best) {
    TrialNumber pair[] = {trial, *best};
    if (merit_sort(history, pair, *best == NO_TRIAL ? 1 : 2) == 0 || pair[0] != trial)
        return false;
    *best = trial;
    return true;
}

// The deviation at which a stepped parameter still leaves its value now and then, so that it cannot freeze early.
static double least_deviation(const Cmaes *cmaes, const Cube *cube, size_t dimension) {
    const Axis *axis = &cube->axes[cmaes->ordered[dimension]];
    if (isinf(axis->levels))
        return 0;
    double level = fmin(axis_level(axis, axis_decode(axis, cmaes->strategy.mean[dimension])), axis->levels - 2);
    double step = axis_encode(axis, axis_value(axis, level + 1)) - axis_encode(axis, axis_value(axis, level));
    return step / 2 / gsl_cdf_ugaussian_Qinv(0.5 / (cube->count + 2));
}

static bool has_converged(const Cmaes *cmaes) {
    return cmaes->strategy.sigma < 1e-8 ||
           cmaes->stale_generations > 10 + 30 * cmaes->dimensions / cmaes->strategy.population;
}

static void evolve(Cmaes *cmaes, const SamplerContext *context) {
    Strategy *strategy = &cmaes->strategy;
    TrialNumber *trials = cmaes->generation.items;
    size_t count = cmaes->generation.count, usable = merit_sort(context->history, trials, count);
    cmaes->generation.count = 0;
    cmaes->broke = false;
    cmaes->stale_generations =
        takes_lead(context->history, trials[0], &cmaes->run_best) ? 0 : cmaes->stale_generations + 1;
    if (usable > 0) {
        AUTO_FREE double *positions = NEW_ARRAY(double, count * cmaes->dimensions);
        for (size_t rank = count; rank-- > 0;) {
            // The search never moves towards a crash: the best trial stands in for it.
            TrialNumber trial = trials[rank < usable || strategy->weights[rank] <= 0 ? rank : 0];
            read_position(cmaes, context->history, trial, positions + rank * cmaes->dimensions);
            favour(cmaes, context->history, trial, 0.4 * fmax(strategy->weights[rank], 0));
        }
        cmaes->broke = !strategy_update(strategy, positions);
    }
    bool lost = usable == 0 && cmaes->run_best == NO_TRIAL;
    if (cmaes->broke || lost || has_converged(cmaes)) {
        cmaes->run++;
        begin_run(cmaes, context);
    }
    // On a plateau the Gaussian would widen without end, and every point would land on a bound.
    for (size_t i = 0; i < cmaes->dimensions; i++)
        strategy->sigma /= fmax(1, strategy_deviation(strategy, i) / 0.5);
    for (size_t i = 0; i < cmaes->dimensions; i++)
        strategy_widen(strategy, i, least_deviation(cmaes, context->cube, i));
}

static void absorb(Cmaes *cmaes, const SamplerContext *context, TrialNumber trial) {
    const History *history = context->history;
    const double *note = note_of(cmaes, history, trial);
    bool prior = history->trials.items[trial].prior, record = !prior && takes_lead(history, trial, &cmaes->record);
    if (!cmaes->founded && !note) {
        elite_add(prior ? &cmaes->prior_founders : &cmaes->own_founders, history, trial);
        return;
    }
    if (!cmaes->founded)
        found(cmaes, context);
    cmaes->founded = true;
    if (record || (note && note[NOTED_RUN] == cmaes->run))
        array_push(&cmaes->generation, trial);
    if (cmaes->generation.count == cmaes->strategy.population)
        evolve(cmaes, context);
}

// However sure the distribution is, each categorical keeps a `margin` of chance to be drawn uniformly.
static void draw(const Cmaes *cmaes, const Cube *cube, double margin, Rng *rng, double *drawn, double *point) {
    strategy_shape(&cmaes->strategy, drawn);
    for (size_t i = 0; i < cmaes->dimensions; i++)
        point[cmaes->ordered[i]] = drawn[i] = fmin(fmax(drawn[i], 0), 1);
    double **chances = cmaes->chances;
    for (size_t i = 0; i < cube->count; i++) {
        const Axis *axis = &cube->axes[i];
        if (!axis->categorical)
            continue;
        size_t level = rng_pick(rng, *chances++, axis->levels, 1);
        point[i] = rng_uniform(rng) < margin ? rng_uniform(rng) : axis_encode(axis, level);
    }
    cube_decode(cube, point, point);
}

static ProposalStatus suggest(void *state, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    Cmaes *cmaes = state;
    const History *history = context->history;
    while (cmaes->absorbed < history->finished.count)
        absorb(cmaes, context, history->finished.items[cmaes->absorbed++]);
    if (!cmaes->founded)
        found(cmaes, context);

    double *note = note_new(proposal, NOTE_DRAW, NOTED_POSITION + cmaes->dimensions);
    note[NOTED_RUN] = cmaes->run;
    // Successive trials step in opposite directions, so one of each pair goes downhill.
    Rng pair = rng_stream(~context->problem->seed, history->trials.count / 2);
    double sign = history->trials.count % 2 ? -1 : 1;
    for (int attempt = 0; attempt == 0 || (attempt < DRAWS && !history_is_open(history, proposal->point)); attempt++) {
        for (size_t i = 0; i < cmaes->dimensions; i++)
            note[NOTED_POSITION + i] = attempt == 0 ? sign * rng_normal(&pair) : rng_normal(rng);
        double margin = (0.4 + 0.1 * attempt) / context->cube->count;
        draw(cmaes, context->cube, margin, rng, note + NOTED_POSITION, proposal->point);
    }
    if (cmaes->broke)
        proposal->fallback = "the covariance matrix broke down, so CMA-ES restarted";
    return PROPOSAL_READY;
}

static void destroy(void *state) {
    Cmaes *cmaes = state;
    for (double **chances = cmaes->chances; *chances; chances++)
        free(*chances);
    free(cmaes->chances);
    free(cmaes->ordered);
    array_free(&cmaes->own_founders.pool);
    array_free(&cmaes->prior_founders.pool);
    array_free(&cmaes->generation);
    strategy_free(&cmaes->strategy);
    free(cmaes);
}

static const SettingRule rules[] = {
    {"sigma", SETTING_NUMBER, .above_min = true},
    {"restart_strategy", SETTING_CHOICE, .choices = (const char *const[]){"none", "None", "ipop", "bipop", NULL}},
    {.ignored = "it is ignored"},
};

const SamplerType cmaes_sampler = {
    .name = "cmaes",
    .capabilities = SAMPLER_OBJECTIVES | SAMPLER_LEARNS,
    .settings = rules,
    .check = check,
    .create = create,
    .suggest = suggest,
    .destroy = destroy,
};
