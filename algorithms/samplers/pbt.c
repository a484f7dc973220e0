// Population-based training, a generation at a time. When all members have reported, each weak one is replaced by a
// copy of a winner, checkpoint and parameters alike; the others go on from their own checkpoints with perturbed
// parameters. A member that fails runs once more, and counts as weak if it fails again. A trial's note is its member's
// number.
#include <stdio.h>

#include "algorithms/merit.h"
#include "algorithms/sampler.h"

enum { MOST_POPULATION = 10000, MOST_RUNS = 2, EXPLORATIONS = 64 };

typedef struct {
    TrialNumber trial; // its latest in this generation
    int runs;
    bool due; // needs a trial
} Member;

typedef struct {
    size_t size;
    double truncation, resample; // resample is NaN if it is not set
    size_t generation, unsettled, first_due;
    Member *members;
    // The last generation that had any results, best first; `usable` of them had.
    TrialNumber *parents;
    size_t usable;
} Pbt;

static void begin_generation(Pbt *pbt) {
    for (size_t i = 0; i < pbt->size; i++)
        pbt->members[i] = (Member){.due = true};
    pbt->unsettled = pbt->size;
    pbt->first_due = 0;
}

static void *create(const SamplerContext *context) {
    const Settings *settings = &context->problem->settings;
    Pbt *pbt = NEW(Pbt);
    pbt->size = settings_number(settings, "n_population", 0);
    pbt->truncation = settings_number(settings, "truncation_threshold", 0);
    pbt->resample = settings_number(settings, "resample_probability", NAN);
    pbt->members = NEW_ARRAY(Member, pbt->size);
    pbt->parents = NEW_ARRAY(TrialNumber, pbt->size);
    begin_generation(pbt);
    return pbt;
}

static void end_generation(Pbt *pbt, const History *history) {
    AUTO_FREE TrialNumber *trials = NEW_ARRAY(TrialNumber, pbt->size);
    for (size_t i = 0; i < pbt->size; i++)
        trials[i] = pbt->members[i].trial;
    size_t usable = merit_sort(history, trials, pbt->size);
    if (usable > 0) {
        memcpy(pbt->parents, trials, pbt->size * sizeof *trials);
        pbt->usable = usable;
        pbt->generation++;
    }
    begin_generation(pbt);
}

static void observe(void *state, const SamplerContext *context, TrialNumber trial) {
    Pbt *pbt = state;
    const TrialRecord *record = &context->history->trials.items[trial];
    int64_t noted = note_index(context->history, trial, NOTE_MEMBER, pbt->size);
    if (noted < 0)
        return;
    size_t number = (size_t)noted;
    Member *member = &pbt->members[number];
    if (record->running) {
        *member = (Member){trial, member->runs + 1};
        while (pbt->first_due < pbt->size && !pbt->members[pbt->first_due].due)
            pbt->first_due++;
    } else if ((record->outcome == OUTCOME_CRASHED || record->outcome == OUTCOME_ABANDONED) &&
               member->runs < MOST_RUNS) {
        member->due = true;
        pbt->first_due = number < pbt->first_due ? number : pbt->first_due;
    } else if (--pbt->unsettled == 0) {
        end_generation(pbt, context->history);
    }
}

static double perturb(const Axis *axis, double value, Rng *rng) {
    const Parameter *parameter = axis->parameter;
    double direction = rng_uniform(rng) < 0.5 ? -1 : 1;
    if (parameter->choices)
        return fmod(value + direction + axis->levels, axis->levels);
    double moved = value + 0.2 * direction * fabs(value);
    if (isinf(axis->levels)) // scaling would leave a zero where it is for ever
        return value == 0 ? axis_decode(axis, axis_encode(axis, 0) + 0.02 * direction)
                          : parameter_snap(parameter, moved);
    double level = axis_level(axis, moved);
    return axis_value(axis, level == axis_level(axis, value) ? level + direction : level);
}

static void explore(const Pbt *pbt, const Cube *cube, Rng *rng, double *point) {
    for (size_t i = 0; i < cube->count; i++) {
        // An inactive parameter gets a value, in case the change activates it.
        if (isnan(point[i]) || rng_uniform(rng) < pbt->resample)
            point[i] = axis_decode(&cube->axes[i], rng_uniform(rng));
        else if (isnan(pbt->resample))
            point[i] = perturb(&cube->axes[i], point[i], rng);
    }
}

// Member i descends from the trial that ranked i-th, so a budget that ends within a generation is spent on the best.
static void descend(const Pbt *pbt, const SamplerContext *context, size_t number, Rng *rng, Proposal *proposal) {
    size_t cut = ceil(pbt->truncation * (pbt->size - 1) - 1e-9), survivors = fmin(pbt->size - cut, pbt->usable);
    bool weak = number >= survivors;
    // Every run of a member has the same parent.
    Rng choice = rng_stream(~context->problem->seed, pbt->generation * MOST_POPULATION + number);
    proposal->parent = pbt->parents[weak ? rng_below(&choice, fmax(1, fmin(cut, survivors))) : number];
    // A member that finds no allowed change keeps its parameters.
    for (int attempt = 0;; attempt++) {
        memcpy(proposal->point, history_point(context->history, proposal->parent),
               context->cube->count * sizeof(double));
        if (weak || attempt == EXPLORATIONS)
            return;
        explore(pbt, context->cube, rng, proposal->point);
        cube_deactivate(context->cube, proposal->point);
        if (cube_allows(context->cube, proposal->point))
            return;
    }
}

static ProposalStatus suggest(void *state, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    const Pbt *pbt = state;
    uint32_t number = pbt->first_due;
    if (number == pbt->size)
        return PROPOSAL_WAIT;
    const Member *member = &pbt->members[number];
    if (pbt->generation > 0)
        descend(pbt, context, number, rng, proposal);
    else
        cube_sample(context->cube, rng, proposal->point);
    if (member->runs > 0)
        memcpy(proposal->point, history_point(context->history, member->trial), context->cube->count * sizeof(double));
    *note_new(proposal, NOTE_MEMBER, 1) = number;
    proposal->parent_label = "pbt.suggestion.katib.kubeflow.org/parent";
    proposal->labels[0].name = "pbt.suggestion.katib.kubeflow.org/generation";
    snprintf(proposal->labels[0].value, sizeof proposal->labels[0].value, "%zu", pbt->generation);
    return PROPOSAL_READY;
}

static void destroy(void *state) {
    Pbt *pbt = state;
    free(pbt->members);
    free(pbt->parents);
    free(pbt);
}

static const SettingRule rules[] = {
    {"suggestion_trial_dir", SETTING_TEXT, .required = true},
    {"n_population", SETTING_INTEGER, .min = 5, .max = MOST_POPULATION, .required = true},
    {"truncation_threshold", SETTING_NUMBER, .max = 1, .required = true},
    {"resample_probability", SETTING_NUMBER, .max = 1},
    {.ignored = "it is ignored"},
};

const SamplerType pbt_sampler = {
    .name = "pbt",
    .capabilities =
        SAMPLER_OBJECTIVES | SAMPLER_REPEATS | SAMPLER_PARENTS | SAMPLER_FIXED_PLAN | SAMPLER_CHECKPOINT_FOLDER,
    .settings = rules,
    .create = create,
    .observe = observe,
    .suggest = suggest,
    .destroy = destroy,
};
