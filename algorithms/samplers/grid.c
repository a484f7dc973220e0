// Every point in turn, the last parameter changing fastest. The grid is never built.
#include "algorithms/sampler.h"
#include "base/text.h"

static void check(const SearchProblem *problem, Faults *faults) {
    for (size_t i = 0; i < problem->space->count; i++) {
        const Parameter *parameter = &problem->space->parameters[i];
        if (parameter->type == PARAMETER_DOUBLE && parameter->step == 0 && parameter->min < parameter->max) {
            AUTO_FREE char *field = text_format("parameters[%zu].feasibleSpace.step", i);
            faults_error(faults, field, "is required: grid needs a step for the double parameter %s", parameter->name);
        }
    }
}

static ProposalStatus suggest(void *state, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    const double *next = history_first_untried(context->history);
    if (next)
        memcpy(proposal->point, next, context->cube->count * sizeof(double));
    else
        proposal->fallback = "spec.where rules out too long a stretch of the grid, so a point was drawn at random";
    return PROPOSAL_READY;
}

const SamplerType grid_sampler = {
    .name = "grid", .capabilities = SAMPLER_OBJECTIVES, .check = check, .suggest = suggest};
