// DARTS searches inside its one trial, which is handed the settings and the operations. The space is empty.
#include "algorithms/sampler.h"

static ProposalStatus suggest(void *state, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    return history_own_count(context->history) == 0 ? PROPOSAL_READY : PROPOSAL_EXHAUSTED;
}

static const SettingRule rules[] = {
    {"num_epochs", SETTING_INTEGER, .min = 1},
    {"batch_size", SETTING_INTEGER, .min = 1, .allows_none = true},
    {"init_channels", SETTING_INTEGER, .min = 1},
    {"print_step", SETTING_INTEGER, .min = 1},
    {"num_nodes", SETTING_INTEGER, .min = 1},
    {"stem_multiplier", SETTING_INTEGER, .min = 1},
    {"num_workers", SETTING_INTEGER},
    {"w_lr", SETTING_NUMBER},
    {"w_lr_min", SETTING_NUMBER},
    {"w_momentum", SETTING_NUMBER},
    {"w_weight_decay", SETTING_NUMBER},
    {"w_grad_clip", SETTING_NUMBER},
    {"alpha_lr", SETTING_NUMBER},
    {"alpha_weight_decay", SETTING_NUMBER},
    {.ignored = "the trial gets it unchecked"},
};

const SamplerType darts_sampler = {
    .name = "darts", .capabilities = SAMPLER_LAYERS | SAMPLER_REPEATS, .settings = rules, .suggest = suggest};
