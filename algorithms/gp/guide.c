#include "algorithms/gp/guide.h"

#include "algorithms/gp/standings.h"

static const double OPENING_GAP = 0.15; // in length scales
enum { FIT_STEPS = 40 };

void guide_free(Guide *guide) {
    model_free(&guide->model);
    free(guide->shape);
    *guide = (Guide){0};
}

void guide_refresh(Guide *guide, const History *history, size_t finished_priors) {
    if (guide->learnt == finished_priors)
        return;
    guide_free(guide);
    guide->learnt = finished_priors;
    Rng rng = rng_stream(0, 0);
    Standings standings = standings_make(history, true, &rng);
    if (standings.usable > 0) {
        Encoder encoder = {history->cube};
        size_t count = standings_sample(&standings, GUIDE_TRIALS, guide->trials);
        guide->model = model_make(history, encoder, guide->trials, count);
        AUTO_FREE double *expected = model_expected_shape(&encoder);
        guide->shape = model_expected_shape(&encoder);
        if (isfinite(gp_fit(guide->model.outputs[0].gp, expected, guide->shape, FIT_STEPS)))
            guide->gp = guide->model.outputs[0].gp;
    }
    standings_free(&standings);
}

bool guide_opening(const Guide *guide, double *unit) {
    const History *history = guide->model.history;
    const Cube *cube = history->cube;
    AUTO_FREE double *lengths = model_lengths(cube, guide->shape);
    for (size_t rank = 0; rank < (guide->model.usable + 1) / 2; rank++) {
        const double *candidate = history_unit(history, guide->trials[rank]);
        bool apart = true;
        for (size_t trial = history->trials.count; apart && trial-- > 0;)
            apart = history->trials.items[trial].prior ||
                    scaled_distance(cube, lengths, candidate, history_unit(history, trial)) > OPENING_GAP * OPENING_GAP;
        if (apart) {
            memcpy(unit, candidate, cube->count * sizeof(double));
            return true;
        }
    }
    return false;
}
