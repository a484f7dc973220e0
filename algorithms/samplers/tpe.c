// Tree-structured Parzen estimators. Candidates are drawn from the density of the best trials, and the one where that
// density most exceeds the density of all trials wins. `multivariate-tpe` models the parameters together, `tpe` each
// alone.
//
// Crashed and running trials add only to the second density, which keeps the search away from both. Each axis has one
// kernel width, taken from the spread of the best trials, so the search narrows first along the parameters that matter.
#include "algorithms/merit.h"
#include "algorithms/sampler.h"
#include "algorithms/samplers/parzen.h"
#include "algorithms/sobol.h"

enum {
    MOST_GOOD = 25,
    MOST_GOOD_ON_FRONTS = 100, // several objectives need enough to cover a front
    MOST_RECENT = 1000,        // of the finished trials, the newest; and as many of the running ones
    MOST_CANDIDATES = 10000,
};

typedef struct {
    bool joint;
    double startup, gamma, prior_weight;
    size_t candidates;
    Elite own, priors; // ranked apart, since a related experiment's losses may be on another scale
    Sobol *start;
} Tpe;

static Tpe *create(const SamplerContext *context, bool joint) {
    const Settings *settings = &context->problem->settings;
    size_t most_good = context->problem->objective_count > 1 ? MOST_GOOD_ON_FRONTS : MOST_GOOD;
    Tpe tpe = {
        .joint = joint,
        .startup = settings_number(settings, "n_startup_trials", 10),
        .gamma = settings_number(settings, "gamma", 0.15),
        .prior_weight = settings_number(settings, "prior_weight", 1),
        .candidates = fmax(1, settings_number(settings, joint ? "n_ei_candidates" : "n_EI_candidates", 24)),
        .own = {most_good},
        .priors = {most_good},
        .start = sobol_new(context->cube->count, context->problem->seed),
    };
    return memory_copy(&tpe, sizeof tpe);
}

static void *create_joint(const SamplerContext *context) {
    return create(context, true);
}

static void *create_independent(const SamplerContext *context) {
    return create(context, false);
}

static void observe(void *state, const SamplerContext *context, TrialNumber trial) {
    Tpe *tpe = state;
    const TrialRecord *record = &context->history->trials.items[trial];
    if (!record->running && record->outcome != OUTCOME_ABANDONED)
        elite_add(record->prior ? &tpe->priors : &tpe->own, context->history, trial);
}

// How much a warm start's trial counts; it fades as the experiment's own results come in.
static double prior_trust(const Tpe *tpe) {
    return 1 / (1 + pow(tpe->own.seen / 10.0, 2));
}

// With one objective, the weights fall with rank. They average `weight`.
static void add_best(const Tpe *tpe, const History *history, const Elite *elite, double weight, Kernels *good) {
    size_t count;
    AUTO_FREE TrialNumber *best = elite_best(elite, history, &count);
    count = fmin(count, ceil(tpe->gamma * elite->seen));
    double power = history->objective_count > 1 ? 0 : 3;
    for (size_t rank = 0; rank < count; rank++)
        array_push(good, (Kernel){best[rank], weight * (power + 1) * pow(1 - (rank + 0.5) / count, power)});
}

static Kernels recent_trials(const Tpe *tpe, const History *history) {
    Kernels recent = {0};
    double trust = prior_trust(tpe);
    for (size_t age = 1; age <= history->finished.count && age <= MOST_RECENT; age++) {
        TrialNumber trial = history->finished.items[history->finished.count - age];
        array_push(&recent, (Kernel){trial, history->trials.items[trial].prior ? trust : 1});
    }
    for (size_t age = 1; age <= history->running.count && age <= MOST_RECENT; age++)
        array_push(&recent, (Kernel){history->running.items[history->running.count - age], 1});
    return recent;
}

static double axis_width(const Tpe *tpe, const Parzen *good, size_t index) {
    const Axis *axis = &good->cube->axes[index];
    const double *centres = good->columns + index * good->count;
    double total = 0, sum = 0, squares = 0;
    for (size_t i = 0; i < good->count; i++)
        if (!isnan(centres[i])) {
            total += good->weights[i];
            sum += good->weights[i] * centres[i];
            squares += good->weights[i] * centres[i] * centres[i];
        }
    if (axis->categorical)
        return 0.65 / sqrt(fmax(total, 1));
    double variance = total > 0 ? fmax(squares - sum * sum / total, 0) / total : 1;
    // The best trials can agree by chance, so the width has a floor that sinks with the evidence.
    double least = 2.4 / (10 + tpe->own.seen + fmin(tpe->priors.seen, 30));
    return fmax(sqrt((tpe->joint ? 0.4 : 0.2) * variance + least * least), 0.4 / axis->levels);
}

static double promise(const Parzen *good, const Parzen *all, size_t first, size_t end, const double *unit) {
    return parzen_log_density(good, first, end, unit) - parzen_log_density(all, first, end, unit);
}

static void choose_together(const Tpe *tpe, const History *history, const Parzen *good, const Parzen *all, Rng *rng,
                            double *point) {
    size_t axes = history->cube->count;
    AUTO_FREE double *unit = NEW_ARRAY(double, 2 * axes);
    double *candidate = unit + axes, best = -INFINITY;
    // A category that the best trials lack would never win again, so now and then all candidates get a random one.
    size_t forced = rng_below(rng, axes);
    bool forces = history->cube->axes[forced].categorical && rng_uniform(rng) < 0.5;
    double position = rng_uniform(rng);
    for (size_t i = 0; i < tpe->candidates; i++) {
        parzen_draw(good, 0, axes, rng, unit);
        if (forces)
            unit[forced] = position;
        cube_decode(history->cube, unit, candidate);
        cube_encode(history->cube, candidate, unit);
        double score = history_is_open(history, candidate) ? promise(good, all, 0, axes, unit) : -INFINITY;
        if (score >= best) {
            best = score;
            memcpy(point, candidate, axes * sizeof *point);
        }
    }
}

static void choose_one_by_one(const Tpe *tpe, const History *history, const Parzen *good, const Parzen *all, Rng *rng,
                              double *point) {
    AUTO_FREE double *unit = NEW_ARRAY(double, history->cube->count);
    for (size_t i = 0; i < history->cube->count; i++) {
        const Axis *axis = &history->cube->axes[i];
        double best = -INFINITY;
        for (size_t candidate = 0; candidate < tpe->candidates; candidate++) {
            parzen_draw(good, i, i + 1, rng, unit);
            double value = axis_decode(axis, unit[i]);
            unit[i] = axis_encode(axis, value);
            // Gumbel noise picks in proportion to the ratio. The maximum on every axis at once is too bold a move.
            double score = promise(good, all, i, i + 1, unit) - log(-log(rng_uniform(rng)));
            if (score > best) {
                best = score;
                point[i] = value;
            }
        }
    }
}

static ProposalStatus suggest(void *state, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    const Tpe *tpe = state;
    const History *history = context->history;
    size_t started = history_own_count(history);
    if (!tpe->priors.pool.count && (started < tpe->startup || tpe->own.seen < tpe->startup / 2)) {
        sobol_point(tpe->start, started, proposal->point);
        cube_decode(context->cube, proposal->point, proposal->point);
        return PROPOSAL_READY;
    }
    Kernels best = {0};
    add_best(tpe, history, &tpe->own, 1, &best);
    add_best(tpe, history, &tpe->priors, prior_trust(tpe), &best);
    Kernels recent = recent_trials(tpe, history);
    AUTO_FREE double *widths = NEW_ARRAY(double, context->cube->count);
    Parzen good = parzen_make(history, &best, tpe->prior_weight, widths);
    // Jointly, most of the cube is far from every trial; a heavier prior keeps that emptiness from looking promising.
    Parzen all = parzen_make(history, &recent, tpe->prior_weight * (tpe->joint ? 20 : 1), widths);
    for (size_t i = 0; i < context->cube->count; i++)
        widths[i] = axis_width(tpe, &good, i);
    (tpe->joint ? choose_together : choose_one_by_one)(tpe, history, &good, &all, rng, proposal->point);
    parzen_free(&good);
    parzen_free(&all);
    array_free(&best);
    array_free(&recent);
    return PROPOSAL_READY;
}

static void destroy(void *state) {
    Tpe *tpe = state;
    array_free(&tpe->own.pool);
    array_free(&tpe->priors.pool);
    free(tpe->start);
    free(tpe);
}

static const SettingRule independent_rules[] = {
    {"gamma", SETTING_NUMBER, .max = 1, .above_min = true, .below_max = true},
    {"prior_weight", SETTING_NUMBER, .above_min = true},
    {"n_EI_candidates", SETTING_INTEGER, .min = 1, .max = MOST_CANDIDATES},
    {"n_startup_trials", SETTING_INTEGER},
    {0},
};

static const SettingRule joint_rules[] = {
    {"n_ei_candidates", SETTING_INTEGER, .max = MOST_CANDIDATES},
    {"n_startup_trials", SETTING_INTEGER},
    {0},
};

const SamplerType tpe_sampler = {
    .name = "tpe",
    .capabilities = SAMPLER_OBJECTIVES | SAMPLER_LEARNS,
    .settings = independent_rules,
    .create = create_independent,
    .observe = observe,
    .suggest = suggest,
    .destroy = destroy,
};

const SamplerType multivariate_tpe_sampler = {
    .name = "multivariate-tpe",
    .capabilities = SAMPLER_OBJECTIVES | SAMPLER_LEARNS,
    .settings = joint_rules,
    .create = create_joint,
    .observe = observe,
    .suggest = suggest,
    .destroy = destroy,
};
