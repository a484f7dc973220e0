// The samplers built on Gaussian processes: bayesianoptimization and auto.
#include "algorithms/gp/model.h"
#include "algorithms/gp/standings.h"
#include "algorithms/sampler.h"
#include "algorithms/sobol.h"
#include "base/text.h"

static const double LENGTH = 0.3;
static const double CATEGORY_LENGTH = 2;
static const double GLOBAL_TRIALS = 160;
static const double GUIDE_TRIALS = 128;
static const double REFIT_GROWTH = 0.06;
static const double THOROUGH_EVERY = 4;
static const double FEWEST_INITIAL = 5;
static const double MOST_INITIAL = 10;
static const double CENTRE = 1;
static const double DOUBT = 1;
static const double LOCAL_DOUBT = 1;
static const double LOCAL_SHARE = 0.5;
static const double LOCAL_START = 20;
static const double LOCAL_BASE = 12;
static const double LOCAL_PER_AXIS = 4;
static const double LOCAL_REACH = 1;
static const double LOCAL_LENGTH = 1;

// Kept with a trial whose proposal refitted the global model.
typedef struct {
    uint32_t fitted_at, fits;
    float shapes[];
} Note;

typedef struct {
    bool automatic;
    size_t initial_count;
    GoalKind goal;
    TrialNumber noted; // the latest trial with a note
    size_t finished_priors;
    // Caches.
    Sobol *sobol;
    Model guide;
    TrialNumber *guide_trials;
    size_t guide_priors;
} State;

typedef struct {
    State *state;
    const History *history;
    const Cube *cube;
    Rng *rng;
    Standings standings;
    Encoder encoder;
    size_t shape_size, shapes_size;
    double *expected, *shapes, *lower, *upper, *lengths;
} Turn;

static State *create(size_t initial_count) {
    State *state = NEW(State);
    state->initial_count = initial_count;
    state->noted = NO_TRIAL;
    return state;
}

static void *create_bayesian(const SamplerContext *context) {
    const Settings *settings = &context->problem->settings;
    State *state = create((size_t)settings_number(settings, "n_initial_points", 10));
    const char *function = settings_text(settings, "acq_func");
    if (text_equal(function, "LCB"))
        state->goal = GOAL_BOUND;
    else if (function && text_starts_with(function, "PI"))
        state->goal = GOAL_CHANCE;
    return state;
}

static void *create_auto(const SamplerContext *context) {
    State *state = create((size_t)fmin(MOST_INITIAL, fmax(FEWEST_INITIAL, (double)context->cube->count + 1)));
    state->automatic = true;
    return state;
}

static void destroy(void *argument) {
    State *state = argument;
    model_free(&state->guide);
    free(state->guide_trials);
    free(state->sobol);
    free(state);
}

static void observe(void *argument, const SamplerContext *context, TrialNumber trial) {
    State *state = argument;
    const TrialRecord *record = &context->history->trials.items[trial];
    if (record->running && record->note)
        state->noted = trial;
    if (record->prior && !record->running)
        state->finished_priors++;
}

static void expect_shape(const Cube *cube, double *shape) {
    gp_expect_shape(shape);
    for (size_t j = 0; j < cube->count; j++)
        shape[GP_LENGTHS + j] =
            log(LENGTH * sqrt((double)cube->count) * (cube->axes[j].categorical ? CATEGORY_LENGTH : 1));
}

static void refresh_guide(State *state, const History *history) {
    if (state->guide_priors == state->finished_priors)
        return;
    state->guide_priors = state->finished_priors;
    model_free(&state->guide);
    state->guide = (Model){0};
    Rng rng = rng_stream(0, 0);
    Standings standings = standings_make(history, true, &rng);
    if (standings.usable > 0) {
        Encoder encoder = {history->cube};
        size_t size = model_shape_size(&encoder);
        state->guide_trials = memory_resize(state->guide_trials, GUIDE_TRIALS, sizeof(TrialNumber));
        state->guide = model_make(history, encoder, state->guide_trials,
                                  standings_sample(&standings, GUIDE_TRIALS, state->guide_trials));
        AUTO_FREE double *expected = NEW_ARRAY(double, 2 * size);
        expect_shape(history->cube, expected);
        memcpy(expected + size, expected, size * sizeof(double));
        if (!isfinite(gp_fit(state->guide.outputs[0].gp, expected, expected + size, 40))) {
            model_free(&state->guide);
            state->guide = (Model){0};
        }
    }
    standings_free(&standings);
}

static void choose_initial(const Turn *turn, const SamplerContext *context, double *unit) {
    State *state = turn->state;
    size_t index = turn->history->trials.count - turn->history->prior_count;
    if (!state->sobol)
        state->sobol = sobol_new(turn->cube->count, context->problem->seed);
    sobol_point(state->sobol, (uint32_t)index, unit);
    if (CENTRE && index == 0 && state->automatic)
        for (size_t j = 0; j < turn->cube->count; j++)
            unit[j] = turn->cube->axes[j].categorical ? unit[j] : 0.5;
}

static const Note *recall(Turn *turn) {
    const TrialRecord *record =
        turn->state->noted == NO_TRIAL ? NULL : &turn->history->trials.items[turn->state->noted];
    const Note *note =
        record && record->note_size == sizeof(Note) + turn->shapes_size * sizeof(float) ? record->note : NULL;
    for (size_t i = 0; i < turn->shapes_size; i++)
        turn->shapes[i] = note ? note->shapes[i] : NAN;
    return note;
}

static bool choose_globally(Turn *turn, const Note *last, Proposal *proposal) {
    size_t finished = turn->standings.count;
    AUTO_FREE TrialNumber *trials = NEW_ARRAY(TrialNumber, GLOBAL_TRIALS);
    Model model =
        model_make(turn->history, turn->encoder, trials, standings_sample(&turn->standings, GLOBAL_TRIALS, trials));
    FitEffort effort = FIT_NONE;
    if (!last || (double)(finished - last->fitted_at) >= REFIT_GROWTH * (double)model.count)
        effort = last && last->fits % (int)THOROUGH_EVERY == 0 ? FIT_THOROUGH : FIT_ONWARD;
    bool chosen = model_fit(&model, turn->expected, turn->shapes, effort);
    if (chosen && effort != FIT_NONE) {
        proposal->note_size = sizeof(Note) + turn->shapes_size * sizeof(float);
        Note *note = proposal->note = memory_new(1, proposal->note_size);
        *note = (Note){(uint32_t)finished, last ? last->fits + 1 : 1};
        for (size_t i = 0; i < turn->shapes_size; i++)
            note->shapes[i] = (float)turn->shapes[i];
    }
    for (size_t j = 0; j < turn->cube->count; j++) {
        turn->lower[j] = 0;
        turn->upper[j] = 1;
    }
    Aim aim = {turn->state->goal, DOUBT, turn->standings.target, turn->lower, turn->upper};
    if (chosen && !isfinite(model_choose(&model, aim, turn->rng, proposal->point)))
        memcpy(proposal->point, history_unit(turn->history, trials[0]), turn->cube->count * sizeof(double));
    model_free(&model);
    return chosen;
}

static bool choose_locally(Turn *turn, Proposal *proposal) {
    const Cube *cube = turn->cube;
    const History *history = turn->history;
    const double *centre = history_unit(history, turn->standings.trials[0]);
    for (size_t j = 0; j < cube->count; j++)
        turn->lengths[j] = exp(turn->shapes[GP_LENGTHS + j]);
    size_t most = (size_t)fmin(GLOBAL_TRIALS, LOCAL_BASE + LOCAL_PER_AXIS * (double)cube->count);
    AUTO_FREE TrialNumber *trials = NEW_ARRAY(TrialNumber, most);
    size_t count = standings_near(&turn->standings, history, centre, turn->lengths, most, trials);
    AUTO_FREE double *distances = NEW_ARRAY(double, count);
    for (size_t i = 0; i < count; i++)
        distances[i] = scaled_distance(cube, turn->lengths, centre, history_unit(history, trials[i]));
    extern double gsl_stats_median(double *, size_t, size_t);
    double radius = fmax(sqrt(gsl_stats_median(distances, 1, count)), 1e-12);
    AUTO_FREE double *expected = memory_copy(turn->expected, turn->shape_size * sizeof(double));
    AUTO_FREE double *shapes = NEW_ARRAY(double, turn->shapes_size);
    for (size_t i = 0; i < turn->shapes_size; i++)
        shapes[i] = NAN;
    for (size_t j = 0; j < cube->count; j++) {
        const Axis *axis = &cube->axes[j];
        double reach = fmax(LOCAL_REACH * radius * turn->lengths[j] / sqrt((double)cube->count), 1.5 / axis->levels);
        bool free = axis->categorical || isnan(centre[j]);
        turn->lower[j] = free ? 0 : fmax(centre[j] - reach, 0);
        turn->upper[j] = free ? 1 : fmin(centre[j] + reach, 1);
        expected[GP_LENGTHS + j] = log(LOCAL_LENGTH * radius * turn->lengths[j]);
    }
    Model model = model_make(history, turn->encoder, trials, count);
    Aim aim = {GOAL_IMPROVEMENT, LOCAL_DOUBT, turn->standings.target, turn->lower, turn->upper};
    bool chosen = model_fit(&model, expected, shapes, FIT_ONWARD) &&
                  isfinite(model_choose(&model, aim, turn->rng, proposal->point));
    model_free(&model);
    return chosen;
}

static ProposalStatus suggest(void *argument, const SamplerContext *context, Rng *rng, Proposal *proposal) {
    State *state = argument;
    const History *history = context->history;
    const Cube *cube = context->cube;
    refresh_guide(state, history);
    Turn turn = {state,
                 history,
                 cube,
                 rng,
                 standings_make(history, false, rng),
                 {cube, state->guide.outputs ? state->guide.outputs[0].gp : NULL}};
    turn.shape_size = model_shape_size(&turn.encoder);
    turn.shapes_size = turn.shape_size * model_output_count(history);
    AUTO_FREE double *space = NEW_ARRAY(double, turn.shape_size + turn.shapes_size + 3 * cube->count);
    turn.expected = space;
    turn.shapes = space + turn.shape_size;
    turn.lower = turn.shapes + turn.shapes_size;
    turn.upper = turn.lower + cube->count;
    turn.lengths = turn.upper + cube->count;
    expect_shape(cube, turn.expected);
    const Note *last = recall(&turn);

    bool chosen = true;
    size_t own = history->trials.count - history->prior_count;
    if (turn.standings.usable < 2 || turn.standings.count + history->running.count < state->initial_count)
        choose_initial(&turn, context, proposal->point);
    else if (!(state->automatic && last && own >= LOCAL_START &&
               floor((own + 1) * LOCAL_SHARE) > floor(own * LOCAL_SHARE) && choose_locally(&turn, proposal)))
        chosen = choose_globally(&turn, last, proposal);
    if (chosen)
        cube_decode(cube, proposal->point, proposal->point);
    else
        proposal->fallback = "the Gaussian process could not be fitted, so a point was drawn at random";
    standings_free(&turn.standings);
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
