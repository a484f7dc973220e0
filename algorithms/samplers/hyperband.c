// Hyperband (Li et al., 2018). Each bracket starts random points at a small resource, and rung by rung runs the best
// 1/eta of them again with eta times as much. A failed trial is never promoted, and holds nothing up.
// A trial's note is the number of its bracket.
#include <stdio.h>

#include "algorithms/merit.h"
#include "algorithms/sampler.h"
#include "algorithms/where/where.h"
#include "base/text.h"

enum { MOST_BRACKETS = 64, MOST_BRACKET_SIZE = 1000000, DRAWS = 64 };

static const double SLACK = 1 + 1e-9; // keeps a whole number whole through pow and log

typedef struct {
    uint32_t rung;
    size_t size, unfinished;
    ARRAY(TrialNumber) members, parents; // of this rung, and of the one below, best first
} Bracket;

typedef struct {
    double eta, most_resource, open_brackets;
    size_t resource; // the parameter
    size_t last;     // s_max: bracket b has last - b promotions
    Bracket brackets[MOST_BRACKETS];
    Map seats; // a running trial's bracket
} Hyperband;

static double eta_of(const Settings *settings) {
    double eta = settings_number(settings, "eta", 0);
    return eta > 0 ? eta : 3;
}

static double last_bracket(const Settings *settings) {
    return fmax(0, floor(log(settings_number(settings, "r_l", 1)) / log(eta_of(settings)) * SLACK));
}

// The count if there is none.
static size_t resource_parameter(const SearchProblem *problem) {
    const char *name = settings_text(&problem->settings, "resource_name");
    size_t i = 0;
    while (i < problem->space->count && !text_equal(problem->space->parameters[i].name, name))
        i++;
    return i;
}

static void check(const SearchProblem *problem, Faults *faults) {
    const Settings *settings = &problem->settings;
    AUTO_FREE char *eta_field = settings_field(settings, "eta", SAMPLER_SETTINGS_FIELD);
    double eta = eta_of(settings), last = last_bracket(settings);
    if (eta <= 1)
        faults_error(faults, eta_field, "eta must be above 1");
    else if (last >= MOST_BRACKETS || pow(eta, last) > MOST_BRACKET_SIZE)
        faults_error(faults, eta_field, "eta and r_l give over %d brackets, or over %d trials in one; lower r_l",
                     MOST_BRACKETS, MOST_BRACKET_SIZE);

    AUTO_FREE char *field = settings_field(settings, "resource_name", SAMPLER_SETTINGS_FIELD);
    const char *name = settings_text(settings, "resource_name");
    size_t index = resource_parameter(problem);
    if (index == problem->space->count) {
        faults_error(faults, field, "resource_name must name a parameter, and there is none called %s", name);
        return;
    }
    const Parameter *resource = &problem->space->parameters[index];
    if (resource->type != PARAMETER_INT && resource->type != PARAMETER_DOUBLE)
        faults_error(faults, field, "the resource %s must be an int or a double", name);
    if (where_names(problem->space->where, index))
        faults_error(faults, "where", "cannot name %s, which hyperband sets as its resource", name);
    for (size_t i = 0; i < problem->space->count; i++) {
        const Parameter *parameter = &problem->space->parameters[i];
        for (size_t condition = 0; condition < parameter->when_count; condition++)
            if (i == index || parameter->when[condition].parent == index)
                faults_error(faults, field, "the resource %s cannot have a condition, or be part of one", name);
    }
}

static void *create(const SamplerContext *context) {
    const Settings *settings = &context->problem->settings;
    Hyperband *band = NEW(Hyperband);
    band->eta = eta_of(settings);
    band->most_resource = settings_number(settings, "r_l", 1);
    band->open_brackets = settings_number(settings, "parallel_brackets", 1);
    band->resource = resource_parameter(context->problem);
    band->last = last_bracket(settings);
    for (size_t s = 0; s <= band->last; s++)
        band->brackets[band->last - s].size = ceil((band->last + 1) * pow(band->eta, s) / (s + 1) / SLACK);
    return band;
}

// Leaves the size at 0 when the bracket is over.
static void promote(const Hyperband *band, Bracket *bracket, const History *history) {
    size_t usable = merit_sort(history, bracket->members.items, bracket->members.count);
    bool top = bracket->rung++ == band->last - (bracket - band->brackets);
    // A fractional eta can round a rung down to nothing, and then no trial would get the full resource.
    bracket->size = top ? 0 : fmin(usable, fmax(1, floor(bracket->size / band->eta * SLACK)));
    bracket->parents.count = 0;
    for (size_t i = 0; i < bracket->size; i++)
        array_push(&bracket->parents, bracket->members.items[i]);
    bracket->members.count = 0;
}

static void seat(Hyperband *band, Bracket *bracket, TrialNumber trial) {
    bracket->unfinished++;
    map_put(&band->seats, ID_KEY(trial), bracket);
}

// A failed trial that is run again before its rung closes keeps its place.
static void seat_retry(Hyperband *band, const History *history, TrialNumber trial) {
    size_t size = history->cube->count * sizeof(double);
    for (Bracket *bracket = band->brackets; bracket <= band->brackets + band->last; bracket++)
        array_each (member, &bracket->members)
            if (!history->trials.items[*member].running && !history_has_losses(history, *member) &&
                memcmp(history_point(history, *member), history_point(history, trial), size) == 0) {
                seat(band, bracket, *member = trial);
                return;
            }
}

static void observe(void *state, const SamplerContext *context, TrialNumber trial) {
    Hyperband *band = state;
    const TrialRecord *record = &context->history->trials.items[trial];
    int64_t number = note_index(context->history, trial, NOTE_BRACKET, band->last + 1);
    if (!record->running) {
        Bracket *bracket = map_remove(&band->seats, ID_KEY(trial));
        if (bracket && --bracket->unfinished == 0 && bracket->members.count == bracket->size)
            promote(band, bracket, context->history);
    } else if (number >= 0) {
        Bracket *bracket = &band->brackets[number];
        array_push(&bracket->members, trial);
        seat(band, bracket, trial);
    } else if (!record->prior) {
        seat_retry(band, context->history, trial);
    }
}

static void fill(const Hyperband *band, uint32_t number, const History *history, Rng *rng, Proposal *proposal) {
    const Bracket *bracket = &band->brackets[number];
    double resource = band->most_resource / pow(band->eta, band->last - number - bracket->rung);
    for (int draw = 0; draw < DRAWS; draw++) {
        bool last = bracket->rung > 0;
        if (bracket->rung == 0) {
            last = !cube_sample(history->cube, rng, proposal->point);
        } else {
            proposal->parent = bracket->parents.items[bracket->members.count];
            memcpy(proposal->point, history_point(history, proposal->parent), history->cube->count * sizeof(double));
        }
        proposal->point[band->resource] = fmax(1, floor(resource * SLACK));
        if (last || !history_has_point(history, proposal->point))
            break;
    }
    *note_new(proposal, NOTE_BRACKET, 1) = number;
    proposal->parent_label = "trimpot/parent";
    proposal->labels[0].name = "trimpot/bracket";
    snprintf(proposal->labels[0].value, sizeof proposal->labels[0].value, "%zu", band->last - number);
    proposal->labels[1].name = "trimpot/rung";
    snprintf(proposal->labels[1].value, sizeof proposal->labels[1].value, "%u", bracket->rung);
}

static ProposalStatus suggest(void *state, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    const Hyperband *band = state;
    size_t waiting = 0;
    for (uint32_t number = 0; number <= band->last && waiting < band->open_brackets; number++) {
        const Bracket *bracket = &band->brackets[number];
        if (bracket->members.count < bracket->size) {
            fill(band, number, context->history, rng, proposal);
            return PROPOSAL_READY;
        }
        waiting += bracket->size > 0;
    }
    return waiting ? PROPOSAL_WAIT : PROPOSAL_EXHAUSTED;
}

static void destroy(void *state) {
    Hyperband *band = state;
    for (size_t i = 0; i <= band->last; i++) {
        array_free(&band->brackets[i].members);
        array_free(&band->brackets[i].parents);
    }
    map_free(&band->seats);
    free(band);
}

static const SettingRule rules[] = {
    {"resource_name", SETTING_TEXT, .required = true},
    {"r_l", SETTING_NUMBER, .above_min = true, .required = true},
    {"eta", SETTING_NUMBER, .min = -INFINITY},
    {"parallel_brackets", SETTING_INTEGER, .min = 1},
    {.ignored = "it is ignored"},
};

const SamplerType hyperband_sampler = {
    .name = "hyperband",
    .capabilities = SAMPLER_OBJECTIVES | SAMPLER_REPEATS | SAMPLER_PARENTS | SAMPLER_FIXED_PLAN | SAMPLER_SETS_RESOURCE,
    .settings = rules,
    .check = check,
    .create = create,
    .observe = observe,
    .suggest = suggest,
    .destroy = destroy,
};
