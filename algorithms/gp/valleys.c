#include "algorithms/gp/valleys.h"

// Gaps are shares of an axis: the root of the mean square over the axes, weighted by how much each matters.
static const double SAME_PLACE = 0.02;
static const double OTHER_VALLEY = 0.2;
static const double PATIENCE = 4; // trials that find no better place, and this many more for each axis:
static const double PATIENCE_PER_AXIS = 1.5;
static const double RIVAL_PATIENCE = 0.6; // as a share of that
enum { MOST_RANKS = 2000, MOST_RIVALS = 24 };

// The limit that scaled_distance has for that gap.
static double limit_for(const Landscape *landscape, double gap) {
    double weights = 0;
    for (size_t j = 0; j < landscape->history->cube->count; j++)
        weights += 1 / (landscape->lengths[j] * landscape->lengths[j]);
    return gap * gap * weights;
}

static double distance(const Landscape *landscape, size_t rank, size_t other_rank) {
    const History *history = landscape->history;
    const TrialNumber *trials = landscape->standings->trials;
    return scaled_distance(history->cube, landscape->lengths, history_unit(history, trials[rank]),
                           history_unit(history, trials[other_rank]));
}

// How many worse trials within `reach` came after the first one at this trial's place, as a share of our patience.
static double patience_spent(const Landscape *landscape, size_t rank, double reach) {
    const Standings *standings = landscape->standings;
    double same_place = limit_for(landscape, SAME_PLACE), since = 0;
    TrialNumber first = standings->trials[rank];
    for (size_t i = rank + 1; i < standings->usable; i++)
        if (standings->trials[i] < first && distance(landscape, rank, i) < same_place)
            first = standings->trials[i];
    for (size_t i = rank + 1; i < standings->count; i++)
        since += standings->trials[i] > first && (isinf(reach) || distance(landscape, rank, i) < reach);
    return since / (PATIENCE + PATIENCE_PER_AXIS * (double)landscape->history->cube->count);
}

double valleys_staleness(const Landscape *landscape) {
    return patience_spent(landscape, 0, INFINITY);
}

size_t valleys_find_rival(const Landscape *landscape) {
    double apart = limit_for(landscape, OTHER_VALLEY);
    size_t ranks = landscape->standings->feasible * 9 / 10, rivals = 0;
    for (size_t rank = 1; rank < ranks && rank < MOST_RANKS && rivals < MOST_RIVALS; rank++) {
        size_t better = rank;
        while (better > 0 && distance(landscape, rank, better - 1) > apart)
            better--;
        if (better > 0)
            continue;
        if (patience_spent(landscape, rank, apart) < RIVAL_PATIENCE)
            return rank;
        rivals++;
    }
    return 0;
}
