// Points spread more evenly than random ones.
#include "algorithms/sobol.h"
#include "algorithms/sampler.h"

typedef struct {
    Sobol *sequence;
    uint32_t used; // only proposed trials count: a gap in the sequence would spoil its balance
} State;

static void *create(const SamplerContext *context) {
    return NEW(State);
}

static void observe(void *argument, const SamplerContext *context, TrialNumber trial) {
    State *state = argument;
    if (!context->history->trials.items[trial].running)
        return;
    int64_t skipped = note_index(context->history, trial, NOTE_SEQUENCE, UINT32_MAX);
    if (skipped >= 0)
        state->used += (uint32_t)skipped + 1;
}

static ProposalStatus suggest(void *argument, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    State *state = argument;
    if (!state->sequence)
        state->sequence = sobol_new(context->cube->count, context->problem->seed);
    uint32_t skipped = 0;
    for (;; skipped++) {
        sobol_point(state->sequence, state->used + skipped, proposal->point);
        cube_decode(context->cube, proposal->point, proposal->point);
        if (cube_allows(context->cube, proposal->point) || skipped * context->cube->count > context->cube->most_draws)
            break;
    }
    *note_new(proposal, NOTE_SEQUENCE, 1) = skipped;
    return PROPOSAL_READY;
}

static void destroy(void *argument) {
    State *state = argument;
    free(state->sequence);
    free(state);
}

const SamplerType sobol_sampler = {.name = "sobol",
                                   .capabilities = SAMPLER_OBJECTIVES,
                                   .create = create,
                                   .observe = observe,
                                   .suggest = suggest,
                                   .destroy = destroy};
