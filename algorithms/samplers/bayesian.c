// The samplers built on Gaussian processes. bayesianoptimization asks one global model each time. auto takes turns
// between that, a local model around the best trial and, once that has settled, a local model in another valley.
// Later it also tries the best trials' neighbours in a coarse space, and surveys the overall trend in a fine one.
#include "algorithms/analysis/bearings.h"
#include "algorithms/gp/descent.h"
#include "algorithms/gp/guide.h"
#include "algorithms/gp/local.h"
#include "algorithms/gp/neighbours.h"
#include "algorithms/gp/scouts.h"
#include "algorithms/gp/survey.h"
#include "algorithms/sampler.h"
#include "algorithms/sobol.h"
#include "base/text.h"

enum {
    GUIDED_INITIAL = 3, // trials before the model takes over, after a warm start
    THOROUGH_EVERY = 4, // refits
    LUCK_START = 30,    // stopped trials
    LOCAL_START = 20,   // trials
};
static const double FEWEST_INITIAL = 5;
static const double MOST_INITIAL = 10;
static const double INITIAL_WIDTH = 0.85; // of auto's first points, as a share of each range
static const double CHEAP_OPENING = 0.6;  // with a cost to weigh, they keep to this lower share of each count's range
static const double REFIT_GROWTH = 0.06;  // new results, as a share of the model's trials
// A fitted model is too sure of itself, most of all when it has stopped finding better places. These multiply its
// deviations.
static const double EXPLORATION = 1.25;
static const double MOST_LATE_EXPLORATION = 2; // on top of that
static const double COARSE_EXPLORATION = 2.5;  // in place of both
static const double LOCAL_SHARE = 0.5;         // of the turns that do not go to another valley
// Of the turns, once the best trial has settled. The share grows with its staleness.
static const double RIVAL_SHARE = 0.35;
static const double MOST_RIVAL_SHARE = 0.7;
static const double SHARE_WITHOUT_DETAIL = 0.4;
// The neighbours' share of the turns grows from 0 to its most between these numbers of trials.
static const double NEIGHBOURS_START = 40;
static const double NEIGHBOURS_FULL = 85;
static const double MOST_NEIGHBOUR_SHARE = 0.7;
static const double SURVEY_SHARE = 0.6;
static const double SURVEY_STALENESS = 2;
static const double QUIET = 0.003; // noise with less variance, as a share of the losses', is negligible

typedef struct {
    bool automatic;
    size_t initial_count;
    GoalKind goal;
    TrialNumber noted; // the latest trial with the note of a fit
    ARRAY(TrialNumber) probes;
    size_t finished_priors;
    Sobol *sobol; // made when first needed, like the guide
    Guide guide;
} State;

// One suggestion.
typedef struct {
    State *state;
    const History *history;
    Rng *rng;
    Standings standings;
    Encoder encoder;
    const double *note; // NULL before the first fit
    double *shapes;     // of the global model
    size_t shapes_size;
} Turn;

static State *create(double initial_count, bool automatic) {
    State *state = NEW(State);
    *state = (State){automatic, (size_t)initial_count, GOAL_IMPROVEMENT, NO_TRIAL};
    return state;
}

static void *create_bayesian(const SamplerContext *context) {
    const Settings *settings = &context->problem->settings;
    State *state = create(settings_number(settings, "n_initial_points", MOST_INITIAL), false);
    const char *function = settings_text(settings, "acq_func");
    // A bound cannot be multiplied by the other goals' chances.
    if (text_equal(function, "LCB") && context->problem->objective_count + context->problem->constraint_count == 1)
        state->goal = GOAL_BOUND;
    else if (function && text_starts_with(function, "PI"))
        state->goal = GOAL_CHANCE;
    return state;
}

static void *create_auto(const SamplerContext *context) {
    return create(fmin(MOST_INITIAL, fmax(FEWEST_INITIAL, (double)context->cube->count + 1)), true);
}

static void destroy(void *argument) {
    State *state = argument;
    guide_free(&state->guide);
    array_free(&state->probes);
    free(state->sobol);
    free(state);
}

static void observe(void *argument, const SamplerContext *context, TrialNumber trial) {
    State *state = argument;
    const TrialRecord *record = &context->history->trials.items[trial];
    if (record->running && note_read(context->history, trial, NOTE_PROBE, 0))
        array_push(&state->probes, trial);
    else if (record->running && record->note && record->note[0] == NOTE_FIT)
        state->noted = trial;
    if (record->prior && !record->running)
        state->finished_priors++;
}

static bool is_opening(const Turn *turn) {
    double wanted = (double)turn->state->initial_count;
    if (turn->encoder.guide)
        wanted = fmin(wanted, GUIDED_INITIAL);
    return turn->standings.usable < 2 || (double)(turn->standings.count + turn->history->running.count) < wanted;
}

static void choose_opening(const Turn *turn, uint64_t seed, double *unit) {
    State *state = turn->state;
    const Cube *cube = turn->history->cube;
    size_t index = history_own_count(turn->history);
    if (turn->encoder.guide && (double)index < MOST_INITIAL && guide_opening(&state->guide, unit))
        return;
    if (!state->sobol)
        state->sobol = sobol_new(cube->count, seed);
    sobol_point(state->sobol, (uint32_t)index, unit);
    // People put their ranges around what they expect to work, so auto starts in the middle.
    for (size_t j = 0; state->automatic && index < state->initial_count && j < cube->count; j++)
        if (!cube->axes[j].categorical)
            unit[j] = 0.5 + (index == 0 ? 0 : (unit[j] - 0.5) * INITIAL_WIDTH);
    for (size_t j = 0; turn->history->weighs_cost && index < state->initial_count && j < cube->count; j++)
        if (cube->axes[j].parameter->type == PARAMETER_INT && cube->axes[j].parameter->min > 0)
            unit[j] *= CHEAP_OPENING;
}

static void read_note(Turn *turn) {
    turn->shapes = model_blank_shapes(turn->history, &turn->encoder);
    turn->shapes_size = model_shapes_size(turn->history, &turn->encoder);
    if (turn->state->noted != NO_TRIAL)
        turn->note = model_read_note(turn->history, turn->state->noted, turn->shapes_size, turn->shapes);
}

static void write_note(const Turn *turn, Proposal *proposal) {
    double *note = note_new(proposal, NOTE_FIT, NOTED_SHAPES + turn->shapes_size);
    note[NOTED_RESULTS] = (double)turn->standings.count;
    note[NOTED_FITS] = turn->note ? turn->note[NOTED_FITS] + 1 : 1;
    for (size_t i = 0; i < turn->shapes_size; i++)
        note[NOTED_SHAPES + i] = isfinite((float)turn->shapes[i]) ? (float)turn->shapes[i] : NOTE_BLANK;
}

static FitEffort effort_due(const Turn *turn, const Model *model) {
    if (!turn->note)
        return FIT_ONWARD;
    if ((double)turn->standings.count - turn->note[NOTED_RESULTS] <
        (model->history->stopped_count ? 2 * REFIT_GROWTH : REFIT_GROWTH) * (double)model->count)
        return FIT_NONE;
    return fmod(turn->note[NOTED_FITS], THOROUGH_EVERY) == 0 ? FIT_THOROUGH : FIT_ONWARD;
}

static bool has_fine_axis(const Cube *cube) {
    for (size_t j = 0; j < cube->count; j++)
        if (!cube->axes[j].categorical && cube->axes[j].levels > FEW_LEVELS)
            return true;
    return false;
}

// False after a numerical failure.
static bool choose_globally(Turn *turn, bool late, Proposal *proposal) {
    size_t axes = turn->history->cube->count;
    TrialNumber trials[MODEL_TRIALS];
    size_t count = standings_sample(&turn->standings, model_most_trials(turn->history), trials);
    Model model = model_make(turn->history, turn->encoder, trials, count);
    AUTO_FREE double *expected = model_expected_shape(&turn->encoder);
    FitEffort effort = effort_due(turn, &model);
    bool fitted = model_fit(&model, expected, turn->shapes, effort);
    if (fitted && effort != FIT_NONE)
        write_note(turn, proposal);

    double exploration = (history_is_frugal(turn->history) ? 1 : EXPLORATION) *
                         (late ? pow(MOST_LATE_EXPLORATION, rng_uniform(turn->rng)) : 1);
    Aim aim = {turn->state->goal, exploration, turn->standings.target};
    // Between a few levels, what passes for noise is mostly the objective's own roughness, and so is worth finding.
    if (turn->state->automatic && !aim.target && history_own_count(turn->history) >= LOCAL_START &&
        !has_fine_axis(turn->history->cube)) {
        aim.observed = true;
        aim.exploration = COARSE_EXPLORATION;
    }
    // Once the poor places are known and cheaply left, it pays to try good ones for their luck too.
    if (history_has_stages(turn->history) && turn->history->stopped_count >= LUCK_START)
        aim.observed = true;
    // If all that it looked at had been tried, the search finds an untried point near the best.
    if (fitted && !model_choose(&model, aim, turn->rng, proposal->point))
        memcpy(proposal->point, history_unit(turn->history, trials[0]), axes * sizeof(double));
    model_free(&model);
    return fitted;
}

static bool choose_neighbour(const Turn *turn, Proposal *proposal) {
    double grown = ((double)history_own_count(turn->history) - NEIGHBOURS_START) / (NEIGHBOURS_FULL - NEIGHBOURS_START);
    return rng_uniform(turn->rng) < MOST_NEIGHBOUR_SHARE * fmin(grown, 1) &&
           neighbours_choose(turn->history, &turn->standings, turn->rng, proposal->point);
}

static bool choose_probe(const Turn *turn, double staleness, Proposal *proposal) {
    if (turn->history->weighs_cost) // a probe goes anywhere, whatever it costs
        return false;
    if (turn->standings.count <= MODEL_TRIALS || staleness < SURVEY_STALENESS || rng_uniform(turn->rng) >= SURVEY_SHARE)
        return false;
    survey_choose(turn->history, &turn->standings, turn->state->probes.items, turn->state->probes.count, turn->rng,
                  proposal->point);
    note_new(proposal, NOTE_PROBE, 0);
    return true;
}

static bool choose_automatically(Turn *turn, Proposal *proposal) {
    const History *history = turn->history;
    if (!turn->note || history_own_count(history) < LOCAL_START)
        return choose_globally(turn, false, proposal);
    AUTO_FREE double *lengths = model_lengths(history->cube, turn->shapes);
    Landscape landscape = {history, &turn->standings, lengths, turn->encoder.horizon};
    double staleness =
        history->objective_count == 1 && !descent_edit_is_recent(history) ? valleys_staleness(&landscape) : 0;
    bool fine = has_fine_axis(history->cube), quiet = exp(turn->shapes[GP_NOISE]) < QUIET;
    if (history->objective_count == 1 &&
        (fine ? choose_probe(turn, staleness, proposal) : choose_neighbour(turn, proposal)))
        return true;
    // Local models add detail, which a search by compute has no time for until it is long.
    if (history_is_frugal(history) && turn->standings.count <= MODEL_TRIALS)
        return choose_globally(turn, false, proposal);
    double rival_share = staleness < 1 ? 0 : fmin(RIVAL_SHARE * staleness, MOST_RIVAL_SHARE);
    double local_share = LOCAL_SHARE * (1 - rival_share);
    // While the global model sees every trial, local ones only add detail, of which a noisy space has less, and a
    // coarse one none.
    if (turn->standings.count <= MODEL_TRIALS && !(fine && quiet)) {
        rival_share *= fine ? SHARE_WITHOUT_DETAIL : 0;
        local_share *= fine ? SHARE_WITHOUT_DETAIL : 0;
    }
    // Multiples of the golden ratio deal the turns out evenly, whatever the shares.
    double phase = fmod((double)history_own_count(history) * 0.6180339887, 1);
    size_t rank = phase > 1 - rival_share ? valleys_find_rival(&landscape) : 0;
    if ((rank > 0 || phase < local_share) && local_choose(&landscape, rank, turn->rng, proposal->point))
        return true;
    return choose_globally(turn, staleness >= 1, proposal);
}

// The trials just before `confirm` repeats, and those just after an edit, have aims of their own.
static bool choose_for_occasion(const Turn *turn, const SearchProblem *problem, double *unit) {
    const History *history = turn->history;
    if (!turn->state->automatic || turn->encoder.horizon || history->objective_count > 1 ||
        turn->standings.usable < LOCAL_START || !has_fine_axis(history->cube))
        return false;
    return bearings_choose(problem, history, &turn->standings, turn->rng, unit) ||
           descent_choose(history, &turn->standings, turn->encoder, turn->rng, unit);
}

static ProposalStatus suggest(void *argument, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    State *state = argument;
    const History *history = context->history;
    guide_refresh(&state->guide, history, state->finished_priors);
    Turn turn = {state, history, rng, standings_make(history, false, rng), {context->cube, state->guide.gp}};
    Horizon horizon = horizon_make(history);
    if (history_has_stages(history) || history->weighs_cost)
        turn.encoder.horizon = &horizon;
    read_note(&turn);

    bool chosen = true;
    if (is_opening(&turn))
        choose_opening(&turn, context->problem->seed, proposal->point);
    else if (!scouts_choose(history, &turn.standings, proposal->point) &&
             !choose_for_occasion(&turn, context->problem, proposal->point))
        chosen = state->automatic ? choose_automatically(&turn, proposal) : choose_globally(&turn, false, proposal);
    if (chosen) {
        cube_decode(context->cube, proposal->point, proposal->point);
    } else {
        cube_sample(context->cube, rng, proposal->point); // a vain attempt may have left a position there
        proposal->fallback = "the Gaussian process could not be fitted, so a point was drawn at random";
    }
    standings_free(&turn.standings);
    free(turn.shapes);
    return PROPOSAL_READY;
}

static const SettingRule bayesian_settings[] = {
    {"base_estimator", SETTING_CHOICE, .choices = (const char *const[]){"GP", "RF", "ET", "GBRT", NULL},
     .ignored = "the model is always a Gaussian process", .acted_on = (const char *const[]){"GP", NULL}},
    {"n_initial_points", SETTING_INTEGER},
    {"acq_func", SETTING_CHOICE, .choices = (const char *const[]){"gp_hedge", "LCB", "EI", "PI", "EIps", "PIps", NULL},
     .ignored = "gp_hedge and EIps act as EI, and PIps as PI",
     .acted_on = (const char *const[]){"LCB", "EI", "PI", NULL}},
    {"acq_optimizer", SETTING_CHOICE, .choices = (const char *const[]){"auto", "sampling", "lbfgs", NULL},
     .ignored = "the best of many samples are always refined by L-BFGS",
     .acted_on = (const char *const[]){"auto", "lbfgs", NULL}},
    {0},
};

const SamplerType bayesian_sampler = {.name = "bayesianoptimization",
                                      .capabilities = SAMPLER_OBJECTIVES | SAMPLER_LEARNS,
                                      .settings = bayesian_settings,
                                      .create = create_bayesian,
                                      .observe = observe,
                                      .suggest = suggest,
                                      .destroy = destroy};

const SamplerType auto_sampler = {.name = "auto",
                                  .capabilities = SAMPLER_OBJECTIVES | SAMPLER_LEARNS,
                                  .create = create_auto,
                                  .observe = observe,
                                  .suggest = suggest,
                                  .destroy = destroy};
