// Independent draws from the declared distributions.
#include "algorithms/sampler.h"

static ProposalStatus suggest(void *state, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    // Drawing again keeps the untried points as likely as they were; the search would move to a neighbour.
    enum { DRAWS = 64 };
    for (int draw = 0; draw < DRAWS; draw++) {
        if (!cube_sample(context->cube, rng, proposal->point) || !history_has_point(context->history, proposal->point))
            break;
    }
    return PROPOSAL_READY;
}

const SamplerType random_sampler = {.name = "random", .capabilities = SAMPLER_OBJECTIVES, .suggest = suggest};
