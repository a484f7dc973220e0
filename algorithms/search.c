// What all samplers share: the history, a random stream per trial, no repeated points, and the end of a finite space.
#include "algorithms/search.h"

#include "algorithms/forecast.h"
#include "algorithms/numerics.h"
#include "algorithms/stoppers/type.h"
#include "algorithms/where/where.h"
#include "base/text.h"

enum { NEARBY_TRIES = 96, FEW_DRAWS = 4, MANY_DRAWS = 256 };

struct Search {
    const SamplerType *type;
    void *state;
    const StopperType *stopper; // or NULL
    void *stopper_state;
    Cube cube;
    History history;
    SamplerContext context;
};

static const SettingRule common_settings[] = {{"random_state", SETTING_INTEGER}, {0}};

void search_check(const SearchProblem *problem, Faults *faults) {
    const char *field = "algorithm.algorithmName";
    const SamplerType *type = sampler_find(problem->algorithm);
    if (!type) {
        faults_error(faults, field, "there is no algorithm \"%s\"", problem->algorithm);
        return;
    }
    AUTO_FAULTS Faults found = {0};
    settings_check(&problem->settings, type->settings, common_settings, type->name, SAMPLER_SETTINGS_FIELD, &found);
    if (problem->objective_count > 1 && !(type->capabilities & SAMPLER_OBJECTIVES))
        faults_error(&found, field, "%s takes one objective; for several, use auto or nsga2", type->name);
    if (problem->layer_count > 0 && !(type->capabilities & SAMPLER_LAYERS))
        faults_error(&found, field, "%s cannot search a nasConfig; use enas or darts", type->name);
    if (problem->layer_count == 0 && (type->capabilities & SAMPLER_LAYERS))
        faults_error(&found, "nasConfig", "is required: %s is an architecture search", type->name);
    if (type->check && found.errors == 0)
        type->check(problem, &found);
    faults_merge(faults, "", &found);
}

bool search_wants_reports(const SearchProblem *problem) {
    return problem->stopper || problem->weighs_cost;
}

Search *search_new(const SearchProblem *problem) {
    numerics_prepare();
    Search *search = NEW(Search);
    search->type = sampler_find(problem->algorithm);
    search->stopper = problem->stopper ? stopper_find(problem->stopper) : NULL;
    search->cube = cube_make(problem->space);
    search->history = history_make(&search->cube, problem->objective_count, problem->constraint_count);
    search->history.stops = search->stopper;
    search->history.weighs_cost = problem->weighs_cost;
    search->history.ranks_by_latest = problem->ranks_by_latest;
    search->history.max_cost = problem->max_cost > 0 ? problem->max_cost : INFINITY;
    search->history.max_trials = problem->max_trials;
    if (search->stopper && search->stopper->create)
        search->stopper_state = search->stopper->create();
    search->context = (SamplerContext){problem, &search->cube, &search->history};
    if (search->type->create)
        search->state = search->type->create(&search->context);
    return search;
}

void search_free(Search *search) {
    if (!search)
        return;
    if (search->type->destroy)
        search->type->destroy(search->state);
    if (search->stopper_state)
        search->stopper->destroy(search->stopper_state);
    history_free(&search->history);
    cube_free(&search->cube);
    free(search);
}

static TrialNumber observe(Search *search, TrialNumber trial) {
    if (search->type->observe)
        search->type->observe(search->state, &search->context, trial);
    return trial;
}

TrialNumber search_add(Search *search, const double *point, const double *note, size_t note_count) {
    return observe(search, history_add(&search->history, point, false, note, note_count));
}

TrialNumber search_add_prior(Search *search, const double *point) {
    return observe(search, history_add(&search->history, point, true, NULL, 0));
}

TrialNumber search_add_outside(Search *search, const double *point, const double *overhang, bool prior,
                               const double *note, size_t note_count) {
    return observe(search, history_add_outside(&search->history, point, overhang, prior, note, note_count));
}

void search_report(Search *search, TrialNumber trial, const Progress *progress) {
    if (search->history.trials.items[trial].running)
        history_report(&search->history, trial, progress);
}

Verdict search_judge(Search *search, TrialNumber trial) {
    const Sample *latest = curve_latest(history_curve(&search->history, trial));
    if (!search->stopper || !latest || !search->history.trials.items[trial].running)
        return (Verdict){0};
    Verdict verdict = search->stopper->judge(search->stopper_state, &search->context, trial);
    verdict.stopper = search->stopper->name;
    verdict.step = latest->step;
    verdict.loss = latest->results[0];
    return verdict;
}

void search_restart(Search *search, TrialNumber trial) {
    if (search->history.trials.items[trial].running)
        history_restart(&search->history, trial);
}

void search_finish(Search *search, TrialNumber trial, Outcome outcome, const double *losses, const double *violations,
                   double cost) {
    History *history = &search->history;
    if (!history->trials.items[trial].running)
        return;
    double forecast;
    // A front compares the losses that were reached.
    if (outcome == OUTCOME_STOPPED && losses && history->objective_count == 1) {
        forecast = forecast_loss(search->context.problem, history, trial, losses[0]);
        losses = &forecast;
    }
    history_finish(history, trial, outcome, losses, violations, cost);
    observe(search, trial);
}

void search_set_edit(Search *search, size_t count) {
    search->history.edited_at = count;
}

void search_set_spent(Search *search, double spent) {
    search->history.spent = spent;
}

static bool has_every_value(const Space *space, const double *point) {
    for (size_t i = 0; i < space->count; i++)
        if (!isfinite(point[i]) && space_is_active(space, point, i))
            return false;
    return true;
}

static bool may_propose(const Search *search, const double *point) {
    bool repeats = search->type->capabilities & SAMPLER_REPEATS;
    return repeats ? cube_allows(&search->cube, point) : history_is_open(&search->history, point);
}

// Moves ever more parameters ever further from `start`, until the point may be proposed.
static bool find_nearby(const Search *search, Rng *rng, const double *start, double *point) {
    const Cube *cube = &search->cube;
    AUTO_FREE double *origin = NEW_ARRAY(double, cube->count);
    cube_encode(cube, start, origin);
    for (int attempt = 1; attempt <= NEARBY_TRIES; attempt++) {
        double reach = (double)attempt / NEARBY_TRIES;
        size_t certain = rng_below(rng, cube->count);
        for (size_t i = 0; i < cube->count; i++) {
            const Axis *axis = &cube->axes[i];
            point[i] = origin[i];
            bool planned = (search->type->capabilities & SAMPLER_REPEATS) && !where_names(cube->space->where, i);
            if (!isnan(origin[i]) && (planned || (i != certain && rng_uniform(rng) > reach * reach)))
                continue;
            point[i] += rng_normal(rng) * (reach / 2 + 0.7 / axis->levels);
            if (axis->categorical || !(point[i] >= 0 && point[i] <= 1))
                point[i] = rng_uniform(rng);
        }
        cube_decode(cube, point, point);
        if (may_propose(search, point))
            return true;
    }
    return false;
}

// Replaces a point that was tried or is not allowed. False if no other can be found.
static bool find_another(const Search *search, Rng *rng, double *point) {
    const History *history = &search->history;
    if (find_nearby(search, rng, point, point))
        return true;
    const double *first = history_first_untried(history);
    int draws = search->cube.space->where ? (first ? FEW_DRAWS : MANY_DRAWS) : 0;
    for (int draw = 0; draw < draws && cube_sample(&search->cube, rng, point); draw++)
        if (may_propose(search, point))
            return true;
    if (first) {
        memcpy(point, first, search->cube.count * sizeof(double));
        return true;
    }
    // Allowed points are very rare, but may lie together.
    for (int draw = 0; draw < MANY_DRAWS && history->trials.count; draw++)
        if (find_nearby(search, rng, history_point(history, (TrialNumber)rng_below(rng, history->trials.count)), point))
            return true;
    return false;
}

bool search_has_tried_all(Search *search) {
    return !(search->type->capabilities & SAMPLER_REPEATS) && history_has_tried_all(&search->history);
}

ProposalStatus search_propose(Search *search, Proposal *proposal) {
    const Cube *cube = &search->cube;
    *proposal = (Proposal){.parent = NO_TRIAL};
    if (search_has_tried_all(search))
        return PROPOSAL_EXHAUSTED;

    proposal->point = NEW_ARRAY(double, cube->count);
    for (size_t i = 0; i < cube->count; i++)
        proposal->point[i] = NAN;
    Rng rng = rng_stream(search->context.problem->seed, search->history.trials.count);
    ProposalStatus status = search->type->suggest(search->state, &search->context, &rng, proposal);
    if (status != PROPOSAL_READY) {
        proposal_free(proposal);
        return status;
    }
    if (!has_every_value(cube->space, proposal->point)) {
        cube_sample(cube, &rng, proposal->point);
        if (!proposal->fallback)
            proposal->fallback = "the sampler's arithmetic failed, so a point was drawn at random";
    }
    cube_deactivate(cube, proposal->point);
    if (may_propose(search, proposal->point) || find_another(search, &rng, proposal->point))
        return PROPOSAL_READY;
    proposal_free(proposal);
    return PROPOSAL_EXHAUSTED;
}

void proposal_free(Proposal *proposal) {
    free(proposal->point);
    free(proposal->note);
    *proposal = (Proposal){.parent = NO_TRIAL};
}
