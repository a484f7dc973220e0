// ENAS: a recurrent policy draws architectures, and is trained by REINFORCE with Adam after each result.
//
// An architecture's reward is its own rank among the recent results, so the objective's scale does not matter and a
// crash simply ranks last. The baseline is the mean reward, in which older results count for less.
#include "algorithms/merit.h"
#include "algorithms/sampler.h"
#include "algorithms/samplers/policy.h"
#include "algorithms/simd.h"
#include "base/text.h"

enum { FEWEST_RESULTS = 5, RECENT = 20, DRAWS = 32, MOST_HIDDEN = 512, MOST_TRAIN_STEPS = 1000 };

typedef struct {
    Policy policy;
    double learning_rate, baseline_decay;
    size_t train_steps;
    size_t absorbed; // of history->finished
    double *momentum, *energy, steps;
} Enas;

// None turns a term off.
static double optional_number(const Settings *settings, const char *name, double otherwise, double none) {
    return text_equal(settings_text(settings, name), "None") ? none : settings_number(settings, name, otherwise);
}

static void *create(const SamplerContext *context) {
    const Settings *settings = &context->problem->settings;
    PolicyShape shape = {
        .layers = context->problem->layer_count,
        .operations = context->cube->axes[0].levels,
        .hidden = settings_number(settings, "controller_hidden_size", 64),
        .temperature = optional_number(settings, "controller_temperature", 5, 1),
        .tanh_constant = optional_number(settings, "controller_tanh_const", 2.25, 0),
        .entropy_weight = optional_number(settings, "controller_entropy_weight", 1e-5, 0),
        .skip_weight = optional_number(settings, "controller_skip_weight", 0.8, 0),
        .skip_target = settings_number(settings, "controller_skip_target", 0.4),
    };
    Rng rng = rng_stream(~context->problem->seed, 0);
    Enas enas = {
        .policy = policy_make(shape, &rng),
        .learning_rate = settings_number(settings, "controller_learning_rate", 5e-5),
        .baseline_decay = settings_number(settings, "controller_baseline_decay", 0.999),
        .train_steps = settings_number(settings, "controller_train_steps", 50),
    };
    enas.momentum = NEW_ARRAY(double, 2 * enas.policy.count);
    enas.energy = enas.momentum + enas.policy.count;
    return memory_copy(&enas, sizeof enas);
}

VECTORISED static void adam_step(Enas *enas) {
    const double *restrict gradient = enas->policy.gradient;
    double *restrict weights = enas->policy.weights, *restrict momentum = enas->momentum,
                     *restrict energy = enas->energy;
    enas->steps++;
    double rate = enas->learning_rate * sqrt(1 - pow(0.999, enas->steps)) / (1 - pow(0.9, enas->steps));
    for (size_t i = 0; i < enas->policy.count; i++) {
        double slope = gradient[i] + 1e-30; // keeps unused weights' averages from decaying into slow subnormals
        momentum[i] += 0.1 * (slope - momentum[i]);
        energy[i] += 0.001 * (slope * slope - energy[i]);
        weights[i] += rate * momentum[i] / (sqrt(energy[i]) + 1e-8);
    }
}

// Trains on the results that end with the `count`-th.
static void train(Enas *enas, const History *history, size_t count) {
    size_t size = count < RECENT ? count : RECENT;
    const TrialNumber *recent = history->finished.items + count - size;
    double rewards[RECENT] = {0}, baseline = 0, total = 0;
    bool informative = false;
    for (size_t i = 0; i < size; i++) {
        for (size_t other = 0; other < size; other++) {
            int order = merit_compare(history, recent[other], recent[i]);
            rewards[i] += 2.0 * order / size;
            informative |= order != 0;
        }
        total = total * enas->baseline_decay + 1;
        baseline += (rewards[i] - baseline) / total;
    }
    for (size_t step = 0; informative && step < enas->train_steps; step++) {
        size_t i = size - 1 - step % size;
        policy_gradient(&enas->policy, history_point(history, recent[i]), rewards[i] - baseline);
        adam_step(enas);
    }
}

static bool is_finite(const Policy *policy) {
    double sum = 0;
    for (size_t i = 0; i < policy->count; i++)
        sum += policy->weights[i];
    return isfinite(sum);
}

static ProposalStatus suggest(void *state, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    Enas *enas = state;
    const History *history = context->history;
    while (enas->absorbed < history->finished.count)
        if (++enas->absorbed >= FEWEST_RESULTS)
            train(enas, history, enas->absorbed);
    if (!is_finite(&enas->policy)) {
        proposal->fallback = "the controller's weights overflowed, so an architecture was drawn at random";
        return PROPOSAL_READY;
    }
    for (int draw = 0; draw == 0 || (draw < DRAWS && history_has_point(history, proposal->point)); draw++)
        policy_sample(&enas->policy, rng, proposal->point);
    return PROPOSAL_READY;
}

static void destroy(void *state) {
    Enas *enas = state;
    policy_free(&enas->policy);
    free(enas->momentum);
    free(enas);
}

static const SettingRule rules[] = {
    {"controller_hidden_size", SETTING_INTEGER, .min = 1, .max = MOST_HIDDEN},
    {"controller_train_steps", SETTING_INTEGER, .min = 1, .max = MOST_TRAIN_STEPS},
    {"controller_log_every_steps", SETTING_INTEGER, .min = 1, .ignored = "the controller keeps no log"},
    {"controller_temperature", SETTING_NUMBER, .above_min = true, .allows_none = true},
    {"controller_tanh_const", SETTING_NUMBER, .above_min = true, .allows_none = true},
    {"controller_entropy_weight", SETTING_NUMBER, .above_min = true, .allows_none = true},
    {"controller_skip_weight", SETTING_NUMBER, .above_min = true, .allows_none = true},
    {"controller_baseline_decay", SETTING_NUMBER, .max = 1, .above_min = true},
    {"controller_learning_rate", SETTING_NUMBER, .max = 1, .above_min = true},
    {"controller_skip_target", SETTING_NUMBER, .max = 1, .above_min = true},
    {0},
};

const SamplerType enas_sampler = {
    .name = "enas",
    .capabilities = SAMPLER_LAYERS | SAMPLER_CHOOSES_LAYERS,
    .settings = rules,
    .create = create,
    .suggest = suggest,
    .destroy = destroy,
};
